"""Small tables as plain arrays. A study has thousands, and a data frame of each would be slow."""

from collections.abc import Mapping, Sequence

import numpy as np

from causeqtl.base.arrays import Columns, Indices, Mask


def length(table: Mapping[str, np.ndarray]) -> int:
    """Counts the rows. A table that has no rows may also have no columns."""
    return len(next(iter(table.values()), ()))


def one_row(values: Mapping[str, object]) -> Columns:
    """Makes a table of one row. Text is stored as objects, which have no fixed width."""
    table = {}
    for name, value in values.items():
        dtype = object if isinstance(value, str) else None
        table[name] = np.array([value], dtype)
    return table


def rows_of(table: Columns, rows: Indices | Mask | slice) -> Columns:
    return {name: column[rows] for name, column in table.items()}


def joined(tables: Sequence[Columns]) -> Columns:
    """Puts tables with the same columns one below the other."""
    if len(tables) == 1:
        return dict(tables[0])
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
