import numpy as np
import pytest

from photoalign._core.anomaly.patch_memory import PatchMemory, encode_grid, find_nearest_distances


def compute_distances(cells, rows):
    return ((cells[:, None].astype(int) - rows.astype(int)) ** 2).sum(axis=2)


@pytest.mark.parametrize("row_count", [1, 15, 16, 37])
def test_nearest_distances_are_exact(kernel, row_count):
    cells, rows = np.split(
        np.random.default_rng(0).integers(-63, 64, (60, 12), np.int8), [-row_count]
    )
    expected = compute_distances(cells, rows).min(axis=1)
    np.testing.assert_array_equal(find_nearest_distances(cells, rows), expected)


@pytest.mark.parametrize("image_count", [2, 17])
def test_the_local_search_covers_the_neighbouring_cells_of_the_included_images(kernel, image_count):
    rng = np.random.default_rng(1)
    grids = rng.integers(-63, 64, (image_count, 5, 7, 8), np.int8)
    coreset, probe = rng.integers(-63, 64, (20, 8), np.int8), grids[0]
    mask = np.float32(rng.random((5, 7)) < 0.8)
    row_weights = np.float32(2.0 ** rng.integers(-2, 3, 20))
    memory = PatchMemory(coreset, row_weights, grids, 1)
    memory = memory.exclude(np.arange(20) < 3, np.arange(image_count) == 0)
    expected = np.zeros((2, 5, 7))
    for y, x in np.argwhere(mask):
        near = grids[1:, max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].reshape(-1, 8)
        local = compute_distances(probe[y, x, None], near).min()
        (distances,) = compute_distances(probe[y, x, None], coreset[3:])
        weight = row_weights[3 + distances.argmin()]
        expected[:, y, x] = weight * min(distances.min(), local), weight * local
    np.testing.assert_array_equal(memory.compute_distances(probe, mask), expected)


@pytest.mark.parametrize("dimension", [128, 384])
def test_codes_are_the_rounded_and_clipped_affine_projection(kernel, dimension):
    rng = np.random.default_rng(2)
    features = np.float32(rng.integers(-9, 10, (3, 5, 21)))
    projection = np.float32(rng.integers(-2, 3, (22, dimension)))
    projection[-1] += 0.25
    expected = np.rint(features @ projection[:-1] + projection[-1])
    assert np.abs(expected).max() > 63
    np.testing.assert_array_equal(encode_grid(features, projection), expected.clip(-63, 63))
