"""Measuring a method on labelled pictures."""

from .folds import cross_validate, hold_out
from .inspection import InspectionOutcome, evaluate_inspection
from .outcome import Outcome, Tradeoff, evaluate
from .review import odd_ones_out
from .yale import PUBLISHED, YaleOutcome, on_yale, paper_table

__all__ = [
    "PUBLISHED",
    "InspectionOutcome",
    "Outcome",
    "Tradeoff",
    "YaleOutcome",
    "cross_validate",
    "evaluate",
    "evaluate_inspection",
    "hold_out",
    "odd_ones_out",
    "on_yale",
    "paper_table",
]
