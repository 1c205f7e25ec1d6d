"""Answers drawn over their pictures, in colour, as PIL images. It needs no Matplotlib."""

from .objects import found
from .plane import draw_plane
from .verdicts import inspected

__all__ = ["draw_plane", "found", "inspected"]
