"""From the core's fields to matches that know their class's geometry."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._core.batch import Batch
from .._core.decide import instances
from .._core.pose.geometry_table import GeometryTable
from .._core.pose.visibility import measure_visible_fractions
from .._types import Label, Size
from ..matches import Match
from .geometry import get_geometry
from .protocol import Entry


class MatchBuilder:
    """For a gallery's classes at one moment. Threads may share it."""

    def __init__(self, entries: Mapping[Label, Entry], frame: Size) -> None:
        self._geometries = {
            label: get_geometry(entry.template, frame) for label, entry in entries.items()
        }
        self._indexes = {label: index for index, label in enumerate(entries)}
        self.table = GeometryTable(list(self._geometries.values()))

    def build_matches(self, rows: Sequence[tuple[Any, ...]], size: Size) -> list[Match]:
        """`rows` are the core's fields for images of shape `size`; row[4] is the candidates."""
        geometries = self._geometries
        return instances(Match, [(*row, geometries[row[4][0][0]], size, None) for row in rows])

    def measure_visibility(self, matches: Sequence[Match], batch: Batch) -> list[Match]:
        """Return `matches`, all of the batch's first image, with occlusion measured."""
        located = [
            (self._indexes[match.candidates[0][0]], match.look, match.placement.matrix)
            for match in matches
        ]
        fractions = measure_visible_fractions(self.table, batch, located)
        return [
            replace(match, _visible_fraction=fraction)
            for match, fraction in zip(matches, fractions, strict=True)
        ]
