"""A result's tables as one Excel workbook, in which text stays text."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from causeqtl.base.files import written_whole
from causeqtl.base.text import printable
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
    from openpyxl import Workbook

    parts = [part for sheet in sheets for part in _within_limit(sheet)]
    contents = [("Title", title), *((part.name, part.caption) for part in parts)]
    contents.append(("Methods", " ".join(filter(None, methods.sentences))))
    contents += [(f"[{number}]", text) for number, text in enumerate(methods.references, 1)]
    book = Workbook(write_only=True)
    _write_contents(book.create_sheet("contents"), contents)
    for part in parts:
        _write_table(book.create_sheet(part.name), part.table)
    with written_whole(path) as unfinished:
        book.save(unfinished)


def _within_limit(sheet: Sheet) -> Iterator[Sheet]:
    """Cuts a table that is too long for one sheet into several."""
    yield sheet._replace(table=sheet.table[:MOST_ROWS])
    for number, first in enumerate(range(MOST_ROWS, len(sheet.table), MOST_ROWS), 2):
        rows = sheet.table[first : first + MOST_ROWS]
        yield Sheet(f"{sheet.name} {number}", "The same table, continued.", rows)


def _write_contents(sheet: Any, contents: Sequence[tuple[str, str]]) -> None:
    from openpyxl.styles import Alignment

    sheet.column_dimensions["A"].width = 18
    sheet.column_dimensions["B"].width = 110
    for texts in contents:
        cells = [_text_cell(sheet, text) for text in texts]
        for cell in cells:
            cell.alignment = Alignment(vertical="top", wrap_text=True)
        sheet.append(cells)


def _write_table(sheet: Any, table: pd.DataFrame) -> None:
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    for number, (name, values) in enumerate(table.items(), 1):
        texts = [name, *values[:_ROWS_MEASURED]] if values.dtype == object else [name]
        width = min(max(*map(len, texts), _NARROWEST), _WIDEST) + 3
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(table.shape[1])}{len(table) + 1}"
    header = [_text_cell(sheet, name) for name in table]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    for values in table.itertuples(index=False, name=None):
        sheet.append([_cell(sheet, value) for value in values])


def _cell(sheet: Any, value: str | float) -> Any:
    """Gives what stands for a value in a row, which is None if it is missing."""
    if isinstance(value, str):
        return _text_cell(sheet, value) if value else None
    if math.isinf(value):  # Excel has no such number
        return _text_cell(sheet, str(value))
    return None if math.isnan(value) else value


def _text_cell(sheet: Any, text: str) -> Any:
    """Makes a cell that no spreadsheet takes for a formula, an error or a date."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, printable(text))
    cell.data_type = "s"
    cell.number_format = _TEXT
    return cell
