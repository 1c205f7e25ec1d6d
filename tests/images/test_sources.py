import gc
import threading
import weakref

import numpy as np
import pytest
from PIL import Image

from photoalign._core.batch import resized
from photoalign.images import Decoded, ImageError, as_images, decoding, memory_budget, write_image


def means(images, **options):
    runs = images.each(lambda batch, _: resized(batch, (1, 1)).ravel(), **options)
    return np.concatenate(runs)


@pytest.mark.parametrize("threads", [1, 4])
def test_bad_images_are_reported_in_order_and_the_rest_answered(tmp_path, threads):
    write_image(tmp_path / "good.png", np.full((4, 5), 0.2))
    (tmp_path / "empty.png").touch()
    items = [tmp_path / "empty.png", tmp_path / "good.png", np.ones((4, 5), int), np.ones((2, 2))]
    failures = []

    def note(index, error):
        assert threading.current_thread() is threading.main_thread()
        failures.append((index, type(error)))

    assert means(as_images(items), threads=threads, on_error=note) == pytest.approx([0.2, 1])
    assert failures == [(0, ImageError), (2, ValueError)]
    with pytest.raises(ImageError, match=r"empty\.png"):
        means(as_images(items))


def test_one_bad_image_of_a_stack_spares_its_neighbours():
    stack = np.arange(5, dtype=np.float32)[:, None, None] * np.ones((6, 7), np.float32)
    stack[3, 1, 1] = np.nan
    failures = {}
    assert means(as_images(stack), on_error=failures.__setitem__) == pytest.approx([0, 1, 2, 4])
    assert {i: str(e) for i, e in failures.items()} == {3: "images[3] holds NaN or infinite values"}


def test_stored_images_keep_their_codes(tmp_path):
    Image.new("L", (8, 8), 128).save(path := tmp_path / "grey.jpg")
    with Image.open(path) as picture:
        images = as_images([path, picture, np.full((8, 8, 4), 128, np.uint8)])
        stored = [images.stored(index) for index in range(3)]
    assert [each.transfer for each in stored] == ["srgb", "srgb", "linear"]
    assert [each.pixels.shape[2] for each in stored] == [1, 1, 3]
    assert all((each.pixels == 128).all() for each in stored)


@pytest.mark.parametrize(("memory", "most"), [(1, 1), (2 * 3 * 100 * 100, 2)])
@pytest.mark.parametrize("suffix", ["pgm", "png", "jpg"])
def test_threads_hold_no_more_pictures_than_the_memory_allows(
    tmp_path, monkeypatch, suffix, memory, most
):
    monkeypatch.setattr(memory_budget, "MEMORY", memory)
    write_image(path := tmp_path / f"a.{suffix}", np.ones((100, 100)))
    held, together = set(), threading.Barrier(most, timeout=20)

    def task(_, index):
        held.add(index)
        together.wait()
        count = len(held)
        together.wait()
        held.remove(index)
        return count

    assert max(as_images([path] * 8).each(task, seconds_each=1, threads=8)) == most


def test_one_pil_image_can_be_given_many_times(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (600, 600), np.uint8)).save(
        path := tmp_path / "a.png"
    )
    with Image.open(path) as picture:
        assert (means(as_images([picture] * 16), threads=8) == means(as_images(path))).all()


@pytest.mark.parametrize(
    ("images", "count", "single"),
    [
        (np.ones((5, 6)), 1, True),
        (np.ones((5, 6, 4)), 1, True),
        (np.ones((2, 5, 6)), 2, False),
        ([[0.5, 1], [1, 1]], 1, True),
        ([np.ones((5, 6)), "a.png"], 2, False),
        (np.array(["a.png", "b.png"]), 2, False),
        ((f"{number}.png" for number in range(3)), 3, False),
        (np.ma.ones((2, 5, 6)), 2, False),
        (Image.new("L", (3, 5)), 1, True),
    ],
)
def test_one_image_is_told_from_many(images, count, single):
    checked = as_images(images)
    assert (len(checked), checked.single) == (count, single)


def test_a_picture_is_let_go_at_once_and_not_when_garbage_is_collected():
    picture = np.ones((4, 5), np.float32)
    held = weakref.ref(picture)
    gc.disable()
    try:
        means(as_images([picture]))
        del picture
        assert held() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "RGB"), ("a.jpg", "L"), ("a.png", "LA"), ("a.png", "I;16")]
)
def test_a_file_read_in_strips_gives_the_same_pixels_and_the_same_refusal(
    tmp_path, monkeypatch, name, mode
):
    noise = np.random.default_rng(0).integers(0, 256, (50, 40), np.uint8)
    Image.fromarray(noise).convert(mode).save(path := tmp_path / name)
    whole = Decoded.of(path).stored.pixels
    monkeypatch.setattr(decoding, "_STRIP", 300)
    assert np.array_equal(Decoded.of(path).stored.pixels, whole)
    path.write_bytes(path.read_bytes()[:-300] + path.read_bytes()[-20:])
    with pytest.raises(ImageError, match="damaged"):
        Decoded.of(path)
