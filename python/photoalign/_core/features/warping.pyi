from ..._types import Doubles, Floats, Size
from ..batch import Batch

def warped(batch: Batch, to_picture: Doubles, size: Size, channel: int = -1) -> Floats: ...
