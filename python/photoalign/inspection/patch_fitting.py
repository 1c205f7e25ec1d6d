"""Fitting a patch memory to the reference images, and its threshold by leave-one-out."""

import math
from collections.abc import Sequence

import numpy as np

from .._core.anomaly.patch_memory import PatchMemory, encode_grid, find_nearest_distances
from .._types import Array, Doubles, Floats, Mask
from .cell_metric import USUAL_DISTANCE, Cells, Metric, select_cells
from .leave_one_out import Folds

_CORESET_SIZE, _CORESET_ROUNDS = 2048, 4
_NEIGHBOUR_COUNT = 5  # whose mean distance is the usual one around a row of the coreset
_TOP_FRACTION = 0.02  # of the cells, whose mean distance is the score
# Of log scores: the threshold lies this many standard deviations above their median. Their spread
# starts from a prior that is worth so many images, and one image adds at most the last.
_THRESHOLD_DEVIATIONS, _PRIOR_SPREAD, _PRIOR_COUNT, _MAX_DEVIATION = 2, 0.08, 4, 0.3
_MIN_THRESHOLD = 2.5  # times the score of the metric's `min_distance`; another light gives that
_PRIOR_DISTANCE = 12  # times USUAL_DISTANCE is the threshold where no second image measures it


def select_coreset(cells: Array, count: int) -> Array:
    """Return the indexes of `count` rows that cover `cells`, by k-means|| sampling."""
    if len(cells) <= count:
        return np.arange(len(cells))
    rng, distances = np.random.default_rng(0), np.full(len(cells), 1e18)
    selected: list[Array] = []
    for _ in range(_CORESET_ROUNDS):
        if selected:
            distances = np.minimum(distances, find_nearest_distances(cells, cells[selected[-1]]))
        priorities = (distances + 1) ** 2 / rng.exponential(size=len(cells))
        selected.append(np.argpartition(-priorities, count)[: count // _CORESET_ROUNDS])
    return np.concatenate(selected)


def stretch_grid(grid: Array, shape: Sequence[int]) -> Array:
    """Resample by nearest neighbour, as the local search does."""
    rows, columns = (
        ((np.arange(count) + 0.5) * length / count).astype(int)
        for count, length in zip(shape, grid.shape, strict=False)
    )
    return grid[np.ix_(rows, columns)]


class PatchDetector:
    """A patch memory of the references, with its weights set so that 1 is the threshold."""

    def __init__(self, references: Sequence[Cells], metric: Metric, folds: Folds) -> None:
        self.projection, min_distance = metric
        references = [(encode_grid(grid, self.projection), mask) for grid, mask in references]
        self._references, rows = references, list(map(select_cells, references))
        cells = np.concatenate(rows)
        selected = select_coreset(cells, _CORESET_SIZE)
        self._owners = np.repeat(np.arange(len(rows)), list(map(len, rows)))[selected]
        shape = sorted((mask.shape for _, mask in references), key=math.prod)[len(references) // 2]
        grids = np.array([stretch_grid(grid, shape) for grid, _ in references])
        is_duplicate = folds.is_duplicate[self._owners][:, self._owners]
        row_weights = _weigh_rows(cells[selected], is_duplicate, min_distance)
        self.memory = PatchMemory(cells[selected], row_weights, grids, 1)
        self._top_count = int(np.clip(_TOP_FRACTION * len(cells) / len(rows), 2, 16))

        distances = [self._measure(index, folds.get_group(index)) for index in folds.held_out]
        masks = [references[index][1] for index in folds.held_out]

        def score_held_out(weights: Sequence[float]) -> Doubles:
            scorer = self._get_scorer(weights)
            return np.array(list(map(scorer.compute_score, distances, masks, strict=True)))

        # Each distance counts in inverse proportion to its usual size. So position counts fully on
        # a circuit board, and less on wood.
        usual = np.full(2, _PRIOR_DISTANCE * USUAL_DISTANCE)
        if distances:
            usual = np.median([score_held_out([1, 0]), score_held_out([0, 1])], axis=1) ** 2
        self._weights = 0.5 / (usual + min_distance)
        self._floor = float(self._weights.sum() * min_distance)
        self.scores = score_held_out(self._weights)
        self.memory = self._get_scorer(self._weights / self.estimate_threshold(self.scores) ** 2)

    def estimate_threshold(self, scores: Doubles) -> float:
        """Return the score that a few percent of good images exceed, from a sample of theirs.

        Log scores are taken as normal. The spread of their upper half is shrunk towards a prior,
        with more margin for a small sample. Nine tenths of the sample pass in any case.
        """
        if not len(scores):
            return 1
        logs = np.log(scores**2 + self._floor) / 2
        deviations = np.clip(logs - np.median(logs), 0, _MAX_DEVIATION)
        variance = 2 * np.sum(deviations**2) + _PRIOR_COUNT * _PRIOR_SPREAD**2
        variance *= (1 + 1 / len(logs)) / (len(logs) + _PRIOR_COUNT)
        threshold = np.exp(np.median(logs) + _THRESHOLD_DEVIATIONS * np.sqrt(variance))
        threshold = max(threshold, np.quantile(scores, 0.9, method="higher"))
        # The metric has seen the held-out images, which lowers the scores of a small sample.
        threshold *= min(1 + 30 / len(logs) ** 2, 1.4)
        return float(max(threshold, _MIN_THRESHOLD * np.sqrt(self._floor)))

    def score_without(self, index: int, excluded: Mask) -> float:
        """Return a reference's score against the others, less those that are `excluded`."""
        scorer = self._get_scorer(self._weights)
        return scorer.compute_score(self._measure(index, excluded), self._references[index][1])

    def _get_scorer(self, weights: Sequence[float] | Doubles) -> PatchMemory:
        """Return the whole memory with these weights of the global and the local distance."""
        scorer = self.memory.exclude([], [])
        scorer.options = {
            "global_weight": weights[0],
            "local_weight": weights[1],
            "top_count": self._top_count,
        }
        return scorer

    def _measure(self, index: int, excluded: Mask) -> Floats:
        memory = self.memory.exclude(excluded[self._owners], excluded)
        return memory.compute_distances(*self._references[index])


def _weigh_rows(rows: Array, is_duplicate: Mask, min_distance: float) -> Floats:
    """Lower the weight of distances to a row whose neighbours in other images are far from it."""
    values = rows.astype(np.float32)
    lengths = np.square(values).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * values @ values.T
    distances[is_duplicate] = np.inf
    count = min(_NEIGHBOUR_COUNT, len(rows))
    usual = np.partition(distances, count - 1, axis=1)[:, :count].mean(axis=1) + min_distance
    return np.asarray(np.where(np.isfinite(usual), USUAL_DISTANCE / usual, 1) ** 0.5, np.float32)
