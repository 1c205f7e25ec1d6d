from ..._types import Array, Floats, Size
from ..batch import Batch
from ..features.cell_descriptors import Descriptor
from ..imgproc.warp import _Warp

class Canvas:
    def __init__(
        self,
        descriptor: Descriptor,
        size: Size,
        mask: Array,
        small_mask: Array,
        fringe: Array,
        colour_size: Size | None,
        frame_size: tuple[float, float] | None,
    ) -> None: ...
    @property
    def is_surface(self) -> bool: ...
    @property
    def has_colour(self) -> bool: ...
    @property
    def descriptor(self) -> Descriptor: ...
    def set_usual_image(self, layers: Array, level: float) -> None: ...

class ReferenceImage:
    def __init__(
        self,
        canvas: Canvas,
        frame_size: Size,
        luma: Batch,
        luma_warp: _Warp,
        unit: float,
        colour: Batch | None = None,
        colour_warp: _Warp | None = None,
    ) -> None: ...
    @property
    def level(self) -> float: ...
    def get_luma(self) -> Floats: ...
    def get_small_layers(self) -> Floats: ...
