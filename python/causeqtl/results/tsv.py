"""Result tables as TSV files that come back unchanged and are inert in a spreadsheet."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from causeqtl.base.text import printable, restored

# Spreadsheets run a cell that starts with one of these. A leading apostrophe keeps it text.
_NEEDS_GUARD = r"^(?=\s*[=+\-@]|')"
_KINDS = {"i": "integer", "u": "integer", "f": "number", "b": "boolean"}
_DTYPES = {"integer": "int64", "number": "float64", "boolean": "bool", "text": str}
_PLAIN_DTYPES = {np.dtype(kind) for kind in ("int64", "float64", "bool", "object")}


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """Converts every column to int64, float64, bool or text. Unknown text becomes empty."""
    if _is_plain(table):
        return table.reset_index(drop=True)
    columns = {}
    for name, column in table.items():
        kind = _KINDS.get(column.dtype.kind, "text")
        if kind == "text":
            # Text stays Python's, since reticulate leaves pandas 3's Arrow strings unconverted.
            columns[name] = pd.Series(column.to_numpy(object, na_value=""), dtype=object)
        else:
            columns[name] = column.to_numpy(_DTYPES[kind])
    return pd.DataFrame(columns)


def _is_plain(table: pd.DataFrame) -> bool:
    """Tells whether `plain` has nothing to convert, far sooner than converting would."""
    if not set(table.dtypes) <= _PLAIN_DTYPES:
        return False
    return not pd.isna(table.select_dtypes(object).to_numpy()).any()


def column_types(table: pd.DataFrame) -> dict[str, str]:
    return {name: _KINDS.get(dtype.kind, "text") for name, dtype in table.dtypes.items()}


def write_table(table: pd.DataFrame, path: Path) -> None:
    replacements = {}
    for name, kind in column_types(table).items():
        if kind == "text":
            text = table[name].map(printable).astype(object)
            replacements[name] = text.str.replace(_NEEDS_GUARD, "'", regex=True)
        elif "position" in name and _holds_whole_floats(table[name]):
            # Such positions are floats only because they may be missing.
            replacements[name] = table[name].astype("Int64")
    table.assign(**replacements).to_csv(path, sep="\t", index=False, lineterminator="\n")


def _holds_whole_floats(column: pd.Series) -> bool:
    return bool(column.dtype == float and (column.fillna(0) % 1 == 0).all())


def read_table(path: Path, types: Mapping[str, str], version: int) -> pd.DataFrame:
    # Numbers are read as text first: pandas' own parser may be off in the last digit.
    dtypes = {name: object if kind == "number" else _DTYPES[kind] for name, kind in types.items()}
    # Format 1 did not escape a carriage return in a name, so one must not pass for a line's end.
    with path.open("rb") as stream:
        ending = None if stream.readline().endswith(b"\r\n") else "\n"
    table = pd.read_csv(
        path, sep="\t", usecols=list(types), dtype=dtypes, na_filter=False, lineterminator=ending
    )
    for name, kind in types.items():
        if kind == "number":
            table[name] = table[name].mask(table[name] == "", "nan").astype(float)
        elif kind == "text":
            table[name] = table[name].str.removeprefix("'")
            if version > 1:
                table[name] = table[name].map(restored)
    return table
