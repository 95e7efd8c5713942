"""Convert a data frame from Python, from R or from a text file into a Grid, or into text."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError
from causeqtl.base.limits import require_table_memory
from causeqtl.formats.tables.grid import NO_WORD, Grid, WordBook, text_index

R_INTEGER_NA = -(2**31)
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


def without_r_missing(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace R's integer NA, which reaches Python as the lowest 32-bit integer, with NaN."""
    integers = frame.select_dtypes("int32")
    if not (integers.to_numpy(dtype=float, na_value=np.nan) == R_INTEGER_NA).any():
        return frame
    return frame.replace(R_INTEGER_NA, np.nan)


def has_automatic_index(frame: pd.DataFrame) -> bool:
    """Say whether the index may be row numbers that pandas or R generated."""
    return frame.index.name is None and pd.api.types.is_integer_dtype(frame.index.dtype)


def as_saved(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """Lay out a data frame as a text file would hold it, with its index as the first column."""
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError(f"{source} has several levels of labels; keep only the IDs.")
    require_table_memory(source, *frame.shape)
    names = [identifier(label) for label in (frame.index.name, *frame.columns)]
    parts = [pd.DataFrame({-1: frame.index.to_numpy()})]
    if frame.shape[1] > 0:
        parts.append(frame.reset_index(drop=True))
    return pd.concat(parts, axis=1).set_axis(names, axis=1)


def frame_grid(values: pd.DataFrame, rows: pd.Index, source: str) -> Grid:
    """Parse `values`, which is (rows, columns), leaving out empty columns that have no name."""
    columns = text_index([identifier(label) for label in values.columns])
    # A table may have a million columns, but it has few types.
    numeric_types = {dtype for dtype in set(values.dtypes) if pd.api.types.is_numeric_dtype(dtype)}
    is_numeric = np.array([dtype in numeric_types for dtype in values.dtypes], dtype=bool)
    # Text comes first as a rule. The numbers are then a slice, which copies nothing.
    text_count = len(is_numeric) - is_numeric.sum()
    numeric_columns = slice(text_count, None) if is_numeric[text_count:].all() else is_numeric
    numeric = values.iloc[:, numeric_columns].to_numpy(dtype=float, na_value=np.nan)
    numbers = np.empty_like(numeric, shape=values.shape)  # the same order spares a transposition
    numbers[:, numeric_columns] = numeric
    numbers[numbers == R_INTEGER_NA] = np.nan

    book = WordBook()
    codes = None
    if not is_numeric.all():
        cells = values.iloc[:, ~is_numeric].to_numpy(dtype=object)
        cell_numbers, cell_codes = book.split(cells.ravel())
        numbers[:, ~is_numeric] = cell_numbers.reshape(cells.shape)
        if book.words:
            codes = np.full(values.shape, NO_WORD, dtype=np.int32)
            codes[:, ~is_numeric] = cell_codes.reshape(cells.shape)
    grid = Grid(source, text_index(rows), columns, numbers, words=book.words, word_codes=codes)
    return _without_blank_columns(grid)


def _without_blank_columns(grid: Grid) -> Grid:
    """Leave out the columns that have neither a name nor a value."""
    unnamed_columns = np.flatnonzero(grid.columns == "")
    unnamed = grid.take_columns(unnamed_columns)
    is_blank = np.isnan(unnamed.numbers).all(axis=0) & ~unnamed.word_cells().any(axis=0)
    return grid.take_columns(np.setdiff1d(np.arange(len(grid.columns)), unnamed_columns[is_blank]))


def declared_categories(frame: pd.DataFrame) -> frozenset[str]:
    """Name the categorical columns: factors, and text that repeats, even if it spells numbers."""
    others = frame.select_dtypes(exclude=["number", "bool"])
    return frozenset(identifier(name) for name, column in others.items() if _is_category(column))


def _is_category(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    return bool(
        pd.api.types.infer_dtype(column) == "string" and column.nunique() <= len(column) / 2
    )


def with_decimal_commas(grid: Grid, separator: str, notes: list[str]) -> Grid:
    """Read 1,5 as 1.5, unless the table also has 1.5 or the commas could mark thousands."""
    decimals = {word for word in grid.words if _DECIMAL_COMMA.fullmatch(word)}
    if grid.word_codes is None or not decimals:
        return grid
    may_mark_thousands = separator != ";" and all(map(_THOUSANDS.fullmatch, decimals))
    if may_mark_thousands or (grid.numbers % 1 > 0).any():
        return grid
    values = [float(word.replace(",", ".")) if word in decimals else np.nan for word in grid.words]
    converted = np.array([*values, np.nan])[grid.word_codes]  # NO_WORD picks the last entry
    is_decimal = ~np.isnan(converted)
    notes.append("read commas as decimal marks")
    return replace(
        grid,
        numbers=np.where(is_decimal, converted, grid.numbers),
        word_codes=np.where(is_decimal, NO_WORD, grid.word_codes).astype(np.int32),
    )


def frame_records(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert every cell of a data frame to text, with an empty string for missing."""
    return without_r_missing(frame).astype(object).map(identifier).astype(object)
