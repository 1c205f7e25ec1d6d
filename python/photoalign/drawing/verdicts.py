"""The picture of an inspection: heat and regions over the probe, beside the nearest good piece."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from ..counting import CountDifference
from ..gallery import Gallery
from ..images import ImageLike
from ..inspection.verdict import Overlay, Region, Verdict, select_extras
from ..methods.local.samples import CORNERS, mapped
from .canvas import FAIL, PASS, Canvas, Colour, shortened
from .layout import beside, captioned
from .outlines import trace
from .poses import draw_axes, draw_tolerances

_WARM: Colour = (255, 200, 0)
_FIRST_SHOWN = 0.75  # heat; with less, every sound piece would be mottled
_NOTHING = (48, 48, 48)


def inspected(
    gallery: Gallery,
    image: ImageLike,
    verdicts: Sequence[Verdict],
    side: int | None = None,
    *,
    compared: bool = True,
    difference: CountDifference | None = None,
) -> Image.Image:
    """The image, at most `side` pixels long, with each verdict.

    If `compared`, the taught pieces that are most like those seen lie beside it, in their places.
    A `difference` from the expected counts is listed on it, and the extra objects are marked.
    """
    canvas = Canvas(gallery._check_image(image).resolve_tag(0), side)
    # An unrecognised object has an anomaly map and regions, but no outline or reference to show.
    known = [verdict for verdict in verdicts if verdict.match.known]
    good = Image.new("RGB", canvas.image.size, _NOTHING)
    for verdict in verdicts:
        corner, near = _on_canvas(verdict, canvas)
        canvas.tint(_WARM, 0.5 * np.clip((near.heat - _FIRST_SHOWN) * 4, 0, 1), corner)
        canvas.tint(FAIL, 0.5 * np.clip((near.heat - 1) * 2, 0, 1), corner)
        if compared and verdict.match.known:
            _paste_nearest(good, near, corner, canvas)
    extras = select_extras(known, difference)
    reasons = ["extra" if verdict in extras else verdict.reason for verdict in known]
    colours = [PASS if reason == "sound" else FAIL for reason in reasons]
    tops = [trace(canvas, gallery, v.match, c) for v, c in zip(known, colours, strict=True)]
    for verdict in known:
        label = verdict.match.candidates[0][0]
        if not gallery.is_surface(label):
            draw_tolerances(canvas, verdict.match, gallery.get_tolerances(label))
            draw_axes(canvas, verdict.match)
    for verdict in verdicts:
        for region in verdict.regions:
            _frame(canvas, region)
    for verdict, reason, colour, (x, y) in zip(known, reasons, colours, tops, strict=True):
        canvas.tag(f"{shortened(verdict.match.label)}: {reason}", x, y, colour, len(known))
    if not known:
        reason = verdicts[0].reason if verdicts else "nothing found"
        canvas.tag(reason, canvas.image.width / 2, 0, PASS if reason == "sound" else FAIL)
    canvas.list_failures(difference.describe() if difference else [])
    if not (compared and known):
        return canvas.image
    panels = [(canvas.image, "inspected"), (good, "nearest good piece" + "s" * (len(known) > 1))]
    return beside([captioned(*panel, canvas.type_size) for panel in panels], canvas.type_size)


def _on_canvas(verdict: Verdict, canvas: Canvas) -> tuple[tuple[int, int], Verdict]:
    """The corner of a box around the piece, and the verdict with its pictures in that box."""
    homography, flow = verdict._overlay.warp
    placement = np.diag(canvas.matrix.diagonal()) @ homography
    (left, top), (right, bottom) = canvas.box_around(mapped(placement, CORNERS))
    shifted = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ placement
    size = max(bottom - top, 1), max(right - left, 1)
    return (left, top), replace(verdict, _overlay=Overlay((shifted, flow), size))


def _paste_nearest(
    sheet: Image.Image, verdict: Verdict, corner: tuple[int, int], canvas: Canvas
) -> None:
    light = np.atleast_3d(verdict.nearest_picture())
    sheet.paste(canvas.shown(light), corner, Image.fromarray(light.any(axis=2)))


def _frame(canvas: Canvas, region: Region) -> None:
    top, left, height, width = region.box
    corners = canvas.at(np.array([[left, top], [left + width, top + height]]) - 0.5)
    box = corners + np.array([[-2], [2]]) * canvas.pen
    ImageDraw.Draw(canvas.image).rectangle(box.ravel().tolist(), None, FAIL, round(canvas.pen))
