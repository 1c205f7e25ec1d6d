from typing import Any

from ..._types import Doubles, Floats, Size
from ..batch import Batch

PATCH: int
BORDER: int
BUDGET: int

class PictureAligner:
    def __init__(self, batch: Batch) -> None: ...
    def texture(self, to_picture: Doubles, grid: Size) -> Floats: ...
    def aligned(self, to_picture: Doubles, arrays: tuple[Any, ...], frame: Size) -> Doubles: ...
