import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import photoalign as pa
from photoalign.synthetic import cast_shadows, dome, lights, relief, sphere


def test_lights_are_unit_vectors_spread_between_the_angles():
    found = lights(200, min_angle=20, max_angle=70)
    angles = np.degrees(np.arccos(found[:, 2]))
    assert_allclose(np.linalg.norm(found, axis=1), 1, atol=1e-6)
    assert 20 < angles.min() < 21 < 69 < angles.max() < 70
    assert_allclose(found[:, :2].mean(axis=0), 0, atol=0.01)


@pytest.mark.parametrize("make", [sphere, dome])
def test_a_convex_object_is_its_basis_with_x_right_and_y_up(make):
    solid = make((20, 30), texture=0)
    assert_allclose(solid.render(lights(5)), pa.synthesize(solid.basis, lights(5)), atol=1e-6)
    right, above = solid.render([[1, 0, 0], [0, 1, 0]])
    assert right[:, 15:].sum() > 10 * right[:, :15].sum()
    assert above[:10].sum() > 10 * above[10:].sum()


@pytest.mark.parametrize("quarters", range(4))
def test_a_wall_casts_a_shadow_as_long_as_geometry_says(quarters):
    height, expected = np.zeros((9, 40), np.float32), np.ones((9, 40))
    height[:, 30], expected[:, 21:30] = 5, 0  # lit from the right, at a slope of one half
    turn = quarters * np.pi / 2
    lit = cast_shadows(np.rot90(height, quarters), np.float32([np.cos(turn), np.sin(turn), 0.5]))
    assert_allclose(np.rot90(lit, -quarters), expected, atol=1e-4)


def test_a_relief_casts_shadows_only_under_a_low_light():
    solid, directions = relief((48, 48)), [[0, 0, 1], [1, 0, 0.1]]
    overhead, low = pa.synthesize(solid.basis, directions) - solid.render(directions)
    assert np.abs(overhead).max() < 1e-6
    assert low.min() > -1e-6
    assert (low > 0.02).mean() > 0.01


def test_a_highlight_lies_halfway_between_light_and_camera():
    light = [np.sin(1), 0, np.cos(1)]
    shine = sphere((65, 65), gloss=0.1).render(light) - sphere((65, 65)).render(light)
    normal = sphere((65, 65)).normals.reshape(-1, 3)[shine.argmax()]
    assert_allclose(normal, [np.sin(0.5), 0, np.cos(0.5)], atol=0.03)


def test_noise_has_the_given_size_and_follows_the_seed():
    first, other, again = (dome().render([0, 0, 1], noise=0.02, seed=seed) for seed in (1, 2, 1))
    assert_array_equal(first, again)
    assert np.std(first - other) == pytest.approx(0.02 * np.sqrt(2), rel=0.03)


@pytest.mark.parametrize("make", [sphere, dome, relief])
def test_a_seed_is_the_same_object_at_any_resolution(make):
    albedo = make((20, 30), seed=4).albedo
    assert_allclose(make((60, 90), seed=4).albedo[1::3, 1::3], albedo, atol=1e-6)
    assert np.abs(make((20, 30), seed=5).albedo - albedo).max() > 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lights(0), "count is 0"),
        (lambda: lights(3, min_angle=70), "min_angle is 70"),
        (lambda: sphere(32), "size is 32"),
        (lambda: dome(texture=2), "texture is 2"),
        (lambda: dome(gloss=-1), "gloss is -1"),
        (lambda: dome().render([0, 1]), "lights has shape"),
        (lambda: dome().render([0, 0, 1], noise=-1), "noise is -1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_part_lies_where_it_is_put_and_turns_anticlockwise():
    def picture(angle):
        lying = pa.synthetic.Lying(pa.synthetic.gear(), 50, 50, 40, angle)
        return pa.synthetic.on_table((101, 101), [lying]).height

    np.testing.assert_allclose(picture(90), np.rot90(picture(0)), atol=1e-3)
    rows, columns = np.nonzero(picture(0) > 1)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == pytest.approx(
        (12, 88, 12, 88), abs=2
    )


def test_parts_render_in_their_colour_and_cast_shadows_on_the_table():
    coin = pa.synthetic.Lying(pa.synthetic.coin(metal="copper"), 50, 40, 30)
    beyond = coin._replace(x=-500)
    table = pa.synthetic.on_table((80, 120), [coin, beyond])
    red, green, blue = np.moveaxis(table.render([-0.96, 0, 0.28]), 2, 0)
    assert red[20:60, 30:70].mean() > 2 * green[20:60, 30:70].mean() > 3 * blue[20:60, 30:70].mean()
    assert blue[40, 83] == 0 < blue[40, 110]
    assert table.render([-0.96, 0, 0.28], fill=0.2)[40, 83].min() > 0


def test_damage_changes_a_part_only_where_it_is_struck():
    sound = pa.synthetic.washer()
    for damaged in sound.dented((0.7, 0), 0.1), sound.scratched((0.6, 0), (0.8, 0)):
        rows, columns = np.nonzero(np.abs(damaged.height - sound.height) > 0.002)
        assert (columns.mean(), rows.mean()) == pytest.approx((271.5, 159.5), abs=2)
        assert (
            np.ptp(columns) < 50 and damaged.colour[160, 271, 0] < 0.5 * sound.colour[160, 271, 0]
        )
    with pytest.raises(ValueError, match="metal is 'gold'; give one of brass"):
        pa.synthetic.coin(metal="gold")
