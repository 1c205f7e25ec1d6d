import numpy as np
import pytest
from PIL import Image

import photoalign as pa
from killing import files_up_to
from photoalign.images import as_grey, write_image

RAMP = np.linspace(0, 1, 20 * 30 * 3, dtype=np.float32).reshape(3, 20, 30).transpose(1, 2, 0)
DEEPEST = {"png": 16, "pgm": 16, "ppm": 16, "tif": 32, "exr": 32, "bmp": 8, "tga": 8, "webp": 8}


@pytest.mark.parametrize("transfer", ["linear", "srgb"])
@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize("suffix", [*DEEPEST, "jpg"])
def test_what_is_written_reads_back(tmp_path, suffix, bits, transfer):
    atol = 0.03 if suffix == "jpg" else 1.3 / 2 ** min(bits, DEEPEST[suffix]) + 1e-5
    for image in (RAMP, RAMP[..., :1]):
        write_image(path := tmp_path / f"é.{suffix}", image, transfer=transfer, bits=bits)
        back = pa.read_image(path, colour=True)
        np.testing.assert_allclose(back, np.broadcast_to(image, back.shape), atol=atol)
    assert list(tmp_path.iterdir()) == [path]


def test_an_srgb_png_is_one_to_other_readers_too(tmp_path):
    write_image(path := tmp_path / "a.png", np.full((2, 2), 0.216), transfer="srgb")
    with Image.open(path) as picture:
        assert ("srgb" in picture.info, picture.getpixel((0, 0))) == (True, 128)
        np.testing.assert_array_equal(as_grey(picture), pa.read_image(path))


@pytest.mark.parametrize("name", [f"a.{suffix}" for suffix in [*DEEPEST, "jpg"]])
@pytest.mark.parametrize("bits", [8, 16])
def test_a_write_that_falls_short_leaves_the_old_file(tmp_path, name, bits):
    write_image(path := tmp_path / name, RAMP)
    old, noise = path.read_bytes(), np.random.default_rng(0).random((200, 200, 3))
    with pytest.raises(OSError, match=f"{name}: cannot be written"), files_up_to(9000):
        write_image(path, noise, bits=bits)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


def test_an_image_is_enlarged_by_repeating_its_pixels(tmp_path):
    write_image(path := tmp_path / "a.png", RAMP, size=(40, 90))
    expected = RAMP.repeat(2, 0).repeat(3, 1)
    np.testing.assert_allclose(pa.read_image(path, colour=True), expected, atol=0.002)


def test_bad_requests_are_named(tmp_path):
    with pytest.raises(OSError, match=r"a\.png: cannot be written \(No such file"):
        write_image(tmp_path / "missing" / "a.png", RAMP)
    for name, image, options, cause in [
        ("a.gif", RAMP, {}, "end the name"),
        ("a.png", RAMP[None], {}, "image has shape"),
        ("a.png", RAMP, {"bits": 12}, "bits is 12"),
        ("a.png", RAMP, {"transfer": "log"}, "transfer is 'log'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            write_image(tmp_path / name, image, **options)
