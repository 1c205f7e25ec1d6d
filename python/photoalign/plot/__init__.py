"""Pictures of results. This needs the extra `plot`.

Each function returns a Matplotlib figure, to show or to `savefig`, and opens no window.
"""

try:
    import matplotlib  # noqa: F401
except ImportError:
    raise ImportError("pictures need Matplotlib: pip install matplotlib") from None

from .answers import found, inspected
from .bases import basis
from .explanation import explanation
from .outcomes import confusions, errors_by_angle, inspection_scores, report, tradeoff

__all__ = [
    "basis",
    "confusions",
    "errors_by_angle",
    "explanation",
    "found",
    "inspected",
    "inspection_scores",
    "report",
    "tradeoff",
]
