"""Names for the types that pass between modules."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Size = tuple[int, int]
type Point = tuple[float, float]  # x, y
type Label = str | int


class RansacOptions(TypedDict):
    threshold: float
    saturation: float
    trials: int
    exhaustive: bool
    seed: int
