"""Lights in the wrong order or along the wrong axes: corrected, refused, or rightly left alone."""

from functools import cache

import numpy as np
import pytest
from PIL import Image

import photoalign as pa
import shape_scenes as scenes
from photoalign import stereo, synthetic
from photoalign.images.transfer import linear_to_srgb

DOME, HIGH = synthetic.lights(24, max_angle=75), synthetic.lights(14, max_angle=35)
AROUND = np.arange(12) * np.pi / 6 + 0.1
RING = np.column_stack([0.8 * np.cos(AROUND), 0.8 * np.sin(AROUND), np.full(12, 0.6)])
RIGS = {"dome": DOME, "high": HIGH, "ring": RING}
# How a picture is stored so that each tag shows it upright, and the lights in that frame.
STORED = {
    1: (lambda image: image, lambda x, y: (x, y)),
    2: (np.fliplr, lambda x, y: (-x, y)),
    3: (lambda image: np.rot90(image, 2), lambda x, y: (-x, -y)),
    6: (np.rot90, lambda x, y: (-y, x)),
    8: (lambda image: np.rot90(image, -1), lambda x, y: (y, -x)),
}


@cache
def capture(name, rig, material="plastic"):
    solid = scenes.shape(name, 64)
    return scenes.render(solid, material, RIGS[rig], bounce=False), solid


def error(surface, normals):
    cosines = (surface.normals * normals).sum(axis=2)[surface.mask]
    return np.degrees(np.arccos(np.minimum(cosines, 1))).mean()


def solved(name, rig, lights, **options):
    images, solid = capture(name, rig)
    surface = stereo.solve(images, lights, solid.mask, **options)
    return error(surface, solid.normals), " ".join(surface.notes)


@pytest.mark.parametrize("name", ["figure", "tablet", "mould", "bowl", "coin"])
@pytest.mark.parametrize("rig", RIGS)
def test_right_lights_are_left_alone(name, rig):
    assert solved(name, rig, RIGS[rig]) == solved(name, rig, RIGS[rig], check_lights=False)


@pytest.mark.parametrize("angle", [0, 0.03, 0.6, np.pi / 2])
@pytest.mark.parametrize("rig", RIGS)
def test_cylinder_is_left_alone_though_it_shows_only_one_axis(angle, rig):
    y, x = np.mgrid[0.6:-0.6:48j, -0.6:0.6:48j]
    across = x * np.cos(angle) + y * np.sin(angle)
    normals = np.dstack([across * np.cos(angle), across * np.sin(angle), np.sqrt(1 - across**2)])
    rod = synthetic.Solid(normals.astype(np.float32), synthetic.dome((48, 48)).albedo, gloss=0.2)
    surface = stereo.solve(rod.render(RIGS[rig], noise=0.004), RIGS[rig])
    assert surface.notes == () and error(surface, normals) < 2


@pytest.mark.parametrize("name", ["figure", "tablet", "mould"])
@pytest.mark.parametrize(
    ("lights", "note"),
    [
        (DOME * [1, -1, 1], "x points right and their y down"),
        (DOME * [-1, 1, 1], "x points left and their y up"),
        (DOME * [-1, -1, 1], "x points left and their y down"),
        (DOME[:, [1, 0, 2]], "x points up and their y right"),
        (DOME[::-1], "reversed"),
        (np.roll(DOME, 1, axis=0), "off by one"),
        (DOME[sorted(range(24), key=str)], "sorted as text"),
        (DOME[np.argsort(sorted(range(24), key=lambda i: str(i + 1)))], "sorted as text"),
        (DOME[[*range(19), 20, 19, *range(21, 24)]], "rows 20 and 21 are swapped"),
        (DOME[::-1] * [1, -1, 1], "y down in the pictures, and were read so. The lights are not"),
    ],
)
def test_ordinary_faults_are_corrected(name, lights, note):
    degrees, notes = solved(name, "dome", lights)
    assert degrees < 1 and note in notes


@pytest.mark.parametrize("lights", [np.roll(RING, 1, axis=0), RING[::-1]])
def test_rows_of_a_ring_are_put_right_though_they_fit_in_any_turn(lights):
    degrees, notes = solved("figure", "ring", lights)
    assert degrees < 1 and "not in the pictures' order" in notes


@pytest.mark.parametrize("move", [True, False])
def test_strengths_follow_their_rows_or_their_pictures(move):
    images, solid = capture("figure", "dome")
    strengths = np.random.default_rng(0).uniform(0.5, 1, (24, 1)).astype(np.float32)
    lights = DOME[::-1] * (strengths[::-1] if move else strengths)
    surface = stereo.solve(images * strengths[..., None], lights, solid.mask)
    np.testing.assert_allclose(surface.lights, DOME * strengths, atol=1e-5)


def test_outline_tells_a_ball_from_a_bowl():
    ball = synthetic.sphere((64, 64))
    surface = stereo.solve(ball.render(HIGH), HIGH * [-1, -1, 1])
    assert error(surface, ball.normals) < 0.5


@pytest.mark.parametrize(
    ("name", "rig", "lights", "message"),
    [
        (
            "figure",
            "dome",
            np.random.default_rng(0).permutation(DOME),
            "not in the pictures' order",
        ),
        ("coin", "dome", np.random.default_rng(0).permutation(DOME), "not in the pictures' order"),
        ("tablet", "high", HIGH * [1, -1, 1], "their y down, but no shadow rules out"),
        ("tablet", "high", HIGH @ [[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]], "turned by 37"),
    ],
)
def test_lights_with_no_clear_reading_are_refused(name, rig, lights, message):
    with pytest.raises(stereo.DoubtfulLightsError, match=f"{message}.*check_lights=False"):
        solved(name, rig, lights)
    assert solved(name, rig, lights, check_lights=False)[0] > 1


def tagged(images, folder, tags):
    paths = [folder / f"{number}.jpg" for number in range(len(images))]
    for path, image, (stored, tag) in zip(paths, images, tags, strict=True):
        (exif := Image.Exif())[0x0112] = tag
        codes = np.rint(255 * linear_to_srgb(STORED[stored][0](image))).astype(np.uint8)
        Image.fromarray(codes).save(path, quality=95, exif=exif)
    return paths


def in_sensor(lights, tag):
    return np.column_stack([*STORED[tag][1](*lights.T[:2]), lights[:, 2]])


@pytest.mark.parametrize(("rig", "tag"), [("dome", 3), ("high", 2), ("high", 6), ("high", 8)])
def test_lights_of_tagged_pictures_may_be_in_either_frame(tmp_path, rig, tag):
    (images, solid), lights = capture("tablet", rig), RIGS[rig]
    paths = tagged(images, tmp_path, [(tag, tag)] * len(images))
    upright, sensor = stereo.solve(paths, lights), stereo.solve(paths, in_sensor(lights, tag))
    assert upright.notes == () and "orientation tag" in sensor.notes[-1]
    assert max(error(upright, solid.normals), error(sensor, solid.normals)) < 3


def test_upside_down_pictures_without_shadows_are_refused(tmp_path):
    paths = tagged(capture("tablet", "high")[0], tmp_path, [(3, 3)] * len(HIGH))
    with pytest.raises(stereo.DoubtfulLightsError, match="camera's sensor"):
        stereo.solve(paths, in_sensor(HIGH, 3))


@pytest.mark.parametrize("camera_turned", [False, True])
def test_tags_that_differ_count_only_if_the_camera_did_turn(tmp_path, camera_turned):
    images, solid = capture("tablet", "dome")
    tags = [(tag if camera_turned else 1, tag) for tag in [3, 1, 6, 1, 8, 1] * 4]
    assert error(stereo.solve(tagged(images, tmp_path, tags), DOME), solid.normals) < 1.5


@pytest.mark.parametrize("name", ["buddha", "owl"])
def test_twelve_lights(data, name):
    found = pa.datasets.load_capture(data / "twelve-lights" / name)
    images, lights = np.asarray(found.images), found.lights
    right = stereo.solve(images, lights, found.mask)
    assert not any(note.startswith("The lights") for note in right.notes)
    by_text = sorted(range(12), key=str)
    for wrong in (lights[by_text], lights[::-1], np.roll(lights, 1, 0), lights * [1, -1, 1]):
        assert error(stereo.solve(images, wrong, found.mask), right.normals) < 0.1


@pytest.mark.parametrize("item", [3, 5, 9])
def test_flat_captures_keep_their_lights_and_need_them(data, item):
    found = pa.datasets.load_capture(data / "RealRTI" / f"item{item}")
    lights = stereo.solve(found.images, found.lights).lights
    np.testing.assert_allclose(np.cross(lights, found.lights), 0, atol=1e-5)
    with pytest.raises(stereo.AmbiguousShapeError):
        stereo.solve(found.images)
