"""Numeric arguments, checked at the public entry."""

import math
import numbers

import numpy as np
from numpy.typing import ArrayLike

from ._types import Floats, Point, Size
from ._wording import counted


def number(value: object, name: str, low: float, high: float = math.inf) -> float:
    """Check a finite real option, from low to high."""
    real = float(value) if isinstance(value, float | int | numbers.Real) else math.nan
    if low <= real <= high and math.isfinite(real):
        return real
    bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    raise ValueError(f"{name} is {value!r}; give a number {bounds}")


def whole_number(value: object, name: str, low: int, high: int) -> int:
    """Check an integer option, from low to high."""
    if isinstance(value, int | numbers.Integral) and low <= int(value) <= high:
        return int(value)
    raise ValueError(f"{name} is {value!r}; give a whole number from {low:,} to {high:,}")


def checked_size(size: object, name: str = "size") -> Size:
    """Check a size option: (h, w)."""
    try:
        height, width = size  # type: ignore[misc]
        return whole_number(height, name, 2, 1 << 14), whole_number(width, name, 2, 1 << 14)  # type: ignore[has-type]
    except TypeError, ValueError:
        raise ValueError(f"{name} is {size!r}; give (h, w), each from 2 to 16,384") from None


def check_point(point: object, name: str) -> Point:
    """Check a finite (x, y) in pixels."""
    try:
        x, y = (number(value, name, -1e6, 1e6) for value in point)  # type: ignore[attr-defined]
    except TypeError, ValueError:
        raise ValueError(f"{name} is {point!r}; give (x, y) in pixels") from None
    return x, y


def as_lights(lights: ArrayLike, count: int | None = None, name: str = "lights") -> Floats:
    """Return one light or many as (n, 3) float32, `count` of them if that is given."""
    try:
        array = np.array(lights, np.float32, ndmin=2, order="C")
    except TypeError, ValueError:
        raise ValueError(f"{name} is not an array of numbers; give rows of three") from None
    if array.ndim != 2 or array.shape[1] != 3:
        raise ValueError(f"{name} has shape {np.shape(lights)}; give (3,) or (n, 3)")
    if count is not None and len(array) != count:
        images = "is one image" if count == 1 else f"are {count} images"
        raise ValueError(f"{name} has {counted(len(array), 'row')} but there {images}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinite values")
    return array
