"""What the precise pose is fitted to: the span of a look's samples in each small patch."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.batch import Batch
from ..._core.features.warping import warped
from ..._core.registration.precise_pose import BORDER, BUDGET, PATCH, PictureAligner
from ..._types import Array, Doubles, Floats, Mask, Size
from ...images.resizing import averaged
from ..enrolment import Window
from .appearance import View
from .samples import CORNERS, Sample, inverse, mapped, onto
from .symmetry import Symmetry, symmetry_of

type Layer = tuple[Size, Array, Floats]  # the grid, the patches that are used, their bases

_MOST_LAYERS, _LEAST_PATCHES = 3, 25
_RANK = 8  # more vectors still gain a little under other lamps, at their share of the time
_RIDGE = 0.01  # a direction with less of the samples' energy is noise, and fades
_FLAT = 0.003  # of a strong patch's energy; such a patch is not worth its time
_COVERED = {False: 0.8, True: 0.2}  # by the mask, of a textured and of a plain object


class PoseTemplate(NamedTuple):
    window: Window  # of the look's first picture, to which placements refer
    layers: list[Layer]  # coarsest first
    symmetry: Symmetry


def pose_template(view: View, mask: Mask | None, plain: bool) -> PoseTemplate:
    """`mask` covers the view's window."""
    first = view.look.samples[0]
    corners = mapped(first.placement @ onto(view.window), CORNERS).clip(0, 1)
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    if not (left < right and top < bottom):
        raise ValueError("a picture's placement lies off the picture")
    window = top, left, bottom - top, right - left
    to_look = inverse(first.placement) @ onto(window)
    grids = _grids(np.multiply(first.batch.size, window[2:]) / first.box[2:])
    covers = [_coverage(mask, inverse(onto(view.window)) @ to_look, grid) for grid in grids]

    def layers(textures: list[list[Floats]]) -> list[Layer]:
        used = zip(grids, zip(*textures, strict=True), covers, strict=True)
        found = [_layer(grid, np.array(each), cover, _COVERED[plain]) for grid, each, cover in used]
        return [layer for layer in found if len(layer[1])]

    def seen(sample: Sample, against: PoseTemplate | None = None) -> list[Floats]:
        aligner, aimed = PictureAligner(sample.batch), _to_pixels(sample) @ to_look
        if against is not None:
            aimed = aligner.aligned(aimed, against, first.frame)
        return [aligner.texture(aimed, grid) for grid in grids]

    def fit_template(textures: list[list[Floats]]) -> PoseTemplate:
        strength = np.abs([finest for *_, finest in textures]).mean(axis=0) * covers[-1]
        aspect = window[3] * first.frame[1] / (window[2] * first.frame[0])
        symmetry = symmetry_of(strength, luma, covers[-1] > 0.5, aspect)
        return PoseTemplate(window, layers(textures), symmetry)

    # Enrolment placed the samples that moved only well enough to name the object, and perhaps at
    # another of its near symmetries. The first image defines the origin and the angle.
    moved = [s for s in view.look.samples if not np.array_equal(s.placement, first.placement)]
    unmoved = [sample for sample in view.look.samples if sample not in moved]
    luma = np.mean([sample.luma(to_look, covers[-1].shape) for sample in unmoved], axis=0)
    textures = [seen(sample) for sample in unmoved]
    if moved:
        fixed = fit_template(textures)
        textures += [seen(sample, fixed) for sample in moved]
        if fixed.symmetry.marks[:, 2].any():  # brightness marks gain nothing from moved samples
            return fixed._replace(layers=layers(textures))
    return fit_template(textures)


def _to_pixels(sample: Sample) -> Doubles:
    """From the unit square of the look's frame to the pixels that a sample keeps."""
    return onto((0, 0, *sample.batch.size)) @ inverse(onto(sample.box)) @ sample.placement  # type: ignore[no-any-return]


def _grids(extent: Array) -> list[Size]:
    """In patches: the finest at the kept resolution or the budget, each other at half the next."""
    patches = np.maximum(extent - 2 * BORDER, PATCH) / PATCH
    count = min(max(patches.prod(), _LEAST_PATCHES), BUDGET / PATCH**2)
    patches *= math.sqrt(count / patches.prod())
    sizes = [patches / 2**k for k in range(_MOST_LAYERS) if count >= _LEAST_PATCHES * 4**k]
    return [(max(int(rows), 1), max(int(columns), 1)) for rows, columns in reversed(sizes)]


def _coverage(mask: Mask | None, to_view: Doubles, grid: Size) -> Floats:
    size = PATCH * grid[0] + 2 * BORDER, PATCH * grid[1] + 2 * BORDER
    if mask is None:
        return np.ones(size, np.float32)
    padded = np.pad(mask, 1).astype(np.float32)
    return warped(Batch(padded[None, ..., None]), onto((1, 1, *mask.shape)) @ to_view, size)


def _layer(grid: Size, textures: Floats, coverage: Floats, covered: float) -> Layer:
    inner = np.s_[..., BORDER:-BORDER, BORDER:-BORDER]
    patches = textures[inner].reshape(-1, grid[0], PATCH, grid[1], PATCH).transpose(1, 3, 0, 2, 4)
    patches = patches.reshape(math.prod(grid), -1, PATCH**2)
    energies = np.einsum("pni,pni->pn", patches, patches)
    strength = energies.mean(axis=1) * (averaged(coverage[inner], grid).ravel() > covered)
    used = np.flatnonzero(strength > _FLAT * np.sort(strength)[-1 - len(strength) // 50] + 1e-8)
    patches = patches[used] / np.sqrt(energies[used, :, None] + 1e-12)
    values, vectors = np.linalg.eigh(patches @ patches.swapaxes(1, 2))
    values, vectors = values[:, -_RANK:, None], vectors[..., -_RANK:].swapaxes(1, 2)
    bases = vectors @ patches / np.sqrt(np.maximum(values, 0) + _RIDGE)
    return grid, used.astype(np.intc), np.ascontiguousarray(bases, np.float32)
