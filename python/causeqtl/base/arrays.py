"""Names for the array types that cross into the core, and quick ways to pick from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Calls = NDArray[np.int8]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]  # a table without labels
SnpLists = list[list[int]]  # the SNPs of each gene
Rows = tuple[Floats, Floats]  # the values of the genes, and those of the traits


def distinct(numbers: Indices) -> tuple[Indices, Indices]:
    """Gives the distinct numbers in order, and each number's place among them, like `np.unique`.

    Numbers within a narrow range are marked in a table, which is faster than sorting them.
    """
    low = numbers.min(initial=0)
    high = numbers.max(initial=0)
    if high - low > 8 * numbers.size:
        values = union(numbers.ravel())
        return values, values.searchsorted(numbers)
    offsets = numbers - low
    present = np.zeros(high - low + 1, bool)
    present[offsets] = True
    return np.flatnonzero(present) + low, (present.cumsum() - 1)[offsets]


def union(*parts: Indices | list[int]) -> Indices:
    """Lists in order the numbers that are in any of the parts. NumPy's own is slow on a few."""
    numbers = np.sort(np.concatenate(parts))
    is_new = np.ones(len(numbers), bool)
    is_new[1:] = numbers[1:] != numbers[:-1]
    return np.asarray(numbers[is_new])


def among(numbers: Indices, ascending: Indices) -> Mask:
    """Marks the numbers that are in an ascending list."""
    return np.asarray(ascending.searchsorted(numbers) < ascending.searchsorted(numbers, "right"))


def lowest(values: Floats, count: int) -> Indices:
    """Lists the places of the `count` lowest values, as a stable sort of them all would."""
    if len(values) <= count:
        return values.argsort(kind="stable")
    cutoff = np.partition(values, count - 1)[count - 1]
    # Unlike `<=`, this keeps every value if the cutoff is NaN.
    candidates = np.flatnonzero(~(values > cutoff))
    return candidates[values[candidates].argsort(kind="stable")[:count]]
