import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import photoalign as pa
from photoalign.synthetic import Solid, dome, lights, sphere

SEEDS = st.integers(0, 9999)


def facets(size, *, seed):
    """Unrelated normals, facing anywhere toward the camera."""
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(*size, 3))
    normals[..., 2] = np.abs(normals[..., 2])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    return Solid(np.float32(normals), np.float32(rng.uniform(0.2, 0.9, size)))


def off_span(basis, solid, where):
    """How far the true basis lies outside the span of the estimate."""
    found, true = basis.images[:, where].T.astype(float), solid.basis[:, where].T
    return np.abs(found @ np.linalg.lstsq(found, true)[0] - true).max()


@given(st.sampled_from([sphere, dome, facets]), st.integers(4, 24), st.integers(15, 85), SEEDS)
def test_a_convex_object_is_spanned_and_its_images_reproduced(make, count, angle, seed):
    solid = make((24, 24), seed=seed)
    images = solid.render(lights(count, max_angle=angle, seed=seed))
    basis = pa.estimate_basis(images)
    assert off_span(basis, solid, (images > 0).sum(axis=0) >= 3) < 1e-4
    assert_allclose(pa.synthesize(basis, basis.coefficients), images, atol=1e-4)
    assert basis.sigma < 1e-5


@given(st.floats(0, 120), st.floats(0.01, 300), SEEDS)
def test_any_new_image_is_reproduced_with_its_attached_shadows(angle, strength, seed):
    solid = sphere((24, 24), seed=seed)
    basis = pa.estimate_basis(solid.render(lights(16, max_angle=70, seed=seed)))
    probe = solid.render(strength * lights(1, min_angle=angle, max_angle=angle, seed=seed)[0])
    fit = pa.align(probe, basis)
    assert_allclose(fit.synthesized, probe, atol=1e-4 * strength)
    assert fit.support == probe.size


@pytest.mark.parametrize("seed", range(8))
def test_a_few_lights_from_all_round_still_converge(seed):
    solid = facets((24, 24), seed=seed)
    directions = np.random.default_rng(seed).normal(size=(12, 3)) + np.array([0, 0, 0.4])
    images = solid.render(directions / np.linalg.norm(directions, axis=1, keepdims=True))
    basis = pa.estimate_basis(images)
    assert_allclose(pa.synthesize(basis, basis.coefficients), images, atol=1e-4)


def test_three_images_are_their_own_basis():
    images = sphere((24, 24)).render(lights(3))
    basis = pa.estimate_basis(images)
    assert basis.sigma == 0
    assert_allclose(pa.synthesize(basis, basis.coefficients), images, atol=1e-5)


def test_pixels_seen_in_fewer_than_three_images_are_reported():
    images = dome((16, 16)).render(lights(8, max_angle=25))
    for seen in range(4):
        images[seen:, 5, seen] = 0
    basis = pa.estimate_basis(images)
    assert np.argwhere(basis.underdetermined).tolist() == [[5, 0], [5, 1], [5, 2]]
    assert not basis.images[:, 5, 0].any()
    assert off_span(basis, dome((16, 16)), ~basis.underdetermined) < 1e-4


def test_cast_shadows_and_clipped_highlights_are_missing_data():
    solid = dome((20, 20))
    images = solid.render(lights(12, max_angle=40))
    images[2, :6], images[7, 8:14, 4:] = 0.005, 1
    assert off_span(pa.estimate_basis(images), solid, np.ones((20, 20), bool)) < 1e-4


@pytest.mark.parametrize("count", [5, 20])
def test_sigma_is_the_noise(count):
    images = dome((40, 40)).render(lights(count, max_angle=30), noise=0.01)
    assert pa.estimate_basis(images).sigma == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize("gain", [255, 65535, 1e-9])
def test_the_unit_of_brightness_changes_nothing(gain):
    solid = sphere((24, 24))
    images, probe = solid.render(lights(9), noise=0.005), solid.render([0.6, 0, 0.5], noise=0.005)
    basis, scaled = pa.estimate_basis(images), pa.estimate_basis(images * gain)
    assert_allclose(scaled.images / gain, basis.images, atol=1e-3)
    assert scaled.sigma / gain == pytest.approx(basis.sigma, rel=1e-3)
    fit, scaled_fit = pa.align(probe, basis), pa.align(probe * gain, scaled)
    assert_allclose(scaled_fit.coefficients, fit.coefficients, atol=1e-3)
    assert abs(scaled_fit.support - fit.support) <= 1


def test_a_mask_and_an_ambient_image_keep_clutter_out():
    solid, mask = dome((20, 20)), np.tri(20, dtype=bool)
    images, room = solid.render(0.7 * lights(7, max_angle=40)), np.tile(np.float32(0.1), (20, 20))
    images[:, ~mask] = np.random.default_rng(0).random((7, (~mask).sum())) / 2
    basis = pa.estimate_basis(images + room, mask=mask, ambient=room)
    assert off_span(basis, solid, mask) < 1e-4
    assert not basis.images[:, ~mask].any()


@pytest.mark.parametrize("size", [(2, 2), (1, 5), (3, 1), (3, 5)])
def test_tiny_images_work(size):
    images = np.tensordot(lights(5, max_angle=20), facets(size, seed=1).basis + 0.3, 1) / 2
    images = np.maximum(images, 0)
    basis = pa.estimate_basis(list(images))
    assert_allclose(pa.align(images[1], basis).synthesized, images[1], atol=1e-4)


@pytest.mark.parametrize(
    "form",
    [np.float64, np.asfortranarray, list, iter, np.ma.array, lambda a: a.astype(">f4"), np.copy],
)
def test_any_form_of_array_works_and_is_left_alone(form):
    images = dome((12, 14)).render(lights(6))
    expected, before = pa.estimate_basis(images).images, images.copy()
    images.flags.writeable = False
    assert_array_equal(pa.estimate_basis(form(images)).images, expected)
    assert_array_equal(images, before)


GOOD = dome((8, 9)).render(lights(5, max_angle=20))


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([], {}, "images is empty"),
        (GOOD[0], {}, "at least three"),
        (GOOD[:2], {}, "at least three"),
        (GOOD[[0, 1, 0, 1]], {}, "rank 2"),
        ([GOOD[0], GOOD[0] / 2, GOOD[0] / 3], {}, "rank 1"),
        (0 * GOOD, {}, "rank 0"),
        ([*GOOD, GOOD[0, 1:]], {}, r"images\[5\] is 9 wide by 7 high"),
        ([*GOOD, GOOD[0] * np.nan], {}, r"images\[5\] holds NaN"),
        (GOOD.astype(int), {}, "images has type int64"),
        (None, {}, "images has type object"),
        (GOOD, {"mask": np.ones((9, 8))}, "mask is 8 wide by 9 high"),
        (GOOD, {"mask": np.zeros((8, 9), bool)}, "mask is empty"),
        (GOOD, {"ambient": GOOD[:2]}, "ambient has 2 images"),
        (GOOD, {"shadow": -1}, "shadow is -1"),
    ],
)
def test_bad_input_is_named(images, options, message):
    with pytest.raises(ValueError, match=message):
        pa.estimate_basis(images, **options)
