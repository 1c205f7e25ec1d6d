"""photoalign inspect: pass or fail the piece in each picture, or every piece."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import typer
lazy from PIL.Image import Image

from .._types import Label
from ..counting import CountDifference
from ..images import Decoded
from ..inspection import Region, Verdict
from ..inspection.verdict import select_extras
from ..matches import Match
from ..tracking.tracker import EndedTrack, View
from ..tracking.tracks import judge_track
from .console import Force, Threads
from .expecting import Expect, check_counts, describe_difference, parse_counts, resolve_counts
from .options import (
    Ambient,
    GalleryFile,
    MinConfidence,
    PixelSize,
    Placement,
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
    ScoreAxis,
    Stream,
    TrackOption,
    Watch,
)
lazy from ..drawing import inspected

# Of more labels few may ever come, and each takes tens of megabytes.
_MOST_PREPARED = 32
_COUNT_FAILURE_SCORE = 2.0  # of a missing or an extra object; any score above 1 would do


def inspect(
    gallery_file: GalleryFile,
    files: Files = None,
    watch: Watch = None,
    form: FormatOption = Format.table,
    out: Out = None,
    report: ReportFile = None,
    label: Annotated[
        str | None, typer.Option(help="What should be there. [default: any enrolled object]")
    ] = None,
    find: Annotated[
        bool, typer.Option("--find", help="Inspect every object in the frame.")
    ] = False,
    count: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="With --find: fail a picture with fewer objects."),
    ] = None,
    expect: Expect = None,
    track: TrackOption = False,
    max_missed_frames: MaxMissedFrames = None,
    min_confidence: MinConfidence = None,
    pixel_size: PixelSize = None,
    placement: Placement = None,
    ambient: Ambient = None,
    transfer: TransferOption = None,
    threads: Threads = None,
    force: Force = False,
) -> None:
    """Say whether each piece is sound, and where it is not. The exit status is 4 if any fails.

    \b
    Examples:
      photoalign inspect parts.gallery today --label gear --report today.html
      photoalign inspect parts.gallery tray.jpg --expect coin=12 --out tray.png
      photoalign inspect parts.gallery belt.mp4 --track --report shift.html
    """
    counts = parse_counts(expect, track)
    if count and (counts or track):
        raise typer.BadParameter("--count goes with neither --expect nor --track")
    if count and not find:
        raise typer.BadParameter("--count goes with --find")
    find = find or track or counts is not None
    outputs = form, out, report, [ambient]
    stream = Stream(gallery_file, files, watch, *outputs, threads, force, track, max_missed_frames)

    def load_question() -> IsItSound:
        gallery = opened(gallery_file, placement, threads, min_confidence)
        if find:
            require_finding(gallery, gallery_file)
        return IsItSound(
            gallery,
            dark_frame(ambient, get_transfer(transfer)),
            get_transfer(transfer),
            Units.from_options(gallery, pixel_size),
            resolve_counts(gallery, counts),
            form in (Format.jsonl, Format.table),
            None if label is None else label_named(gallery, label),
            (count or 1) if find else None,
        )

    raise typer.Exit(stream.serve(load_question))


@dataclass(frozen=True)
class IsItSound(FindingQuestion):
    label: Label | None
    min_count: int | None  # objects that must be found; None to inspect only the main one

    name = "inspect"
    tallied = "verdict"

    @property
    def outcomes(self) -> tuple[str, str]:
        return "failed", "passed"

    @property
    def score_axis(self) -> ScoreAxis:
        return ScoreAxis("score", 3, 1)

    @property
    def headings(self) -> Sequence[str]:
        return ["label", *["x", "y"] * (self.min_count is not None), "verdict", "score", "regions"]

    @property
    def columns(self) -> Sequence[str]:
        return ["label", "passed", "reason", "score", "region_count", *POSE]

    def prepare(self) -> None:
        super().prepare()
        labels = self.gallery.labels if self.label is None else [self.label]
        for label in labels if len(labels) <= _MOST_PREPARED else []:
            self.gallery._get_class_model(label)

    def ask(self, picture: Decoded) -> tuple[Answer, Draw]:
        picture = picture.with_transfer(self.transfer)
        if self.min_count is None:
            return self._build_answer(picture, self._inspect_object(picture, None))
        matches = self.find_objects(picture)
        verdicts = [self._inspect_object(picture, match) for match in matches]
        difference = check_counts((match.label for match in matches), self.expected)
        extras = select_extras(verdicts, difference)
        records = [self._describe_verdict(verdict, verdict in extras) for verdict in verdicts]
        if difference is None:
            records += [self._describe_absence(None, "unknown")] * (self.min_count - len(verdicts))
        else:
            missing = Counter(difference.missing).elements()
            records += [self._describe_absence(label, "missing") for label in missing]
        shared = {"count": len(records), **describe_difference(difference)}
        answer = _summarise_records([{**record, **shared} for record in records], difference)
        if not records and self.answers_nothing:
            empty = dict.fromkeys(self.columns) | {"passed": True}
            answer = answer._replace(records=[empty | shared])
        return answer, self._plan_drawing(picture, verdicts, difference)

    def answer_track(self, track: EndedTrack[Frame]) -> tuple[View[Frame], Answer, Draw]:
        def get_question(view: View[Frame]) -> IsItSound:
            assert isinstance(view.frame.question, IsItSound)
            return view.frame.question

        view, verdict = judge_track(
            track, lambda view: get_question(view)._inspect_object(view.frame.picture, view.match)
        )
        return view, *get_question(view)._build_answer(view.frame.picture, verdict)

    def _inspect_object(self, picture: Decoded, match: Match | None) -> Verdict:
        return self.gallery.inspect(picture, self.label, match=match, ambient=self.ambient)

    def _build_answer(self, picture: Decoded, verdict: Verdict) -> tuple[Answer, Draw]:
        answer = _summarise_records([self._describe_verdict(verdict, False)], None)
        return answer, self._plan_drawing(picture, [verdict], None)

    def _plan_drawing(
        self, picture: Decoded, verdicts: Sequence[Verdict], difference: CountDifference | None
    ) -> Draw:
        def draw(side: int | None) -> Image:
            compared = side is None  # a thumbnail has no room for the good piece
            return inspected(
                self.gallery, picture, verdicts, side, compared=compared, difference=difference
            )

        return draw

    def _describe_verdict(self, verdict: Verdict, is_extra: bool) -> Record:
        match = verdict.match
        return {
            "label": match.label,
            "passed": verdict.passed and not is_extra,
            "reason": "extra" if is_extra else verdict.reason,
            "score": _score(max(verdict.score, _COUNT_FAILURE_SCORE * is_extra)),
            "region_count": len(verdict.regions),
            "regions": [
                {**_region(region), **self.units.describe_region(region)}
                for region in verdict.regions
            ],
            **self.units.describe_pose(match if match.known else None),
        }

    def _describe_absence(self, label: Label | None, reason: str) -> Record:
        """Return the record of an object that should have been found."""
        verdict = {"passed": False, "reason": reason, "score": _COUNT_FAILURE_SCORE}
        regions = {"region_count": 0, "regions": []}
        return {"label": label, **verdict, **regions, **self.units.describe_pose(None)}

    def row(self, record: Record) -> Sequence[object]:
        cells = {**record, "verdict": record["reason"], "regions": record["region_count"]}
        if record["score"] is not None:
            cells["score"] = f"{_score(record['score'], 2):.2f}"
        return ["-" if cells[name] is None else cells[name] for name in self.headings]

    def tally(self, record: Record) -> str | None:
        return None if record["reason"] is None else str(record["reason"])


def _summarise_records(records: Sequence[Record], difference: CountDifference | None) -> Answer:
    failed = [record for record in records if not record["passed"]]
    errors = difference.describe() if difference else []
    return Answer(
        records,
        _caption(records),
        max((record["score"] for record in failed), default=None),
        [record["reason"] for record in failed],
        errors,
        bool(failed),
    )


def _region(region: Region) -> Record:
    box = dict(zip(["top", "left", "height", "width"], region.box, strict=True))
    return {"kind": region.kind, "area": region.area, **box, "score": _score(region.score)}


def _score(score: float, digits: int = 4) -> float:
    """Rounded, but never from above the threshold onto it."""
    return max(round(score, digits), round(1 + 10**-digits, digits) if score > 1 else 0)


def _caption(records: Sequence[Record]) -> str:
    if not records:
        return "nothing"
    if len(records) > 1:
        counts = Counter(record["reason"] for record in records).most_common()
        return ", ".join(f"{reason} \N{MULTIPLICATION SIGN} {n}" for reason, n in counts)
    (record,) = records
    label = "" if record["label"] is None else f"{record['label']}: "
    return f"{label}{record['reason']} ({_score(record['score'], 2):.2f})"
