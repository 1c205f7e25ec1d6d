"""Why a probe matched: the object re-lit as the probe shows it, and what is left over."""

from .explaining import explain
from .results import Explanation, Kind

__all__ = ["Explanation", "Kind", "explain"]
