"""The cells of a delimited text file, as a Grid."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.base.limits import require_table_memory
from causeqtl.formats.delimited import DelimitedFile
from causeqtl.formats.frames import ID_COLUMN
from causeqtl.formats.grid import NO_WORD, Grid, WordBook, text_index

CELLS_PER_CHUNK = 500_000
_DECIMAL_POINT = re.compile(r"^ *[-+]?\d*\.\d+ *$", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


def read_grid(
    file: DelimitedFile, labels: int = 1, id_column: int = 0
) -> tuple[Grid, pd.DataFrame]:
    """The values, and the `labels` columns before them as text, one of which holds the IDs."""
    width = len(file.header) - labels
    if width < 1:
        raise InputError(
            f"{file.source} has no column of values. It needs a header, IDs in the first column, "
            "and cells parted by commas, tabs, semicolons or spaces."
        )
    label_rows: list[list[str]] = []
    book, numbers, codes, decimal_points = WordBook(), [], [], False
    for text, count in _chunks(file, labels, width, label_rows):
        chunk_numbers, chunk_codes = _parse(text, count * width, book)
        numbers.append(chunk_numbers.reshape(count, width))
        codes.append(chunk_codes)
        require_table_memory(file.source, len(label_rows), width)
        decimal_points = decimal_points or ("." in text and bool(_DECIMAL_POINT.search(text)))
    if not label_rows:
        raise InputError(f"{file.source} has a header but no rows.")

    word_codes = None
    if book.words:
        filled = [
            np.full(part.shape, NO_WORD, np.int32) if found is None else found.reshape(part.shape)
            for part, found in zip(numbers, codes, strict=True)
        ]
        word_codes = np.concatenate(filled)
    grid = Grid(
        file.source,
        text_index([row[id_column] for row in label_rows]),
        text_index(file.header[labels:]),
        np.concatenate(numbers),
        file.header[id_column],
        book.words,
        word_codes,
    )
    if not decimal_points:
        grid = _with_decimal_commas(grid, file)
    return grid, pd.DataFrame(label_rows, columns=file.header[:labels], dtype=object)


def _chunks(
    file: DelimitedFile, labels: int, width: int, label_rows: list[list[str]]
) -> Iterator[tuple[str, int]]:
    pending: list[str] = []
    for leading, cells in file.rows(labels):
        label_rows.append(leading)
        pending.append(cells)
        if len(pending) * width >= CELLS_PER_CHUNK:
            yield "\n".join(pending), len(pending)
            pending = []
    if pending:
        yield "\n".join(pending), len(pending)


def _parse(text: str, cells: int, book: WordBook) -> tuple[Floats, NDArray[np.int32] | None]:
    """One cell a line. As a single column, pandas pays none of its cost per column."""
    if len(text) < 3 * cells:  # allele counts, which pandas would take far longer to read as floats
        characters = np.frombuffer(text.replace("NA", ".").encode(), np.uint8)
        digits = characters[::2] - ord("0")
        missing = characters[::2] == ord(".")
        if len(characters) == 2 * cells - 1 and ((digits < 10) | missing).all():
            return np.where(missing, np.nan, digits), None
    try:
        column = pd.read_csv(
            io.BytesIO(text.encode() + b"\n"),
            names=["value"],
            sep="\x1f",
            dtype=float,
            quoting=csv.QUOTE_NONE,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=["", "NA", "NaN", "nan", "."],
            low_memory=False,
        )
    except ValueError:
        return book.split(text.split("\n"))
    return column["value"].to_numpy(), None


def _with_decimal_commas(grid: Grid, file: DelimitedFile) -> Grid:
    """Reads 1,5 as 1.5, unless every such cell could as well be 1,500 with a thousands mark."""
    decimals = {word for word in grid.words if _DECIMAL_COMMA.fullmatch(word)}
    ambiguous = file.separator != ";" and all(map(_THOUSANDS.fullmatch, decimals))
    if grid.word_codes is None or not decimals or ambiguous:
        return grid
    values = [float(word.replace(",", ".")) if word in decimals else np.nan for word in grid.words]
    converted = np.array([*values, np.nan])[grid.word_codes]
    is_decimal = ~np.isnan(converted)
    file.notes.append("read commas as decimal marks")
    return replace(
        grid,
        numbers=np.where(is_decimal, converted, grid.numbers),
        word_codes=np.where(is_decimal, NO_WORD, grid.word_codes).astype(np.int32),
    )


def read_plain_grid(file: DelimitedFile) -> Grid:
    """A table with IDs in its first column, or in its second after R's or pandas' row numbers."""
    numbered = len(file.header) > 2 and not file.header[0] and ID_COLUMN.fullmatch(file.header[1])
    grid, _ = read_grid(file, 2, 1) if numbered else read_grid(file)
    if not grid.corner and _are_row_numbers(grid.rows):
        raise InputError(
            f"{file.source}: the first column has no name and holds {grid.rows[0]}, "
            f"{grid.rows[1]}, … in order, like automatic row numbers. Samples are matched by ID, "
            "never by position: write the IDs there, or name the column if these are the IDs."
        )
    return without_blank_columns(grid)


def _are_row_numbers(labels: pd.Index) -> bool:
    return len(labels) > 1 and any(
        all(label == str(number) for number, label in enumerate(labels, start)) for start in (0, 1)
    )


def without_blank_columns(grid: Grid) -> Grid:
    unnamed = np.flatnonzero(grid.columns == "")
    if len(unnamed) == 0:
        return grid
    part = grid.take_columns(unnamed)
    blank = unnamed[np.isnan(part.numbers).all(axis=0) & ~part.word_cells().any(axis=0)]
    return grid.take_columns(np.setdiff1d(np.arange(len(grid.columns)), blank))
