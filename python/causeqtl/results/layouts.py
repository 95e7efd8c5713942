"""The columns of result tables, which keep their order and their types even without rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Columns
from causeqtl.data.columns import length

Layout = dict[str, type]
_TYPES: dict[str, type] = {"": float, "int": int, "bool": bool, "text": object}


def layout(columns: str) -> Layout:
    """Reads columns such as "locus:int snp:text lod". One without a type holds floats."""
    declarations = (column.partition(":") for column in columns.split())
    return {name: _TYPES[type_name] for name, _, type_name in declarations}


def from_rows(columns: Layout, rows: Sequence[Sequence[object]]) -> pd.DataFrame:
    """Makes a table of rows whose values follow the layout."""
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def stacked(columns: Layout, parts: Sequence[Columns]) -> pd.DataFrame:
    """Joins the parts into one table, whose first column numbers them from 1."""
    return frame(numbered(columns, parts))


def numbered(columns: Layout, parts: Sequence[Columns]) -> Columns:
    """Gives the columns of `stacked`. A column that a part lacks is NaN in that part's rows."""
    number_column, *names = columns
    sizes = [length(part) for part in parts]
    table = {number_column: np.repeat(np.arange(len(parts)) + 1, sizes)}
    parts_with_rows = [(part, size) for part, size in zip(parts, sizes, strict=True) if size]
    for name in names:
        pieces = [
            part[name] if name in part else np.full(size, np.nan) for part, size in parts_with_rows
        ]
        values = np.concatenate(pieces) if pieces else np.empty(0)
        table[name] = values.astype(columns[name], copy=False)
    return table


def without_rows(columns: Layout) -> Columns:
    return {name: np.empty(0, kind) for name, kind in columns.items()}


def frame(table: Columns) -> pd.DataFrame:
    """Makes a data frame that keeps each array's type. pandas 3 would convert text to its own."""
    return pd.DataFrame(
        {
            name: pd.Series(values, dtype=object) if values.dtype == object else values
            for name, values in table.items()
        }
    )
