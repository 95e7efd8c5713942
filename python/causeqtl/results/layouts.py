"""The columns of result tables, which keep their order and their types even without rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

Layout = dict[str, type]
_TYPES: dict[str, type] = {"": float, "int": int, "bool": bool, "text": object}


def layout(columns: str) -> Layout:
    """Reads columns such as "locus:int snp:text lod". One without a type holds floats."""
    parts = (column.partition(":") for column in columns.split())
    return {name: _TYPES[kind] for name, _, kind in parts}


def from_rows(columns: Layout, rows: Sequence[Sequence[object]]) -> pd.DataFrame:
    """Makes a table of rows whose values follow the layout."""
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def stacked(columns: Layout, parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Joins the parts into one table, whose first column numbers them from 1."""
    (key, *names), sizes = columns, [len(part) for part in parts]
    table = {key: pd.Series(np.repeat(np.arange(len(parts)) + 1, sizes))}
    for name in names:
        pieces = [
            part[name].to_numpy() if name in part else np.full(len(part), np.nan)
            for part in parts
            if len(part)
        ]
        table[name] = pd.Series(
            np.concatenate(pieces or [[]]).astype(columns[name]), dtype=columns[name]
        )
    return pd.DataFrame(table)
