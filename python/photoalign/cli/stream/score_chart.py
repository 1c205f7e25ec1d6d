"""The report's chart of scores over time, as inline SVG of a bounded size."""

import math
from collections.abc import Callable
from typing import NamedTuple

_WIDTH, _HEIGHT = 900, 170  # of the plotting area
_LEFT, _TOP, _RIGHT, _BOTTOM = 44, 12, 44, 28  # margins
_MAX_COLUMNS, _ROWS = 600, 85  # points that share a cell of this grid are drawn once
_TICK_COUNT = 5


class ScoreAxis(NamedTuple):
    field: str  # of a record
    maximum: float  # higher values are drawn at the top
    threshold: float


class ScoreChart:
    def __init__(self) -> None:
        self._cells: set[tuple[int, int, bool]] = set()  # (column, row, has failed)
        self._column_seconds = 0.001
        self._duration = 0.0

    def add_point(self, seconds: float, height: float, has_failed: bool) -> None:
        """`seconds` counts from the start of the chart, and `height` is from 0 to 1."""
        self._duration = max(self._duration, seconds := max(seconds, 0))
        while self._duration > _MAX_COLUMNS * self._column_seconds:
            self._cells = {(column // 2, *rest) for column, *rest in self._cells}  # type: ignore[misc]
            self._column_seconds *= 2
        row = round(_ROWS * min(max(height, 0), 1))
        self._cells.add((math.floor(seconds / self._column_seconds), row, has_failed))

    def render_svg(self, axis: ScoreAxis, format_time: Callable[[float], str]) -> str:
        if not self._cells:
            return ""
        duration = max(self._duration, 1e-3)
        parts = []
        for value in sorted({0, axis.threshold, axis.maximum}):
            y = _HEIGHT * (1 - value / axis.maximum)
            style = "threshold" if value == axis.threshold else "grid"
            label = f"{value:.2g}" + "+" * (value == axis.maximum > 1)
            parts.append(f'<path class="{style}" d="M0 {y:.1f}H{_WIDTH}"/>')
            parts.append(f'<text x="-10" y="{y + 4:.1f}" text-anchor="end">{label}</text>')
        ticks = {format_time(duration * k / _TICK_COUNT): k for k in range(_TICK_COUNT, -1, -1)}
        for label, index in ticks.items():
            position = f'x="{_WIDTH * index // _TICK_COUNT}" y="{_HEIGHT + 22}"'
            parts.append(f'<text {position} text-anchor="middle">{label}</text>')
        x_scale = _WIDTH * self._column_seconds / duration
        for style, has_failed in ("fine", False), ("failed", True):
            points = "".join(
                f"M{column * x_scale:.0f} {_HEIGHT * (1 - row / _ROWS):.0f}h0"
                for column, row, failed in sorted(self._cells)
                if failed == has_failed
            )
            parts.append(f'<path class="points {style}" d="{points}"/>')
        box = f"{-_LEFT} {-_TOP} {_LEFT + _WIDTH + _RIGHT} {_TOP + _HEIGHT + _BOTTOM}"
        title = f'aria-label="{axis.field} over time"'
        return f'<svg viewBox="{box}" role="img" {title}>{"".join(parts)}</svg>'
