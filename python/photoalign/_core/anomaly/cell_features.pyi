from ..._types import Floats
from .canvas import ReferenceImage

FILTER_CHANNEL_COUNT: int
CHROMA_CHANNEL_COUNT: int

def describe_reference(reference: ReferenceImage) -> tuple[Floats, Floats, Floats]: ...
