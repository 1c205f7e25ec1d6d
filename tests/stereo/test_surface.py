from dataclasses import replace

import numpy as np
import pytest
import trimesh

from photoalign import stereo, synthetic
from photoalign.lighting.directions import unit
from photoalign.stereo.integration import integrate

LIGHTS = synthetic.lights(16, max_angle=50)
PART = synthetic.relief((72, 96))


@pytest.fixture(scope="module")
def surface():
    return stereo.solve(PART.render(LIGHTS), LIGHTS)


def test_depth_follows_the_true_height(surface):
    assert (surface.depth() - PART.height).std() < 0.02 * PART.height.std()


def test_depth_uses_nothing_outside_the_mask_and_levels_each_piece():
    ball = synthetic.sphere((81, 81))
    ring = (ball.albedo > 0) & (ball.normals[..., 2] < 0.9) & (ball.normals[..., 2] > 0.2)
    cap, speck = (ball.albedo > 0) & (ball.normals[..., 2] > 0.95), np.zeros((81, 81), bool)
    speck[0, 0] = True
    mask = ring | cap | speck
    normals = np.where(mask[..., None], ball.normals, np.float32([0.9, 0.1, 0.1]))
    depth, truth = integrate(normals, mask), 0.95 * 40.5 * ball.normals[..., 2]
    for piece in (ring, cap):
        np.testing.assert_allclose(depth[piece], truth[piece] - truth[piece].min(), atol=0.02)
    assert not depth[~ring & ~cap].any()


def test_relighting_casts_shadows(surface):
    low = [0.9, 0.3, 0.05]
    truth = PART.render(low)
    cast, attached = (surface.relight(low, shadows=shadows) - truth for shadows in (True, False))
    assert np.abs(cast).mean() < 0.2 * np.abs(attached).mean()


def test_lights_add(surface):
    pair = surface.relight(LIGHTS[:2] * [[2], [1]], colour=True)[..., 1]
    np.testing.assert_allclose(
        pair, 2 * surface.relight(LIGHTS[0]) + surface.relight(LIGHTS[1]), 1e-5
    )


def test_flattening_removes_a_bowl_and_keeps_a_scratch(surface):
    y, x = np.mgrid[-1:1:72j, -1:1:96j]
    scratch = 0.5 * (np.abs(x - 0.3) < 0.03)
    bowl = unit(np.dstack([0.3 * x + 0.1 + scratch, -0.2 * y, np.ones_like(x)])).astype(np.float32)
    flat = replace(surface, normals=bowl).flattened().normals
    np.testing.assert_allclose(flat[..., 0] / flat[..., 2], scratch, atol=1e-3)
    np.testing.assert_allclose(flat[..., 1], 0, atol=1e-3)


def test_mesh_opens_and_faces_the_camera(surface, tmp_path):
    stereo.write_mesh(tmp_path / "part.ply", surface)
    mesh = trimesh.load(tmp_path / "part.ply", process=False)
    assert (len(mesh.vertices), len(mesh.faces)) == (72 * 96, 2 * 71 * 95)
    np.testing.assert_allclose(mesh.vertices[1], [1, 71, surface.depth()[0, 1]])
    corners = surface.normals.reshape(-1, 3)[mesh.faces[:, 0]]
    assert (mesh.face_normals * corners).sum(axis=1).mean() > 0.98
    assert np.corrcoef(mesh.visual.vertex_colors[:, 0], PART.albedo.ravel())[0, 1] > 0.99


def test_pixel_size_scales_depth_and_mesh_alike(surface, tmp_path):
    stereo.write_mesh(tmp_path / "pixels.ply", surface)
    stereo.write_mesh(tmp_path / "mm.ply", surface, pixel_size=0.02)
    pixels, mm = (trimesh.load(tmp_path / name, process=False) for name in ("pixels.ply", "mm.ply"))
    np.testing.assert_allclose(mm.vertices, 0.02 * pixels.vertices, 1e-6)
    np.testing.assert_allclose(mm.vertices[:, 2], surface.depth(pixel_size=0.02).ravel(), 1e-6)
    with pytest.raises(ValueError, match="pixel_size is 0"):
        surface.depth(pixel_size=0)


def test_large_mesh_is_thinned(surface, tmp_path):
    stereo.write_mesh(tmp_path / "part.ply", surface, max_vertices=2000)
    assert len(trimesh.load(tmp_path / "part.ply", process=False).vertices) == 36 * 48


def test_interpolation_keeps_the_gloss_that_the_model_loses():
    coin, lights, new = synthetic.relief(gloss=0.5), 0.6 * synthetic.lights(60), [0.2, 0.1, 0.5]
    images, truth = coin.render(lights), coin.render(new)
    blended = np.abs(stereo.interpolate(images, lights, new) - truth).mean()
    assert blended < 0.5 * np.abs(stereo.solve(images, lights).relight(new) - truth).mean()


def test_interpolation_returns_captured_pictures_and_scales_with_the_light():
    lights = LIGHTS * np.linspace(0.5, 1, 16)[:, None]
    images = PART.render(lights)
    found = stereo.interpolate(images, lights, 2 * lights[3:5])
    np.testing.assert_allclose(found, 2 * images[3:5], atol=0.02)
