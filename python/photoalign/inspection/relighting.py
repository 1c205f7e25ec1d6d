"""Reference images under a generated light, which show the metric what light may change."""

import math
from collections.abc import Sequence

import numpy as np

from .._core.anomaly.canvas import Canvas, ReferenceImage
from .._core.anomaly.cell_features import describe_reference
from .._core.batch import Batch
from .._types import Floats, Size
from ..methods.local.samples import onto
from .cell_metric import select_cells
from .references import Reference, Warp

_RELIT_COUNT = 4
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_SHADOW_DEPTH, _SHADOW_SOFTNESS = 1.1, 0.02  # as a log, and as a fraction of the side
_SHOT_NOISE = 0.03  # at the mean luma; about one 8-bit code of a dim image


def measure_light_changes(
    canvas: Canvas,
    references: Sequence[Reference],
    images: Sequence[ReferenceImage],
    features: Sequence[tuple[Floats, Floats, Floats]],
) -> Floats:
    """Return a row for each inspected cell of a few relit images: how its features changed."""
    changes = []
    for index in range(_RELIT_COUNT):
        k = index % len(images)
        relit = _relight_image(images[k], canvas, references[k].sample.frame, index)
        grid, mask, _ = features[k]
        changes.append(select_cells((describe_reference(relit)[0] - grid, mask)))
    return np.concatenate(changes)


def _relight_image(
    image: ReferenceImage, canvas: Canvas, frame_size: Size, index: int
) -> ReferenceImage:
    """Return the image with a soft shadow and noise. `index` selects the shadow's edge."""
    rng = np.random.default_rng(index)
    angle, offset = index * _GOLDEN_ANGLE, rng.uniform(-0.25, 0.25)

    def cast_shadow(layers: Floats) -> Floats:
        height, width = layers.shape[1:]
        y, x = (np.linspace(-0.5, 0.5, side, dtype=np.float32) for side in (height, width))
        distance = x * math.cos(angle) + y[:, None] * math.sin(angle) - offset
        shadow = _SHADOW_DEPTH / (1 + np.exp(distance / _SHADOW_SOFTNESS))
        return np.asarray(layers * np.exp(-shadow))

    def read_layers(layers: Floats) -> tuple[Batch, Warp]:
        return Batch(layers.transpose(1, 2, 0)[None]), (onto((0, 0, *layers.shape[1:])), None)

    luma, colour = cast_shadow(image.get_luma()[None]), image.get_small_layers()[1:]
    luma += _SHOT_NOISE * np.sqrt(luma.clip(0)) * rng.standard_normal(luma.shape, np.float32)
    colour_arguments = read_layers(cast_shadow(colour)) if len(colour) else ()
    return ReferenceImage(canvas, frame_size, *read_layers(luma), image.level, *colour_arguments)
