import signal
import threading

import numpy as np
import pytest
from PIL import Image

from photoalign import segment
from photoalign._core.segment.membrane import relaxed
from photoalign._threads import interruptibly

REGIONS = {"ising": "mask", "cartoon": "edges", "layers": "labels", "texture": "labels"}


@pytest.fixture(params=REGIONS)
def model(request):
    return getattr(segment, request.param)


@pytest.fixture(scope="module")
def scene():
    y, x = np.mgrid[:192, :256]
    discs = [np.hypot(y - 90, x - 100) < 50, np.hypot(y - 110, x - 160) < 55]
    noise = np.random.default_rng(0).normal(0, 0.02, y.shape)
    return (np.select(discs, [0.85, 0.6], 0.15) + noise).astype(np.float32)


def regions(model, image):
    return getattr(model(image), REGIONS[model.__name__])


def test_twice_the_size_or_255_times_the_light_keeps_the_regions(model, scene):
    before = scene.copy()
    found = regions(model, scene)
    assert found.any()
    assert (regions(model, scene.repeat(2, 0).repeat(2, 1))[1::2, 1::2] == found).mean() > 0.99
    assert (regions(model, scene * 255) == found).mean() > 0.999
    assert np.array_equal(scene, before)


def test_reads_paths_and_pil_images(model, scene, tmp_path):
    pixels = (scene[::4, ::4] * 255).astype(np.uint8)
    Image.fromarray(pixels).save(tmp_path / "scene.png")
    energies = [model(each).energy for each in (tmp_path / "scene.png", Image.fromarray(pixels))]
    assert energies == [model(pixels).energy] * 2


@pytest.mark.parametrize(("shape", "value"), [((1, 1), 0.5), ((20, 30), 0.0), ((300, 170), 0.7)])
def test_a_constant_picture_is_one_region(model, shape, value):
    image = np.full(shape, value)
    assert not regions(model, image).any()
    assert model(image).energy == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("shape", [(1, 2), (1, 50), (50, 1), (2, 2), (2, 900), (5, 7, 3)])
def test_takes_tiny_and_narrow_pictures(model, shape):
    result = model(np.random.default_rng(0).random(shape))
    assert getattr(result, REGIONS[model.__name__]).shape == shape[:2]
    assert np.isfinite(result.energy)


def test_refuses_bad_input(model):
    with pytest.raises(ValueError, match="NaN"):
        model(np.full((5, 5), np.nan))
    with pytest.raises(ValueError, match="stack"):
        model(np.zeros((2, 5, 5)))
    with pytest.raises(ValueError, match="boundary_cost is -1"):
        model(np.eye(5), boundary_cost=-1)
    with pytest.raises(ValueError, match="at most"):
        model(np.broadcast_to(np.uint8(0), (20_000, 20_000)))


def test_ctrl_c_ends_a_long_solve():
    image, finished = np.zeros((1, 2000, 2000), np.float32), threading.Event()
    hours_of_sweeps = np.zeros((4_000_000, 6), np.float32)

    def solve():
        main = threading.main_thread().ident
        threading.Timer(0.05, signal.pthread_kill, (main, signal.SIGINT)).start()
        try:
            relaxed(image, image, hours_of_sweeps)
        finally:
            finished.set()

    with pytest.raises(KeyboardInterrupt):
        interruptibly(solve, seconds=1)
    assert finished.wait(60)
