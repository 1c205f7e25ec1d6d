"""Rendered objects: the demo's cast, and the tests' ground truth."""

from .objects import dome, relief, sphere
from .parts import Part, coin, gear, washer
from .rendering import Solid, cast_shadows, lights
from .table import Lying, on_table

__all__ = [
    "Lying",
    "Part",
    "Solid",
    "cast_shadows",
    "coin",
    "dome",
    "gear",
    "lights",
    "on_table",
    "relief",
    "sphere",
    "washer",
]
