"""The metric of cell features: what good images and other lights vary in counts less."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.anomaly.cell_features import CHROMA_CHANNEL_COUNT, FILTER_CHANNEL_COUNT
from .._types import Array, Floats

type Cells = tuple[Array, Floats]  # a (rows, columns, channels) grid, and its mask

USUAL_DISTANCE = 625  # squared, in codes, between nearest cells; rounding adds about 20
_MAX_CELLS = 3000  # that the metric is fitted to
# For the descriptor and the filter bank: the squared distance that an identical part may have.
_MIN_DISTANCES = 60, 0.005
# Both are scaled to a usual distance of 1. The filter bank then has this weight beside a
# descriptor of as many channels, and less beside a larger one. Log chroma has the second weight.
_FILTER_WEIGHT, _CHROMA_WEIGHT = 0.7, 10
_SHRINKAGE = 0.26  # in those units, this much variance is spread over all components


class Metric(NamedTuple):
    projection: Floats  # the affine map to codes; its last row is the offset
    min_distance: float  # the part of USUAL_DISTANCE that an identical part may have


def select_cells(cells: Cells) -> Array:
    """Return the rows of the cells that are inspected."""
    grid, mask = cells
    return grid[mask > 0] if mask.sum() > 1 else grid[0]


def fit_metric(references: Sequence[Cells], light_changes: Floats) -> Metric:
    """Whiten the differences between nearest cells of different images, or of one if it is alone.

    `light_changes` has rows of differences that another light makes, which are whitened too.
    """
    rows = list(map(select_cells, references))
    owners = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    sample = np.random.default_rng(0).permutation(len(owners))[:_MAX_CELLS]
    cells = np.concatenate(rows)[sample]
    is_even = (owners[sample] if len(rows) > 1 else np.arange(len(sample))) % 2 == 0
    mean = cells.mean(axis=0)
    cells -= mean

    dimension = cells.shape[1] - FILTER_CHANNEL_COUNT - CHROMA_CHANNEL_COUNT
    *groups, _ = np.split(cells, [dimension, -CHROMA_CHANNEL_COUNT], axis=1)
    usual = np.array([np.square(_subtract_nearest(g, is_even)).sum(axis=1).mean() for g in groups])
    weights = [1, _FILTER_WEIGHT * np.sqrt(FILTER_CHANNEL_COUNT / dimension)]
    scales = np.repeat(
        np.array([*(weights / np.sqrt(usual + _MIN_DISTANCES)), _CHROMA_WEIGHT], np.float32),
        [dimension, FILTER_CHANNEL_COUNT, CHROMA_CHANNEL_COUNT],
    )
    # The principal components, but all of chroma: a colour that no reference has must count.
    covariance = (cells * scales).T @ (cells * scales)
    covariance[-CHROMA_CHANNEL_COUNT:] = covariance[:, -CHROMA_CHANNEL_COUNT:] = 0
    axes = np.linalg.eigh(covariance)[1][:, -dimension:]
    axes[-CHROMA_CHANNEL_COUNT:] = 0
    axes[:, :CHROMA_CHANNEL_COUNT] = np.eye(len(axes))[:, -CHROMA_CHANNEL_COUNT:]
    axes *= scales[:, None]

    differences, changes = _subtract_nearest(cells @ axes, is_even), light_changes @ axes
    variances, rotation = np.linalg.eigh(
        differences.T @ differences / len(differences) + changes.T @ changes / len(changes)
    )
    variances = variances.clip(0) + _SHRINKAGE / dimension
    whitening = rotation / np.sqrt(variances)
    floor = _MIN_DISTANCES[0] / (usual[0] + _MIN_DISTANCES[0]) * np.mean(1 / variances)
    factor = USUAL_DISTANCE / (np.square(differences @ whitening).sum(axis=1).mean() + floor)
    # A fixed random rotation spreads the range over all codes, so that none is clipped.
    mixing = np.linalg.qr(np.random.default_rng(0).normal(size=rotation.shape))[0]
    matrix = np.sqrt(factor) * axes @ whitening @ mixing
    return Metric(np.asarray([*matrix, -mean @ matrix], np.float32), float(factor * floor))


def _subtract_nearest(cells: Floats, is_even: Array) -> Floats:
    """Return each odd cell less the nearest even one."""
    even, odd = cells[is_even], cells[~is_even]
    return np.asarray(odd - even[((even**2).sum(axis=1) - 2 * odd @ even.T).argmin(axis=1)])
