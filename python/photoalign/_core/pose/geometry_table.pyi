from ..._types import Array, Doubles

SILHOUETTE_SIDE: int
SILHOUETTE_UNIT: int

class GeometryTable:
    def __init__(self, classes: list[tuple[Doubles, Array]]) -> None: ...
