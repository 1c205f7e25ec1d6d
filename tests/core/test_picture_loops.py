"""resampling.c and viewing.c."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import naive

SLACK = 48  # floats that the loops may touch past a working image


def working(values):
    """A flat copy with NaN in its slack, which must never reach a result."""
    return np.concatenate([np.ravel(values), np.full(SLACK, np.nan)], dtype=np.float32)


def plane(loops, data, height, width, stride=None):
    return loops.struct("piin", data, height, width, stride or width)


@pytest.mark.parametrize("element", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("step", [1, -2])
def test_rows_are_weighed_to_their_end_and_no_further(loops, rng, lengths, element, step):
    for length in lengths:
        rows = rng.integers(0, 65536, (5, length + 3)).astype(element)[::step, 1:-2]
        weights, out = rng.random(len(rows), np.float32), np.full(length + 16, -1, np.float32)
        getattr(loops, f"weigh_{element}")(rows, rows.strides[0], weights, len(rows), length, out)
        assert_allclose(out, np.r_[weights.astype(float) @ rows, np.full(16, -1)], rtol=1e-6)


def test_columns_are_weighed_by_taps_of_their_own(loops, rng):
    rows, weights = rng.random((30, 16), np.float32), rng.random((9, 4), np.float32)
    first, count = rng.integers(0, 26, 9, np.intc), rng.integers(1, 5, 9, np.intc)
    out = np.zeros((9, 16), np.float32)
    loops.weigh_columns(rows, loops.struct("pppi", first, count, weights, 4), 9, out)
    expected = [w[:n] @ rows[k : k + n] for w, k, n in zip(weights, first, count, strict=True)]
    assert_allclose(out, expected, rtol=1e-5)


@pytest.mark.parametrize("channels", [3, 4])
def test_channels_are_mixed_in_place(loops, rng, lengths, channels):
    for length in lengths:
        pixels, mix = rng.random((length + 16, channels), np.float32), np.float32([0.2, 0.5, 0.3])
        loops.mix_channels(row := pixels.flatten(), channels, mix, length)
        assert_allclose(row[:length], pixels[:length, :3] @ mix, rtol=1e-5)


def test_points_are_sampled_between_four_pixels(loops, rng):
    source, (y, x) = rng.random((9, 9), np.float32), 8 * rng.random((2, 48), np.float32)
    loops.sample(plane(loops, source, 9, 9), x, y, 48, out := np.zeros(48, np.float32))
    assert_allclose(out, ndimage.map_coordinates(source, [y, x], order=1), atol=1e-6)


def test_tiles_are_transposed(loops, rng):
    source, out = rng.random((16, 51), np.float32), np.zeros((48, 19), np.float32)
    loops.transpose(source, 51, 16, out, 19, 16 * 19, 3)
    assert_array_equal(out, np.pad(source[:, :48].T, [(0, 0), (0, 3)]))


@pytest.mark.parametrize("source_size", [(2, 2), (9, 40)])
def test_a_warp_is_bilinear_and_repeats_the_border(loops, rng, lengths, source_size):
    source = rng.random((source_size[0], source_size[1] + 3), np.float32)
    homography = np.float32([[0.45, 0.3, -2.2], [-0.07, 2.4, -1.1], [0.001, 0.02, 1]])
    for width in lengths:
        out = working(np.zeros((6, width)))
        picture = plane(loops, source, *source_size, source.shape[1])
        loops.warp(picture, homography, plane(loops, out, 6, width))
        expected = naive.warp(source[:, :-3], homography, (6, width))
        assert_allclose(out, working(expected), atol=2e-5)


@pytest.mark.parametrize("gain", [0, 1e-6, 1, 255])
def test_the_tone_curve_is_blind_to_exposure(loops, rng, lengths, gain):
    for count in lengths:
        values = working(gain * rng.uniform(-0.2, 1, count))
        expected = naive.tone(values[:count], 0.01)
        loops.tone(values, count, 0.01)
        assert_allclose(values[:count], expected, rtol=1e-5)


@pytest.mark.parametrize("height", [1, 2, 7])
def test_the_high_pass_repeats_the_border(loops, rng, lengths, height):
    taps = np.float32([0.4, 0.2, 0.1])
    for width in lengths:
        image = rng.random((height, width), np.float32)
        source, out, spare = working(image), working(image), working(np.zeros((height, width + 4)))
        loops.high_pass(plane(loops, source, height, width), taps, spare, out)
        assert_allclose(out[:-SLACK], naive.high_pass(image, taps).ravel(), atol=1e-6)


def test_cells_are_spread_over_nine_planes(loops, rng, lengths):
    for columns in lengths:
        image = rng.random((6, 3 * columns), np.float32)
        planes = np.zeros((9, 2 * columns + 5), np.float32)
        loops.deinterleave(working(image), 2, columns, planes, planes.shape[1])
        assert_array_equal(planes, np.pad(naive.deinterleave(image), [(0, 0), (0, 5)]))


def test_a_spline_warp_is_a_cubic_b_spline_on_the_pixels(loops, rng, lengths):
    source = rng.random((20, 70), np.float32)
    homography = np.float32([[0.45, 0.3, 1.2], [0.03, 2.4, 1.1], [0.001, 0.02, 1]])
    for width in lengths:
        out = working(np.zeros((6, width)))
        loops.spline_warp(plane(loops, source, 20, 70), homography, plane(loops, out, 6, width))
        expected = naive.warp(source, homography, (6, width), order=3)
        assert_allclose(out[:-SLACK], expected.ravel(), atol=2e-5)
