"""The turns that all but map an object onto itself, and the small marks that tell them apart."""

import math
from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Mask
from .ground import grown, widened

_ANGLES = 360
_MOST_ORDER = 90  # finer teeth than that are taken for a circle
_MOST_POINTS, _MOST_MARKS = 300, 48
_EDGE = 0.25  # of a strong edge's texture
_SYMMETRIC = 0.75  # of the edges land on edges
_DIP = 0.1  # by which that share falls between two turns, unless the object is round
# A brightness mark differs from the other turns by this fraction of the brighter of the two, and
# of the object's median luma. Below that order, a shadow cannot be told from a mark.
_MIN_CONTRAST, _MIN_SIGNED_ORDER = 0.45, 3


class Symmetry(NamedTuple):
    order: int
    centre: tuple[float, float]  # (x, y), like the marks, as shares of the picture
    # Rows of (x, y, sign). The sign is -1 or 1 where the image is darker or brighter than at the
    # other turns. If no such region exists, the marks are edges and the sign is 0.
    marks: Floats


ASYMMETRIC = Symmetry(1, (0.5, 0.5), np.zeros((0, 3), np.float32))


def symmetry_of(strength: Floats, luma: Floats, inside: Mask, aspect: float) -> Symmetry:
    """From a picture's fine texture, luma and mask. `aspect` is its true width over its height."""
    rows, columns = strength.shape
    wide = aspect * rows / columns  # of a pixel
    strong = np.partition(strength.ravel(), -1 - strength.size // 100)[-1 - strength.size // 100]
    near = np.pad(np.minimum(widened(strength / (_EDGE * strong + 1e-9)), 1), 1)
    y, x = np.nonzero(strength > 2 * _EDGE * strong)
    if not len(x):
        return ASYMMETRIC
    edges = (x + 0.5) * wide + 1j * (y + 0.5)
    some = edges[:: len(edges) // _MOST_POINTS + 1]

    def landing(points: Array, centre: Array | complex, angles: Array | float) -> Array:
        """(..., points): how much of an edge each point lands on."""
        at = np.expand_dims(centre, -1)
        at = at + (points - at) * np.exp(1j * np.expand_dims(angles, -1))
        down, across = at.imag.clip(-1, rows) + 1, (at.real / wide).clip(-1, columns) + 1
        return np.asarray(near[down.astype(int), across.astype(int)])

    # The marks pull the centroid off the centre, and so does the light.
    turns = 2 * np.pi * np.array([1 / 2, 1 / 3, 2 / 5, 3 / 7, 5 / 11, 6 / 13])
    centre, around = edges.mean(), np.add.outer(np.arange(-3, 4), 1j * np.arange(-3, 4)).ravel()
    for step in math.sqrt(strength.size) / 100, 0.7:
        shares = landing(some, centre + step * around[:, None], turns).mean(axis=2)
        place, turn = np.unravel_index(shares.argmax(), shares.shape)
        turns, close = turns[turn : turn + 1], shares[:, turn] > shares[place, turn] - 0.005
        centre += step * around[close].mean()
    if shares.max() < _SYMMETRIC:
        return ASYMMETRIC

    shares = landing(some, centre, 2 * np.pi * np.arange(_ANGLES) / _ANGLES).mean(axis=1)
    if np.percentile(shares, 5) > shares[_ANGLES // 4 : -_ANGLES // 4].max() - _DIP:
        order = _ANGLES
    else:
        order = _order(shares)
    others = 2 * np.pi * np.arange(1, order, order // 16 + 1) / order
    if order == 1:
        return ASYMMETRIC
    marks, signs = _find_brightness_marks(luma, inside, wide, centre, others)
    if order < _MIN_SIGNED_ORDER or not len(marks):
        marks = edges[landing(edges, centre, others).mean(axis=0) < 0.5]
        signs = np.zeros(len(marks))
    if not len(marks):
        return ASYMMETRIC
    shares = np.column_stack([marks.real / wide / columns, marks.imag / rows, signs])
    shares = shares[:: len(marks) // _MOST_MARKS + 1].astype(np.float32)
    return Symmetry(order, (centre.real / wide / columns, centre.imag / rows), shares)


def _find_brightness_marks(
    luma: Floats, inside: Mask, pixel_width: float, centre: complex, angles: Array
) -> tuple[Array, Array]:
    """Return the points, as x + iy, that differ from their median under `angles`, and the signs.

    Only the thickest regions count, such as a keyway or a dot. What the light does is thin.
    """
    if not inside.any():
        return np.zeros(0), np.zeros(0)
    y, x = np.indices(luma.shape)
    points = np.asarray((x + 0.5) * pixel_width + 1j * (y + 0.5))
    rotated = centre + (points - centre) * np.exp(1j * angles)[:, None, None]
    rows = rotated.imag.clip(0, luma.shape[0] - 1).astype(int)
    columns = (rotated.real / pixel_width).clip(0, luma.shape[1] - 1).astype(int)
    median = np.median(luma[rows, columns], axis=0)
    difference = luma - median
    threshold = _MIN_CONTRAST * np.maximum(np.median(luma[inside]), np.maximum(luma, median))
    regions, depth = [np.pad(inside & (sign * difference > threshold), 1) for sign in (-1, 1)], 0
    while any(grown(region, -1).any() for region in regions):
        regions, depth = [grown(region, -1) for region in regions], depth + 1
    marked = grown(regions[0] | regions[1], max(depth - 1, 0))[1:-1, 1:-1] & (depth > 0)
    return points[marked], np.sign(difference[marked])


def _order(shares: Array) -> int:
    """The most even turns that all do about as well as the best one does."""
    best = shares[_ANGLES // 4 : -_ANGLES // 4].max()
    for order in range(_MOST_ORDER, 1, -1):
        at = np.rint(np.arange(1, order) * _ANGLES / order).astype(int)
        if shares[at].mean() > best - _DIP / 3:
            return order
    return 1
