"""What `Gallery.inspect` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from .._core.imgproc.warp import unwarp_array
from .._types import Floats, Mask, Size
from ..counting import CountDifference
from ..matches import Box, Match
from .references import Reference, Warp

# Both are in the order of the core's enums.
type Reason = Literal["sound", "defect", "unknown", "other", "unreadable", "misplaced"]
type RegionKind = Literal["dark", "bright", "texture"]


@dataclass(frozen=True, eq=False)
class Region:
    """A compact place where the probe differs from good pieces in a way that no light explains.

    Attributes
    ----------
    box
        (top, left, height, width) in the probe's pixels.
    area
        Its pixels.
    kind
        "dark" or "bright" for a mark, "texture" for another pattern or colour at about the same
        brightness.
    score
        Its greatest heat.
    """

    box: Box
    area: int
    kind: RegionKind
    score: float
    _within_box: Mask = field(repr=False)
    _size: Size = field(repr=False)

    @property
    def centre(self) -> tuple[float, float]:
        """The middle of its box, as (x, y)."""
        top, left, height, width = self.box
        return left + (width - 1) / 2, top + (height - 1) / 2

    @property
    def mask(self) -> Mask:
        """(h, w) at the probe's size, True in the region."""
        top, left, height, width = self.box
        mask = np.zeros(self._size, bool)
        mask[top : top + height, left : left + width] = self._within_box
        return mask


class Overlay(NamedTuple):
    """Where the canvas lies in a probe."""

    warp: Warp
    size: Size  # of the probe

    def of(self, plane: Floats) -> Floats:
        """A plane of the canvas in the probe's pixels, and zero beyond it."""
        return unwarp_array(plane, self.warp, self.size)


@dataclass(frozen=True, eq=False)
class Verdict:
    """Whether one piece is sound.

    Attributes
    ----------
    reason
        "sound"; "defect"; "unknown" if little of the image resembles the class; "other" for
        another label than the one asked for; "unreadable" for an image that is too dark, blurred
        or clipped to judge, or that cuts the object off; or "misplaced" for a pose beyond the
        class's tolerances.
    score
        Finite, and higher is worse. Above 1 the piece fails, whatever the reason.
    regions
        Where the heat is above 1, largest first.
    match
        What `identify` says of the probe. The piece is set against its nearest class.
    """

    reason: Reason
    score: float
    regions: tuple[Region, ...]
    match: Match
    _heat: Floats = field(repr=False)
    _overlay: Overlay = field(repr=False)
    _nearest: Reference = field(repr=False)

    @property
    def passed(self) -> bool:
        return self.reason == "sound"

    @cached_property
    def heat(self) -> Floats:
        """(h, w) in the probe's pixels, on the scale of `score`, and zero off the object."""
        return self._overlay.of(self._heat)

    @property
    def nearest_index(self) -> int:
        """The taught picture that is most like the probe, numbered as in `Gallery.looks`."""
        return self._nearest.sample.index

    def nearest_picture(self) -> Floats:
        """That picture, laid where the piece lies in the probe, and zero beyond the piece's box.

        It is (h, w) or (h, w, 3), in linear light.
        """
        layers = [self._overlay.of(each) for each in self._nearest.render_layers(self._heat.shape)]
        return np.stack(layers, axis=-1) if len(layers) > 1 else layers[0]


def select_extras(verdicts: Sequence[Verdict], difference: CountDifference | None) -> list[Verdict]:
    """Return those of the objects to remove: of each label with too many, the worst."""
    ranked = sorted(verdicts, key=lambda verdict: -verdict.score)
    return [
        verdict
        for label, count in (difference.extra.items() if difference else ())
        for verdict in [each for each in ranked if each.match.label == label][:count]
    ]
