from ..._types import Array, Doubles, Floats, Size
from ..batch import Batch
from .geometry_table import GeometryTable

SAMPLED_SIDE: int

def measure_visible_fractions(
    table: GeometryTable, batch: Batch, located: list[tuple[int, int, Doubles]]
) -> list[float]: ...
def measure_fraction_in_image(
    geometry: tuple[Doubles, Array], look: int, placement: Doubles, size: Size
) -> float: ...
def compute_orientation_field(image: Floats) -> Floats: ...
