from .canvas import ReferenceImage

SRGB_GAMMA: float

def measure_reference_quality(reference: ReferenceImage) -> dict[str, float]: ...
