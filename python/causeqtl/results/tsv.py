"""Result tables as TSV files that come back unchanged and are inert in a spreadsheet."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from causeqtl.base.text import printable, restored

# Spreadsheets run a cell that starts with one of these. A leading apostrophe keeps it text.
_NEEDS_GUARD = r"^(?=\s*[=+\-@]|')"
_KINDS = {"i": "integer", "u": "integer", "f": "number", "b": "boolean"}
_DTYPES = {"integer": "int64", "number": "float64", "boolean": "bool", "text": str}


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """Converts every column to int64, float64, bool or text. Unknown text becomes empty."""
    columns = {}
    for name, column in table.items():
        kind = _KINDS.get(column.dtype.kind, "text")
        if kind == "text":
            # Not pandas 3's Arrow strings, which reticulate leaves unconverted.
            columns[name] = pd.Series(column.to_numpy(object, na_value=""), dtype=object)
        else:
            columns[name] = column.to_numpy(_DTYPES[kind])
    return pd.DataFrame(columns)


def column_types(table: pd.DataFrame) -> dict[str, str]:
    return {name: _KINDS.get(dtype.kind, "text") for name, dtype in table.dtypes.items()}


def write_table(table: pd.DataFrame, path: Path) -> None:
    guarded = {
        name: table[name].map(printable).astype(object).str.replace(_NEEDS_GUARD, "'", regex=True)
        for name, kind in column_types(table).items()
        if kind == "text"
    }
    whole = {  # positions are floats only because they may be missing
        name: table[name].astype("Int64")
        for name in table.filter(like="position")
        if table[name].dtype == float and (table[name].fillna(0) % 1 == 0).all()
    }
    table.assign(**guarded, **whole).to_csv(path, sep="\t", index=False, lineterminator="\n")


def read_table(path: Path, types: Mapping[str, str], version: int) -> pd.DataFrame:
    # Numbers are read as text first: pandas' own parser may be off in the last digit.
    dtypes = {name: object if kind == "number" else _DTYPES[kind] for name, kind in types.items()}
    with path.open("rb") as stream:  # format 1 wrote a name's carriage return as it was
        ending = None if stream.readline().endswith(b"\r\n") else "\n"
    table = pd.read_csv(
        path, sep="\t", usecols=list(types), dtype=dtypes, na_filter=False, lineterminator=ending
    )
    for name, kind in types.items():
        if kind == "number":
            table[name] = table[name].mask(table[name] == "", "nan").astype(float)
        elif kind == "text":
            table[name] = table[name].str.removeprefix("'")
            table[name] = table[name].map(restored) if version > 1 else table[name]
    return table
