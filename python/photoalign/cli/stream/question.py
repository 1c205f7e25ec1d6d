"""What a command must supply to be served a stream."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

lazy from PIL.Image import Image

from ..._types import Label
from ...gallery import Gallery
from ...images import Decoded, Transfer
from ...matches import Match
from ..pose import VIEW, Units
from ..records import Record
from .score_chart import ScoreAxis
lazy from ...counting import CountDifference
lazy from ...drawing import found
lazy from ...tracking.tracker import EndedTrack, View

# Given the most pixels along a side, or None for full size. It holds the picture, so drop it soon.
type Draw = Callable[[int | None], Image]


class Answer(NamedTuple):
    records: Sequence[Record]
    caption: str  # in the report
    failure: float | None  # how bad it is, which orders the report; None if all is well
    reject_reasons: Sequence[str] = ()  # one for each object that fails, or is missing
    count_errors: Sequence[str] = ()  # what is missing or extra, for standard error
    is_rejected: bool = False  # it makes the exit status 4


@dataclass(frozen=True)
class Question:
    gallery: Gallery
    ambient: Decoded | None
    transfer: Transfer | None  # replaces the tag of each image
    units: Units

    name: ClassVar[str]  # of the command
    tallied: ClassVar[str] = "label"  # what is counted under the table

    @property
    def outcomes(self) -> tuple[str, str]:
        """What the report calls failures, and the others."""
        raise NotImplementedError

    @property
    def headings(self) -> Sequence[str]:
        """Those of the table, after the file."""
        raise NotImplementedError

    @property
    def columns(self) -> Sequence[str]:
        """Those of CSV, after the file."""
        raise NotImplementedError

    @property
    def appended_columns(self) -> Sequence[str]:
        """Those of CSV that follow the page, frame and time."""
        return VIEW

    @property
    def score_axis(self) -> ScoreAxis:
        """What the report plots over time."""
        return ScoreAxis("confidence", 1, self.gallery.min_confidence)

    def ask(self, picture: Decoded) -> tuple[Answer, Draw]:
        """Any number of threads may call this at once."""
        raise NotImplementedError

    def row(self, record: Record) -> Sequence[object]:
        """A record's cells under the headings."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Derive now all that a probe might wait for."""
        if (snapshot := self.gallery._snapshot().scorer.snapshot) is not None:
            self.gallery._afresh(snapshot.fetch_ahead)

    def outlining(
        self, picture: Decoded, matches: Sequence[Match], difference: CountDifference | None = None
    ) -> Draw:
        def draw(side: int | None) -> Image:
            return found(self.gallery, picture, matches, side, difference=difference)

        return draw

    def tally(self, record: Record) -> str | None:
        """What to count a record as, under the table."""
        return None


class Frame(NamedTuple):
    """What a track keeps of a picture. A reload does not change the question that searched it."""

    origin: Record
    picture: Decoded
    question: FindingQuestion


@dataclass(frozen=True)
class FindingQuestion(Question):
    """One about every object in a picture, which can therefore be counted and tracked."""

    expected: dict[Label, int] | None
    answers_nothing: bool  # with a record of its own, since whoever waits must hear something

    def find_objects(self, picture: Decoded) -> list[Match]:
        return [match for match in self.gallery.find(picture, ambient=self.ambient) if match.known]

    def answer_track(self, track: EndedTrack[Frame]) -> tuple[View[Frame], Answer, Draw]:
        """Return the view that stands for the track, and the answer for it."""
        raise NotImplementedError
