"""The weights of recognition's score, which bench/fit_score.py fits."""

import json
from functools import cache
from importlib.resources import files

import numpy as np

from ..._core.recognition.scoring import FEATURE_NAMES
from ..._types import Floats


@cache
def load_weights() -> Floats:
    """Return a row for the ranking score and one for each acceptance term, a column per feature."""
    rows = json.loads((files(__package__) / "score_weights.json").read_text()).values()
    return np.array([[row.get(name, 0) for name in FEATURE_NAMES] for row in rows], np.float32)
