"""Photometric stereo: shape, paint and new pictures from one view under many lights."""

from .blending import interpolate
from .errors import AmbiguousShapeError, DoubtfulLightsError
from .mesh import write_mesh
from .solving import solve
from .surface import Surface
from .viewer import write_viewer

__all__ = [
    "AmbiguousShapeError",
    "DoubtfulLightsError",
    "Surface",
    "interpolate",
    "solve",
    "write_mesh",
    "write_viewer",
]
