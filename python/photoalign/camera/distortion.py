"""OpenCV's lens model, in NumPy, so that a calibrated gallery needs no OpenCV.

Points are complex numbers x + iy in normalised camera coordinates. The 14 coefficients are
k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x and tau_y.
"""

import numpy as np

from .._types import Array, Doubles

COEFFICIENT_COUNTS = 4, 5, 8, 12, 14
_MAX_ITERATIONS = 30
_TOLERANCE = 1e-10
_DIFFERENCE_STEP = 1e-7


def apply_homography(matrix: Array, points: Array) -> Array:
    x, y, w = (row[0] * points.real + row[1] * points.imag + row[2] for row in matrix)
    return np.asarray((x + 1j * y) / w)


def distort_points(points: Array, coefficients: Doubles) -> Array:
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x, tau_y = coefficients.tolist()
    x, y = points.real, points.imag
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    dx = 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2)
    dy = 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4)
    distorted: Array = points * radial + dx + 1j * dy
    return apply_homography(_compute_tilt(tau_x, tau_y), distorted) if tau_x or tau_y else distorted


def undistort_points(distorted: Array, coefficients: Doubles) -> Array:
    """Invert `distort_points` by Newton's method. A point without a preimage becomes NaN."""
    if not coefficients.any():
        return distorted
    points = distorted
    for _ in range(_MAX_ITERATIONS):
        offsets = np.array([0, _DIFFERENCE_STEP, 1j * _DIFFERENCE_STEP])
        here, along_x, along_y = distort_points(np.add.outer(offsets, points), coefficients)
        a, b = (along_x - here) / _DIFFERENCE_STEP, (along_y - here) / _DIFFERENCE_STEP
        error, determinant = distorted - here, _cross(a, b)
        if not (np.abs(error) > _TOLERANCE).any():
            break
        points = points + (_cross(error, b) + 1j * _cross(a, error)) / determinant
    # Beyond the radius at which the polynomial folds back, its roots are spurious.
    is_valid = (np.abs(error) <= _TOLERANCE) & (determinant > 0) & (a.real > 0)
    return np.where(is_valid, points, complex(np.nan, np.nan))


def _cross(a: Array, b: Array) -> Array:
    return np.asarray(a.real * b.imag - a.imag * b.real)


def _compute_tilt(tau_x: float, tau_y: float) -> Doubles:
    """Return the homography of a tilted sensor."""
    (cos_x, cos_y), (sin_x, sin_y) = np.cos([tau_x, tau_y]), np.sin([tau_x, tau_y])
    about_x = np.array([[1, 0, 0], [0, cos_x, sin_x], [0, -sin_x, cos_x]])
    rotation = np.array([[cos_y, 0, -sin_y], [0, 1, 0], [sin_y, 0, cos_y]]) @ about_x
    x, y, z = rotation[:, 2]
    return np.asarray(np.array([[z, 0, -x], [0, z, -y], [0, 0, 1]]) @ rotation)
