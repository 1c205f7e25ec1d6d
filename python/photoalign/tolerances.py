"""Limits on an object's pose."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from ._checking import number
from ._types import Array, Doubles


@dataclass(frozen=True)
class Tolerances:
    """How far an object may be from its pose in its look's first image. None is not checked.

    Attributes
    ----------
    position
        The distance of the origin, in pixels.
    angle
        The rotation in either direction, in degrees.
    scale
        The change of size, as a fraction: 0.05 allows a scale from 0.95 to 1.05.
    """

    position: float | None = None
    angle: float | None = None
    scale: float | None = None

    def __post_init__(self) -> None:
        for name, maximum in ("position", math.inf), ("angle", 180), ("scale", 1):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, number(value, name, 0, maximum))

    def to_array(self) -> Doubles:
        """Return the three limits, with infinity for None."""
        return np.array([math.inf if value is None else value for value in astuple(self)])

    @classmethod
    def from_array(cls, limits: Array) -> Tolerances:
        return cls(*(None if value == math.inf else value for value in limits.tolist()))
