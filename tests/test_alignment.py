import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import naive
import photoalign as pa
from photoalign._core.runtime.random import shuffled
from photoalign.synthetic import dome, lights, relief, sphere

SEEDS = st.integers(0, 9999)
SOLIDS = st.sampled_from([sphere, dome])


def scene(make, seed, outliers=0.0, angle=45, glare=1.0):
    """A basis, a light, and the image with that share of its pixels replaced."""
    solid, rng = make((32, 32), seed=seed), np.random.default_rng(seed)
    light = lights(1, min_angle=angle, max_angle=angle, seed=seed)[0]
    image = solid.render(light)
    spoilt = rng.random(image.shape) < outliers
    image[spoilt] = glare * rng.random(spoilt.sum())
    return solid.basis, light, image


def test_synthesis_is_the_clamped_combination(kernel):
    rng = np.random.default_rng(0)
    basis, coefficients = rng.normal(size=(3, 5, 7)), rng.normal(size=(4, 3))
    expected = naive.synthesize(basis.reshape(3, -1), coefficients).reshape(4, 5, 7)
    assert_allclose(pa.synthesize(basis, coefficients), expected, atol=1e-6)
    assert_allclose(pa.synthesize(basis[:, ::-1], coefficients[0]), expected[0, ::-1], atol=1e-6)


@given(SOLIDS, SEEDS, st.floats(0, 0.4), st.floats(0, 85), st.sampled_from([1, 10, 1000]))
def test_the_light_is_recovered_under_gross_outliers(kernel, make, seed, outliers, angle, glare):
    basis, light, image = scene(make, seed, outliers, angle, glare)
    fit = pa.align(image, basis)
    assert_allclose(fit.coefficients, light, atol=2e-3)
    assert_array_equal(fit.synthesized, pa.synthesize(basis, fit.coefficients))
    assert_array_equal(fit.inliers, np.abs(image - fit.synthesized) < fit.threshold)
    assert fit.support == fit.inliers.sum()


@given(SOLIDS, SEEDS, st.floats(-6, 6))
def test_the_result_follows_a_rescaling_of_the_light(make, seed, exponent):
    basis, _, image = scene(make, seed, 0.2, glare=0.9)
    fit, scaled = pa.align(image, basis), pa.align(image * 10**exponent, basis)
    assert_allclose(scaled.coefficients / 10**exponent, fit.coefficients, atol=1e-4)
    assert abs(scaled.support - fit.support) <= 1


@given(SOLIDS, SEEDS, st.floats(-10, 10), st.floats(0, 3))
def test_the_result_follows_any_invertible_mix_of_the_basis(make, seed, exponent, skew):
    basis, _, image = scene(make, seed, 0.2)
    left, _, right = np.linalg.svd(np.random.default_rng(seed).normal(size=(3, 3)))
    mix = 10**exponent * left * np.geomspace(1, 10**-skew, 3) @ right
    fit, mixed = pa.align(image, basis), pa.align(image, np.tensordot(mix, basis, 1))
    assert_allclose(mixed.coefficients @ mix, fit.coefficients, atol=5e-4)
    assert_allclose(mixed.synthesized, fit.synthesized, atol=5e-4)


@given(SEEDS, st.floats(0.001, 0.5))
def test_refinement_ends_even_on_noise(seed, threshold):
    rng = np.random.default_rng(seed)
    fit = pa.align(rng.random((40, 40)), rng.normal(size=(3, 40, 40)), threshold=threshold)
    assert fit.rounds <= 30
    assert np.isfinite(fit.coefficients).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_exhaustive_loop_is_the_naive_one(kernel, seed):
    solid = relief((20, 23), seed=seed, gloss=0.4)
    image = solid.render(lights(1, min_angle=65, max_angle=65, seed=seed)[0], noise=0.02)
    x, e = image.ravel(), solid.basis.reshape(3, -1)
    light = naive.ransac(x, e, shuffled(seed, x.size), 0.03, 64, seed)
    options = {"threshold": 0.03, "trials": 64, "seed": seed, "saturation": 9}
    fit = pa.align(image, solid.basis, exhaustive=True, **options)
    assert fit.support == naive.support(x, e, light, 0.03)
    assert_allclose(fit.coefficients, light, atol=1e-5)


def test_the_seed_alone_fixes_the_draws():
    rng = np.random.default_rng(0)
    image, basis = rng.random((80, 80)), rng.normal(size=(3, 80, 80))
    first, other, again = (pa.align(image, basis, seed=seed).coefficients for seed in (5, 6, 5))
    assert first.tolist() == again.tolist() != other.tolist()


def test_a_mask_outvotes_a_majority():
    basis, light, image = scene(dome, 0)
    mask = np.tile(np.arange(32) < 10, (32, 1))
    image[~mask] = pa.synthesize(basis, [0, 0, 0.5])[~mask]
    fit = pa.align(image + 0.125, basis, mask=mask, ambient=np.full((32, 32), 0.125))
    assert_allclose(fit.coefficients, light, atol=1e-5)
    assert_array_equal(fit.inliers, mask)
    assert fit.support == mask.sum()


def test_a_small_object_on_a_large_black_ground_is_found():
    basis, light, image = scene(sphere, 0, 0.2)
    margins = [(300, 400), (500, 200)]
    fit = pa.align(np.pad(image[::4, ::4], margins), np.pad(basis[:, ::4, ::4], [(0, 0), *margins]))
    assert_allclose(fit.coefficients, light, atol=1e-3)


def test_a_black_image_has_no_light():
    fit = pa.align(np.zeros((32, 32), np.uint8), scene(dome, 0)[0])
    assert (fit.coefficients.tolist(), fit.support) == ([0, 0, 0], 32 * 32)


BASIS, _, IMAGE = scene(dome, 0)


@pytest.mark.parametrize(
    ("image", "basis", "options", "message"),
    [
        (IMAGE[1:], BASIS, {}, r"image is 32 wide by 31 high but basis"),
        (BASIS, BASIS, {}, "image is a stack"),
        (IMAGE * np.nan, BASIS, {}, "image holds NaN"),
        (IMAGE, BASIS[:2], {}, "basis has shape"),
        (IMAGE, BASIS.astype(float) * 1e60, {}, "basis holds NaN or infinite"),
        (IMAGE, BASIS[[0, 1, 1]], {}, "basis has rank 2"),
        (IMAGE, BASIS, {"mask": IMAGE.max() == IMAGE}, "rank 1 within the mask"),
        (IMAGE, BASIS, {"threshold": 0}, "threshold is 0"),
        (IMAGE, BASIS, {"trials": 0}, "trials is 0"),
        (IMAGE, BASIS, {"seed": -1}, "seed is -1"),
    ],
)
def test_bad_input_is_named(image, basis, options, message):
    with pytest.raises(ValueError, match=message):
        pa.align(image, basis, **options)


@pytest.mark.parametrize("coefficients", [[1, 2], [1, 2, np.nan], "left", np.ones((2, 2, 3))])
def test_bad_coefficients_are_named(coefficients):
    with pytest.raises(ValueError, match="coefficients"):
        pa.synthesize(BASIS, coefficients)
