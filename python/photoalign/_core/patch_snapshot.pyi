from collections.abc import Callable

from .._types import Doubles, Floats, Size
from .batch import Batch
from .snapshot import Snapshot
from .views.view_model import Model

class PatchSnapshot(Snapshot):
    def __init__(
        self,
        classes: list[list[Model]],
        mode: int,
        frame: Size,
        weights: Floats,
        scales: tuple[float, float] | None = None,
        reads_codes: bool = False,
    ) -> None: ...
    def record_features(self, call: Callable[[], object], capacity: int = ...) -> Floats: ...
    def locate(self, batch: Batch) -> tuple[int, Doubles, float, float, float, float]: ...
    def measure(
        self, batch: Batch, number: int, placement: Doubles, fully: bool = True
    ) -> tuple[int, Doubles, float, float, float, float]: ...
