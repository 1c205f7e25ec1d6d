"""The three-pixel solver, the random order, and the choice of instruction set."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
from photoalign._core import kernels
from photoalign._core.runtime.random import shuffled
from photoalign._core.solver import solve_triple


@given(st.lists(st.floats(-12, 12), min_size=3, max_size=3), st.integers(0, 999))
def test_degeneracy_depends_on_the_normals_and_not_on_albedo(exponents, seed):
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    albedos, light = 10.0 ** np.array(exponents)[:, None], np.array([0.3, -0.2, 0.9])
    for volume in (0.5, 2e-5, 5e-6, 0):
        rows = albedos * np.array([[1, 0, 0], [0, 1, 0], [0.6, 0.8, volume]]) @ turn
        found = solve_triple(rows, rows @ light)
        assert found == (pytest.approx(light, abs=1e-8) if volume > 1e-5 else None)


@pytest.mark.parametrize("bad", [0, np.nan])
def test_a_black_or_masked_pixel_is_degenerate(bad):
    assert solve_triple(np.diag([1.0, 1, bad]), np.ones(3)) is None


@pytest.mark.parametrize("seed", [0, 1, 2**64 - 1])
@pytest.mark.parametrize("count", [1, 2, 17, 1000])
def test_the_order_is_a_shuffle_by_splitmix64(seed, count):
    assert naive.draw(0, 0) == 0xE220A839  # the generator's first output is 0xE220A8397B1DCDAF
    order = list(range(count))
    for i in range(count):
        j = naive.draw(2**64 - 1 - seed, 2 * i) * (i + 1) >> 32
        order[i], order[j] = order[j], order[i]
    assert shuffled(seed, count).tolist() == order


def test_neighbouring_seeds_put_any_pixel_anywhere():
    counts = sum(np.eye(5)[shuffled(seed, 5)] for seed in range(2000))
    assert np.abs(counts - 400).max() < 70  # four standard deviations


def imported_with(value):
    code = "from photoalign._core import kernels; print(kernels.current())"
    environment = os.environ | {"PHOTOALIGN_KERNEL": value}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )


def test_the_widest_set_is_the_default_and_a_variable_forces_another():
    assert imported_with("").stdout.split() == kernels.usable()[-1:]
    assert imported_with(" Baseline").stdout.split() == ["baseline"]
    assert "PHOTOALIGN_KERNEL is 'mmx', but this machine runs only" in imported_with("mmx").stderr
