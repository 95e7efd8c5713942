"""Names for the array types that cross into the core, and quick forms of two sorts."""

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


def distinct(numbers: Indices) -> tuple[Indices, Indices]:
    """Gives what `np.unique` does with its inverse, without sorting if the numbers lie close."""
    low, high = numbers.min(initial=0), numbers.max(initial=0)
    if high - low > 8 * numbers.size:
        values, places = np.unique(numbers, return_inverse=True)
        return values, places.reshape(numbers.shape)
    present = np.zeros(high - low + 1, bool)
    present[shifted := numbers - low] = True
    return np.flatnonzero(present) + low, (present.cumsum() - 1)[shifted]


def lowest(values: Floats, count: int) -> Indices:
    """Lists the places of the lowest values, as a stable sort of them all would."""
    if len(values) <= count:
        return values.argsort(kind="stable")
    low = np.flatnonzero(~(values > np.partition(values, count - 1)[count - 1]))
    return low[values[low].argsort(kind="stable")[:count]]
