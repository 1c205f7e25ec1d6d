"""The tracker on simulated detections, whose identities are known."""

from dataclasses import dataclass

import numpy as np
import pytest

from photoalign.tracking.tracker import Tracker

SIDE, FRAME = 60, (200, 400)


@dataclass
class Detection:
    """The attributes of a Match that the tracker reads."""

    identity: int
    x: float
    y: float
    angle: float = 0
    label: str = "part"
    _image_size = FRAME

    @property
    def fraction_in_image(self):
        overlap = min(self.x + SIDE / 2, FRAME[1]) - max(self.x - SIDE / 2, 0)
        return overlap / SIDE

    visible_fraction = fraction_in_image

    def _map_silhouette(self):
        return np.add([self.x, self.y], SIDE / 2 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]))


def run_tracker(frames, **options):
    """Return the identities in each track's views, and how many frames were searched."""
    tracker, tracks, searched_count = Tracker(**options), [], 0
    for detections in frames:
        if tracker.can_skip_frame:
            tracker.skip_frame()
            continue
        searched_count += 1
        tracks += tracker.add_frame([d for d in detections if d.fraction_in_image > 0.55], None)
    tracks += tracker.finish()
    assert [track.track_id for track in tracks] == list(range(1, len(tracks) + 1))
    return [{view.match.identity for view in track.views} for track in tracks], searched_count


def simulate_belt(count, speeds, mean_gap, lanes=1, miss_rate=0.0, seed=0):
    rng = np.random.default_rng(seed)
    distances = np.cumsum(SIDE + rng.exponential(mean_gap, (lanes, count // lanes)), axis=1).ravel()
    ys = np.repeat(FRAME[0] * (np.arange(lanes) + 0.5) / lanes, count // lanes)
    offset, speed = 0, np.mean(speeds)
    while offset < distances.max() + FRAME[1] + SIDE:
        xs = offset - distances
        yield [
            # The angle of a symmetric part is arbitrary in each frame.
            Detection(k, xs[k] + rng.normal(0, 0.3), ys[k], rng.uniform(-180, 180))
            for k in np.flatnonzero((xs > 0) & (xs < FRAME[1])).tolist()
            if rng.random() >= miss_rate
        ]
        speed = np.clip(speed + rng.normal(0, 0.08 * np.ptp(speeds)), *speeds)
        offset += speed


@pytest.mark.parametrize(
    ("speeds", "mean_gap", "lanes", "miss_rate"),
    [((0, 30), 40, 1, 0), ((5, 40), 3, 1, 0.1), ((20, 70), 200, 1, 0), ((4, 25), 30, 3, 0.2)],
)
def test_each_part_has_one_track(speeds, mean_gap, lanes, miss_rate):
    identities, _ = run_tracker(simulate_belt(60, speeds, mean_gap, lanes, miss_rate))
    assert sorted(map(sorted, identities)) == [[index] for index in range(60)]


def test_a_slow_belt_is_searched_in_alternate_frames_and_a_fast_one_in_all():
    slow, fast = ([[Detection(0, x, 100)] for x in range(0, 400, step)] for step in (5, 40))
    assert run_tracker(slow)[1] < 0.6 * len(slow)
    assert run_tracker(fast) == ([{0}], len(fast))


def test_a_track_ends_after_max_missed_frames():
    frames = [[Detection(0, 200, 100)]] + [[]] * 3 + [[Detection(0, 200, 100)]]
    assert len(run_tracker(frames, max_missed_frames=3)[0]) == 1
    assert len(run_tracker(frames, max_missed_frames=2)[0]) == 2


def test_a_belt_may_stop_and_reverse():
    offsets = [*range(0, 200, 20), *[200] * 30, *range(200, 100, -20), *range(100, 560, 20)]
    frames = [[Detection(k, offset - 75 * k, 100) for k in (0, 1)] for offset in offsets]
    assert run_tracker(frames)[0] == [{0}, {1}]


def test_a_part_that_is_still_entering_at_the_end_is_not_counted():
    assert run_tracker([[Detection(0, x, 100)] for x in (5, 15, 25)])[0] == []


@pytest.mark.parametrize("speeds", [(10, 40), (45, 12)])
def test_a_lone_part_is_followed_through_blank_frames_and_a_change_of_speed(speeds):
    xs = np.cumsum([20, *[speeds[0]] * 3, *[speeds[1]] * 30])
    frames = [[] if 3 <= index <= 5 else [Detection(0, x, 100)] for index, x in enumerate(xs)]
    assert run_tracker(frames)[0] == [{0}]


def test_parts_may_have_speeds_of_their_own():
    frames = [
        [Detection(k, speed * (t - 4 * k), 35 + 65 * k) for k, speed in enumerate((8, 40, 20))]
        for t in range(60)
    ]
    assert sorted(map(sorted, run_tracker(frames)[0])) == [[0], [1], [2]]
