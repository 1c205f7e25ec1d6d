import numpy as np
from numpy.typing import NDArray

def shuffled(seed: int, pixels: int) -> NDArray[np.intc]: ...
