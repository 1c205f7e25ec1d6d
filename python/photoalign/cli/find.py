"""photoalign find: every enrolled object in each picture, and where it lies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from .._types import Label, Mask
from ..images import Decoded, as_mask
from ..matches import Match
from ..tracking.tracker import EndedTrack, View
from .console import Force, Threads
from .expecting import Expect, check_counts, describe_difference, parse_counts, resolve_counts
from .options import (
    Ambient,
    GalleryFile,
    MinConfidence,
    PixelSize,
    TransferOption,
    dark_frame,
    get_transfer,
    label_named,
    opened,
    require_finding,
)
from .pose import POSE, Units
from .records import Format, FormatOption, Record
from .stream import (
    Answer,
    Draw,
    Files,
    FindingQuestion,
    Frame,
    MaxMissedFrames,
    Out,
    ReportFile,
    Stream,
    TrackOption,
    Watch,
)


def find(
    gallery_file: GalleryFile,
    files: Files = None,
    watch: Watch = None,
    form: FormatOption = Format.table,
    out: Out = None,
    report: ReportFile = None,
    label: Annotated[
        list[str] | None, typer.Option(help="Report only this object. It may be repeated.")
    ] = None,
    within: Annotated[
        Path | None, typer.Option(help="A picture that is white where objects count.")
    ] = None,
    expect: Expect = None,
    track: TrackOption = False,
    max_missed_frames: MaxMissedFrames = None,
    min_confidence: MinConfidence = None,
    pixel_size: PixelSize = None,
    ambient: Ambient = None,
    transfer: TransferOption = None,
    threads: Threads = None,
    force: Force = False,
) -> None:
    """List every enrolled object in each picture, with its position, angle and scale.

    \b
    Examples:
      photoalign find parts.gallery tray.jpg --out found.png
      photoalign find parts.gallery tray.jpg --expect gear=2 --expect washer=4
      photoalign find parts.gallery belt.mp4 --track --format csv
    """
    counts = parse_counts(expect, track)
    if label and any(count and name not in label for name, count in (counts or {}).items()):
        raise typer.BadParameter("--expect counts an object that --label leaves out")
    outputs = form, out, report, [ambient, within]
    stream = Stream(gallery_file, files, watch, *outputs, threads, force, track, max_missed_frames)

    def load_question() -> WhereAreThey:
        gallery = opened(gallery_file, None, threads, min_confidence)
        require_finding(gallery, gallery_file)
        return WhereAreThey(
            gallery,
            dark_frame(ambient, get_transfer(transfer)),
            get_transfer(transfer),
            Units.from_options(gallery, pixel_size),
            resolve_counts(gallery, counts),
            form in (Format.jsonl, Format.table),
            [label_named(gallery, name) for name in label] if label else None,
            None if within is None else as_mask(within, name="within"),
        )

    raise typer.Exit(stream.serve(load_question))


@dataclass(frozen=True)
class WhereAreThey(FindingQuestion):
    labels: list[Label] | None
    within: Mask | None

    name = "find"

    @property
    def outcomes(self) -> tuple[str, str]:
        if self.expected is None:
            return "with nothing found", "with objects"
        return "with wrong counts", "with objects"

    @property
    def columns(self) -> Sequence[str]:
        return ["label", "confidence", *POSE]

    @property
    def headings(self) -> Sequence[str]:
        return [*self.columns, "visible"]

    def find_objects(self, picture: Decoded) -> list[Match]:
        matches = self.gallery.find(picture, self.labels, self.within, ambient=self.ambient)
        return [match for match in matches if match.known]

    def ask(self, picture: Decoded) -> tuple[Answer, Draw]:
        picture = picture.with_transfer(self.transfer)
        matches = self.find_objects(picture)
        labels = [match.label for match in matches]
        difference = check_counts(labels, self.expected)
        shared = {"count": len(matches), **describe_difference(difference)}
        records = [{**self._describe_match(match), **shared} for match in matches]
        if not matches and self.answers_nothing:
            records = [dict.fromkeys(self.columns) | shared]
        counts = Counter(labels).most_common()
        caption = ", ".join(f"{label} \N{MULTIPLICATION SIGN} {n}" for label, n in counts)
        if difference is None:
            answer = Answer(records, caption or "nothing", None if matches else 1)
        elif difference.is_exact:
            answer = Answer(records, caption or "nothing", None)
        else:
            reasons = ["missing"] * sum(difference.missing.values())
            reasons += ["extra"] * sum(difference.extra.values())
            errors = difference.describe()
            answer = Answer(records, "; ".join(errors), len(reasons), reasons, errors, True)
        return answer, self.outlining(picture, matches, difference)

    def answer_track(self, track: EndedTrack[Frame]) -> tuple[View[Frame], Answer, Draw]:
        view = track.views[0]
        answer = Answer([self._describe_match(view.match)], str(view.match.label), None)
        return view, answer, self.outlining(view.frame.picture, [view.match])

    def _describe_match(self, match: Match) -> Record:
        confidence = round(match.confidence, 4)
        return {"label": match.label, "confidence": confidence, **self.units.describe_pose(match)}

    def row(self, record: Record) -> Sequence[object]:
        if record["label"] is None:
            return ["-"] * len(self.headings)
        confidence, visible = f"{record['confidence']:.2f}", f"{record['visible_fraction']:.0%}"
        return record["label"], confidence, *(record[name] for name in POSE), visible

    def tally(self, record: Record) -> str | None:
        return None if record["label"] is None else str(record["label"])
