"""From a look's appearance to the arrays that the core scores it by."""

import math
from collections.abc import Callable

import numpy as np

from ..._core.batch import Batch
from ..._core.features.colour_descriptors import compute_keypoint_colours
from ..._core.features.keypoints import find_keypoints
from ..._core.features.orientation_field import edge_fields
from ..._core.features.polar_spectrum import SPECTRUM_SIZE, polar_spectrum
from ..._core.proposals.anchors import RING_CELLS
from ..._core.views.patch_templates import fit_template
from ..._core.views.view_model import Model
from ..._types import Array, Floats, Mask, Size
from ...images.resizing import averaged, within_budget
from ..enrolment import Enrolment, representatives
from ..protocol import Template
from .appearance import (
    COARSE,
    COARSE_EDGES,
    FINE,
    FINE_EDGES,
    SCAN,
    Appearance,
    View,
    image_size,
)
from .colour import ColourThumbnail, build_colour_thumbnail
from .designs import Design, designs_of
from .ground import grown
from .pose import PoseTemplate, pose_template
from .samples import Look, Sample, inverse, mapped, onto
from .signature import signature

_CIRCLE, _BLOB = range(2)
_KEYPOINT_PIXELS = 200 * 200
_MAX_KEYPOINT_SAMPLES, _MAX_KEYPOINTS = 2, 2048
_BLOCK = 16  # keypoints
_CELL_UNIT = np.float32(250)  # a cell's weight of 1, as a stored byte


def scanning_template(appearance: Appearance, assume_varied: bool = False) -> dict[str, Array]:
    """All but what a search of the whole frame needs."""
    view, mask = appearance.view, appearance.mask
    stack = view.stack(mask, colour=False)
    traits = (
        mask is not None,
        appearance.hollow,
        appearance.plain,
        appearance.varied or assume_varied,
        appearance.scattered,
    )
    template = {
        "geometry": np.array([*view.window, *view.look.frame, *np.ravel(view.grids)], float),
        "origin": inverse(view.look.samples[0].placement),
        "traits": np.array(traits),
        "signature": signature(stack),
        "coarse": _patches(stack, view, COARSE),
        "scan": _patches(stack, view, SCAN),
        "cells": np.rint(_CELL_UNIT * appearance.cell_weights()).astype(np.uint8),
    }
    if mask is not None and appearance.outline is not None:
        template |= {"mask": np.packbits(mask), "outline": np.packbits(appearance.outline)}
    return template


def search_template(appearance: Appearance) -> dict[str, Array]:
    return {"anchors": _anchors(appearance), **_keypoints(appearance)}


def model_of(template: Template, fetch: Callable[[], Look]) -> Model:
    _, _, plain, *_ = template["traits"].tolist()

    def fine() -> tuple[Array | ColourThumbnail | None, ...]:
        view, mask = view_of(template, look := fetch())
        stack, outline = view.stack(mask), view_of(template, look, "outline")[1]
        coarse, finer = (_edge_layer(view, level, template) for level in (COARSE_EDGES, FINE_EDGES))
        return (
            _patches(stack, view, FINE),
            coarse,
            finer,
            stack.pictures,
            _bytes_of(mask),
            _bytes_of(outline),
            stack.colour,
            build_colour_thumbnail(view, outline),
        )

    def pose() -> PoseTemplate:
        return pose_template(*view_of(template, fetch()), plain=plain)

    def designs() -> list[Design]:
        return designs_of(view_of(template, fetch())[0], template["cells"][0] / _CELL_UNIT)

    return Model(template, (fine, pose, designs))


def view_of(template: Template, look: Look, name: str = "mask") -> tuple[View, Mask | None]:
    """The view that a template was made from, and the patches' "mask" or the "outline"."""
    top, left, height, width, _, _, *cells = template["geometry"].tolist()
    grids = [
        (int(rows), int(columns)) for rows, columns in zip(cells[::2], cells[1::2], strict=True)
    ]
    view = View(look, (top, left, height, width), grids)
    if name not in template:
        return view, None
    bits = np.unpackbits(template[name], count=math.prod(view.size))
    return view, bits.view(bool).reshape(view.size)


def _bytes_of(mask: Mask | None) -> Array | None:
    return None if mask is None else mask.view(np.uint8)


def _patches(stack: Enrolment, view: View, level: int) -> Array:
    return fit_template(stack.pictures, _bytes_of(stack.mask), level, view.grids[level])


def _edge_layer(view: View, level: int, template: Template) -> Floats:
    """Rows of one value per cell: the weights, the core, and then each field's energy and planes.

    The mean forgives noise and wear. Samples that moved also come singly, for their other poses.
    """
    cells = view.grids[level]
    masked, _, plain, *_ = template["traits"].tolist()
    weights, core = averaged(template["cells"] / _CELL_UNIT, cells)
    fields = view.fields(level, core if masked else None, plain)
    mean = fields.mean(axis=0, keepdims=True)
    still = all(sample.still for sample in view.look.samples)
    fields = mean if still else np.concatenate([mean, fields])
    by_cell = fields.reshape(len(fields), 2, cells[0], 4, cells[1], 4)
    energy = np.einsum("npyixj,npyixj->nyx", by_cell, by_cell).reshape(len(fields), 1, -1)
    planes = (by_cell * weights[:, None, :, None]).reshape(len(fields), 32, -1)
    rows = np.concatenate([energy, planes], axis=1).reshape(-1, weights.size)
    return np.concatenate([weights.reshape(1, -1), core.reshape(1, -1), rows])


def _anchors(appearance: Appearance) -> Floats:
    """A row for each anchor: its kind, x, y and radius, and the samples' mean spectrum about it."""
    view = appearance.view
    found: dict[int, tuple[float, ...]] = {}
    if view.circle is not None:
        found[_CIRCLE] = view.circle
    if appearance.outline is not None and (appearance.plain or not appearance.round):
        points = view.positions(view.size)[:, appearance.outline]
        found[_BLOB] = (*points.mean(axis=1), 2 * math.sqrt(points.var(axis=1).sum()) + 1e-3)
    rows, columns = view.look.frame
    anchors = np.empty((len(found), 4 + SPECTRUM_SIZE), np.float32)
    for row, (kind, (x, y, radius)) in zip(anchors, found.items(), strict=True):
        square = (
            (y - radius) / rows,
            (x - radius) / columns,
            2 * radius / rows,
            2 * radius / columns,
        )
        images = view.images(image_size((RING_CELLS, RING_CELLS)), onto(square))
        row[:4] = kind, x, y, radius
        row[4:] = polar_spectrum(edge_fields(images, None, kind == _BLOB).mean(axis=0))
    return anchors


def _describe_keypoints(sample: Sample, view: View, size: Size, zoom: float) -> list[Array]:
    """Return one sample's keypoints in the window, their descriptors, and their colours."""
    points, descriptors = find_keypoints(sample.luma(onto(view.window), size), zoom)
    colours = np.zeros((len(points), 8), np.int8)
    if sample.colour is not None:
        image = sample.read_gamma_colours(onto(view.window), size) ** 2
        colours = compute_keypoint_colours(Batch(image[None]), points)
    return [points[::-1], descriptors[::-1], colours[::-1]]


def _keypoints(appearance: Appearance) -> dict[str, Array]:
    """Those of the most typical sample, coarsest first, in whole blocks.

    Samples that moved show other viewpoints, so the keypoints of another follow.
    """
    view = appearance.view
    extent = np.multiply(view.look.frame, view.window[2:])
    size = within_budget(tuple(extent), min(_KEYPOINT_PIXELS, 2 * extent.prod()))
    zoom = math.sqrt(math.prod(size) / extent.prod())
    sample_count = min(1 + sum(not each.still for each in view.look.samples), _MAX_KEYPOINT_SAMPLES)
    indexes = representatives(averaged(view.detail, (16, 16)), sample_count)[0]
    samples = [view.look.samples[index] for index in indexes]
    described = [_describe_keypoints(sample, view, size, zoom) for sample in samples]
    points, descriptors, colours = map(np.concatenate, zip(*described, strict=True))
    fractions = points[:, :2] / size[::-1]
    kept = np.ones(len(points), bool)
    if appearance.outline is not None:
        kept = grown(appearance.outline, 1)[*(fractions * view.size[::-1]).astype(int).T[::-1]]
    points[:, :2] = mapped(onto(view.window), fractions) * view.look.frame[::-1]
    points[:, 2] /= zoom
    capacity = min(max(round(kept.sum() / _BLOCK), 1) * _BLOCK, _MAX_KEYPOINTS)
    padding = (0, max(int(capacity - kept.sum()), 0)), (0, 0)
    points, descriptors, colours = (
        np.pad(rows[kept][:capacity], padding) for rows in (points, descriptors, colours)
    )
    words = descriptors.view(np.intc).reshape(-1, _BLOCK, 16).swapaxes(1, 2)
    arrays = {"keypoints": points, "descriptors": np.ascontiguousarray(words)}
    return arrays | ({"keypoint_colours": colours} if colours.any() else {})
