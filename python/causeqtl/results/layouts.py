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
    parts = (column.partition(":") for column in columns.split())
    return {name: _TYPES[kind] for name, _, kind in parts}


def from_rows(columns: Layout, rows: Sequence[Sequence[object]]) -> pd.DataFrame:
    """Makes a table of rows whose values follow the layout."""
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def stacked(columns: Layout, parts: Sequence[Columns]) -> pd.DataFrame:
    """Joins the parts into one table, whose first column numbers them from 1."""
    return frame(numbered(columns, parts))


def numbered(columns: Layout, parts: Sequence[Columns]) -> Columns:
    """Gives the columns of `stacked`. One that a part lacks is missing there."""
    (key, *names), sizes = columns, [length(part) for part in parts]
    table = {key: np.repeat(np.arange(len(parts)) + 1, sizes)}
    filled = [(part, size) for part, size in zip(parts, sizes, strict=True) if size]
    for name in names:
        pieces = [part[name] if name in part else np.full(size, np.nan) for part, size in filled]
        table[name] = np.concatenate(pieces or [np.empty(0)]).astype(columns[name], copy=False)
    return table


def without_rows(columns: Layout) -> Columns:
    return {name: np.empty(0, kind) for name, kind in columns.items()}


def frame(table: Columns) -> pd.DataFrame:
    """Makes a data frame whose text stays Python's."""
    return pd.DataFrame({name: pd.Series(own, dtype=own.dtype) for name, own in table.items()})
