"""The loop of --track: pictures are consecutive frames, and each object gets one answer."""

from collections import Counter, deque
from dataclasses import dataclass, field

from ..._types import Label
from ...images import Decoded
from ...tracking.tracker import EndedTrack, Tracker
from ..console import remark
from ..expecting import check_counts
from .arrivals import Arrival
from .loop import Loop
from .printing import Print
from .question import FindingQuestion, Frame


@dataclass(kw_only=True)
class TrackingLoop(Loop):
    """Frames are searched in order, each by all the threads."""

    tracker: Tracker[Frame]
    video: str | None = None  # the file of the latest frame, if that is a video
    ended: deque[EndedTrack[Frame]] = field(default_factory=deque)  # and not yet answered
    counts: Counter[Label | None] = field(default_factory=Counter)

    @property
    def run_length(self) -> int:
        return 1

    @property
    def question(self) -> FindingQuestion:
        assert isinstance(self.questions.question, FindingQuestion)
        return self.questions.question

    def answer(self, run: list[Arrival], write: Print) -> None:
        for arrival in run:
            video = arrival.origin["file"] if "frame" in arrival.origin else None
            if video != self.video or arrival.origin.get("frame") == 0:
                self.ended += self.tracker.finish()
            self.video = video
            try:
                self._add_frame(arrival)
            except ValueError as error:
                self.tracker.skip_frame()
                self._report_error(arrival.origin, error, write)
            if self.in_flight:
                self.in_flight.popleft()
            self._answer_tracks(write)

    def finish(self, write: Print) -> None:
        self.ended += self.tracker.finish()
        self._answer_tracks(write)
        difference = check_counts(self.counts.elements(), self.question.expected)
        if difference and not difference.is_exact:
            self.failures += 1
            message = "; ".join(difference.describe())
            if self.report:
                self.report.add_notice(f"The stream's counts are wrong: {message}")
            remark(f"in the whole stream: {message}")

    def _add_frame(self, arrival: Arrival) -> None:
        with self._open_picture(arrival) as picture:
            if self.tracker.can_skip_frame:
                self.tracker.skip_frame()
                return
            question = self.question
            decoded: Decoded = picture.with_transfer(question.transfer)
            frame = Frame(arrival.origin, decoded, question)
            self.ended += self.tracker.add_frame(question.find_objects(decoded), frame)

    def _answer_tracks(self, write: Print) -> None:
        while self.ended:
            track = self.ended[0]
            view = track.views[0]
            identity = {"track_id": track.track_id}
            try:
                view, answer, draw = view.frame.question.answer_track(track)
                origin = {**view.frame.origin, **identity}
                path = self.drawings.path_for(origin) if self.drawings else None
                reply = self._render_reply(answer, draw, path)
            except ValueError as error:
                self.ended.popleft()
                self._report_error({**view.frame.origin, **identity}, error, write)
            else:
                self.ended.popleft()
                span = {"first_frame": track.first_frame, "last_frame": track.last_frame}
                self._emit_reply(origin | span, reply, write)
            self.counts[view.match.label] += 1
