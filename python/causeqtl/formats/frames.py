"""Data frames as input, including those that come from R."""

import re

import numpy as np
import pandas as pd

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError
from causeqtl.base.limits import require_table_memory
from causeqtl.formats.grid import NO_WORD, Grid, WordBook, text_index

R_INTEGER_NA = -(2**31)
ID_COLUMN = re.compile(
    r"#?(id|iid|(sample|subject|individual|mouse|animal|strain|snp|marker|gene)s?[ _.]?(id|name)?)",
    re.IGNORECASE,
)


def without_r_missing(frame: pd.DataFrame) -> pd.DataFrame:
    """R's integer NA reaches Python as the lowest 32-bit integer."""
    integers = frame.select_dtypes("int32")
    if not (integers.to_numpy(dtype=float, na_value=np.nan) == R_INTEGER_NA).any():
        return frame
    return frame.replace(R_INTEGER_NA, np.nan)


def has_automatic_index(frame: pd.DataFrame) -> bool:
    """Whether the index is just row numbers that pandas or R made up."""
    index = frame.index
    return (
        index.name is None
        and pd.api.types.is_integer_dtype(index.dtype)
        and (isinstance(index, pd.RangeIndex) or _starts_with_ids(frame))
    )


def _starts_with_ids(frame: pd.DataFrame) -> bool:
    if frame.shape[1] < 2:
        return False
    first = frame.iloc[:, 0]
    is_text = not pd.api.types.is_numeric_dtype(first.dtype)
    return bool(ID_COLUMN.fullmatch(str(first.name)) or (is_text and first.is_unique))


def frame_grid(frame: pd.DataFrame, source: str) -> Grid:
    if has_automatic_index(frame):
        if not _starts_with_ids(frame):
            raise InputError(
                f"{source} has only automatic row numbers. Samples are matched by ID, never by "
                "position: put the IDs in the index (row names in R), or in a first column "
                "called 'sample'."
            )
        frame = frame.iloc[:, 1:].set_axis(pd.Index(frame.iloc[:, 0]))
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise InputError(f"{source} has several levels of labels; keep only the IDs.")

    require_table_memory(source, *frame.shape)
    columns = text_index([identifier(label) for label in frame.columns])
    by_dtype = {dtype: pd.api.types.is_numeric_dtype(dtype) for dtype in set(frame.dtypes)}
    numeric = np.array([by_dtype[dtype] for dtype in frame.dtypes], dtype=bool)
    numbers = np.empty(frame.shape, order="F")
    numbers[:, numeric] = frame.iloc[:, numeric].to_numpy(dtype=float, na_value=np.nan)
    numbers[numbers == R_INTEGER_NA] = np.nan

    book, codes = WordBook(), None
    if not numeric.all():
        cells = frame.iloc[:, ~numeric].to_numpy(dtype=object)
        found_numbers, found_codes = book.split(cells.ravel())
        numbers[:, ~numeric] = found_numbers.reshape(cells.shape)
        codes = np.full(frame.shape, NO_WORD, dtype=np.int32)
        codes[:, ~numeric] = found_codes.reshape(cells.shape)
    return Grid(
        source,
        text_index([identifier(label) for label in frame.index]),
        columns,
        numbers,
        words=book.words,
        word_codes=codes,
        categorical=frozenset(
            columns[i] for i in np.flatnonzero(~numeric) if _is_category(frame.iloc[:, i])
        ),
    )


def _is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) or (
        pd.api.types.infer_dtype(column) == "string" and column.nunique() <= len(column) / 2
    )


def frame_records(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame of records, such as annotation, as text. A meaningful index becomes column one."""
    if not has_automatic_index(frame):
        frame = frame.reset_index(allow_duplicates=True)
    return without_r_missing(frame).astype(object).map(identifier).rename(columns=identifier)
