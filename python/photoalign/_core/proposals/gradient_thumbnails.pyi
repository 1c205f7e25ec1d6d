from ..._types import Array, Floats

SIDE: int

def gradients_of(image: Array) -> Floats: ...
