"""Classify a probe's pixels from the planes that inspection fitted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._types import Mask
from ..inspection import Explained, Verdict
from ..inspection.verdict import Overlay
from .results import Kind

# An inlier's log residual is below the larger of this minimum and this multiple of the median.
_MIN_INLIER_THRESHOLD, _MEDIAN_FACTOR = 0.2, 4.5
# The fit follows smooth changes of brightness for any class. For a class that was not recognised,
# an inlier's anomaly score must also be below this.
_MAX_UNRECOGNISED_SCORE = 0.6
_BAND_PIXELS = 1 << 20


class Residual(NamedTuple):
    """Where a synthesised image differs from the probe, and where the probe is brighter."""

    is_outlier: Mask
    is_brighter: Mask


def classify_pixels(
    verdict: Verdict, planes: Explained, residual: Residual | None, is_known: bool
) -> NDArray[np.uint8]:
    """Return each pixel's `Kind`. On a known object only the verdict's regions are mismatches.

    A `residual` at the probe's size takes the place of the one in `planes`.
    """
    magnitudes = np.abs(planes.excess[planes.lit > 0])
    median = float(np.median(magnitudes)) if len(magnitudes) else 0
    threshold = max(_MIN_INLIER_THRESHOLD, _MEDIAN_FACTOR * median)
    shadow_plane = planes.visible - planes.lit
    kinds = np.empty(verdict._overlay.size, np.uint8)
    for rows, band in _split_into_bands(verdict._overlay):
        if residual is None:
            excess = band.of(planes.excess)
            is_outlier, is_brighter = np.abs(excess) > threshold, excess > 0
        else:
            is_outlier, is_brighter = residual.is_outlier[rows], residual.is_brighter[rows]
        if not is_known:
            is_outlier = is_outlier | (band.of(verdict._heat) > _MAX_UNRECOGNISED_SCORE)
        is_shadow = band.of(shadow_plane) > 0.5
        conditions = {
            Kind.MASKED: ~(band.of(planes.visible) > 0.5),
            Kind.ATTACHED_SHADOW: (band.of(planes.attached) > 0.5) & is_known,
            Kind.REPRODUCED: ~is_outlier & ~is_shadow,
            Kind.MISMATCH: np.full_like(is_shadow, not is_known),
            Kind.HIGHLIGHT: is_brighter & ~is_shadow,
        }
        kinds[rows] = np.select(list(conditions.values()), list(conditions), Kind.CAST_SHADOW)
    for region in verdict.regions:
        top, left, height, width = region.box
        kinds[top : top + height, left : left + width][region._within_box] = Kind.MISMATCH
    return kinds


def _split_into_bands(overlay: Overlay) -> Iterator[tuple[slice, Overlay]]:
    """Yield ranges of the probe's rows, each with the overlay that renders only those rows."""
    (homography, flow), (height, width) = overlay
    row_count = max(_BAND_PIXELS // width, 1)
    for top in range(0, height, row_count):
        bottom = min(top + row_count, height)
        shifted = np.array([[1, 0, 0], [0, 1, -top], [0, 0, 1]]) @ homography
        yield slice(top, bottom), Overlay((shifted, flow), (bottom - top, width))
