"""TIFF files as microscopes, scanners and map makers write them."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image

import photoalign as pa
from photoalign.images import as_grey, as_images, as_stack, pictures_in, tiff
from scenes import enrolment, part, probes

VALUES = np.random.default_rng(0).random((32, 48, 3))


def samples(dtype, values=VALUES):
    white = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    return (coded := (values * white).astype(dtype)), coded / white


def zstd(plane):
    """Any array's bytes as one ZSTD strip, which Pillow can make of an 8-bit grey picture."""
    raw = np.ascontiguousarray(plane).view(np.uint8).reshape(len(plane), -1)
    Image.fromarray(raw).save(file := io.BytesIO(), "TIFF", compression="zstd")
    tags = Image.open(file).tag_v2
    return file.getvalue()[tags[273][0] :][: tags[279][0]]


def write(path, pixels, compression, separate=False, **options):
    options |= {"planarconfig": "separate"} if separate else {}
    options.setdefault("photometric", "rgb" if pixels.ndim == 3 else "minisblack")
    data = np.moveaxis(pixels, 2, 0) if separate else pixels
    if compression == "zstd":
        options |= {"shape": data.shape, "dtype": data.dtype, "rowsperstrip": len(pixels)}
        data = map(zstd, data if separate else [data])
    tifffile.imwrite(path, data, compression=compression, **options)
    return path


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize("layout", [{"rowsperstrip": 5}, {"tile": (16, 16)}, {"bigtiff": True}])
@pytest.mark.parametrize("order", "<>")
def test_compressed_planes_are_read(tmp_path, dtype, layout, order):
    coded, expected = samples(dtype)
    path = write(tmp_path / "a.tif", coded, "zlib", True, byteorder=order, **layout)
    np.testing.assert_allclose(pa.read_image(path, colour=True), expected, atol=1e-6)


@pytest.mark.parametrize("compression", ["zstd", "lzma"])
@pytest.mark.parametrize("kind", ["u1 grey", "u2 grey", "f4 grey", "u1 rgb", "u2 rgb", "u1 planes"])
def test_newer_compressions_are_read_at_full_depth(tmp_path, compression, kind):
    coded, expected = samples(kind[:2], VALUES[..., 0] if "grey" in kind else VALUES)
    path = write(tmp_path / "a.tif", coded, compression, "planes" in kind)
    np.testing.assert_allclose(pa.read_image(path, colour="grey" not in kind), expected, atol=1e-6)


def test_what_no_decoder_can_read_is_not_called_damaged(tmp_path):
    with pytest.raises(pa.ImageError, match="from ZSTD; save it with deflate"):
        pa.read_image(write(tmp_path / "a.tif", samples("f4")[0], "zstd"))
    for values, tile in (VALUES, (16, 16)), (VALUES[:1], None):
        with pytest.raises(pa.ImageError, match="doubles in tiles or in one row"):
            pa.read_image(write(tmp_path / "a.tif", values, None, tile=tile))


@pytest.mark.parametrize("rows", [2, 11])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
def test_a_last_strip_may_be_a_single_row(tmp_path, dtype, compression, rows):
    coded, expected = samples(dtype, VALUES[:rows])
    path = write(tmp_path / "a.tif", coded, compression, rowsperstrip=5)
    np.testing.assert_allclose(pa.read_image(path, colour=True), expected, atol=1e-6)


@pytest.mark.parametrize("layout", [{"tile": (16, 16)}, {"bigtiff": True, "byteorder": ">"}])
def test_a_wrong_checksum_of_a_tile_or_a_strip_is_damage(tmp_path, layout):
    path = write(tmp_path / "a.tif", samples("u2")[0], "zlib", **layout)
    path.write_bytes(path.read_bytes()[:-100] + bytes(8) + path.read_bytes()[-92:])
    with pytest.raises(pa.ImageError, match="damaged"):
        pa.read_image(path)


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("compression", [None, "zlib", "zstd"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
def test_a_path_and_a_pil_image_agree(tmp_path, photometric, dtype, compression, orientation):
    coded, shares = samples(dtype, VALUES[..., 0])
    tags = {"photometric": photometric, "extratags": [(274, "H", 1, orientation)]}
    path = write(tmp_path / "a.tif", coded, compression, **tags)
    expected = shares if photometric == "minisblack" else 1 - shares
    expected = np.rot90(expected, {1: 0, 3: 2, 6: -1}[orientation])
    with Image.open(path) as picture:
        for source in path, picture, picture:
            np.testing.assert_allclose(as_grey(source), expected, atol=1e-6)


# sRGB's red, green and blue, white and an 18% grey, in L*a*b* for D50.
LAB = np.array(
    [[[54.29, 80.8, 69.89], [87.82, -79.27, 80.99], [29.57, 68.3, -112.03], [100, 0, 0]]]
)
LAB = np.concatenate([LAB, [[[49.5, 0, 0]]]], axis=1)
LAB_AS_RGB = np.array([[*np.eye(3), [1, 1, 1], [0.18] * 3]])


@pytest.mark.parametrize("photometric", ["cielab", "icclab"])
@pytest.mark.parametrize(("dtype", "atol"), [("u1", 0.02), ("u2", 0.002)])
def test_lab_is_converted_to_linear_rgb(tmp_path, photometric, dtype, atol):
    white = np.iinfo(dtype).max
    coded = np.rint(LAB * [white / 100, *[(white + 1) / 256] * 2]).astype(int)
    coded[..., 1:] += (white + 1) // 2 * (photometric == "icclab")
    path = write(tmp_path / "a.tif", coded.astype(dtype), None, photometric=photometric)
    np.testing.assert_allclose(pa.read_image(path, colour=True), LAB_AS_RGB, atol=atol)
    if (photometric, dtype) == ("cielab", "u1"):
        with Image.open(path) as picture:
            np.testing.assert_allclose(as_grey(picture), pa.read_image(path), atol=1e-6)


def write_pages(path, pages, thumbnails=False, **options):
    with tifffile.TiffWriter(path) as file:
        for page in pages:
            if thumbnails:
                file.write(page[::8, ::8], subfiletype=1, **options)
            file.write(page, **options)
    return path


@pytest.mark.parametrize("compression", [None, "zlib", "lzma"])
@pytest.mark.parametrize("thumbnails", [False, True])
def test_every_page_is_a_picture_and_no_thumbnail_is(tmp_path, thumbnails, compression):
    coded, expected = samples("u2", np.moveaxis(VALUES, 2, 0))
    path = write_pages(tmp_path / "a.tif", coded, thumbnails, compression=compression)
    one = write_pages(tmp_path / "one.tif", coded[1:2], thumbnails, compression=compression)
    np.testing.assert_allclose(as_stack(path), expected, atol=1e-6)
    np.testing.assert_allclose(as_stack([one, path, one]), expected[[1, 0, 1, 2, 1]], atol=1e-6)
    np.testing.assert_allclose(pa.read_image(one), expected[1], atol=1e-6)
    np.testing.assert_allclose(pa.read_image(pictures_in([path])[2]), expected[2], atol=1e-6)
    with pytest.warns(UserWarning, match="several pages") as caught:
        np.testing.assert_allclose(pa.read_image(path), expected[0], atol=1e-6)
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="stack of 3"):
        as_grey(path)


def test_an_object_is_enrolled_from_all_its_pages(tmp_path):
    gallery = pa.Gallery()
    gallery.enroll("part", write_pages(tmp_path / "taught.tif", enrolment(part(1))))
    matches = gallery.identify(write_pages(tmp_path / "new.tif", probes(part(1))))
    assert (len(gallery.pictures("part")), [m.label for m in matches]) == (7, ["part"] * 4)


def test_pages_that_were_cut_off_are_reported(tmp_path):
    path = write_pages(tmp_path / "a.tif", samples("u1", np.moveaxis(VALUES, 2, 0))[0])
    path.write_bytes(path.read_bytes()[: pictures_in([path])[2].place.offset - 1])
    failures = {}
    assert len(as_images(path).each(lambda *_: None, on_error=failures.__setitem__)) < 3
    assert "a.tif (page 3): damaged or cut short" in str(failures[2])


def test_a_chain_of_pages_ends_even_if_it_loops_or_is_too_long(tmp_path, monkeypatch):
    path = write_pages(tmp_path / "a.tif", np.zeros((3, 4, 5), np.uint8))
    data, last = bytearray(path.read_bytes()), pictures_in([path])[2].place.offset
    link = last + 2 + 12 * data[last]
    data[link : link + 4] = data[4:8]
    path.write_bytes(data)
    assert len(as_stack(path)) == 3
    monkeypatch.setattr(tiff, "MAX_PAGES", 2)
    with pytest.raises(pa.ImageError, match="over 2 pages"):
        as_stack(path)
