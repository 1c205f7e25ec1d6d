from .._types import Array, Floats, Size

class Batch:
    def __init__(
        self,
        images: Array,
        ambient: Array | None = None,
        srgb: bool = False,
        alpha: Array | None = None,
    ) -> None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> Batch: ...
    @property
    def alpha(self) -> Array | None: ...
    @property
    def size(self) -> Size: ...
    @property
    def coloured(self) -> bool: ...

class NotFiniteError(ValueError): ...

def resized(
    batch: Batch,
    size: Size,
    box: tuple[float, float, float, float] | None = None,
    channel: int = ...,
) -> Floats: ...
