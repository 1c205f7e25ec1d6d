"""Tracks and their verdicts, on rendered frames."""

import numpy as np
import pytest

import photoalign as pa
from scenes import enrolment, part, render_belt_frames


@pytest.fixture(scope="module")
def gallery():
    gallery = pa.Gallery(scale=1)
    gallery.enroll("bolt", enrolment(part(0, (48, 48))))
    return gallery


def test_a_verdict_outvotes_one_bad_frame_and_a_reused_buffer_is_copied(gallery):
    frames = render_belt_frames([False, True])
    frames[7, 25:35] *= 0.2  # a shadow of one frame, over the good part
    frames[5] = frames.mean()

    def reuse_buffer():
        buffer = np.empty_like(frames[0])
        for frame in frames:
            buffer[:] = frame
            yield buffer

    good, bad = pa.track_objects(gallery, reuse_buffer(), inspect=True)
    assert [(t.track_id, t.verdict.reason) for t in (good, bad)] == [(1, "sound"), (2, "defect")]
    assert good.first_frame < 5 < good.last_frame and good.match.visible_fraction == 1


def test_a_part_that_is_never_wholly_in_the_frame_is_unreadable(gallery):
    (track,) = pa.track_objects(gallery, render_belt_frames([False])[:, 16:], inspect=True)
    assert track.verdict.reason == "unreadable" and track.verdict.score > 1
