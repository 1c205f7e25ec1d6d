"""Teach a few parts, find and inspect them on a table under a low lamp, and draw that."""

from collections.abc import Callable, Mapping, Sequence

from PIL import Image

from ... import drawing
from ...drawing.layout import beside, captioned, stacked
from ...gallery import Gallery
from ...images import Decoded
from ..console import show_table
from .pictures import table, taught

_SHOWN = 3  # of each design's pictures
_GAP, _TYPE_SIZE = 6, 22


def run() -> Callable[[], Image.Image]:
    """Print what is on the table, and return a function that draws it."""
    gallery, photos, scene = Gallery(), taught(), table()
    for label, pictures in photos.items():
        gallery.enroll(label, pictures)
    matches = sorted(gallery.find(scene), key=lambda match: match.position)
    verdicts = [gallery.inspect(scene, match=match) for match in matches]
    rows = [
        (match.label, *map(round, match.position), verdict.reason, f"{verdict.score:.2f}")
        for match, verdict in zip(matches, verdicts, strict=True)
    ]
    title = "Found on a table, under a lamp that was never taught:"
    show_table(["label", "x", "y", "verdict", "score"], rows, title)

    def draw() -> Image.Image:
        judged = drawing.inspected(gallery, scene, verdicts, compared=False)
        panels = [
            (_contact_sheet(photos, judged.height), "Taught from a few snapshots each"),
            (judged, "Found, named and inspected under another light"),
        ]
        return beside([captioned(*panel, _TYPE_SIZE) for panel in panels], 4 * _GAP)

    return draw


def _contact_sheet(photos: Mapping[str, Sequence[Decoded]], height: int) -> Image.Image:
    rows = [
        beside([Image.fromarray(each.stored.pixels) for each in pictures[:_SHOWN]], _GAP)
        for pictures in photos.values()
    ]
    sheet = stacked(rows, _GAP)
    return sheet.resize((sheet.width * height // sheet.height, height), Image.Resampling.LANCZOS)
