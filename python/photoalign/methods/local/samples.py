"""What a class keeps: its looks, each a few registered samples. All else is derived from these."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np
from numpy.typing import NDArray

from ..._checking import check_point
from ..._core.batch import Batch
from ..._core.features.warping import warped
from ..._core.prepare import LUMA_WEIGHTS
from ..._core.views.view_model import MOST_SAMPLES
from ..._types import Array, Doubles, Floats, Mask, Point, Size
from ...images.resizing import at_most
from ...tolerances import Tolerances
from ..enrolment import COLOUR_CELL, WHOLE, Crop, Enrolment, Window, check_window, quantised
from ..protocol import Kept
from .detail import Detail

MOST_SPARES = 20  # of a look, besides its samples
MOST_LOOKS = 128
_RGB = range(3)


def onto(window: Sequence[float]) -> Doubles:
    """The homography from the unit square to a window of it."""
    top, left, height, width = window
    return np.array([[width, 0, left], [0, height, top], [0, 0, 1]], float)


def inverse(homography: Doubles) -> Doubles:
    return np.asarray(np.linalg.inv(homography), float)


def mapped(homography: Doubles, points: Array) -> Doubles:
    """(n, 2) points (x, y) under a homography."""
    projective = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(projective[:, :2] / projective[:, 2:])


CORNERS = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])


def travel(placement: Doubles, window: Window) -> float:
    """How far a placement moves the middle half of a window, at most, as a share of its side."""
    points = mapped(onto(window), CORNERS / 2 + 0.25)
    return float(np.hypot(*((mapped(placement, points) - points) / window[:1:-1]).T).max())


@dataclass(frozen=True, eq=False)
class Sample:
    """One taught picture, or the part of it that holds the object, at a bounded size."""

    index: int  # among all the pictures that its class was taught
    frame: Size  # of the picture as given
    box: Window  # the part that is kept
    pixels: NDArray[np.uint16]  # (h, w) linear luma
    peak: float  # the value of 65,535
    colour: NDArray[np.uint16] | None = None  # (rows, columns, 3), at a third of the resolution
    mask: Mask | None = None  # over the box, at any resolution
    given: bool = False  # whether that is the user's word, not a guess from a plain ground
    weight: int = 1  # how many pictures it stands for
    # From the unit square of the look's frame, with the object at home, to that of this one's.
    placement: Doubles = field(default_factory=lambda: np.eye(3))
    trusted: bool = False  # the user's word that it shows a good piece, however odd
    detail: Detail | None = None  # the box again, if more of it is kept than `pixels` holds
    # False before gallery format 3, when 8-bit arrays were stored without being decoded from sRGB.
    has_known_transfer: bool = True
    # `pixels` and `colour` are sRGB codes, in which highlights do not dominate an average. That
    # suits recognition. `detail` is then always present, and linear.
    holds_codes: bool = False

    @classmethod
    def of(cls, batch: Batch, index: int, budget: float) -> Sample:
        """A batch's one picture, whole, in at most that many pixels."""
        size = at_most(batch.size, budget)
        return cls(index, batch.size, WHOLE, *_reduced(batch, batch, Crop(WHOLE, size)))

    @property
    def batch(self) -> Batch:
        return Batch(self.pixels[None, ..., None])

    @property
    def still(self) -> bool:
        """Whether the object lies exactly at its look's home."""
        return bool((self.placement == np.eye(3)).all())

    def cropped(self, box: Window, budget: float) -> Sample:
        """A part of a whole sample, in at most that many pixels."""
        if self.pixels.size <= budget:
            return self
        rows, columns = np.maximum(np.multiply(self.pixels.shape, box[2:]).round(), 1).astype(int)
        crop = Crop(box, at_most((rows, columns), budget))
        colour = self.batch if self.colour is None else Batch(self.colour[None])
        pixels, peak, rgb = _reduced(self.batch, colour, crop)
        mask = self.mask
        if mask is not None:
            mask = crop._replace(size=at_most(crop.size, mask.size)).of_mask(mask)
        return replace(self, box=box, pixels=pixels, peak=peak * self.peak, colour=rgb, mask=mask)

    def shrunk(self, budget: float) -> Sample:
        """With its luma in at most that many pixels."""
        if self.pixels.size <= budget:
            return self
        (pixels,), (peak,) = quantised(Crop(WHOLE, at_most(self.batch.size, budget)).of(self.batch))
        return replace(self, pixels=pixels, peak=float(peak) * self.peak)

    def in_detail(self) -> Sample:
        """With all the pixels that are kept."""
        if self.detail is None:
            return self
        return replace(self, pixels=self.detail.pixels(), peak=self.detail.peak, detail=None)

    def arrays(self) -> dict[str, Array]:
        named = {each.name: getattr(self, each.name) for each in fields(self)}
        if detail := named.pop("detail"):
            named |= {f"detail.{name}": value for name, value in detail._asdict().items()}
        return {name: np.asarray(value) for name, value in named.items() if value is not None}

    def luma(self, to_look: Doubles, size: Size) -> Floats:
        """What lies under the unit square's image in the look's frame, with 1 for the peak."""
        return self._warped(self.pixels[..., None], to_look, size)

    def rgb(self, to_look: Doubles, size: Size) -> Floats:
        assert self.colour is not None
        return np.stack([self._warped(self.colour, to_look, size, c) for c in _RGB], axis=-1)

    def read_gamma_colours(self, to_look: Doubles, size: Size) -> Floats:
        """Return gamma-coded (h, w, 3) with a mean luma of 1: the luma, with its coarser colour."""
        exponent = 1 if self.holds_codes else 0.5
        luma = self.luma(to_look, size).clip(0)[..., None] ** exponent
        ratios = np.ones(3, np.float32)
        if self.colour is not None:
            ratios = self.rgb(to_look, size).clip(1e-6) ** exponent
            ratios /= (ratios @ LUMA_WEIGHTS)[..., None]
        return np.asarray(ratios * luma / (luma.mean() + 1e-9) + 1e-6, np.float32)

    def coverage(self, to_look: Doubles, size: Size) -> Floats:
        """How much of each pixel the mask covers."""
        assert self.mask is not None
        # A border of zeros, since what lies beyond the box is not the object.
        padded = np.pad(self.mask, 1).view(np.uint8)[..., None]
        return 255 * self._warped(padded, to_look, size, border=1)

    def _warped(
        self, values: Array, to_look: Doubles, size: Size, channel: int = -1, border: int = 0
    ) -> Floats:
        top, left, height, width = self.box
        down, across = (
            (values.shape[0] - 2 * border) / height,
            (values.shape[1] - 2 * border) / width,
        )
        to_pixels = np.array(
            [[across, 0, border - left * across], [0, down, border - top * down], [0, 0, 1]]
        )
        return warped(Batch(values[None]), to_pixels @ self.placement @ to_look, size, channel)


def _in_16_bits(rgb: Floats) -> Array:
    return quantised(rgb.reshape(1, -1, 3))[0].reshape(rgb.shape)


def _reduced(grey: Batch, colour: Batch, crop: Crop) -> tuple[Array, float, Array | None]:
    (pixels,), (peak,) = quantised(crop.of(grey))
    if not colour.coloured:
        return pixels, float(peak), None
    coarse = crop._replace(size=tuple(-(-side // COLOUR_CELL) for side in crop.size))  # type: ignore[arg-type]
    rgb = np.stack([coarse.of(colour, channel)[0] for channel in _RGB], axis=-1)
    return pixels, float(peak), _in_16_bits(rgb)


@dataclass(frozen=True, eq=False)
class Look:
    """One side, view or design of an object.

    Its frame has the size of its first sample's, and its home is where most samples lie.
    """

    samples: tuple[Sample, ...]
    members: Array  # the indexes of all the pictures that it was taught, kept or not
    spares: tuple[Sample, ...] = ()  # more pictures, for inspection alone; the most needed first

    @property
    def frame(self) -> Size:
        return self.samples[0].frame


@dataclass(frozen=True, eq=False)
class Looks:
    """All that `local` keeps of a class."""

    looks: tuple[Look, ...]
    mask: Mask | None = None  # the user's, for any later look in a frame of its shape
    ignore: Mask | None = None  # what may differ freely, over the first look's first picture
    threshold: float = 1  # of inspection, as a multiple of what the samples themselves give
    # By the index of a look's first image: the origin in that image's pixels.
    origins: Mapping[int, Point] = field(default_factory=dict)
    tolerances: Tolerances = field(default_factory=Tolerances)

    @property
    def members(self) -> list[list[int]]:
        return [look.members.tolist() for look in self.looks]

    def itself(self) -> Looks:
        """As a bound method, this fetches pictures that are in memory already."""
        return self

    def arrays(self) -> dict[str, Array]:
        named: dict[str, Array | None] = {"mask": self.mask}
        named["looks"] = np.array([len(look.samples) for look in self.looks])
        named["spares"] = np.array([len(look.spares) for look in self.looks])
        named |= {"ignore": self.ignore, "score_divisor": np.array(self.threshold, float)}
        named["tolerances"] = self.tolerances.to_array()
        for k, look in enumerate(self.looks):
            if origin := self.origins.get(look.samples[0].index):
                named[f"{k}.origin"] = np.array(origin, float)
            named[f"{k}.members"] = look.members
            for j, sample in enumerate(look.samples + look.spares):
                named |= {f"{k}.{j}.{name}": value for name, value in sample.arrays().items()}
        return {name: np.asarray(value) for name, value in named.items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Looks:
        """The reverse of `arrays`, which may have come from a file."""
        counts = arrays["looks"].tolist()
        if not 0 < len(counts) <= MOST_LOOKS or not all(0 < n <= MOST_SAMPLES for n in counts):
            raise ValueError("a class's looks are malformed")
        spares = arrays["spares"].tolist() if "spares" in arrays else [0] * len(counts)
        # Format 2's "threshold" was calibrated on other scores, and is ignored.
        threshold = float(arrays.get("score_divisor", 1))
        if not (0 < threshold < 1e30 and all(0 <= n <= MOST_SPARES for n in spares)):
            raise ValueError("a class's looks are malformed")
        looks = []
        for k, (count, more) in enumerate(zip(counts, spares, strict=True)):
            samples = tuple(_sample_in(arrays, f"{k}.{j}.") for j in range(count + more))
            looks.append(Look(samples[:count], arrays[f"{k}.members"], samples[count:]))
        if any(look.members.dtype.kind != "i" or look.members.ndim != 1 for look in looks):
            raise ValueError("a class's looks are malformed")
        mask, ignore = (_checked_mask(arrays.get(name)) for name in ("mask", "ignore"))
        origins = {
            look.samples[0].index: check_point(arrays[f"{k}.origin"].tolist(), "origin")
            for k, look in enumerate(looks)
            if f"{k}.origin" in arrays
        }
        tolerances = Tolerances.from_array(arrays.get("tolerances", np.zeros(0)))
        return cls(tuple(looks), mask, ignore, threshold, origins, tolerances)

    @classmethod
    def of(cls, kept: Kept) -> Looks:
        """A class of format 1 is one look whose samples lie still."""
        if isinstance(kept, Looks):
            return kept
        assert isinstance(kept, Enrolment)
        first, *others = (
            Sample(index, kept.frame, kept.window, pixels, float(peak), has_known_transfer=False)
            for index, (pixels, peak) in enumerate(zip(kept.pictures, kept.peaks, strict=True))
        )
        colour = None if kept.colour is None else _in_16_bits(kept.colour)
        first = replace(first, colour=colour, mask=kept.mask, given=kept.mask is not None)
        return cls((Look((first, *others), np.arange(len(kept.pictures))),))


def check_placement(placement: Array) -> None:
    """Check one that has come from a file, in plain Python, since a gallery has thousands."""
    (a, b, c), (d, e, f), (g, h, i) = placement.tolist()
    volume = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    if not (abs(volume) > 1e-9 and math.hypot(a, b, c, d, e, f, g, h, i) < 1e6):
        raise ValueError("a picture's placement is singular or out of range")


def _checked_mask(mask: Array | None) -> Mask | None:
    if mask is not None and (mask.dtype != bool or mask.ndim != 2 or not mask.size):
        raise ValueError("a class's mask is malformed")
    return mask


def _sample_in(arrays: Mapping[str, Array], prefix: str) -> Sample:
    index, frame, box, peak, given, weight = (
        arrays[prefix + name].tolist()
        for name in ("index", "frame", "box", "peak", "given", "weight")
    )
    pixels, placement = arrays[prefix + "pixels"], arrays[prefix + "placement"]
    colour, mask = arrays.get(prefix + "colour"), _checked_mask(arrays.get(prefix + "mask"))
    check_window(box, frame)
    sound = (
        pixels.dtype == np.uint16 and pixels.ndim == 2 and pixels.size > 0 and math.isfinite(peak)
    )
    if colour is not None:
        sound = sound and colour.dtype == np.uint16 and colour.shape[2:] == (3,) and colour.size > 0
    if not sound:
        raise ValueError("a class's pictures are malformed")
    check_placement(placement)
    detail = None
    if prefix + "detail.data" in arrays:
        detail = Detail.from_arrays(*(arrays[f"{prefix}detail.{name}"] for name in Detail._fields))
    return Sample(
        int(index), tuple(frame), tuple(box), pixels, peak, colour, mask, bool(given), int(weight),
        placement.astype(float), bool(arrays.get(prefix + "trusted", False)), detail,
        bool(arrays.get(prefix + "has_known_transfer", False)),
        bool(arrays.get(prefix + "holds_codes", False)) and detail is not None,
    )  # fmt: skip
