"""Reading image files."""

import os
import stat
from typing import BinaryIO

import numpy as np

from .._core.batch import Batch, NotFiniteError, resized
from .._core.prepare import MAX_PIXELS, finite
from .._types import Floats
from .decoding import decode
from .formats import HEAD, RAW_SUFFIXES, format_of, recognised
from .pages import Page
from .pil import read_with_pillow
from .stored import ImageError, Reserve, Stored, UnreadableError
from .transfer import Transfer, as_floats, checked_transfer
lazy from . import exr, jpeg, netpbm, png, raw, tiff
lazy from .heif import read_avif, read_heif
lazy from .jpeg2000 import read_jpeg2000
lazy from .jpegxl import read_jpegxl

__all__ = ["MAX_PIXELS", "ImageError", "Stored", "read_image", "read_stored"]


def read_stored(path: str | os.PathLike[str], reserve: Reserve | None = None) -> Stored:
    """Read a file without undoing its transfer function."""
    name = os.fsdecode(path)
    page, called = (path, str(path)) if isinstance(path, Page) else (None, name)
    try:
        # Opening a pipe would wait for a writer.
        if not stat.S_ISREG(mode := os.stat(name).st_mode):  # noqa: PTH116
            if stat.S_ISDIR(mode):
                os.scandir(name).close()  # if it cannot be opened, that is the news
            kind = "a folder" if stat.S_ISDIR(mode) else "not an ordinary file"
            raise UnreadableError(f"is {kind}; give the path of an image file")
        with open(name, "rb") as file:  # noqa: PTH123
            return _stored_in(file, name, page, reserve)
    except FileNotFoundError:
        raise ImageError(f"{called}: no such file") from None
    except OSError as error:
        if error.errno is None:  # a cancelled call, not the file's fault
            raise
        raise ImageError(f"{called}: cannot be read ({error.strerror})") from None
    except UnreadableError as error:
        raise ImageError(f"{called}: {error}") from None


def _stored_in(file: BinaryIO, name: str, page: Page | None, reserve: Reserve | None) -> Stored:
    """OpenImageIO decodes JPEG, and what may be deeper than Pillow's eight bits of colour.

    Pillow decodes the rest, and reads the tags of nearly all, so a path and a PIL image agree.
    """
    head = file.read(HEAD)
    named_raw = name[name.rfind(".") :].lower() in RAW_SUFFIXES
    if named_raw and head and recognised(head) in (None, "tiff", "targa"):
        return raw.read_raw(file, reserve)
    match format := format_of(head):
        case "pnm" if head.startswith(netpbm.MAGIC):
            return Stored(netpbm.read_netpbm(file, head, reserve), None)
        case "pnm" if head.startswith((b"PF", b"Pf")):
            return Stored.of(decode(name, format, reserve), "linear")
        case "jpeg":
            return jpeg.read_jpeg(file, name, reserve)
        case "png":
            return png.read_png(file, name, reserve)
        case "tiff":
            return tiff.read_tiff(file, name, page.place if page else None, reserve)
        case "openexr":
            return exr.read_exr(name, reserve)
        case "heif":
            return read_heif(file, reserve)
        case "avif":
            return read_avif(file, reserve)
        case "jpegxl":
            return read_jpegxl(head, name, reserve)
        case "jpeg2000":
            return read_jpeg2000(file, head, name, reserve)
    return read_with_pillow(file, format, reserve)


def read_image(
    path: str | os.PathLike[str], transfer: Transfer | None = None, *, colour: bool = False
) -> Floats:
    """Read an image file as linear light.

    Parameters
    ----------
    path
        A file in one of the formats of docs/image-files.md. Alpha is ignored. Of a TIFF with
        several pages this reads the first, with a warning; `pictures_in` lists them all.
    transfer
        How the file's values encode light, "linear" or "srgb". By default its tags decide.
        Without any, JPEG, HEIC and AVIF files are sRGB, and all others are linear.
    colour
        Return (h, w, 3) RGB instead of BT.601 luma.

    Returns
    -------
    ndarray
        (h, w) float32, upright. Integer files are scaled to 0..1.

    Raises
    ------
    ImageError
        If the file is missing, damaged, in another format, or over 500 million pixels.

    Examples
    --------
    >>> pa.images.write_image("grey.png", np.full((1, 2), 0.2))
    >>> pa.read_image("grey.png").round(3)
    array([[0.2, 0.2]], dtype=float32)
    >>> pa.read_image("grey.png", "srgb").round(3)
    array([[0.033, 0.033]], dtype=float32)
    """
    if not isinstance(path, str | bytes | os.PathLike):
        raise ValueError(f"path is of type {type(path).__name__}; give an image file's path")
    transfer = checked_transfer(transfer)
    pixels = read_stored(path).linear(transfer)
    size = pixels.shape[:2]
    try:
        if not colour:
            return resized(Batch(pixels[None]), size).reshape(size)
        rgb = np.ascontiguousarray(as_floats(np.broadcast_to(pixels, (*size, 3))))
        if not finite(rgb.reshape(-1)):
            raise NotFiniteError
    except NotFiniteError:
        raise ImageError(f"{os.fsdecode(path)}: holds NaN or infinite values") from None
    return rgb
