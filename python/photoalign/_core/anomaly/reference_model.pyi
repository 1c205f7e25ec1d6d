from ..._types import Floats
from ..registration.pose_alignment import PoseAligner
from .canvas import Canvas
from .marks import MarkDetector
from .patch_memory import PatchMemory
from .texture_residual import TextureDetector

class ReferenceModel:
    def __init__(
        self,
        canvas: Canvas,
        aligner: PoseAligner | None,
        projection: Floats,
        memory: PatchMemory,
        mark_detector: MarkDetector | None,
        texture_detector: TextureDetector | None,
        loose_items: dict[str, float],
        thumbnails: Floats,
        worst: dict[str, float],
        usual_contrast: float,
        threshold: float,
    ) -> None: ...
    @property
    def canvas(self) -> Canvas: ...
    @property
    def aligner(self) -> PoseAligner | None: ...
    @property
    def mark_detector(self) -> MarkDetector | None: ...
    @property
    def texture_detector(self) -> TextureDetector | None: ...
