"""A bad file is an error that names it, and a merely odd one is read. Neither prints."""

import io
import re
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import photoalign as pa
from photoalign.images import as_grey, write_image

RGB = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)
VARIANTS = {
    "a.jpg": {},
    "progressive.jpg": {"progressive": True},
    "a.png": {},
    "a.tif": {},
    "lzw.tif": {"compression": "tiff_lzw"},
    "zip.tif": {"compression": "tiff_adobe_deflate"},
    "a.ppm": {},
    "a.bmp": {},
    "a.tga": {},
    "rle.tga": {"rle": True},
    "a.webp": {},
    "lossless.webp": {"lossless": True},
    "a.gif": {},
    "a.jp2": {},
    "a.avif": {},
    "a.exr": None,
}


@pytest.fixture(autouse=True)
def silence(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def saved(folder, name, **options):
    if VARIANTS[name] is None:
        write_image(folder / name, RGB)
    else:
        Image.fromarray(RGB).save(folder / name, **VARIANTS[name], **options)
    return folder / name


def assert_refused(path, data, cause=""):
    path.write_bytes(data)
    with pytest.raises(pa.ImageError, match=f"{path.name}: .*{cause}"):
        pa.read_image(path)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_cut_anywhere_is_refused(tmp_path, name):
    data = (path := saved(tmp_path, name)).read_bytes()
    end = len(data) - 26 * name.endswith("tga") - 2 * name.endswith("gif")  # optional footers
    for length in [*range(40), *range(40, end, end // 60), *range(end - 8, end)]:
        assert_refused(path, data[:length])


@pytest.mark.parametrize("name", VARIANTS)
def test_any_wrong_byte_gives_a_picture_or_an_image_error(tmp_path, name):
    data = (path := saved(tmp_path, name)).read_bytes()
    refusals = []
    for place in [*range(48), *range(48, len(data), len(data) // 40)]:
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x85]) + data[place + 1 :])
        try:
            pa.read_image(path)
        except pa.ImageError as error:
            refusals.append(str(error))
    assert refusals
    assert all(name in refusal and refusal.isprintable() for refusal in refusals)


@pytest.mark.parametrize("name", ["a.jpg", "progressive.jpg", "a.png", "zip.tif", "a.exr"])
def test_a_hole_in_the_middle_is_refused(tmp_path, name):
    data = (path := saved(tmp_path, name)).read_bytes()
    assert_refused(path, data[: len(data) // 2] + data[len(data) * 3 // 4 :], "damaged")


@pytest.mark.parametrize("name", ["progressive.jpg", "a.png", "lzw.tif", "zip.tif", "a.exr"])
def test_a_blank_sector_is_refused(tmp_path, name):
    data = (path := saved(tmp_path, name)).read_bytes()
    middle = len(data) // 2
    assert_refused(path, data[:middle] + bytes(512) + data[middle + 512 :], "damaged")


@pytest.mark.parametrize("name", VARIANTS)
def test_trailing_bytes_are_harmless(tmp_path, name):
    whole = pa.read_image(path := saved(tmp_path, name))
    path.write_bytes(path.read_bytes() + b"\0trailer" * 9)
    np.testing.assert_array_equal(pa.read_image(path), whole)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
@pytest.mark.parametrize("exif", [b"junk", b"II*\0\xff\xff\xff\x7f", b"II*\0\x08\0\0\0\xff\xff\1"])
def test_odd_exif_is_harmless(tmp_path, name, exif):
    whole = pa.read_image(saved(tmp_path, name))
    odd = saved(tmp_path, name, exif=b"Exif\0\0" + exif)
    np.testing.assert_array_equal(pa.read_image(odd), whole)


@pytest.mark.parametrize("marker", [b"\xff\xdb", b"\xff\xda", b"\xff\xd9"])
def test_stray_bytes_in_a_jpeg_are_harmless_and_hide_nothing(tmp_path, marker):
    whole = pa.read_image(path := saved(tmp_path, "a.jpg"))
    data = path.read_bytes().replace(marker, bytes(12) + marker, 1)
    path.write_bytes(data)
    np.testing.assert_array_equal(pa.read_image(path), whole)
    assert_refused(path, data[:-300])


def webcam_jpeg(folder, padding):
    """A sound file, and the same with padding before each restart marker."""
    data = saved(folder, "a.jpg", restart_marker_blocks=1).read_bytes()
    header, scan = data[: (start := data.index(b"\xff\xda"))], data[start:]
    return data, header + re.sub(rb"(?=\xff[\xd0-\xd7])", padding, scan)


@pytest.mark.parametrize("padding", [b"\0", b"\xff", b"\xff\0", b"\x55" * 3, bytes(7)])
def test_padding_before_restart_markers_is_harmless_and_hides_no_hole(tmp_path, padding):
    sound, padded = webcam_jpeg(tmp_path, padding)
    whole = pa.read_image(path := tmp_path / "a.jpg")
    assert len(padded) > len(sound) + 8
    path.write_bytes(padded)
    np.testing.assert_array_equal(pa.read_image(path), whole)
    assert_refused(path, padded[:-700] + padded[-300:], "damaged")


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def test_a_spoilt_png_comment_is_harmless(tmp_path):
    whole = pa.read_image(path := saved(tmp_path, "a.png"))
    data = path.read_bytes()
    path.write_bytes(data[:33] + chunk(b"tEXt", b"a\0b")[:-4] + bytes(4) + data[33:])
    np.testing.assert_array_equal(pa.read_image(path), whole)


@pytest.mark.parametrize(
    "data", [b"P2 2 2 255 1 2 3", b"P2 2 1 255 1 x", b"P2 1 1 255 256", b"P5 1 1 9 z", b"P5 0 1 9 "]
)
def test_impossible_netpbm_files_are_refused(tmp_path, data):
    assert_refused(tmp_path / "a.pgm", data, "damaged")


@pytest.mark.parametrize("name", ["a.jpg", "progressive.jpg", "a.png"])
def test_a_picture_over_pillows_limit_is_read(tmp_path, monkeypatch, name):
    expected = pa.read_image(path := saved(tmp_path, name))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert np.array_equal(pa.read_image(path), expected)


def test_the_pixel_limit_is_met_in_the_header(tmp_path):
    side, limit = 30_000, "30000 wide by 30000 high is over the limit"
    assert_refused(tmp_path / "a.pgm", b"P5 30000 30000 255 ", limit)
    for name, marker, offset, layout in [
        ("a.png", b"IHDR", 4, ">II"),
        ("progressive.jpg", b"\xff\xc2", 5, ">HH"),
    ]:
        data = bytearray((path := saved(tmp_path, name)).read_bytes())
        struct.pack_into(layout, data, data.index(marker) + offset, side, side)
        assert_refused(path, data, limit)


@pytest.mark.parametrize("format", ["ICO", "DDS", "SGI", "QOI"])
def test_other_formats_reach_no_decoder(tmp_path, format):
    Image.fromarray(RGB).save(data := io.BytesIO(), format)
    for name in ("a.png", "a.tga", f"a.{format.lower()}"):
        assert_refused(tmp_path / name, data.getvalue(), "not a PNG, JPEG")


def test_what_is_not_a_file_is_named(tmp_path):
    assert_refused(tmp_path / "a.png", b"", "empty")
    for path, cause in [(tmp_path, "is a folder"), (tmp_path / "b.png", "no such file")]:
        with pytest.raises(pa.ImageError, match=f"{path.name}: {cause}"):
            pa.read_image(path)


@pytest.mark.parametrize("colour", [False, True])
def test_nan_in_a_file_is_refused(tmp_path, colour):
    write_image(tmp_path / "a.tif", [[0, np.nan]], bits=32)
    with pytest.raises(pa.ImageError, match=r"a\.tif: holds NaN"):
        pa.read_image(tmp_path / "a.tif", colour=colour)


def test_a_pil_image_that_cannot_load_is_named(tmp_path):
    (path := saved(tmp_path, "a.jpg")).write_bytes(path.read_bytes()[:-300])
    with Image.open(path) as picture, pytest.raises(pa.ImageError, match=r"a\.jpg.*cut short"):
        as_grey(picture)
