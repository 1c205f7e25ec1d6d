from typing import Any

from .._types import Floats, Label, Size
from .batch import Batch

def same_shape(size: Size, frame: Size) -> bool: ...

class Snapshot:
    @property
    def classes(self) -> int: ...
    def complete(self, wanted: list[int] | None = None) -> None: ...
    def fetch_ahead(self, seconds: float | None = None) -> None: ...
    def match(
        self,
        batch: Batch,
        labels: list[Label],
        min_confidence: float,
        scores: Floats,
        prune: bool,
        exact: bool = False,
        work: list[dict[str, int]] | None = None,
    ) -> list[tuple[Any, ...]]: ...
    def find_all(
        self, batch: Batch, labels: list[Label], min_confidence: float
    ) -> list[tuple[Any, ...]]: ...
