"""The compiled loops against a page of NumPy, and against geometry."""

from dataclasses import replace

import numpy as np
import pytest

from photoalign import synthetic
from photoalign._core.stereo.horizon import subtract, surroundings
from photoalign.lighting.directions import unit
from photoalign.stereo.refinement import GLOSSY, ROUGH, refined
from photoalign.stereo.rig import Reflectance, Rig

UP = np.array([0, 0, 1])


def masking(cosine, reflectance):
    return cosine * (1 - reflectance.lobe / 2) + reflectance.lobe / 2 + 1e-6


def diffuse(lights, normals, reflectance):
    lit, view = np.maximum(lights @ normals.T, 0), normals[:, 2]
    back = np.maximum(lights[:, 2:] - lit * view, 0) * np.minimum(lit / view, 1)
    return lit + reflectance.roughness * back


def peak(lights, normals, reflectance):
    return 1 / (1 + (1 - (unit(lights + UP) @ normals.T) ** 2) * (reflectance.lobe**-2 - 1)) ** 2


def unmasked(lights, normals, reflectance):
    lit = np.maximum(lights @ normals.T, 0)
    return lit / masking(lit, reflectance)


def naive(values, rig):
    """Normals of (images, pixels, channels) floats, with derivatives by finite differences."""
    lights, shared, luma = rig.directions, rig.reflectance, values[..., 0]
    if values.shape[2] == 3:
        luma = values / rig.tints[:, None] @ [0.299, 0.587, 0.114]
    luma = luma / rig.strengths[:, None]
    share = luma / luma.mean(axis=0)
    prior = np.where((share < 0.1) | (values.max(axis=2) >= 252 / 255), 1e-3, 1)
    seen = np.maximum(share, 1e-6) ** rig.power

    def solved(columns, weights, wanted, pull=0, toward=0):
        systems = np.einsum("kp,ikp,jkp->pij", weights, columns, columns)
        sums = np.einsum("kp,ikp->pi", weights * wanted, columns)
        systems[:, -1, -1] += pull
        sums[:, -1] += pull * toward
        return np.linalg.solve(systems, sums[..., None])[..., 0]

    weights = prior / (1 + seen**2)
    vectors = solved(lights.T[..., None] * np.ones_like(seen), weights, seen)
    normals, seen = unit(vectors), seen / np.linalg.norm(vectors, axis=1)
    scatter = np.average(np.abs(seen - lights @ normals.T), 0, weights)
    matte, gloss = 1, shared.gloss
    for _ in range(shared.rounds):
        masks = unmasked(lights, normals, shared)
        base, lobe = diffuse(lights, normals, shared), masks * peak(lights, normals, shared)
        residual = seen - matte * base - gloss * lobe
        off = ((1 - unit(lights + UP) @ normals.T) / 0.05) ** 2
        width = np.maximum(2 * scatter, 0.01)
        weights = np.where(lights @ normals.T > 0, prior, 1e-3) * (off + 0.02) / (off + 1)
        weights /= 1 + (residual**2 + (0.1 * gloss * lobe) ** 2) / width**2
        scatter = np.average(np.abs(residual), 0, weights)
        turns = [around := unit(np.cross(UP, normals)), np.cross(normals, around)]
        slopes = [
            matte * (diffuse(lights, moved, shared) - base)
            + gloss * (masks * peak(lights, moved, shared) - lobe)
            for moved in normals + 1e-6 * np.array(turns)
        ]
        expected = shared.gloss / masking(normals[:, 2], shared)
        columns = np.array([*np.divide(slopes, 1e-6), base, lobe])
        pull = width / (0.1 + np.maximum(expected, gloss))
        step = solved(columns, weights, residual, pull**2, expected - gloss).T
        step /= np.maximum(np.hypot(*step[:2]) / 0.3, 1)
        normals = unit(normals + np.einsum("tp,tpi->pi", step[:2], turns))
        matte, gloss = matte + step[2], gloss + step[3]
    return normals, scatter


@pytest.mark.parametrize("pixels", [1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 127, 128, 129, 300])
@pytest.mark.parametrize(
    ("channels", "reflectance"),
    [
        (1, Reflectance(1.0, 0.3)),
        (3, Reflectance(0.7, 0.2, 0.2)),
        (1, Reflectance(2.1, 0.5, 0.1, 0.2)),
    ],
)
def test_fit_agrees_with_numpy(kernel, pixels, channels, reflectance):
    rng = np.random.default_rng(pixels)
    lights, tints = synthetic.lights(19).astype(float), rng.uniform(0.8, 1.2, (19, 3))
    rig = Rig(lights, rng.uniform(0.7, 1.3, 19), tints, "linear", reflectance)
    shading = synthetic.dome((20, 20), gloss=0.6).render(lights, noise=0.01).reshape(19, -1)
    values = shading[:, rng.choice(400, pixels), None] ** (1 / rig.power)
    values = values * rig.strengths[:, None, None]
    values = np.minimum(values * rig.tints[:, None] if channels == 3 else values, 1)

    found, (normals, scatter) = rig.examine(values), naive(values, rig)
    np.testing.assert_allclose(found.normals, normals, atol=2e-3)
    np.testing.assert_allclose(found.scatter, scatter, atol=2e-4)


@pytest.mark.parametrize("unknown", ["nothing", "strengths"])
@pytest.mark.parametrize("pixels", [97, 261])
@pytest.mark.parametrize("truth", [Reflectance(0.8, 0.2, 0.2), Reflectance(1, 0.4, 0.1, 0.2)])
def test_shared_reflectance_and_strengths_are_recovered(kernel, unknown, pixels, truth):
    rng = np.random.default_rng(0)
    lights = synthetic.lights(40, max_angle=70).astype(float)
    normals = synthetic.lights(pixels, max_angle=60, seed=1).astype(float)
    lobes = peak(lights, normals, truth) * unmasked(lights, normals, truth)
    shading = diffuse(lights, normals, truth) + truth.gloss * lobes / masking(normals[:, 2], truth)
    strengths = rng.uniform(0.7, 1.3, 40)
    values = 0.3 * strengths[:, None, None] * shading[..., None] ** (1 / truth.power)
    rig = Rig(lights, strengths, np.ones((40, 3)), "linear")
    if unknown == "strengths":
        rig = replace(rig, strengths=np.ones(40))
    found = refined(values, rig, unknown, ROUGH if truth.roughness else GLOSSY).rig
    np.testing.assert_allclose(found.reflectance, truth, atol=0.03)
    assert np.log(found.strengths / strengths).std() < 0.005


def test_surroundings_of_a_spherical_bowl():
    """Inside a sphere, every patch has a form factor of its area over the sphere's."""
    y, x = np.mgrid[0.8:-0.8:81j, -0.8:0.8:81j]
    inside = np.hypot(x, y) < 0.8
    normals = np.dstack([-x, -y, np.sqrt(np.abs(1 - x * x - y * y))]) * inside[..., None]
    seen = surroundings(normals.astype(np.float32), inside.astype(np.float32), 8)
    # The normals of a cap sum to the area of its opening.
    np.testing.assert_allclose(seen[inside, 2].mean(), 0.8**2 / 4, rtol=0.15)
    assert not seen[~inside].any()
    ball = (normals * [-1, -1, 1]).astype(np.float32)
    assert np.abs(surroundings(ball, inside.astype(np.float32), 8)).max() < 1e-4


def test_subtraction_interpolates_between_cells():
    normals, cells = np.zeros((4, 9, 3), np.float32), np.zeros((1, 2, 3), np.float32)
    normals[1:, :, 2], cells[0, 1, 0] = 1, 0.4
    subtract(normals, cells, 2, 2, 4)
    np.testing.assert_allclose(
        normals[3, :, 0] / normals[3, :, 2], np.interp(range(9), [2, 6], [0, -0.4]), atol=1e-6
    )
    assert not normals[0].any()
