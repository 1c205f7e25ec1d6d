"""A picture at the size for looking at, and the marks that can be put on it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from .._types import Array, Doubles, Size
from ..images.decoding import openimageio
from ..images.stored import Stored
from ..images.transfer import LUMA, as_floats, srgb_bytes

type Colour = tuple[int, int, int]

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
PASS: Colour = (0, 158, 115)
FAIL: Colour = (213, 52, 26)
_MOST_SIDE = 2000
_LEAST_SIDE = 480  # a smaller picture is enlarged, or its names would hide it
_LONGEST_NAME = 40
_CROWD = 30  # names, beyond which they are made smaller
_MAX_PHRASES = 6
_SUPERSAMPLING = 3
_OVEREXPOSED = 2  # light above this was not read from bytes


class Canvas:
    """Marks are placed in the picture's own pixels, whatever size it is shown at."""

    def __init__(self, picture: Stored, side: int | None) -> None:
        """Bytes are shown as they are, and the rest as linear light."""
        pixels, side = picture.pixels, side or _MOST_SIDE
        height, width = pixels.shape[:2]
        zoom = np.clip(max(height, width), min(_LEAST_SIDE, side), side) / max(height, width)
        size = max(round(width * zoom), 1), max(round(height * zoom), 1)
        self._is_bytes, self._is_srgb = pixels.dtype == np.uint8, picture.transfer == "srgb"
        if self._is_bytes:
            whole = _as_image(pixels)
        else:
            step = max(int(0.5 / zoom), 1)  # the rest would only be averaged away
            whole = self.shown(as_floats(picture._replace(pixels=pixels[::step, ::step]).linear()))
        self.image = whole.resize(size, Image.Resampling.BICUBIC, reducing_gap=2).convert("RGB")
        # From the picture's pixels to the canvas, on which a pixel's centre lies at a half.
        across, down = size[0] / width, size[1] / height
        self.matrix = np.array([[across, 0, across / 2], [0, down, down / 2], [0, 0, 1]])
        self.pen = max(max(size) / 400, 1.5)  # the width of a line
        self.type_size = round(max(max(size) / 48, 13))

    @property
    def size(self) -> Size:
        return self.image.height, self.image.width

    def at(self, points: Array) -> Doubles:
        return np.asarray(points * self.matrix.diagonal()[:2] + self.matrix[:2, 2])

    def box_around(self, points: Array) -> tuple[tuple[int, int], tuple[int, int]]:
        """The corners (x, y) of the part of the canvas that holds some points of it."""
        corners = np.floor(points.min(axis=0)), np.ceil(points.max(axis=0))
        (left, top), (right, bottom) = np.clip(corners, 0, self.image.size).astype(int).tolist()
        return (left, top), (right, bottom)

    def shown(self, light: Array) -> Image.Image:
        """(h, w, 1 or 3) linear light, looking as it would in the picture."""
        if not self._is_bytes or light.max() > _OVEREXPOSED:
            return _as_image(_exposed(light))
        light = light.clip(0, 1)
        return _as_image(srgb_bytes(light) if self._is_srgb else (255 * light).astype(np.uint8))

    def tint(self, colour: Colour, opacity: Array, corner: tuple[int, int] = (0, 0)) -> None:
        self.image.paste(colour, corner, Image.fromarray((255 * opacity).astype(np.uint8)))

    def draw_lines(self, lines: Sequence[Array], colour: Colour, width: float = 0.8) -> None:
        """Draw anti-aliased polylines of canvas points, `width` pens wide, with a dark border."""
        lines = [line for line in lines if len(line) > 1 and np.abs(line).max() < 1e6]
        if not lines:
            return
        points, margin = np.concatenate(lines), 2 * self.pen + 2
        start, stop = self.box_around(np.concatenate([points - margin, points + margin]))
        size = stop[0] - start[0], stop[1] - start[1]
        for ink, opacity, border in ((BLACK, 140, 1.5), (colour, 255, 0)) if min(size) > 0 else ():
            mask = Image.new("L", (_SUPERSAMPLING * size[0], _SUPERSAMPLING * size[1]))
            thickness = round(_SUPERSAMPLING * (width * self.pen + border))
            for line in lines:
                coordinates = (_SUPERSAMPLING * (line - start)).ravel().tolist()
                ImageDraw.Draw(mask).line(coordinates, opacity, thickness)
            self.image.paste(ink, start, mask.reduce(_SUPERSAMPLING))

    def list_failures(self, phrases: Sequence[str]) -> None:
        """Write each phrase on a plate, in the bottom left corner."""
        shown = [*phrases[:_MAX_PHRASES]]
        if len(phrases) > _MAX_PHRASES:
            shown[-1] = f"and {len(phrases) - _MAX_PHRASES + 1} more"
        for row, phrase in enumerate(reversed(shown)):
            self.tag(phrase, 0, self.image.height - (row + 0.5) * 1.5 * self.type_size, FAIL)

    def tag(self, text: str, x: float, y: float, colour: Colour, among: int = 1) -> None:
        """One of `among` names on plates, centred on a point of the canvas but not off its edge."""
        size = max(round(self.type_size * min(_CROWD / among, 1) ** 0.5), 10)
        letters = lettering(text, size)
        width, height = letters.size
        left = round(max(min(x - width / 2, self.image.width - width), 0))
        top = round(max(min(y - height / 2, self.image.height - height), 0))
        plate = left, top, left + width - 1, top + height - 1
        ImageDraw.Draw(self.image).rounded_rectangle(plate, height // 5, colour)
        self.image.paste(BLACK if LUMA @ colour > 128 else WHITE, (left, top), letters)


def shortened(label: object) -> str:
    name = str(label)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."


def _as_image(pixels: Array) -> Image.Image:
    return Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])


def _exposed(light: Array) -> Array:
    light = np.nan_to_num(light, posinf=0)
    step = max(light.shape) // 256 + 1
    white = np.float32(max(np.quantile(light[::step, ::step], 0.995), 1e-30))
    return srgb_bytes(np.divide(np.minimum(light, white), white, dtype=np.float32))


@lru_cache(256)
def lettering(text: str, size: int) -> Image.Image:
    """One line of text as a mask, with margins. Pillow's own font has no accents."""
    text = "".join(c if c.isprintable() else "?" for c in text)
    oiio, margin = openimageio(), size // 3
    extent = oiio.ImageBufAlgo.text_size(text, size)
    width = max(extent.xend, 0) if extent.defined else 0
    sheet = oiio.ImageBuf(np.zeros((round(1.4 * size), width + 2 * margin, 1), np.float32))
    oiio.ImageBufAlgo.render_text(sheet, margin, round(1.05 * size), text, size)
    return Image.fromarray((255 * sheet.get_pixels()[..., 0].clip(0, 1)).astype(np.uint8))
