"""Whether a class is a kit of loose items, and how much their total area may vary."""

from collections.abc import Sequence

import numpy as np

from .._core.anomaly.loose_items import measure_log_area
from .._types import Floats

_MIN_REFERENCE_COUNT = 6  # with fewer, items remain in the median image
# Loose items are sparse, differ plainly from their tray, and have one total area. On other subjects
# the log area's spread is over 0.15.
_MAX_AREA, _MIN_CONTRAST, _MAX_SPREAD = 0.15, 0.01, 0.08
_TOLERANCE_DEVIATIONS, _MIN_TOLERANCE = 3, 0.08


def fit_loose_items(deviations: Sequence[Floats]) -> dict[str, float]:
    """Return the core's struct LooseItems, from each reference's deviation from the median."""
    contrast = float(np.square(deviations).sum() / (np.sum(deviations) + 1e-9) / 4)
    if len(deviations) >= _MIN_REFERENCE_COUNT and contrast > _MIN_CONTRAST:
        log_areas = [measure_log_area(each, contrast) for each in deviations]
        log_area, spread = float(np.mean(log_areas)), float(np.std(log_areas, ddof=1))
        if log_area < np.log(_MAX_AREA) and spread < _MAX_SPREAD:
            tolerance = max(_TOLERANCE_DEVIATIONS * spread, _MIN_TOLERANCE)
            return {"contrast": contrast, "log_area": log_area, "tolerance": tolerance}
    return {"contrast": 0, "log_area": 0, "tolerance": 0}
