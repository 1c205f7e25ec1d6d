from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from ..._types import Array, Doubles, Floats, Label, Mask, Size
from ..batch import Batch
from ..imgproc.warp import _Warp
from ..pose.geometry_table import GeometryTable
from ..snapshot import Snapshot
from .reference_model import ReferenceModel

class _RegionSummary(TypedDict):
    top: int
    left: int
    height: int
    width: int
    area: int
    kind: int  # a pa_region_kind
    score: float

class ClassModels:
    def __init__(self, views: list[tuple[ReferenceModel, Doubles, Doubles, Size]]) -> None: ...

class Inspector:
    def __init__(
        self, snapshot: Snapshot | None, geometry: GeometryTable, is_surface: Sequence[bool]
    ) -> None: ...
    def set_class(self, index: int, models: ClassModels, tolerances: Doubles) -> None: ...
    def inspect_image(
        self,
        batch: Batch,
        labels: list[Label],
        min_confidence: float,
        expected: int,
        found: tuple[int, int, bool, Array] | None,
        load_class: Callable[[int], object],
        needs_residual: bool = False,
    ) -> tuple[
        int,  # a pa_reason
        float,  # the score
        list[tuple[_RegionSummary, Mask]],  # each region, and its mask within its box
        tuple[Any, ...] | None,  # the fields of a Match, unless `found` is given
        tuple[int, int, int],  # the indexes of the class, the view and the nearest reference
        Floats,  # the anomaly map, on the canvas
        _Warp,  # from the canvas to the probe
        tuple[Floats, Floats, Floats, Floats, Floats] | None,  # Explained, if `needs_residual`
    ]: ...
