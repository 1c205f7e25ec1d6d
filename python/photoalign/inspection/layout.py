"""Where the canvas lies in a class's images, and which part of it is inspected."""

import math
from dataclasses import dataclass

import numpy as np

from .._core.batch import Batch
from .._core.features.warping import warped
from .._types import Array, Doubles, Floats, Mask, Size
from ..images.resizing import averaged
from ..methods.enrolment import Enrolment
from ..methods.local.appearance import MAX_ASPECT_RATIO
from ..methods.local.ground import fills_frame, grown
from ..methods.local.samples import CORNERS, Look, Sample, inverse, mapped, onto

_BLOCK_SIZE = 8  # the sides of a canvas are multiples of this
_MASK_PIXELS = 256 * 256
# On a uniform background this fraction of the object's side is inspected too, since a burr or a
# bent tip lies there. More includes the background's dust.
_FRINGE_FRACTION = 0.03
_MAX_ROTATED_AREA = 0.7  # of an upright canvas, for a rotated one to be used


def fit_size(extent: tuple[float, float], max_pixels: float, block_size: int = _BLOCK_SIZE) -> Size:
    """Return `extent`, reduced to about `max_pixels` if it has more, in whole blocks."""
    zoom = min(math.sqrt(max_pixels / math.prod(extent)), 1)
    rows, columns = (
        max(round(side * zoom / block_size) * block_size, 2 * _BLOCK_SIZE) for side in extent
    )
    return rows, columns


@dataclass(frozen=True, eq=False)
class Layout:
    """The canvas as a rectangle in a first reference image."""

    to_first: Doubles  # from its unit square to that image's pixels, counted from their corners
    mask: Mask  # over the canvas: what is inspected
    fringe: Mask  # the part of `mask` that is uniform background

    @property
    def extent(self) -> tuple[float, float]:
        """The canvas's height and width in the first image's pixels."""
        width, height = np.hypot(*self.to_first[:2, :2]).tolist()
        return height, width

    def resize_mask(self, size: Size) -> Floats:
        return (averaged(self.mask, size) > 0.5).astype(np.float32)


def lay_out_surface(first: Sample, mask: Mask | None, ignore: Mask | None) -> Layout:
    """The canvas is the whole frame. `mask` and `ignore` are the user's, over that frame."""
    to_frame = onto((0, 0, *first.frame))
    return _build_layout(first, to_frame, to_frame, mask, mask, ignore)


def lay_out_object(look: Look, stack: Enrolment, ignore: Mask | None) -> Layout:
    """`stack` has the window and the outline by which the look is recognised."""
    first, outline = look.samples[0], stack.mask
    is_strip = outline is None and max(first.frame) > MAX_ASPECT_RATIO * min(first.frame)
    if fills_frame(first) or is_strip:
        return lay_out_surface(first, None, ignore)
    from_window = onto((0, 0, *first.frame)) @ first.placement @ onto(stack.window)
    points, body = CORNERS, outline
    masked = [sample for sample in look.samples if sample.mask is not None]
    if masked and not any(sample.given for sample in masked):
        # The background is uniform. Recognition's outline may be only where the references agree.
        to_look = onto((-_FRINGE_FRACTION, -_FRINGE_FRACTION, *[1 + 2 * _FRINGE_FRACTION] * 2))
        size = fit_size(first.frame, _MASK_PIXELS, 1)
        body = np.mean([sample.coverage(to_look, size) for sample in masked], axis=0) > 0.4
        from_body = onto((0, 0, *first.frame)) @ first.placement @ to_look
        body |= _project_mask(outline, from_window, from_body, size) > 0.5
        outline = grown(body, math.ceil(_FRINGE_FRACTION * math.sqrt(body.sum())))
        from_window = from_body
    if outline is not None and outline.any():
        rim = np.argwhere(outline & ~grown(np.pad(outline, 1), -1)[1:-1, 1:-1])[:, ::-1]
        points = (rim[:, None] + CORNERS).reshape(-1, 2) / outline.shape[::-1]
    to_first = _fit_rectangle(mapped(from_window, points).clip(0, first.frame[::-1]))
    return _build_layout(first, to_first, from_window, outline, body, ignore)


def _build_layout(
    first: Sample,
    to_first: Doubles,
    from_window: Doubles,
    outline: Mask | None,
    body: Mask | None,
    ignore: Mask | None,
) -> Layout:
    """`from_window` maps the unit square of `outline` and `body` to the first image's pixels."""
    width, height = np.hypot(*to_first[:2, :2]).tolist()
    size = fit_size((height, width), _MASK_PIXELS, 1)
    mask = _project_mask(outline, from_window, to_first, size) > 0.5
    if ignore is not None:
        mask &= ~grown(_project_mask(ignore, onto((0, 0, *first.frame)), to_first, size) > 0, 1)
    return Layout(to_first, mask, mask & (_project_mask(body, from_window, to_first, size) <= 0.5))


def _project_mask(mask: Mask | None, from_mask: Doubles, from_out: Doubles, size: Size) -> Floats:
    """Both homographies map a unit square to one image. A `mask` of None is all True."""
    mask = np.ones(size, bool) if mask is None else mask
    to_padded = onto((1, 1, *mask.shape)) @ inverse(from_mask) @ from_out
    return warped(Batch(np.pad(mask, 1).astype(np.float32)[None, ..., None]), to_padded, size)


def _fit_rectangle(points: Array) -> Doubles:
    """From the unit square: upright and on whole pixels, unless a rotated one is much smaller."""
    low, high = np.floor(points.min(axis=0) + 1e-3), np.ceil(points.max(axis=0) - 1e-3)
    sides = np.maximum(high - low, 1)
    angles = np.radians(np.arange(-45, 45, 3))
    axes = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
    projections = np.einsum("ija,nj->ain", axes, points)
    spans = np.maximum(np.ptp(projections, axis=2), 1)
    best = spans.prod(axis=1).argmin()
    if spans[best].prod() > _MAX_ROTATED_AREA * sides.prod():
        return onto((low[1], low[0], sides[1], sides[0]))
    rotation = np.eye(3)
    rotation[:2, :2] = axes[..., best].T
    return np.asarray(rotation @ onto((*projections[best].min(axis=1)[::-1], *spans[best][::-1])))
