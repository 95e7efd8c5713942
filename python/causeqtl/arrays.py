"""Names for the array types that cross into the core."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Calls = NDArray[np.int8]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
