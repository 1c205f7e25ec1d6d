"""An object's origin and axes, and its class's tolerances."""

import numpy as np

from .._types import Array, Doubles
from ..matches import Match
from ..tolerances import Tolerances
from .canvas import WHITE, Canvas, Colour

_X_COLOUR: Colour = (255, 90, 200)
_Y_COLOUR: Colour = (70, 230, 255)
_AXIS_LENGTH = 0.3  # of the object's size


def draw_axes(canvas: Canvas, match: Match) -> None:
    """Draw the origin, an arrow along the enrolled image's x axis, and a line along its y axis."""
    length = _AXIS_LENGTH * _measure_size(match)
    origin = np.array(match.origin)
    draw_frame_axes(canvas, match.placement.apply([origin, *(origin + length * np.diag([1, 0.6]))]))


def draw_frame_axes(canvas: Canvas, points: Doubles) -> None:
    """`points` are the origin and the tips of the x and y axes, in the image's pixels."""
    origin, x_tip, y_tip = canvas.at(points)
    direction = complex(*(origin - x_tip))
    barbs = 3.5 * canvas.pen * direction / (abs(direction) + 1e-9) * np.exp([0.5j, -0.5j])
    left, right = x_tip + _to_pairs(barbs)
    canvas.draw_lines([np.array([origin, y_tip])], _Y_COLOUR)
    canvas.draw_lines([np.array([origin, x_tip]), np.array([left, x_tip, right])], _X_COLOUR)
    canvas.draw_lines([origin + _sample_circle(0.8 * canvas.pen)], WHITE)


def draw_tolerances(canvas: Canvas, match: Match, tolerances: Tolerances) -> None:
    """Draw the circle in which the origin must lie, and the sector for the x axis."""
    lines = []
    if tolerances.position is not None:
        lines.append(match.origin + _sample_circle(min(tolerances.position, 1e5)))
    if tolerances.angle is not None:
        arc = np.exp(1j * np.radians(np.linspace(-tolerances.angle, tolerances.angle, 25)))
        radius = 1.25 * _AXIS_LENGTH * _measure_size(match) * match.scale
        lines.append(match.position + _to_pairs(radius * np.concatenate([[0], arc, [0]])))
    canvas.draw_lines([canvas.at(line) for line in lines], WHITE)


def _measure_size(match: Match) -> float:
    """In enrolled pixels."""
    corners = match._map_silhouette()
    return float(np.linalg.norm(corners[2] - corners[0]) / np.sqrt(2) / match.scale)


def _sample_circle(radius: float) -> Doubles:
    return _to_pairs(radius * np.exp(1j * np.linspace(0, 2 * np.pi, 65)))


def _to_pairs(points: Array) -> Doubles:
    return np.column_stack([points.real, points.imag])
