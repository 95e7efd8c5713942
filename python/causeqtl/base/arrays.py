"""Names for the array types that cross into the core."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Calls = NDArray[np.int8]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]  # a table without labels
SnpLists = list[list[int]]  # for each gene
Rows = tuple[Floats, Floats]  # the genes, and the traits
