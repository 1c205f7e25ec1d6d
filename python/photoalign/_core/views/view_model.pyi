from collections.abc import Callable, Mapping, Sequence

from ..._types import Array

MOST_SAMPLES: int  # of a look

class Model:
    def __init__(
        self, template: Mapping[str, Array], derive: Sequence[Callable[[], object]]
    ) -> None: ...
    @property
    def key(self) -> bytes: ...
    def fetch(self, part: int) -> None: ...
