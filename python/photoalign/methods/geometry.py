"""Each look's origin and silhouette: the part of a template that a match's pose is read from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core.pose.geometry_table import SILHOUETTE_SIDE, SILHOUETTE_UNIT
from .._core.pose.visibility import SAMPLED_SIDE, compute_orientation_field
from .._types import Array, Doubles, Floats, Point, Size
from ..images.resizing import averaged
from ..matches import ClassGeometry
from .local.appearance import Appearance
from .local.ground import grown
from .local.samples import Looks, mapped, onto
from .protocol import Template

_GRID = SILHOUETTE_SIDE, SILHOUETTE_SIDE
_MARGIN = 0.04  # of the window on each side, so that the silhouette includes the outline's gradient
_MAX_FIELD_SAMPLES = 6
_TO_PIXEL_CENTRES = onto((-0.5, -0.5, 1, 1))


def fit_geometry(looks: Looks, appearances: Sequence[Appearance]) -> dict[str, Array]:
    """Return the template's arrays. A look without a stored origin gets its centroid."""
    frames, silhouettes = [], []
    for appearance in appearances:
        first = appearance.view.look.samples[0]
        to_first = _TO_PIXEL_CENTRES @ onto((0, 0, *first.frame)) @ first.placement
        origin = looks.origins.get(first.index)
        if origin is None:
            origin = mapped(to_first, _compute_centroid(appearance)[None])[0].tolist()
        to_look, silhouette = _fit_silhouette(appearance)
        frames.append([*origin, *(to_first @ to_look).ravel()])
        silhouettes.append(silhouette)
    return {"frames": np.array(frames), "silhouettes": np.array(silhouettes)}


def get_geometry(template: Template, frame: Size) -> ClassGeometry:
    """Under a method that does not register images, the object fills the enrolled `frame`."""
    if "frames" in template:
        return ClassGeometry(template["frames"], template["silhouettes"])
    to_first = _TO_PIXEL_CENTRES @ onto((0, 0, *frame))
    frames = np.array([[(frame[1] - 1) / 2, (frame[0] - 1) / 2, *to_first.ravel()]])
    return ClassGeometry(frames, _quantise(np.ones(_GRID), np.zeros((2, *_GRID)))[None])


def store_origins(looks: Looks, template: Template) -> Looks:
    """Return `looks` with its template's origins stored, so that no later fit moves them."""
    points: list[Point] = [(x, y) for x, y in template["frames"][:, :2].tolist()]
    indexes = [look.samples[0].index for look in looks.looks]
    return replace(looks, origins=dict(zip(indexes, points, strict=True)))


def _compute_centroid(appearance: Appearance) -> Doubles:
    """Return (x, y) in the unit square of the look's frame."""
    view, outline = appearance.view, appearance.outline
    if outline is None or not outline.any():
        return mapped(onto(view.window), np.array([[0.5, 0.5]]))[0]  # type: ignore[no-any-return]
    # A circle's centre is exact, whereas an estimated mask may include a cast shadow.
    if view.circle is not None and appearance.round and not appearance.given:
        return np.divide(view.circle[:2], view.look.frame[::-1])
    return np.divide(view.positions(view.size)[:, outline].mean(axis=1), view.look.frame[::-1])


def _fit_silhouette(appearance: Appearance) -> tuple[Doubles, Array]:
    """Return the homography from its unit square to that of the look's frame, and its values."""
    view, outline = appearance.view, appearance.outline
    to_look, coverage = onto(view.window), np.ones(_GRID, np.float32)
    if outline is not None:
        padding = np.ceil(_MARGIN * np.array(outline.shape)).astype(int)
        to_look = to_look @ _expand_unit_square(*(padding / outline.shape))
        coverage = averaged(np.pad(outline, [(size, size) for size in padding]), _GRID)
    border = 0.5 / SILHOUETTE_SIDE
    to_sampled = to_look @ _expand_unit_square(border, border)
    fields: list[Floats] = [
        compute_orientation_field(sample.luma(to_sampled, (SAMPLED_SIDE, SAMPLED_SIDE)))
        for sample in view.look.samples[:_MAX_FIELD_SAMPLES]
    ]
    return to_look, _quantise(coverage, np.mean(fields, axis=0) * grown(coverage > 0.5, 1))


def _expand_unit_square(margin_y: float, margin_x: float) -> Doubles:
    return onto((-margin_y, -margin_x, 1 + 2 * margin_y, 1 + 2 * margin_x))


def _quantise(coverage: Array, field: Array) -> Array:
    """Return the bytes of the core's struct Silhouette."""
    return np.rint(SILHOUETTE_UNIT * np.append(coverage, field)).astype(np.int8)
