"""The picture of what was found: each object's outline and name."""

from collections.abc import Sequence
from contextlib import suppress

from PIL import Image

from ..counting import CountDifference
from ..gallery import Gallery
from ..images import ImageLike
from ..matches import Match
from .canvas import Canvas, Colour, shortened
from .outlines import trace
from .poses import draw_axes

_MIN_UNMARKED_FRACTION = 0.97

# Okabe and Ito's, which stay apart for colour-blind readers, less those that mean pass and fail.
_COLOURS: list[Colour] = [
    (86, 180, 233),
    (240, 228, 66),
    (204, 121, 167),
    (230, 159, 0),
    (255, 255, 255),
    (0, 114, 178),
]


def found(
    gallery: Gallery,
    image: ImageLike,
    matches: Sequence[Match],
    side: int | None = None,
    *,
    difference: CountDifference | None = None,
) -> Image.Image:
    """The image, at most `side` pixels long, with each known match outlined and named.

    A `difference` from the expected counts is listed on it.
    """
    canvas = Canvas(gallery._check_image(image).resolve_tag(0), side)
    numbers = {label: number for number, label in enumerate(gallery.labels)}
    marks = [
        (match, _COLOURS[numbers[match.label] % len(_COLOURS)])
        for match in matches
        if match.label is not None
    ]
    tops = [trace(canvas, gallery, match, colour) for match, colour in marks]
    for match, _ in marks:
        draw_axes(canvas, match)
    for (match, colour), (x, y) in zip(marks, tops, strict=True):
        canvas.tag(_describe_match(gallery, match), x, y, colour, len(marks))
    canvas.list_failures(difference.describe() if difference else [])
    return canvas.image


def _describe_match(gallery: Gallery, match: Match) -> str:
    text = shortened(match.label)
    if gallery.camera is not None:
        with suppress(ValueError):  # the image may not be this camera's
            text += " ({:.1f}, {:.1f}) mm".format(*gallery.camera.measure_pose(match))
    if (fraction := match.visible_fraction) < _MIN_UNMARKED_FRACTION:
        text += f", {fraction:.0%} visible"
    return text
