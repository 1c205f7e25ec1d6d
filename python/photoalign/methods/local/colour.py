"""A view's brightness and colour, in the gamma coding in which the core compares them."""

import math
from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Mask
from ...images.resizing import averaged, within_budget
from .appearance import View
from .ground import grown
from .samples import onto

_THUMBNAIL_PIXELS = 20 * 20
_WINDOW_SIGMA = 0.25  # of the weights where the outline is unknown, as a fraction of each side


class ColourThumbnail(NamedTuple):
    colours: Floats  # (h, w, 3)
    weights: Floats  # (2, h, w): of the object, summing to 1, and of it with its surroundings
    has_colour: bool


def build_colour_thumbnail(view: View, outline: Mask | None) -> ColourThumbnail:
    """Average the samples; only those in colour, if there are any. `outline` covers the window."""
    extent = np.multiply(view.look.frame, view.window[2:])
    size = within_budget(tuple(extent), min(_THUMBNAIL_PIXELS, extent.prod()))
    in_colour = [sample for sample in view.look.samples if sample.colour is not None]
    images = [
        sample.read_gamma_colours(onto(view.window), size)
        for sample in in_colour or view.look.samples
    ]
    inside: Array
    around: Array
    if outline is None or not outline.any():
        y, x = ((np.arange(side) + 0.5) / side - 0.5 for side in size)
        inside = around = np.exp(np.add.outer(y**2, x**2) / (-2 * _WINDOW_SIGMA**2))
    else:
        # Outside a user's mask there may be anything.
        is_given = any(sample.given for sample in view.look.samples)
        margin = 0 if is_given else round(math.sqrt(outline.size / math.prod(size)))
        inside, around = averaged(outline, size) ** 2, averaged(grown(outline, margin), size)
    weights = np.array([inside / inside.sum(), around], np.float32)
    return ColourThumbnail(np.mean(images, axis=0), weights, bool(in_colour))
