"""A result's tables as one Excel workbook, in which text stays text."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from causeqtl.base.files import written_whole
from causeqtl.results.parts import Methods

MOST_ROWS = 1_048_575  # below the header: Excel's limit
_TEXT = "@"  # Excel's code for cells that stay text, even when they are edited
_NARROWEST = 11  # of a column, in characters
_WIDEST = 40
_ROWS_MEASURED = 200  # to find a column's width


class Sheet(NamedTuple):
    name: str
    caption: str
    table: pd.DataFrame


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def write_workbook(path: Path, title: str, sheets: Sequence[Sheet], methods: Methods) -> None:
    """Writes a first sheet with the captions and the methods, and then the tables."""
    from xlsxwriter import Workbook

    parts = [part for sheet in sheets for part in _within_limit(sheet)]
    contents = [("Title", title), *((part.name, part.caption) for part in parts)]
    contents.append(("Methods", " ".join(filter(None, methods.sentences))))
    contents += [(f"[{number}]", text) for number, text in enumerate(methods.references, 1)]
    with (
        written_whole(path) as unfinished,
        unfinished.open("wb") as stream,
        Workbook(stream, {"constant_memory": True}) as book,
    ):
        _write_contents(book, contents)
        for part in parts:
            _write_table(book, part)


def _within_limit(sheet: Sheet) -> Iterator[Sheet]:
    """Cuts a table that is too long for one sheet into several."""
    yield sheet._replace(table=sheet.table[:MOST_ROWS])
    for number, first in enumerate(range(MOST_ROWS, len(sheet.table), MOST_ROWS), 2):
        rows = sheet.table[first : first + MOST_ROWS]
        yield Sheet(f"{sheet.name} {number}", "The same table, continued.", rows)


def _write_contents(book: Any, contents: Sequence[tuple[str, str]]) -> None:
    sheet = book.add_worksheet("contents")
    sheet.set_column(0, 0, 18, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, 110, book.add_format({"text_wrap": True, "valign": "top"}))
    for row, (heading, text) in enumerate(contents):
        sheet.write_string(row, 0, heading)
        sheet.write_string(row, 1, text)


def _write_table(book: Any, part: Sheet) -> None:
    table = part.table
    sheet = book.add_worksheet(part.name)
    as_text = book.add_format({"num_format": _TEXT})
    bold = book.add_format({"bold": True})
    for column, (name, values) in enumerate(table.items()):
        is_text = values.dtype == object
        texts = [name, *values[:_ROWS_MEASURED]] if is_text else [name]
        width = min(max(*map(len, texts), _NARROWEST), _WIDEST) + 3
        sheet.set_column(column, column, width, as_text if is_text else None)
    for column, name in enumerate(table):
        sheet.write_string(0, column, name, bold)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    for row, values in enumerate(table.itertuples(index=False, name=None), 1):
        for column, value in enumerate(values):
            _write_cell(sheet, row, column, value)


def _write_cell(sheet: Any, row: int, column: int, value: str | float | bool) -> None:
    """Writes a value by its type, so that no name is taken for a formula, a link or a date."""
    if isinstance(value, str):
        if value:
            sheet.write_string(row, column, value)
    elif isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif math.isfinite(value):
        sheet.write_number(row, column, value)
    elif math.isinf(value):  # Excel has no such number
        sheet.write_string(row, column, str(value))
