"""What `Gallery.explain` returns."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Label
from ..inspection import Region
from ..matches import Box, Match, Placement
from .rendering import Renderer, render_probe


class Kind(IntEnum):
    """What a pixel of the probe is."""

    REPRODUCED = 0
    ATTACHED_SHADOW = 1  # it faces away from the light
    CAST_SHADOW = 2  # dark, and joined to a place that does
    HIGHLIGHT = 3
    MISMATCH = 4  # in a region; or, of a class that was not recognised, not reproduced
    MASKED = 5  # outside the object


@dataclass(frozen=True, eq=False)
class Explanation:
    """One class set against one probe. Images are (h, w), in the probe's pixels.

    The four float32 images are rendered on first access, from a copy of the probe.

    Attributes
    ----------
    label
        The class.
    match
        What `identify` says of the probe.
    kinds
        The `Kind` of each pixel, as uint8.
    placement
        Where the class lies.
    position
        The (x, y) of its origin.
    regions
        Defects, largest first, as `inspect` finds them. Shadows and highlights are not among them.
    """

    label: Label
    match: Match
    kinds: NDArray[np.uint8]
    placement: Placement
    position: tuple[float, float]
    regions: tuple[Region, ...]
    _renderer: Renderer = field(repr=False)

    @cached_property
    def probe(self) -> Floats:
        """The probe as linear luma, less the ambient."""
        return render_probe(self._renderer.batch)

    @cached_property
    def synthesized(self) -> Floats:
        """The class under the probe's light, at its placement, and zero outside it."""
        image = self._renderer.render_synthesis()
        image[self.kinds == np.uint8(Kind.MASKED)] = 0
        return image

    @cached_property
    def probe_colour(self) -> Floats | None:
        """`probe` as (h, w, 3) linear RGB, or None for a grey probe."""
        return self._renderer.render_probe_colour() if self._renderer.batch.coloured else None

    @cached_property
    def synthesized_colour(self) -> Floats | None:
        """`synthesized` as (h, w, 3) linear RGB, or None for a grey probe."""
        if self.probe_colour is None:
            return None
        return self._renderer.colourise(self.synthesized, self.probe_colour)

    @property
    def detail(self) -> Box | None:
        """The place that told look-alikes apart, if a second look was needed."""
        return self.match.detail

    def shares(self) -> dict[Kind, float]:
        """The share of the unmasked pixels that each kind has."""
        # np.bincount would convert `kinds` to eight bytes per pixel.
        counts = [int(np.count_nonzero(self.kinds == k)) for k in range(Kind.MASKED)]
        return {Kind(k): count / max(sum(counts), 1) for k, count in enumerate(counts)}
