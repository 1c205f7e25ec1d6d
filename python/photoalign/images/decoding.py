"""OpenImageIO's decoders, with their traps taken out."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
lazy import shutil
lazy import tempfile

import numpy as np
lazy import OpenImageIO

from .._types import Array
from .formats import FORMATS
from .stored import Reserve, UnreadableError, admit, damaged

_STRIP = 1 << 20  # bytes


@cache
def openimageio() -> Any:
    # A forked child inherits the library's pools without their threads, and waits for them for
    # ever. Files are shared among our own threads instead.
    OpenImageIO.attribute("threads", 1)
    OpenImageIO.attribute("exr_threads", -1)
    return OpenImageIO


def _as_stored(raw_colour: bool) -> Any:
    """Made anew for each file: the bindings complain of any object that is alive at exit."""
    hints = openimageio().ImageSpec()
    hints["oiio:UnassociatedAlpha"] = 1  # or the colours come multiplied by alpha
    hints["oiio:reorient"] = 0
    hints["oiio:RawColor"] = int(raw_colour)
    return hints


def decode(
    name: str, format: str, reserve: Reserve | None, harmless: Callable[[str], bool] | None = None
) -> Array:
    """The first picture of a file, as `samples_of` gives it."""
    with opened(name, format) as file:
        return samples_of(file, reserve, harmless=harmless)


def samples_of(
    file: Any,
    reserve: Reserve | None,
    channels: list[int] | None = None,
    harmless: Callable[[str], bool] | None = None,
) -> Array:
    """An open file's present picture as (h, w, channels): by default grey or RGB, then any alpha.

    Any complaint of the decoder's is damage, unless it is said to be `harmless`.
    """
    spec = file.spec()
    if spec.deep or spec.depth > 1:
        raise UnreadableError("holds a volume or deep samples; flatten it")
    if channels is None:
        colours = 3 if spec.nchannels >= 3 and spec.alpha_channel not in (1, 2) else 1
        channels = [*range(colours), *[spec.alpha_channel] * (spec.alpha_channel >= colours)]
    first, stop = min(channels), max(channels) + 1
    admit(spec.width, spec.height, spec.format.size() * (stop - first), reserve)
    samples = _read(file, first, stop)
    complaints = [
        line for line in file.geterror().splitlines() if not (harmless and harmless(line))
    ]
    if complaints or samples is None:
        raise damaged("".join(complaints[:1]))
    span: Array = samples.reshape(spec.height, spec.width, -1)
    return span if channels == [*range(first, stop)] else span[..., [c - first for c in channels]]


def _read(file: Any, first: int, stop: int) -> Array | None:
    """The bindings copy what they decode, which is cheap only for a strip that is in the cache."""
    spec, page = file.spec(), file.current_subimage()
    rows = max(_STRIP // spec.scanline_bytes(), 1)
    if rows >= spec.height or file.format_name() not in ("jpeg", "png"):
        return file.read_image(page, 0, first, stop, spec.format)  # type: ignore[no-any-return]
    for top in range(0, spec.height, rows):
        bottom = min(top + rows, spec.height)
        strip = file.read_scanlines(page, 0, top, bottom, 0, first, stop, spec.format)
        if strip is None:
            return None
        if not top:
            samples = np.empty((spec.height, spec.width, stop - first), strip.dtype)
        samples[top:bottom] = strip.reshape(bottom - top, spec.width, -1)
    return samples


@contextmanager
def opened(name: str, format: str, *, raw_colour: bool = False) -> Iterator[Any]:
    """With `raw_colour`, samples that are not RGB are left as they are."""
    oiio = openimageio()
    with _named_for(name, format) as alias:
        file = oiio.ImageInput.open(alias, _as_stored(raw_colour))
        try:
            if file is None:
                raise damaged(oiio.geterror().partition("\n")[0])
            if file.format_name() != format:  # its own decoder refused it, and another did not
                raise damaged("its header is not valid")
            yield file
        except UnicodeDecodeError:  # of the complaint
            raise damaged("") from None
        finally:
            if file is not None:
                file.close()
                with suppress(UnicodeDecodeError):
                    file.geterror()  # or the library prints what nobody has collected


@contextmanager
def _named_for(name: str, format: str) -> Iterator[str]:
    """The file, or a copy if need be: the library chooses a decoder by suffix, and wants UTF-8."""
    suffixes = FORMATS[format].suffixes
    if name.lower().endswith(suffixes) and not re.search("[\ud800-\udfff]", name):
        yield name
        return
    with tempfile.TemporaryDirectory(prefix="photoalign-") as folder:
        yield str(shutil.copyfile(name, Path(folder, f"picture{suffixes[0]}")))
