from collections.abc import Callable

from ..pose.geometry_table import GeometryTable
from ..snapshot import Snapshot

def capsule[Gallery](
    load: Callable[[bytes], Gallery],
    freeze: Callable[[Gallery, bool], tuple[Snapshot, GeometryTable, object, list[bytes], float]],
) -> object: ...
