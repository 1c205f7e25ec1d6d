"""photoalign identify: name the object in each picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import typer

from ..gallery import Gallery
from ..images import Decoded
from ..matches import Match
from .console import Force, Threads
from .options import (
    Ambient,
    GalleryFile,
    MinConfidence,
    PixelSize,
    Placement,
    TransferOption,
    dark_frame,
    get_transfer,
    opened,
)
from .pose import POSE, VIEW, Units
from .records import Format, FormatOption, Record
from .stream import Answer, Draw, Files, Out, Question, ReportFile, Stream, Watch


def identify(
    gallery_file: GalleryFile,
    files: Files = None,
    watch: Watch = None,
    form: FormatOption = Format.table,
    out: Out = None,
    report: ReportFile = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Refuse a match that has a defect.")
    ] = False,
    precise: Annotated[
        bool, typer.Option("--precise", help="Refine the pose at full resolution, and show it.")
    ] = False,
    min_confidence: MinConfidence = None,
    pixel_size: PixelSize = None,
    placement: Placement = None,
    ambient: Ambient = None,
    transfer: TransferOption = None,
    threads: Threads = None,
    force: Force = False,
) -> None:
    """Say which enrolled object each picture shows, if any.

    \b
    Examples:
      photoalign identify parts.gallery today/*.jpg --format csv
      photoalign identify parts.gallery --watch camera --format jsonl
    """
    stream = Stream(gallery_file, files, watch, form, out, report, [ambient], threads, force)

    def load_question() -> WhatIsIt:
        gallery = opened(gallery_file, placement, threads, min_confidence)
        return WhatIsIt(
            gallery,
            dark_frame(ambient, get_transfer(transfer)),
            get_transfer(transfer),
            Units.from_options(gallery, pixel_size),
            strict,
            precise,
        )

    raise typer.Exit(stream.serve(load_question))


@dataclass(frozen=True)
class WhatIsIt(Question):
    strict: bool
    precise: bool

    name = "identify"

    @property
    def outcomes(self) -> tuple[str, str]:
        return "not named", "named"

    @property
    def headings(self) -> Sequence[str]:
        return ["label", "confidence", *POSE * self.precise, "note"]

    @property
    def columns(self) -> Sequence[str]:
        return ["label", "nearest", "confidence", *POSE * self.precise]

    @property
    def appended_columns(self) -> Sequence[str]:
        return VIEW * self.precise

    def ask(self, picture: Decoded) -> tuple[Answer, Draw]:
        picture = picture.with_transfer(self.transfer)
        (match,) = self.gallery.identify(
            picture, ambient=self.ambient, strict=self.strict, precise=self.precise
        )
        reason = _reason(match, self.gallery)
        where = self.units.describe_pose(None if reason == "unknown" else match)
        record = {**fields(match), "reason": reason, **where}
        caption = f"{match.label} ({match.confidence:.2f})" if match.known else _note(record)
        answer = Answer([record], caption, None if match.known else 1, [reason] if reason else [])
        return answer, self.outlining(picture, [match])

    def row(self, record: Record) -> Sequence[object]:
        where = ["-" if record[name] is None else record[name] for name in POSE * self.precise]
        label = record["label"] if record["known"] else "-"
        return label, f"{record['confidence']:.2f}", *where, _note(record)


def fields(match: Match) -> dict[str, object]:
    return {
        "label": match.label,
        "nearest": match.nearest,
        "confidence": round(match.confidence, 4),
        "known": match.known,
        "ambiguous": match.ambiguous,
    }


def note(match: Match, gallery: Gallery) -> str:
    """Why a match is not known."""
    return _note(fields(match) | {"reason": _reason(match, gallery)})


def _reason(match: Match, gallery: Gallery) -> str | None:
    if match.known:
        return None
    if match.ambiguous:
        return "ambiguous"
    is_sure = match.confidence > 0 and match.confidence >= gallery.min_confidence
    return "defect" if is_sure and match.nearest is not None else "unknown"


def _note(record: Record) -> str:
    match record["reason"]:
        case "ambiguous":
            return "ambiguous: " + " or ".join(map(str, record["ambiguous"]))
        case "defect":
            return f"like {record['nearest']}, but with a defect"
        case "unknown":
            return "unknown" + f"; nearest is {record['nearest']}" * (record["nearest"] is not None)
    return ""
