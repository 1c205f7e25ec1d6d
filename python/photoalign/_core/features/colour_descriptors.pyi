from ..._types import Array, Floats
from ..batch import Batch

def compute_keypoint_colours(batch: Batch, keypoints: Floats) -> Array: ...
