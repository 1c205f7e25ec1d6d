"""Answering runs of pictures, and passing each answer to the records, drawings and report."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..._threads import in_pieces
from ...images import Decoded
from ...images.memory_budget import MemoryBudget
from ...images.sources import SECONDS_PER_FILE
from ...images.writing import write_drawing
from ..console import complain, remark, wording_of
from ..records import Format, Record
from .arrivals import Arrival, name_of, origin_of
from .drawings import Drawings
from .printing import Print
from .question import Answer, Draw
from .reloading import QuestionCache
lazy from .report import Report
lazy from .warming import rehearsal_pictures

# With fewer pictures for each thread, the threads wait for the slowest. With more, answers do.
_RUN = 8


class Reply(NamedTuple):
    answer: Answer
    thumbnail: bytes | None
    drawing_error: str | None


@dataclass
class Loop:
    """Gives each picture an answer of its own."""

    questions: QuestionCache
    form: Format
    threads: int
    budget: MemoryBudget = field(default_factory=MemoryBudget)
    report: Report | None = None
    drawings: Drawings | None = None
    failures: int = 0
    errors: int = 0
    has_drawing_errors: bool = False
    in_flight: deque[Record] = field(default_factory=deque)  # registered origins without a record

    @property
    def run_length(self) -> int:
        return 1 if self.threads == 1 else _RUN * self.threads

    def warm_up(self) -> None:
        (question := self.questions.question).prepare()
        for picture in rehearsal_pictures(question.gallery):
            with suppress(ValueError):  # it may not fit the ambient picture
                _, draw = question.ask(picture)
                if self.report or self.drawings:
                    draw(None)

    def answer(self, run: list[Arrival], write: Print) -> None:
        paths = [self.drawings.path_for(each.origin) if self.drawings else None for each in run]
        pieces = in_pieces(
            lambda start, stop: [self._reply(run[k], paths[k]) for k in range(start, stop)],
            len(run),
            seconds_each=SECONDS_PER_FILE,
            threads=self.threads,
        )
        replies = (reply for piece in pieces for reply in piece)
        for (origin, _), reply in zip(run, replies, strict=True):
            if self.in_flight:
                self.in_flight.popleft()
            if isinstance(reply, ValueError):
                self._report_error(origin, reply, write)
            else:
                self._emit_reply(origin, reply, write)

    def finish(self, write: Print) -> None:
        """Write what only the end of the stream decides."""

    def register_arrivals(self, arrivals: Iterable[Arrival]) -> Iterator[Arrival]:
        for arrival in arrivals:
            self.in_flight.append(arrival.origin)
            yield arrival

    def report_unanswered(self, pending_paths: list[Path], write: Print) -> None:
        """Give an error record to each image that had arrived when the stream was stopped."""
        for origin in [*self.in_flight, *map(origin_of, pending_paths)]:
            error = ValueError(f"{name_of(origin)}: the command ended before it was answered")
            self._report_error(origin, error, write)

    def _emit_reply(self, origin: Record, reply: Reply, write: Print) -> None:
        self.failures += reply.answer.is_rejected
        # The report comes first, since whoever reads the record may stop the command at once.
        if self.report:
            self.report.add(name_of(origin), origin, reply.answer, reply.thumbnail)
        write([{**origin, **record} for record in reply.answer.records])
        if reply.answer.count_errors:
            remark(f"{name_of(origin)}: {'; '.join(reply.answer.count_errors)}")
        if reply.drawing_error:
            self.has_drawing_errors = True
            complain(reply.drawing_error)

    def _report_error(self, origin: Record, error: ValueError, write: Print) -> None:
        self.errors += 1
        if self.report:
            self.report.add_error(name_of(origin), wording_of(error))
        if self.form is Format.jsonl:
            write([{**origin, "error": wording_of(error)}])
        else:
            complain(error)

    def _reply(self, arrival: Arrival, drawn_at: Path | None) -> Reply | ValueError:
        try:
            with self._open_picture(arrival) as picture:
                return self._render_reply(*self.questions.question.ask(picture), drawn_at)
        except ValueError as error:
            return ValueError(str(error))  # without the frames, which would keep the pixels alive

    @contextmanager
    def _open_picture(self, arrival: Arrival) -> Iterator[Decoded]:
        """Raise ValueError if the picture cannot be read, or the gallery cannot answer."""
        if isinstance(content := arrival.content, ValueError):
            raise content
        if self.questions.error is not None:
            raise ValueError(f"{name_of(arrival.origin)}: {self.questions.error}")
        with self.budget.lease() as reserve:
            yield content if isinstance(content, Decoded) else Decoded.of(content, reserve)

    def _render_reply(self, answer: Answer, draw: Draw, drawn_at: Path | None) -> Reply:
        drawing_error = None
        if drawn_at:
            drawing = draw(None)
            try:
                write_drawing(drawn_at, drawing)
            except OSError as error:  # a full disk must not cost the record
                drawing_error = str(error)
        thumbnail = self.report.thumbnail(answer, draw) if self.report else None
        return Reply(answer, thumbnail, drawing_error)
