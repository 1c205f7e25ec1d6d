"""The loop: pictures in, a few at a time, and their answers out in the same order."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import typer

from ..._threads import thread_count
from ..._wording import counted
from ...tracking.tracker import MAX_MISSED_FRAMES, Tracker
from ..console import (
    SOME_FILES_FAILED,
    SOME_PIECES_FAILED,
    check_output,
    complain,
    progress,
    remark,
)
from ..records import Format
from .arrivals import Arrival, from_standard_input, holds_frames, in_runs, listed
from .loop import Loop
from .printing import printing
from .question import Question
from .reloading import QuestionCache
lazy from .drawings import Drawings
lazy from .report import Report
lazy from .report_writer import keep_report_written
lazy from .tracking_loop import TrackingLoop
lazy from .watching import Watcher

_STANDARD_INPUT = Path("-")


@dataclass
class Stream:
    """A command's arguments for its way in and its way out."""

    gallery_file: Path
    files: list[Path] | None
    watch: Path | None
    form: Format
    out: Path | None
    report: Path | None
    other_inputs: list[Path | None]
    threads: int | None
    force: bool
    track: bool = False
    max_missed_frames: int | None = None

    def __post_init__(self) -> None:
        if bool(self.files) == bool(self.watch):
            raise typer.BadParameter("give pictures, folders, videos or -, or else --watch FOLDER")
        if self.files and len(self.files) > 1 and _STANDARD_INPUT in self.files:
            raise typer.BadParameter("give - or other files, not both")
        if self.max_missed_frames is not None and not self.track:
            raise typer.BadParameter("--max-missed-frames goes with --track")
        if self.watch and self.out and self.out.resolve().is_relative_to(self.watch.resolve()):
            raise ValueError(f"{self.out} is being watched; choose another folder for --out")

    @property
    def is_live(self) -> bool:
        """Whether pictures come while it runs."""
        return self.watch is not None or self.files == [_STANDARD_INPUT]

    def serve(self, load_question: Callable[[], Question]) -> int:
        """Answer every image, continue past those that cannot be, and return the exit status.

        `load_question` opens the gallery. A live stream calls it again when that file changes.
        """
        with _exiting_on_sigterm(bool(self.watch)) as exit_if_terminated, ExitStack() as stack:
            questions = QuestionCache(self.gallery_file, load_question)
            question = questions.question
            given = [] if self.is_live else listed(self.files or [])
            errors = [each.content for each in given if isinstance(each.content, ValueError)]
            if errors and len(errors) == len(given):
                raise errors[0]
            has_frames = self.is_live or any(map(holds_frames, given))
            has_pages = self.is_live or any("page" in each.origin for each in given)
            parts = ["page"] * has_pages + ["frame", "time"] * has_frames
            parts += [*question.appended_columns, *["track_id"] * self.track]
            lone = len(given) == 1 and not (has_frames or self.track)
            loop = self._create_loop(questions, given, lone=lone)

            source: Iterable[Iterable[Arrival]] = [given]
            if watcher := self.watch and Watcher(self.watch):
                source = stack.enter_context(watcher.run())
            elif self.is_live:
                source = from_standard_input()
            if self.is_live:
                loop.warm_up()
            if loop.report and self.report:
                stack.enter_context(keep_report_written(loop.report, self.report, self.is_live))
            write = stack.enter_context(printing(question, self.form, parts, self.is_live))
            stack.callback(loop.finish, write)
            if watcher:
                stack.callback(lambda: loop.report_unanswered(watcher.inbox.list_pending(), write))
            # A bar would garble records that go to the same terminal.
            quiet = has_frames or (self.form is not Format.table and sys.stdout.isatty())
            advance = stack.enter_context(progress(question.name, 0 if quiet else len(given)))
            if self.is_live:
                remark("ready")
            for arrivals in source:
                exit_if_terminated()
                registered = loop.register_arrivals(arrivals) if watcher else arrivals
                for run in in_runs(registered, loop.run_length):
                    if self.is_live and questions.reload_if_changed() and loop.report:
                        loop.report.add_gallery(questions.question)
                    loop.answer(run, write)
                    advance(len(run))
                    exit_if_terminated()
        if loop.errors and self.form is Format.jsonl:
            complain(
                f"{counted(loop.errors, 'picture')} could not be answered; the records say why"
            )
        if loop.failures:
            return SOME_PIECES_FAILED
        return SOME_FILES_FAILED if loop.errors or loop.has_drawing_errors else 0

    def _create_loop(self, questions: QuestionCache, given: list[Arrival], *, lone: bool) -> Loop:
        """Check the outputs before any work is done."""
        question = questions.question
        loop = Loop(questions, self.form, thread_count(self.threads))
        if self.track:
            limit = MAX_MISSED_FRAMES if self.max_missed_frames is None else self.max_missed_frames
            loop = TrackingLoop(questions, self.form, loop.threads, tracker=Tracker(limit))
        if self.out or self.report:
            inputs = [Path(each.origin["file"]) for each in given]
            inputs += filter(None, [self.gallery_file, *self.other_inputs])
        if self.report:
            check_output(self.report, self.force, inputs)
            loop.report = Report(question, self.gallery_file, "part" if self.track else "picture")
        if self.out:
            loop.drawings = Drawings(self.out, question.name, inputs, lone=lone, force=self.force)
        return loop


@contextmanager
def _exiting_on_sigterm(is_deferred: bool) -> Iterator[Callable[[], None]]:
    """Unwind as on Ctrl-C, which closes the records and writes the report, and exit with 143.

    If `is_deferred`, that waits for a call of the yielded function, so that no image is dropped
    between leaving the inbox and getting its record.
    """
    is_terminated = False

    def exit_if_terminated() -> None:
        if is_terminated:
            sys.exit(128 + signal.SIGTERM)

    def handle_sigterm(signal_number: int, _frame: object) -> None:
        nonlocal is_terminated
        signal.signal(signal_number, signal.SIG_IGN)  # `timeout` sends it twice
        is_terminated = True
        if not is_deferred:
            exit_if_terminated()

    previous_handler = signal.signal(signal.SIGTERM, handle_sigterm)
    try:
        yield exit_if_terminated
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
