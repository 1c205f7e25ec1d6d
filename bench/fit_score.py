"""Fit the weights of recognition's score, and check them with each data set left out.

Usage: fit_score.py [--write] [--left-out] [--record SET ...]

The decisions are recorded with the current weights, which also steer the search, so repeat a fit
after a large change. They are cached under build/, and --record with no set records all again.
"""

import argparse
import json
import pickle
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from photoalign._core.recognition.scoring import FEATURE_NAMES, LOG_ODDS_UNIT
from score_decisions import DATA_SETS, Decision
from scoreboard.cache import BENCH_DIRECTORY, OUTPUT_DIRECTORY

WEIGHTS_PATH = BENCH_DIRECTORY.parent / "python/photoalign/methods/local/score_weights.json"
CACHE_DIRECTORY = OUTPUT_DIRECTORY / "decisions"

# A measurement of similarity may only raise a score, and one of these may only lower it.
PENALTIES = {
    "null_score", "centre_deficit", "unshared_edges", "chroma_residual", "colour_cast",
    "hidden_fraction", "smallness", "rescaling", "rival_votes",
}  # fmt: skip
OFFSETS = {"bias", "has_edges", "is_textureless", "is_varied"}
# The features of each row, and their initial weights. Those that start at 0 follow in a string.
COMMON = "centre_deficit hidden_fraction smallness is_textureless is_varied lead rival_votes"
ROWS = {
    "ranking": (
        {"patch_excess": 1, "strong_edges": 1},
        "patch_score centre_score centre_deficit has_edges elastic_core_edges unshared_edges "
        "coarse_edges luma_correlation chroma_correlation chroma_residual colour_cast "
        "colour_histogram shared_votes exclusive_votes inliers hidden_fraction smallness rescaling",
    ),
    "patches": (
        {"bias": -2, "patch_evidence": 2},
        f"{COMMON} patch_score patch_excess",
    ),
    "edges": (
        {"bias": -6, "strong_edges": 1, "lead": 1.5},
        f"{COMMON} patch_score null_score unshared_edges",
    ),
    "keypoints": (
        {"bias": -6, "exclusive_votes": 1},
        f"{COMMON} centre_score null_score inliers colour_histogram chroma_residual",
    ),
    "appearance": (
        {"bias": -12, "luma_correlation": 2, "coarse_edges": 1, "colour_histogram": 1},
        f"{COMMON} centre_score rigid_core_edges elastic_core_edges unshared_edges "
        "strong_luma_correlation chroma_correlation chroma_residual colour_cast rescaling",
    ),
}
# Data sets with the same objects are left out together.
GROUPS = [
    ("coins", "change"),
    ("screws", "screws_fixed_scale"),
    ("lights", "one_image", "occluded"),
    ("surfaces", "trays", "turned", "hand_held", "relief", "on_a_table", "own_tray"),
    ("covers", "prints"),
]
# Sets with few hard probes count for more, or their few errors would be traded away. These factors
# were chosen by looking at the results on all the sets.
SET_WEIGHTS = {
    "coins": 3, "change": 4, "heads": 3, "turntable": 4, "pills": 2, "groceries": 4, "lights": 5,
    "one_image": 4, "occluded": 3, "own_tray": 3, "on_a_table": 10, "panels": 30, "screws": 0.5,
}  # fmt: skip
MIN_LOG_ODDS = 1.5  # of being correct, for a label
PENALTY_WEIGHT = 1e-4  # of the weights' absolute values and squares
COLUMNS = {name: index for index, name in enumerate(FEATURE_NAMES)}


@dataclass(frozen=True)
class Decisions:
    """All hypotheses as rows, sorted by decision and then by class."""

    features: np.ndarray
    class_starts: np.ndarray  # the first row of each class of each decision
    class_of_row: np.ndarray
    decision_starts: np.ndarray  # the first class of each decision
    decision_of_class: np.ndarray
    is_correct: np.ndarray  # per class
    is_enrolled: np.ndarray  # per decision
    set_names: np.ndarray

    @classmethod
    def from_sets(cls, sets: dict[str, list[Decision]]) -> Decisions:
        decisions = [decision for each in sets.values() for decision in each]
        keys = np.concatenate(
            [(k << 32) + 2 * each.classes + each.is_correct for k, each in enumerate(decisions)]
        )
        order = keys.argsort(kind="stable")
        keys, class_starts, class_of_row = np.unique(keys[order], True, True)
        return cls(
            np.concatenate([decision.features for decision in decisions])[order],
            class_starts,
            class_of_row,
            np.unique(keys >> 32, return_index=True)[1],
            keys >> 32,
            keys % 2 == 1,
            np.array([decision.is_enrolled for decision in decisions]),
            np.repeat(list(sets), [len(each) for each in sets.values()]),
        )

    def compute_loss_weights(self, left_out: Collection[str]) -> np.ndarray:
        """Each data set counts alike, unless it has few known objects."""
        weights = np.zeros(len(self.set_names))
        for name in set(self.set_names.tolist()) - set(left_out):
            is_member = self.set_names == name
            known_count = self.is_enrolled[is_member].sum()
            weights[is_member] = SET_WEIGHTS.get(name, 1) / max(1.5 * known_count, 250)
        return weights / weights.sum()

    def score_classes(self, ranking: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each class's score, and the row of its best hypothesis."""
        scores = self.features @ ranking
        best = np.maximum.reduceat(scores, self.class_starts)
        rows = np.where(scores == best[self.class_of_row], np.arange(len(scores)), 0)
        return best, np.maximum.reduceat(rows, self.class_starts)

    def reduce_classes(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return operation.reduceat(values, self.decision_starts)


def minimise(names: list[str], compute_gradient: Callable, step_count: int) -> np.ndarray:
    """Fit some of ROWS by Adam (Kingma and Ba 2015), keeping each weight's sign."""
    starts = [dict.fromkeys(ROWS[name][1].split(), 0) | ROWS[name][0] for name in names]
    weights = np.array([[start.get(key, 0) for key in COLUMNS] for start in starts], np.float32)
    is_free = np.array([[key in start for key in COLUMNS] for start in starts])
    signs = np.array([0 if key in OFFSETS else -1 if key in PENALTIES else 1 for key in COLUMNS])
    is_penalised = np.array([key != "bias" for key in COLUMNS])
    mean = variance = 0
    for step in range(1, step_count + 1):
        gradient = compute_gradient(weights)
        gradient += PENALTY_WEIGHT * is_penalised * (np.sign(weights) + weights)
        mean, variance = 0.9 * mean + 0.1 * gradient, 0.99 * variance + 0.01 * gradient**2
        rate = 0.12 * min(1, 3.02 - 3 * step / step_count) / (1 - 0.9**step)
        weights = weights - rate * mean / (np.sqrt(variance / (1 - 0.99**step)) + 1e-5)
        weights = np.float32(weights * (is_free & (weights * signs >= 0)))
    return weights


def fit_ranking(data: Decisions, loss_weights: np.ndarray) -> np.ndarray:
    """Maximise the softmax likelihood of the correct class. A hopeless probe has no influence."""
    owners = data.decision_of_class

    def compute_gradient(weights: np.ndarray) -> np.ndarray:
        scores, rows = data.score_classes(weights[0])
        odds = np.exp(scores - data.reduce_classes(np.maximum, scores)[owners])
        probabilities = odds / data.reduce_classes(np.add, odds)[owners]
        likelihood = data.reduce_classes(np.add, probabilities * data.is_correct)[owners]
        slopes = probabilities * (likelihood - data.is_correct) / (likelihood + 0.03)
        return (np.float32(loss_weights[owners] * slopes) @ data.features[rows])[None]

    return minimise(["ranking"], compute_gradient, 250)[0]


def select_winners(data: Decisions, ranking: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the features of each decision's best hypothesis, its correctness and its margin."""
    scores, rows = data.score_classes(ranking)
    best = data.reduce_classes(np.maximum, scores)
    is_best = scores == best[data.decision_of_class]
    winners = data.reduce_classes(np.maximum, np.where(is_best, np.arange(len(scores)), 0))
    is_rival = np.ones(len(scores), bool)
    is_rival[winners] = False
    margins = best - data.reduce_classes(np.maximum, np.where(is_rival, scores, -np.inf))
    features = data.features[rows[winners]]
    votes = is_rival * data.features[rows, COLUMNS["exclusive_votes"]]
    features[:, COLUMNS["rival_votes"]] = data.reduce_classes(np.maximum, votes)
    features[:, COLUMNS["lead"]] *= np.where(np.isfinite(margins), margins.clip(max=10) / 2, 0)
    return features, data.is_correct[winners], margins


def fit_weights(data: Decisions, left_out: Collection[str] = ()) -> np.ndarray:
    """Return a row for each of ROWS, with which a label needs log odds of LOG_ODDS_UNIT."""
    loss_weights = data.compute_loss_weights(left_out)
    ranking = fit_ranking(data, loss_weights)
    features, is_correct, margins = select_winners(data, ranking)
    loss_weights = loss_weights * (margins > LOG_ODDS_UNIT / 2)

    def compute_gradient(weights: np.ndarray) -> np.ndarray:
        terms = weights @ features.T
        log_odds = np.logaddexp.reduce(terms)
        probability = 1 / (1 + np.exp(-log_odds.clip(-30, 30)))
        likelihood = np.where(is_correct, probability, 1 - probability)
        slopes = loss_weights * (probability - is_correct) * likelihood / (likelihood + 0.003)
        return np.float32(np.exp(terms - log_odds) * slopes) @ features

    terms = minimise(list(ROWS)[1:], compute_gradient, 600)
    terms[:, COLUMNS["bias"]] += LOG_ODDS_UNIT - MIN_LOG_ODDS
    return np.vstack([ranking, terms])


def print_outcomes(data: Decisions, weights: np.ndarray, names: Collection[str]) -> None:
    features, is_correct, margins = select_winners(data, weights[0])
    log_odds = np.logaddexp.reduce(weights[1:] @ features.T)
    has_label = np.minimum(log_odds, margins) >= LOG_ODDS_UNIT
    for name in names:
        known, unknown = ((data.set_names == name) & (data.is_enrolled == k) for k in (True, False))
        print(
            f"{name:20} {(~is_correct)[known].sum():3} errors in {known.sum():3},"
            f" {(is_correct & has_label)[known].mean():6.1%} correct,"
            f" {(~is_correct & has_label)[known].mean():5.1%} wrong;"
            f" {has_label[unknown].sum():3} of {unknown.sum():4} unknown get a label"
        )


def load_decisions(name: str, is_stale: bool) -> list[Decision]:
    path = CACHE_DIRECTORY / f"{name}.pickle"
    if is_stale or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(list(DATA_SETS[name]())))
    return pickle.loads(path.read_bytes())


def write_weights(weights: np.ndarray, path: Path) -> None:
    rows = {
        name: {key: value for key, value in zip(COLUMNS, row, strict=True) if value}
        for name, row in zip(ROWS, np.float64(weights).round(2).tolist(), strict=True)
    }
    path.write_text(json.dumps(rows, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    parser.add_argument("--left-out", action="store_true", help="check each set without it")
    parser.add_argument("--record", nargs="*", choices=DATA_SETS, help="record these sets again")
    arguments = parser.parse_args()
    stale = () if arguments.record is None else arguments.record or DATA_SETS
    data = Decisions.from_sets({name: load_decisions(name, name in stale) for name in DATA_SETS})
    weights = fit_weights(data)
    print("Fitted on all the sets:")
    print_outcomes(data, weights, DATA_SETS)
    if arguments.write:
        write_weights(weights, WEIGHTS_PATH)
    if arguments.left_out:
        print("With each set left out:")
        singles = [(name,) for name in DATA_SETS if not any(name in group for group in GROUPS)]
        for group in GROUPS + singles:
            print_outcomes(data, fit_weights(data, group), group)


if __name__ == "__main__":
    main()
