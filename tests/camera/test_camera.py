"""The camera model, against OpenCV and against rendered ground truth."""

import copy

import cv2
import numpy as np
import pytest

import photoalign as pa
from measuring_scenes import INNER_CORNERS, SQUARE_SIZE, TrueCamera, measure_plane_error
from photoalign.camera import checkerboards
from scenes import NEAR_LIGHTS, enrolment, part, photographed

TRUTH = TrueCamera((300, 400))
COEFFICIENTS = [
    -0.3,
    0.1,
    2e-3,
    -1e-3,
    0.02,
    0.05,
    0.01,
    0.01,
    1e-3,
    2e-3,
    -1e-3,
    1e-3,
    0.02,
    -0.01,
]


@pytest.fixture(scope="module")
def boards():
    return TRUTH.render_checkerboards(9)


@pytest.mark.parametrize("count", [4, 5, 8, 12, 14])
def test_projection_agrees_with_opencv(count):
    rays = np.c_[np.random.default_rng(0).uniform(-0.55, 0.55, (200, 2)), np.ones(200)]
    coefficients = np.array([COEFFICIENTS[:count]])
    pixels = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), TRUTH.matrix, coefficients)[0]
    camera = pa.Camera(TRUTH.matrix, coefficients, np.linalg.inv(TRUTH.matrix))
    np.testing.assert_allclose(camera.project_to_plane(pixels)[:, 0], rays[:, :2], atol=1e-8)
    np.testing.assert_allclose(camera.project_to_image(rays[:, :2]), pixels[:, 0], atol=1e-6)


def test_a_pixel_beyond_the_lens_model_is_nan():
    camera = pa.Camera(np.eye(3), [-0.3, 0, 0, 0], np.eye(3))
    assert np.isnan(camera.project_to_plane([[0.2, 0], [3, 0]])).tolist() == [[0, 0], [1, 1]]


def test_checkerboards_give_a_fifth_of_a_pixel_over_the_whole_frame(boards):
    with pytest.warns(UserWarning, match=r"images\[9\] is skipped"):
        camera = pa.Camera.from_checkerboards([*boards, 0 * boards[0]], INNER_CORNERS, SQUARE_SIZE)
    assert camera.image_size == TRUTH.size
    assert measure_plane_error(camera, TRUTH) < 0.2


def test_the_plane_follows_the_image_whichever_way_the_board_lies(boards):
    with pytest.warns(UserWarning, match="extrapolated"):
        camera = pa.Camera.from_checkerboards(np.rot90(boards[0]), INNER_CORNERS, SQUARE_SIZE)
    centre, right, below = camera.project_to_plane([[150, 200], [160, 200], [150, 210]])
    assert centre == pytest.approx((12.5, 20), abs=4)
    assert (right - centre).argmax() == 0 and (below - centre).argmax() == 1


def test_bad_checkerboards_are_refused(boards, monkeypatch):
    for images, message in [
        ([], "images is empty"),
        ([0 * boards[0], boards[1]], "must define the plane"),
        ([boards[0], boards[1][1:]], "they must be equal"),
    ]:
        with pytest.raises(ValueError, match=message):
            pa.Camera.from_checkerboards(images, INNER_CORNERS, SQUARE_SIZE)
    monkeypatch.setattr(checkerboards, "find_spec", lambda _: None)
    with pytest.raises(ImportError, match=r"photoalign\[camera\]"):
        pa.Camera.from_checkerboards(boards, INNER_CORNERS, SQUARE_SIZE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(2), None, np.eye(3)), "camera_matrix has shape"),
        ((TRUTH.matrix.T, None, np.eye(3)), "transposed"),
        ((np.eye(3), [0.1] * 3, np.eye(3)), "4, 5, 8, 12 or 14"),
        ((np.eye(3), None, np.ones((3, 3))), "homography is singular"),
        ((np.eye(3), None, "eye"), "not an array of numbers"),
    ],
)
def test_bad_parameters_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        pa.Camera(*arguments)


def test_poses_and_defects_are_measured_on_the_plane():
    """The plane's texture has 3 pixels per millimetre, and the part is 32 mm wide."""
    camera, corner = pa.Camera(*TRUTH.get_parameters(), image_size=TRUTH.size), (-60, -50)

    def photograph(face, shift=(0, 0), angle=0):
        texture = photographed(face, angle=angle, shift=shift, frame=(381, 481), outside=0.02)
        return TRUTH.render_plane(texture, 3, corner)

    def locate_on_plane(shift):
        return np.add(shift, [240, 190]) / 3 + corner

    gallery, start = pa.Gallery(), (-90, 50)
    references = [photograph(face, start) for face in part(1).render(NEAR_LIGHTS)]
    gallery.enroll("part", references, origin=camera.project_to_image(locate_on_plane(start)))
    face = part(1).render([0.2, 0.1, 0.9])
    face[40:52, 20:50] *= 0.15
    verdict = gallery.inspect(photograph(face, (100, -50), 40))
    pose = camera.measure_pose(verdict.match)
    assert pose[:2] == pytest.approx(locate_on_plane((100, -50)), abs=0.07)  # 0.2 pixels
    assert (pose.angle, 100 * pose.scale) == pytest.approx((40, 100), abs=0.6)
    assert abs(verdict.match.scale - 1) > 0.02
    defect = camera.measure_region(verdict.regions[0])
    assert defect.area / verdict.regions[0].area == pytest.approx((160 / 440) ** 2, rel=0.5)
    assert (defect.length, defect.width) == pytest.approx((10, 4), abs=3)
    with pytest.raises(ValueError, match="calibrated at 400 wide by 300 high"):
        camera.measure_pose(gallery.identify(face)[0])


def test_the_camera_is_saved_and_survives_another_programs_save(tmp_path):
    path, camera = tmp_path / "a.gallery", pa.Camera(*TRUTH.get_parameters())
    gallery = pa.Gallery(placement="near")
    gallery.enroll("part", enrolment(part(1)))
    gallery.save(path)
    other, revision = pa.Gallery.load(path), gallery.revision
    assert (other.identity, other.revision) == (gallery.identity, revision)
    gallery.camera = camera
    gallery.save(path)
    other.min_confidence = 0.7
    other.save(path)
    assert pa.Gallery.load(path).camera == copy.deepcopy(gallery).camera == camera
    assert gallery.revision != revision
    gallery.camera = None
    gallery.save(path)
    assert pa.Gallery.load(path).camera is None
    with pytest.raises(ValueError, match="give a Camera"):
        gallery.camera = np.eye(3)
