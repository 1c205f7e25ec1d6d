from collections.abc import Callable

from ..._types import Array, Floats

def count_padding(row_count: int) -> int: ...
def pack_rows(rows: Array) -> Array: ...

class Descriptor:
    @property
    def dimension(self) -> int: ...
    def raise_failure(self) -> None: ...

class ConvolutionalDescriptor(Descriptor):
    # Each layer is (kernels, scales, biases, stride, dilation).
    def __init__(self, layers: list[tuple[Array | int, ...]]) -> None: ...

class CallbackDescriptor(Descriptor):
    def __init__(
        self, callback: Callable[[Floats, Floats | None], Floats], dimension: int, cell_size: int
    ) -> None: ...
