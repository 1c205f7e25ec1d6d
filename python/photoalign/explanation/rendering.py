"""An explanation's float32 images at the probe's resolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from .._core.batch import Batch, resized
from .._types import Floats
from ..images.resizing import averaged
from ..images.transfer import LUMA
from ..inspection.verdict import Overlay

_CAST_SAMPLES_PER_SIDE = 256


def render_probe(batch: Batch) -> Floats:
    """Return the batch's one image as (h, w) non-negative linear luma."""
    image: Floats = resized(batch, batch.size)[0]
    np.maximum(image, 0, out=image)
    return image


@dataclass(frozen=True, eq=False)
class Renderer:
    """The probe, and the low-resolution planes from which the other images are resampled."""

    batch: Batch
    overlay: Overlay
    synthesis: Floats
    is_synthesis_registered: bool  # a plane of the canvas; otherwise it covers the whole probe
    reference_layers: Sequence[Floats]  # the nearest reference on the canvas: luma, or R, G and B

    def render_synthesis(self) -> Floats:
        if self.is_synthesis_registered:
            return self.overlay.of(self.synthesis)
        return averaged(self.synthesis, self.batch.size)

    def render_probe_colour(self) -> Floats:
        image = np.empty((*self.batch.size, 3), np.float32)
        for channel in range(3):
            image[..., channel] = resized(self.batch, self.batch.size, None, channel)[0]
        return np.maximum(image, 0, out=image)

    def colourise(self, synthesized: Floats, probe_colour: Floats) -> Floats:
        """Give `synthesized` the nearest reference's chromaticity, under the probe's cast."""
        image = np.empty_like(probe_colour)
        for channel, layer in zip(range(3), cycle(self.reference_layers)):
            image[..., channel] = self.overlay.of(layer)
        luma = image @ LUMA
        luma += 1e-6 * image.max() + 1e-30
        image *= np.divide(synthesized, luma, out=luma)[..., None]
        step = max(self.batch.size) // _CAST_SAMPLES_PER_SIDE + 1
        is_object = synthesized[::step, ::step] > 0
        observed, expected = (
            each[::step, ::step][is_object].sum(axis=0) + 1e-20 for each in (probe_colour, image)
        )
        image *= observed / expected
        return image
