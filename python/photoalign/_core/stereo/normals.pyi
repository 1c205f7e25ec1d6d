from typing import Protocol

from ..._types import Array, Floats

COLUMNS: int
WEIGHT: int
OWN: slice
SHARED: slice
BY_STRENGTH: slice
BY_LIGHT: slice

class _Reflectance(Protocol):
    @property
    def power(self) -> float: ...
    @property
    def lobe(self) -> float: ...
    @property
    def gloss(self) -> float: ...
    @property
    def roughness(self) -> float: ...

class Maps:
    def __init__(
        self,
        normals: Floats,
        albedo: Floats,
        confidence: Floats,
        colour: Floats | None = None,
        scatter: Floats | None = None,
        columns: Floats | None = None,
    ) -> None: ...

def fit_normals(
    pictures: Array,
    mask: Array,
    table: Floats,
    lamps: Floats,
    reflectance: _Reflectance,
    ceiling: float,
    rounds: int,
    maps: Maps,
    first: int,
) -> int: ...
