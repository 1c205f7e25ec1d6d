"""edges.c, and the loops of other topics that edges and keypoints brought."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import correlate1d

from naive import SLACK, working


def pooled(values):
    return values.reshape(len(values) // 2, 2, -1, 2).mean(axis=(1, 3))


@pytest.mark.parametrize("radius", [1, 5])
def test_a_blur_repeats_the_border(loops, rng, lengths, radius):
    taps = rng.random(radius + 1, np.float32)
    for width in lengths:
        image = rng.random((4, width), np.float32)
        data, spare = working(image), working(np.zeros((4, width + 2 * radius)))
        loops.blur(loops.struct("piin", data, 4, width, width), taps, radius, spare)
        for axis in 0, 1:
            image = correlate1d(image, np.r_[taps[:0:-1], taps], axis, mode="nearest")
        assert_allclose(data[:-SLACK], image.ravel(), rtol=1e-5)


def test_the_field_doubles_the_gradients_angle(loops, rng, lengths):
    for width in lengths:
        image, levels = rng.random((8, 2 * width + 2), np.float32), rng.random((3, width)) + 0.1
        data, out = working(image), np.zeros((3, 3 * width + 1), np.float32)
        plane = loops.struct("piin", data, *image.shape, image.shape[1])
        loops.energy(plane, out[0])
        loops.orient(plane, working(levels), out[1], out[2])
        slope = image[1:-1, 2:] - image[1:-1, :-2] + 1j * (image[2:, 1:-1] - image[:-2, 1:-1])
        field = pooled(slope**2 / (abs(slope) ** 2 + levels.repeat(2, 0).repeat(2, 1)))
        expected = np.reshape([pooled(abs(slope) ** 2), field.real, field.imag], (3, -1))
        assert_allclose(out, np.pad(expected, [(0, 0), (0, 1)]), atol=1e-5)


@pytest.mark.parametrize("columns", [1, 5])
def test_cells_are_correlated_at_every_shift(loops, rng, columns):
    model = rng.random((2, 4, 4 * columns), np.float32)
    probe, out = rng.random((2, 10, 4 * columns + 8), np.float32), np.zeros((columns, 7, 8), "f")
    planes = loops.struct("pp", probe[0, 3:, 3:], probe[1, 3:, 3:])
    loops.correlate(loops.struct("pp", *model), columns, planes, probe.shape[2], out)
    for down, across in np.ndindex(7, 8):
        products = model * probe[:, down : down + 4, across : across + 4 * columns]
        assert_allclose(out[:, down, across], products.reshape(8, -1, 4).sum((0, 2)), rtol=1e-5)


@pytest.mark.parametrize("count", [1, 4, 11])
def test_scattered_taps_are_weighed(loops, rng, lengths, count):
    values, weights = rng.random(400, np.float32), rng.random(count, np.float32)
    offsets = rng.integers(0, 200, count, np.intc)
    for length in lengths:
        out = working(np.zeros(length))
        loops.weigh_taps(values, offsets, weights, count, length, out)
        assert_allclose(out[:length], weights @ values[offsets[:, None] + range(length)], rtol=1e-5)


@pytest.mark.parametrize("shape", [(4, 1, 32), (48, 96, 64), (8, 63, 96)])
def test_matrices_are_multiplied(loops, rng, shape):
    a, b = rng.random(shape[:2], np.float32), rng.random(shape[1:], np.float32)
    loops.multiply(a, *a.shape, b, shape[2], out := np.zeros(shape[::2], np.float32))
    assert_allclose(out, a @ b, rtol=1e-5)


def test_spectra_are_multiplied_by_the_conjugate(loops, rng):
    (a, b), out = rng.random((2, 5, 2, 32), np.float32), np.zeros((2, 32), np.float32)
    loops.cross_spectrum(a, b, 5, out)
    product = ((a[:, 0] + 1j * a[:, 1]) * (b[:, 0] - 1j * b[:, 1])).sum(axis=0)
    assert_allclose(out, [product.real, product.imag], atol=1e-5)


def test_a_dot_product_stops_at_its_end(loops, rng, lengths):
    a, b = rng.random((2, 200), np.float32)
    for length in lengths:
        assert loops.dot(a, b, length) == pytest.approx(a[:length] @ b[:length], rel=1e-5)


@pytest.mark.parametrize("blocks", [1, 3])
def test_the_nearest_descriptor_is_found(loops, rng, blocks):
    known, seen = (rng.integers(0, 128, (count, 64), np.uint8) for count in (16 * blocks, 8))
    words, out = known.view(np.intc).reshape(blocks, 16, 16).swapaxes(1, 2), np.zeros(8, np.intc)
    loops.nearest(np.ascontiguousarray(words), blocks, seen, 8, out)
    products = seen.astype(int) @ known.T
    assert_array_equal(out, products.max(axis=1) * 2048 + products.argmax(axis=1))


def test_responses_say_how_well_a_field_follows_each_direction(loops, rng, lengths):
    for length in lengths:
        field = rng.random(length) * np.exp(2j * np.pi * rng.random(length))
        out = np.full((8, length + 5), 99, np.int8)
        loops.respond(working(field.real), working(field.imag), length, out, length + 5)
        exact = 4 * (field * np.exp(-2j * np.pi * np.arange(8) / 8)[:, None]).real
        assert np.abs(out[:, :length] - exact.clip(-2, 3)).max() < 0.501
        assert (out[:, length:] == 99).all()


@pytest.mark.parametrize("length", [128, 640])
def test_a_sweep_lists_the_places_that_clear_both_bars(loops, rng, length):
    responses, offsets = rng.integers(-2, 4, length + 300, np.int8), rng.integers(0, 300, 40)
    met = responses[np.add.outer(offsets, np.arange(length))]
    places = np.flatnonzero((met[:16].sum(axis=0) > 8) & (met.sum(axis=0) > 22))
    hits = np.zeros(length + 1, np.intc)
    count = loops.sweep(responses, np.r_[offsets, 8, 22].astype(np.intc), length, hits)
    assert count > 10
    assert_array_equal(hits[:count], 128 * places + met.sum(axis=0)[places])
