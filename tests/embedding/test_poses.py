"""Origins, visible fractions and tolerances from C."""

import ctypes

import numpy as np
import pytest

import photoalign as pa
from embedding import c_interface as c
from embedding.c_interface import shared, table
from scenes import NEAR_LIGHTS, render_table


@pytest.fixture(scope="module")
def gallery():
    gallery = pa.Gallery()
    gallery.enroll("coin", render_table([(150, 60, 0)], light=NEAR_LIGHTS), origin=(160, 50))
    gallery.set_tolerances("coin", angle=10)
    return gallery


@pytest.fixture(scope="module")
def image():
    return render_table([(70, 80, 20), (125, 85, 100)])


def find_objects(handle, image):
    objects, count = (c.Object * 4)(), ctypes.c_int()
    arguments = c.arguments(handle, image, size=table.find_workspace_size)
    assert table.find(*arguments, objects, len(objects), count) == c.OK
    return objects, count.value


def measure_poses(handle, image, objects, count, missing_bytes=0):
    probe, poses = c.picture(image), (c.Pose * 4)()
    size = table.pose_workspace_size(handle, probe, max(count, 0)) - missing_bytes
    status = table.measure_poses(handle, probe, None, objects, count, c.workspace(size), poses)
    return status, [(p.x, p.y, p.angle, p.scale, p.visible_fraction) for p in poses[:count]]


def test_poses_equal_those_of_python(gallery, image):
    expected = [(*m.position, m.angle, m.scale, m.visible_fraction) for m in gallery.find(image)]
    with shared(gallery) as handle:
        status, poses = measure_poses(handle, image, *find_objects(handle, image))
    assert status == c.OK
    assert min(pose[4] for pose in poses) < 0.95
    np.testing.assert_allclose(poses, expected, atol=1e-6)


def test_bad_arguments_are_refused_and_degenerate_placements_are_survived(gallery, image):
    with shared(gallery) as handle:
        objects, count = find_objects(handle, image)
        assert measure_poses(handle, image, None, 0) == (c.OK, [])
        assert measure_poses(handle, image, None, count)[0] == c.BAD_ARGUMENT
        assert measure_poses(handle, image, objects, -1)[0] == c.BAD_ARGUMENT
        assert measure_poses(handle, image, objects, count, 1)[0] == c.NO_ROOM
        for value in 0, np.nan, 1e30:
            objects[0].match.placement[:] = [value] * 9
            status, poses = measure_poses(handle, image, objects, count)
            assert status == c.OK
            assert all(0 <= pose[4] <= 1 for pose in poses)
        objects[0].look = 1
        assert measure_poses(handle, image, objects, count)[0] == c.BAD_ARGUMENT


@pytest.mark.parametrize(("angle", "reason"), [(4, "sound"), (25, "misplaced")])
def test_inspect_applies_the_tolerances(gallery, angle, reason):
    image, verdict = render_table([(150, 60, angle)]), c.Verdict()
    with shared(gallery, table.share_for_inspection) as handle:
        *arguments, workspace = c.arguments(handle, image, size=table.inspect_workspace_size)
        assert table.inspect(*arguments, -1, None, workspace, verdict, None) == c.OK
    assert c.REASONS[verdict.reason] == reason
