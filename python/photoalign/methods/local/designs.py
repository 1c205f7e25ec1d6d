"""A look's designs: the contours and thumbnails that `find` searches by."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._core.features.orientation_field import blurred, toned
from ..._core.proposals import gradient_thumbnails, shape_matching
from ..._core.registration import contour_alignment
from ..._types import Array, Floats, Size
from ...images.resizing import averaged, within_budget
from .appearance import View

_FINE_POINTS = 128
_BORDER = 2  # pixels, over which the outermost ones are repeated: a tight crop keeps its outline
_FAINT = 0.15  # of the mean edge energy; fainter edges fade, as noise would
_WEAK = 0.3  # of the strongest point's field; weaker points are left out
_ALIKE = 0.7  # samples whose fields correlate less are of different designs
_PARALLEL_COSINE, _RARE_FRACTION = 0.7, 0.2
_POOLING = 1.2  # pixels, over which the sweep's field gathers the edges


class Contour(NamedTuple):
    points: Floats  # (n, 4): x, y and the unit normal, about the middle and in units of the side
    strength: float


class Design(NamedTuple):
    coarse: Contour
    fine: Contour
    thumbnail: Floats
    width: float  # of the window, in units of its side


def designs_of(view: View, weights: Floats) -> list[Design]:
    """One for each group of samples that are alike. `weights` is 0 off the object."""
    extent = np.multiply(view.look.frame, view.window[2:])
    side = math.sqrt(extent.prod())
    coarse = _Edges.of(view, weights, 2 * shape_matching.SIDE)
    fine = _Edges.of(view, weights, min(contour_alignment.SIDE, max(side, 2 * shape_matching.SIDE)))
    gradients = _thumbnails(
        view, weights, within_budget(tuple(extent), gradient_thumbnails.SIDE**2)
    )
    return [
        Design(
            coarse.contour(samples, _POOLING, shape_matching.POINTS),
            fine.contour(samples, 0, _FINE_POINTS),
            gradients[samples].mean(axis=0),
            extent[1] / side,
        )
        for samples in fine.groups()
    ]


def _thumbnails(view: View, weights: Floats, size: Size) -> Floats:
    images = averaged(blurred(view.images((4 * size[0], 4 * size[1])), 1), size)
    gradients = np.array([gradient_thumbnails.gradients_of(image) for image in images])
    inside = averaged(weights, size) > 0.01
    return np.asarray(gradients * (inside[:-1] & inside[1:]))


@dataclass(frozen=True, eq=False)
class _Edges:
    """Of each sample, at one resolution and with a border."""

    fields: Array  # complex: the gradient's angle doubled, and its strength for that place
    slopes: Array
    inside: Array
    aspect: float

    @classmethod
    def of(cls, view: View, weights: Floats, side: float) -> _Edges:
        extent = np.multiply(view.look.frame, view.window[2:])
        rows, columns = within_budget(tuple(extent), side**2)
        finer = round(min(max(extent[0] / rows, 1), 6))
        images = view.images((finer * rows, finer * columns))
        images = np.pad(images, [(0, 0), *2 * [2 * [finer * _BORDER]]], "edge")
        images = toned(averaged(images, (rows + 2 * _BORDER, columns + 2 * _BORDER)))
        down, across = np.gradient(blurred(images, 0.6), axis=(1, 2))
        squared = (across + 1j * down) ** 2
        energy = np.abs(squared)
        floor = _FAINT * energy.mean(axis=(1, 2), keepdims=True) + 1e-12
        inside = np.pad(averaged(weights, (rows, columns)) > 0.01, _BORDER)
        fields = squared / (energy + blurred(energy, 5) + floor)
        return cls(fields, np.sqrt(energy / floor), inside, extent[1] / extent[0])

    def groups(self) -> list[Array]:
        """The samples in a few groups, each about the one that most of the rest are like."""
        fields = blurred(self.fields, 0.7)[:, self.inside]
        fields /= np.linalg.norm(fields, axis=1, keepdims=True) + 1e-12
        likeness = (fields @ fields.conj().T).real
        leaders = [int(likeness.sum(axis=1).argmax())]
        while (
            len(leaders) < shape_matching.DESIGNS
            and (near := likeness[leaders].max(axis=0)).min() < _ALIKE
        ):
            leaders.append(int(np.maximum(likeness - near, 0).sum(axis=1).argmax()))
        nearest = likeness[leaders].argmax(axis=0)
        return [np.flatnonzero(nearest == k) for k in np.unique(nearest)]

    def contour(self, samples: Array, pooling: float, count: int) -> Contour:
        """With `pooling`, the points lie where the sweep's field is strong; else on the edges."""
        field = blurred(self.fields[samples].mean(axis=0), pooling)
        strength, normals = np.abs(field), np.exp(0.5j * np.angle(field))
        rows, columns = field.shape
        places = np.add.outer(1j * np.arange(rows), np.arange(columns))

        # Each point moves to the crest of the slope across its edge.
        slope = strength if pooling else self.slopes[samples].mean(axis=0)
        before, after = (_at(slope, places + step * normals) for step in (-1, 1))
        places = places + normals * (after - before) / (before + slope + after + 1e-9)
        usable = (slope >= 0.9 * np.maximum(before, after)) & self.inside
        usable &= strength > _WEAK * strength.max(where=usable, initial=0)
        order = _spread_evenly(places[usable], strength[usable], count)
        chosen = np.flatnonzero(usable)[order]
        mean_strength = strength.flat[chosen].sum() / max(len(chosen), 1)
        chosen = chosen[_balance_orientations(normals.flat[chosen])]
        places, normals = (
            places.flat[chosen] - (columns - 1 + 1j * (rows - 1)) / 2,
            normals.flat[chosen],
        )
        x = places.real / (columns - 2 * _BORDER) * math.sqrt(self.aspect)
        y = places.imag / (rows - 2 * _BORDER) / math.sqrt(self.aspect)
        points = np.column_stack([x, y, normals.real, normals.imag]).astype(np.float32)
        return Contour(points, mean_strength)


def _at(image: Array, places: Array) -> Array:
    rows, columns = np.rint([places.imag, places.real]).astype(int)
    return np.asarray(image[rows.clip(0, len(image) - 1), columns.clip(0, image.shape[1] - 1)])


def _spread_evenly(places: Array, strength: Array, count: int) -> list[int]:
    """Each next point is strong, and far from those before it."""
    chosen: list[int] = []
    merit, weight = np.full(len(places), np.inf), strength**2
    for _ in range(min(count, len(places))):
        chosen.append(int(merit.argmax() if chosen else strength.argmax()))
        merit = np.minimum(merit, weight * np.abs(places - places[chosen[-1]]))
    return chosen


def _balance_orientations(normals: Array) -> Array:
    """Return indexes that repeat the points of a rare orientation, in place of the last ones.

    The ends of a rod fix its position along itself, and would be outvoted by its sides
    (normal-space sampling; Rusinkiewicz and Levoy 2001).
    """
    is_parallel = np.abs(np.outer(normals, normals.conj()).real) > _PARALLEL_COSINE
    is_rare = is_parallel.sum(axis=1) < _RARE_FRACTION * len(normals)
    rare, common = np.flatnonzero(is_rare), np.flatnonzero(~is_rare)
    if not 0 < len(rare) < _RARE_FRACTION * len(normals):
        return np.arange(len(normals))
    is_repeat = np.arange(len(normals)) % round(1 / _RARE_FRACTION) == 0
    indexes = np.resize(rare, len(normals))
    indexes[is_repeat] = np.resize(rare, is_repeat.sum())
    indexes[~is_repeat] = np.resize(common, (~is_repeat).sum())
    return indexes
