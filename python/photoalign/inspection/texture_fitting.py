"""Fitting the texture residual to registered references, and its threshold by leave-one-out."""

from collections.abc import Sequence

import numpy as np

from .._core.anomaly.canvas import ReferenceImage
from .._core.anomaly.texture_residual import TextureDetector
from .._types import Doubles, Size
from .layout import fit_size
from .leave_one_out import Folds

MIN_REFERENCE_COUNT = 3  # fewer span too little to tell another part from a defect
_MAX_PIXELS = 224 * 224  # more see the grain of each part
_MAX_BASIS_SIZE = 16
# The threshold is this many times the usual peak, and at least the second, which is far above what
# identical parts leave under different lights.
_MARGIN, _MIN_THRESHOLD = 1.3, 0.3


def fit_texture_detector(
    images: Sequence[ReferenceImage], folds: Folds, size: Size
) -> tuple[TextureDetector, Doubles]:
    """Return the detector, and each image's score against the others.

    Of each group of near duplicates only the first image is used.
    """
    distinct = folds.list_distinct()
    ranked = sorted(distinct, key=lambda index: index in folds.held_out)  # trusted ones first
    basis = ranked[:_MAX_BASIS_SIZE]
    detector = TextureDetector([images[index] for index in basis], fit_size(size, _MAX_PIXELS))
    residuals = {
        index: detector.compute_residual(
            images[index], basis.index(index) if index in basis else -1
        )
        for index in distinct
    }
    total, count = np.sum(list(residuals.values()), axis=0), len(residuals)
    peaks, levels = np.transpose(
        [
            detector.summarise_excess(images[index], residual - (total - residual) / (count - 1))
            for index, residual in residuals.items()
        ]
    )
    detector.set_usual_residual(total / count)
    detector.usual_level = float(np.median(levels))
    own_peaks = peaks[folds.is_duplicate[:, distinct].argmax(axis=1)]
    peaks = (
        peaks[np.isin(distinct, folds.held_out)] if set(distinct) & set(folds.held_out) else peaks
    )
    threshold = max(_MARGIN * np.median(peaks), np.quantile(peaks, 0.9), _MIN_THRESHOLD)
    detector.threshold = float(threshold * (1 + 4 / count**2))
    return detector, own_peaks / detector.threshold
