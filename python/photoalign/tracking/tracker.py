"""Tracking by detection, with a constant-velocity model. Points are complex: x + iy."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._checking import whole_number
from .._types import Label, Size
from ..matches import Match
from .association import AssignmentProblem

MAX_MISSED_FRAMES = 10
_MAX_VIEWS = 5  # that a track keeps
_VISIBILITY_TOLERANCE = 0.05  # views that show this much less than the best one are dropped
# A gate, as a fraction of the object's size: with a velocity of its own, and with only the belt's.
# Below 1, a track that is missed cannot take the detection of the object that follows it.
_GATE_SIZES, _NEW_GATE_SIZES = 0.6, 0.85
_LABEL_COST, _ANGLE_COST = 0.5, 0.25  # of a mismatch; leaving a track unassigned costs 1
_MIN_MOVING_SPEED = 0.05  # in sizes per frame; the direction of anything slower is noise
_MISMATCHED_ANGLE = 30  # in degrees
_MIN_PARTIAL_TRAVEL = 0.75  # in sizes, for an object that is never wholly in the frame to count
# Alternate frames are skipped while objects move less than this fraction of their size per frame,
# and take at least this many frames to cross.
_MAX_SKIPPING_SPEED, _MIN_CROSSING_FRAMES = 0.3, 10


class View[T](NamedTuple):
    """An object in one frame."""

    frame_index: int
    match: Match
    frame: T
    centre: complex
    size: float  # the square root of the silhouette's area
    is_whole: bool  # it lies within the frame's borders

    @classmethod
    def from_match(cls, frame_index: int, match: Match, frame: T) -> View[T]:
        a, b, c, d = (complex(x, y) for x, y in match._map_silhouette().tolist())
        size = math.sqrt(abs(((c - a).conjugate() * (d - b)).imag) / 2) + 1e-6
        centre = (a + b + c + d) / 4
        return cls(frame_index, match, frame, centre, size, match.fraction_in_image > 0.999)

    @property
    def visibility(self) -> float:
        """Any whole view ranks above any other."""
        return self.is_whole + self.match.visible_fraction


class EndedTrack[T](NamedTuple):
    track_id: int
    first_frame: int
    last_frame: int
    views: list[View[T]]  # the most visible, all of one label; the most central first


@dataclass(eq=False)
class _State[T]:
    first_frame: int
    start: complex
    latest: View[T]
    position: complex  # predicted, for the last frame that was searched
    velocity: complex  # per frame
    has_velocity: bool = False  # of its own; until then it has the belt's
    missed_count: int = 0
    views: list[View[T]] = field(default_factory=list)

    def add_view(self, view: View[T]) -> None:
        """Keep the most visible views, spread along the path."""
        floor = max(each.visibility for each in (*self.views, view)) - _VISIBILITY_TOLERANCE
        self.views = [each for each in (*self.views, view) if each.visibility >= floor]
        if len(self.views) > _MAX_VIEWS:
            gaps = [
                (abs(after.centre - before.centre), after.frame_index - before.frame_index)
                for before, after in zip(self.views, self.views[2:], strict=False)
            ]
            del self.views[1 + gaps.index(min(gaps))]


class Tracker[T]:
    """Takes consecutive frames. `T` is whatever the caller needs of a frame when a track ends."""

    def __init__(self, max_missed_frames: int = MAX_MISSED_FRAMES) -> None:
        self._max_missed_frames = whole_number(max_missed_frames, "max_missed_frames", 0, 10**6)
        self._states: list[_State[T]] = []
        self._frame_index = self._searched_index = -1
        self._belt_velocity: complex | None = None
        self._direction: complex | None = None
        self._is_slow = False
        self._ended_count = 0

    @property
    def can_skip_frame(self) -> bool:
        """Whether the next frame adds nothing: the last one was searched, and the belt is slow."""
        is_settled = all(state.has_velocity and not state.missed_count for state in self._states)
        return self._is_slow and is_settled and self._searched_index == self._frame_index

    def skip_frame(self) -> None:
        """Pass over a frame that is not searched, or was lost."""
        self._frame_index += 1

    def add_frame(self, matches: Sequence[Match], frame: T) -> list[EndedTrack[T]]:
        """Take what `find` gave for the next frame, and return the tracks that have ended."""
        self._frame_index += 1
        elapsed, self._searched_index = self._frame_index - self._searched_index, self._frame_index
        views = [View.from_match(self._frame_index, match, frame) for match in matches]
        for state in self._states:
            state.position += elapsed * state.velocity
        pairs, shift = self._associate(views)
        for state in self._states:
            state.position += shift
            state.missed_count += 1
        for row, column in pairs:
            self._update_state(self._states[row], views[column])
        if pairs:
            self._update_belt([self._states[row] for row, _ in pairs])
        assigned = {column for _, column in pairs}
        for view in (view for column, view in enumerate(views) if column not in assigned):
            velocity = self._belt_velocity or 0
            state = _State(view.frame_index, view.centre, view, view.centre, velocity, views=[view])
            self._states.append(state)
        return self._end_tracks(self._has_left)

    def finish(self) -> list[EndedTrack[T]]:
        """End every track. A later frame starts a new sequence, whose ids continue."""
        self._belt_velocity, self._direction, self._is_slow = None, None, False
        self._frame_index = self._searched_index = -1
        return self._end_tracks(lambda _: True)

    def _associate(self, views: list[View[T]]) -> tuple[list[tuple[int, int]], complex]:
        states = self._states
        if not (states and views):
            return [], 0
        before, now = [state.latest.match for state in states], [view.match for view in views]
        rotations = np.subtract.outer([m.angle for m in before], [m.angle for m in now])
        mismatches = np.minimum(np.abs((rotations + 180) % 360 - 180) / _MISMATCHED_ANGLE, 1)
        differs = np.array([[a.label != b.label for b in now] for a in before])
        costs = np.where(differs, _LABEL_COST, _ANGLE_COST * mismatches**2)
        sizes = np.array([state.latest.size for state in states])
        has_velocity = np.array([state.has_velocity for state in states])
        return AssignmentProblem(
            predictions=np.array([state.position for state in states]),
            sizes=sizes,
            gates=sizes * np.where(has_velocity, _GATE_SIZES, _NEW_GATE_SIZES),
            max_shifts=np.array([self._compute_max_shift(state) for state in states]),
            detections=np.array([view.centre for view in views]),
            appearance_costs=costs,
            direction=self._direction,
            is_speed_known=bool(has_velocity.any()),
            missed_count=min(state.missed_count for state in states),
            image_size=now[0]._image_size,
        ).solve()

    def _compute_max_shift(self, state: _State[T]) -> float:
        latest = state.latest
        if not state.has_velocity:
            return max(max(latest.match._image_size) / 2, latest.size)
        return latest.size + abs(state.velocity) * (self._frame_index - latest.frame_index)

    def _update_state(self, state: _State[T], view: View[T]) -> None:
        elapsed = view.frame_index - state.latest.frame_index
        state.velocity = (view.centre - state.latest.centre) / elapsed
        state.latest, state.position = view, view.centre
        state.has_velocity, state.missed_count = True, 0
        state.add_view(view)

    def _update_belt(self, seen: list[_State[T]]) -> None:
        """The tracks that were not seen move with those that were."""
        velocities = [state.velocity for state in seen]
        self._belt_velocity = sorted(velocities, key=abs)[len(seen) // 2]
        if (speed := abs(self._belt_velocity)) > _MIN_MOVING_SPEED * seen[0].latest.size:
            self._direction = self._belt_velocity / speed
        for state in self._states:
            if state.missed_count:
                state.velocity = self._belt_velocity
        self._is_slow = all(_is_slow(state) for state in seen)

    def _has_left(self, state: _State[T]) -> bool:
        height, width = state.latest.match._image_size
        is_inside = 0 <= state.position.real <= width and 0 <= state.position.imag <= height
        has_exited = state.missed_count > 0 and state.has_velocity and not is_inside
        return has_exited or state.missed_count > self._max_missed_frames

    def _end_tracks(self, has_ended: Callable[[_State[T]], bool]) -> list[EndedTrack[T]]:
        ended = [state for state in self._states if has_ended(state)]
        self._states = [state for state in self._states if state not in ended]
        tracks = []
        for state in ended:
            travel = abs(state.latest.centre - state.start)
            if state.views[0].is_whole or travel >= _MIN_PARTIAL_TRAVEL * state.latest.size:
                self._ended_count += 1
                frames = state.first_frame, state.latest.frame_index
                tracks.append(EndedTrack(self._ended_count, *frames, _order_views(state.views)))
        return tracks


def _is_slow[T](state: _State[T]) -> bool:
    (height, width), size = state.latest.match._image_size, state.latest.size
    speed_x, speed_y = abs(state.velocity.real), abs(state.velocity.imag)
    return (
        abs(state.velocity) <= _MAX_SKIPPING_SPEED * size
        and _MIN_CROSSING_FRAMES * speed_x <= width - size
        and _MIN_CROSSING_FRAMES * speed_y <= height - size
    )


def _order_views[T](views: list[View[T]]) -> list[View[T]]:
    """Keep those of the label that most of them have, the nearest to the frame's centre first."""
    votes: Counter[Label | None] = Counter(view.match.label for view in views)
    label = max(votes, key=votes.__getitem__)
    size: Size = views[0].match._image_size
    centre = complex(size[1], size[0]) / 2
    own = [view for view in views if view.match.label == label]
    return sorted(own, key=lambda view: abs(view.centre - centre))
