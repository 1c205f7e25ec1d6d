from ..._types import Floats

SPECTRUM_SIZE: int

def polar_spectrum(field: Floats) -> Floats: ...
