"""Find the encoding, separator and header of a delimited text file, and split it with pandas."""

import csv
import gzip
import io
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, counted, reading
from causeqtl.base.limits import require_table_memory
from causeqtl.formats.tables.grid import ANY_MISSING
from causeqtl.formats.tables.identifiers import ID_COLUMN

Lines = list[tuple[int, str]]  # each line with its number in the file

BLANKS = " "  # any run of spaces and tabs
# On a tie the earlier wins: a file of semicolons may also have a decimal comma in every cell.
SEPARATORS = ("\t", ";", ",", "|", BLANKS)
LINES_EXAMINED = 40
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
CONTENT = re.compile(r'[^\s,;|"]')  # a line without such a character is blank
_QUOTED = re.compile(r'"[^"]*"')
_PLAIN_CELL = re.compile(r'("?)[^"]*\1')  # a cell that is quoted whole, or not at all
_COMMENT = re.compile(r"#(#|\s|$)")  # unlike a header's first cell, such as #CHROM
_COMMON_MISSING = ["", "NA", "NaN", "nan", "."]
_GZIP_SIGNATURE = b"\x1f\x8b"
# pandas pads a short row without a word. So we end each line with a further cell, of this character
# and the line's number, and then see in which column that cell lands.
_END = "\x01"


def read_lines(path: Path | zipfile.Path, source: str) -> Lines:
    with reading(source):
        data = path.read_bytes()
        if path.name.lower().endswith((".gz", ".bgz")):
            data = gzip.decompress(data)
    text, _ = decoded(data, source)
    return lines_of(text)


def decoded(data: bytes, source: str) -> tuple[str, str | None]:
    """Return the text of a file, and its encoding."""
    from bs4 import UnicodeDammit

    decoding = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "windows-1252", "latin-1"])
    text = decoding.unicode_markup or ""
    if "\0" in text or _END in text:
        is_gzip = data.startswith(_GZIP_SIGNATURE)
        remedy = "It is gzip: end its name in .gz." if is_gzip else "Save it as CSV."
        raise InputError(f"{source} is not text, nor a format that its name tells. {remedy}")
    return text, decoding.original_encoding


def lines_of(text: str) -> Lines:
    """Return the lines that are not blank, each with its line number."""
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    numbered = enumerate(text.split("\n"), 1)
    return [(number, line) for number, line in numbered if CONTENT.search(line)]


class DelimitedFile:
    """A DelimitedFile splits lines of text into a header and rows of cells.

    It detects the separator and finds the `header` below any title lines, unless they are given.
    `examined` holds the cells of the first rows, by which formats are recognised, and `margin`
    counts the empty columns left of the table. It knows nothing of IDs or samples; a `Sheet` adds
    those.
    """

    def __init__(
        self,
        lines: Lines,
        source: str,
        notes: list[str],
        separator: str | None = None,
        header: list[str] | None = None,
    ) -> None:
        if not lines:
            raise InputError(f"{source} {'has no rows' if header else 'is empty'}.")
        if header is None:
            lines = _without_many_remarks(lines, notes)
        self.source = source
        self.notes = notes
        self.lines = lines
        head = [line for _, line in lines[:LINES_EXAMINED]]
        self.separator = separator or max(SEPARATORS, key=lambda mark: _agreement(head, mark))
        rows, row_ends = _first_rows(head, self.separator)
        if header is not None:
            self.margin = 0
            self.header = header
            self.examined = rows
            self._body = lines
            return
        self.margin = min(map(leading_blanks, rows))
        rows = [cells[self.margin :] for cells in rows]
        header_row, lacks_corner = _locate_header(rows)
        if header_row > 0:
            for number, line in lines[: row_ends[header_row - 1]]:
                notes.append(f"passed over line {number}, above the header: {line[:60]!r}")
        names = ["", *rows[header_row]] if lacks_corner else rows[header_row]
        self.header = _without_trailing_blanks(names)
        self.examined = rows[header_row + 1 :]
        self._body = lines[row_ends[header_row] :]

    @property
    def first_row(self) -> int:
        """Return the number of the first line below the header."""
        if not self._body:
            raise InputError(f"{self.source} has a header but no rows.")
        return self._body[0][0]

    def frame(self, text: Collection[int] | None = None) -> pd.DataFrame:
        """Return the cells as (rows, columns), refusing a row that is not as wide as the header.

        The columns at the positions `text`, by default all, stay text; the rest may become numbers.
        """
        width = len(self.header)
        if not self._body or not width:
            raise InputError(f"{self.source} has a header but no rows.")
        require_table_memory(self.source, len(self._body), width)
        table_columns = range(self.margin, self.margin + width)
        if text is None:
            text_columns = set(table_columns)
        else:
            text_columns = {self.margin + position for position in text if position < width}
        label_count = len(text_columns)
        if self.margin == 0 and text_columns == set(range(label_count)) and label_count < width:
            with suppress(ValueError):  # pandas takes anything irregular, and can say what it is
                return self._plain_numbers(label_count)
        cells = self._split(numeric=set(table_columns) - text_columns)
        outside_columns = [column for column in cells.columns if column not in table_columns]
        self._check_widths(cells, outside_columns)
        for column in outside_columns:
            del cells[column]
        for column in text_columns:
            cells[column] = self._tidied(cells[column])
        cells.columns = self.header
        return cells

    def _plain_numbers(self, label_count: int) -> pd.DataFrame:
        """Read a table of `label_count` columns of text, followed only by numbers.

        For speed, Arrow parses all the numbers as one long column. A row that is irregular in any
        way raises ValueError.
        """
        import pyarrow.csv

        number_count = len(self.header) - label_count
        rows = [line.split(self.separator, label_count) for _, line in self._body]
        # Arrow must own this buffer. If one of its threads released Python's memory as the program
        # ends, the program would abort.
        one_per_line = pyarrow.BufferOutputStream()
        for *labels, number_text in rows:
            has_plain_labels = len(labels) == label_count and all(
                map(_PLAIN_CELL.fullmatch, labels)
            )
            if not has_plain_labels or number_text.count(self.separator) != number_count - 1:
                raise ValueError
            one_per_line.write((number_text.replace(self.separator, "\n") + "\n").encode())
        values = pyarrow.csv.read_csv(
            one_per_line.getvalue(),
            pyarrow.csv.ReadOptions(column_names=["value"]),
            pyarrow.csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types={"value": "f8"}, null_values=_COMMON_MISSING),
        )["value"]
        numbers = pd.DataFrame(values.to_numpy().reshape(len(rows), number_count), copy=False)
        unquoted = [[label.strip('"').strip() for label in row[:label_count]] for row in rows]
        names = pd.DataFrame(unquoted, dtype=object)
        return pd.concat([names, numbers], axis=1).set_axis(self.header, axis=1)

    def _split(self, numeric: set[int]) -> pd.DataFrame:
        """Split the rows with pandas, each with its end cell. Only `numeric` columns are parsed."""
        separator = self.separator
        if separator == BLANKS:
            widest_row = max(len(line.split()) for _, line in self._body)
        else:
            widest_row = max(line.count(separator) + 1 for _, line in self._body)
        columns = range(max(widest_row, self.margin + len(self.header)) + 1)
        require_table_memory(self.source, len(self._body), len(columns))
        text_columns = [column for column in columns if column not in numeric]
        marked = io.BytesIO()
        for number, line in self._body:
            marked.write(f"{line}{separator}{_END}{number}\n".encode())
        marked.seek(0)
        try:
            with warnings.catch_warnings():
                # It warns of rows that are too long, which the end cells reveal as well.
                warnings.simplefilter("ignore", pd.errors.ParserWarning)
                return pd.read_csv(
                    marked,
                    sep=r"\s+" if separator == BLANKS else separator,
                    names=columns,
                    index_col=False,
                    dtype=dict.fromkeys(text_columns, object),
                    na_values=dict.fromkeys(numeric, _COMMON_MISSING),
                    keep_default_na=False,
                    skipinitialspace=True,
                    low_memory=False,
                ).fillna(dict.fromkeys(text_columns, ""))
        except (pd.errors.ParserError, OverflowError):
            for number, line in self._body:
                if line.count('"') % 2:
                    raise self._unclosed_quote(number) from None
            raise InputError(f"{self.source}: it is no table.") from None

    def _unclosed_quote(self, line: int | str) -> InputError:
        return InputError(f"{self.source}: a quote on line {line} is never closed.")

    def _tidied(self, column: pd.Series) -> pd.Series:
        """Strip a text column, and join the lines of any quoted cell that spans several.

        A cell that has absorbed whole rows is refused, because its quote was never closed.
        """
        for cell in column[column.str.contains(_END, regex=False)]:
            if cell.count(self.separator) >= cell.count(_END) + len(self.header) - 1:
                raise self._unclosed_quote(cell.partition(_END)[2].partition("\n")[0])
        return column.str.replace(f".{_END}\\d+\n", " ", regex=True).str.strip().astype(object)

    def _check_widths(self, cells: pd.DataFrame, outside_columns: list[int]) -> None:
        """Refuse a row that ends within the table, or that has a value to either side of it."""
        # The first characters suffice. Uncut, every cell would take the memory of the longest.
        outside = cells[outside_columns].to_numpy("U8")
        is_end = np.char.startswith(outside, _END)
        is_filled = np.char.strip(outside) != ""
        is_short = ~is_end[:, self.margin :].any(axis=1)
        is_long = (is_filled & ~is_end).any(axis=1)
        is_wrong = is_short | is_long
        if is_wrong.any():
            raise self._wrong_width([str(cell) for cell in cells.iloc[is_wrong.argmax()]])

    def _wrong_width(self, cells: list[str]) -> InputError:
        line = "a line"
        cell_count = len(cells) - self.margin
        for position, cell in enumerate(cells):
            if cell.startswith(_END):
                line = f"line {cell.removeprefix(_END)}"
                cell_count = position - self.margin
                break
        if cell_count < len(self.header):
            cause = "The file may be truncated; write NA for missing values."
        else:
            cause = "A column may lack a name, or a cell may hold the separator without quotes."
        return InputError(
            f"{self.source}: {line} has {counted(cell_count, 'cell')}, but the header calls for "
            f"{len(self.header):,}. {cause}"
        )


def _without_many_remarks(lines: Lines, notes: list[str]) -> Lines:
    """Skip a long run of remarks at the top, which would outvote the table on its separator.

    The last remark stays, because it may be the header, as in PLINK's files.
    """
    other_lines = (position for position, (_, line) in enumerate(lines) if line[0] not in "#^!")
    last_remark = next(other_lines, 0) - 1
    if last_remark <= LINES_EXAMINED // 4:
        return lines
    notes.append(f"passed over {last_remark:,} lines of remarks, above the header")
    return lines[last_remark:]


def _first_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Split lines into rows of cells, and count the lines consumed by the end of each row."""
    if separator == BLANKS:
        texts = [" ".join(line.split()) for line in lines]
    else:
        texts = [line + " " for line in lines]  # a blank joins the lines of a quoted cell
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    rows = []
    row_ends = []
    with suppress(csv.Error):  # raised for a cell of implausible length
        for cells in reader:
            rows.append([cell.strip() for cell in cells])
            row_ends.append(reader.line_num)
    if not rows:
        return [[]], [len(lines)]
    return rows, row_ends


def _agreement(lines: list[str], separator: str) -> int:
    """Score a separator by the number of lines that it splits, up to half of the lines."""
    unquoted = [_QUOTED.sub("q", line) if '"' in line else line for line in lines]
    if separator == BLANKS:
        is_split = [len(line.split(maxsplit=1)) > 1 for line in unquoted]
    else:
        is_split = [separator in line for line in unquoted]
    # PLINK may put a header of spaces above rows of tabs, and only BLANKS splits them alike.
    if separator == "\t" and not is_split[0] and _starts_as_table_of_blanks(lines):
        return 0
    # Titles and R's short header need not have the separator, so any majority scores the same.
    score = min(sum(is_split), (len(lines) + 1) // 2)
    # The same number in every line outweighs a mark within most cells, as in lists of genes.
    if separator != BLANKS and all(is_split):
        separator_counts = {line.count(separator) for line in unquoted}
        if len(separator_counts) == 1:
            score += 1
    return score


def _starts_as_table_of_blanks(lines: list[str]) -> bool:
    """Say whether blanks split the first two lines into as many names as values."""
    if len(lines) < 2:
        return False
    names = lines[0].split()
    values = lines[1].split()
    return len(names) == len(values) and _are_names(names) and _has_number(values)


class _Header(NamedTuple):
    row: int
    lacks_corner: bool  # it has no cell above the row names, as R writes it


def _locate_header(rows: list[list[str]]) -> _Header:
    """Find the first row that is as wide as the table, and is neither a comment nor a title."""
    # Counted from the bottom, so that a tie goes to the table and not to its titles.
    widths = Counter(len(_without_trailing_blanks(cells)) for cells in reversed(rows))
    table_width = widths.most_common(1)[0][0]
    for position, cells in enumerate(rows[:-1]):
        if cells and _COMMENT.match(cells[0]):
            continue
        width = len(_without_trailing_blanks(cells))
        below = rows[position + 1]
        has_names_below = not _has_number(below) and _has_number(rows[-1]) and _are_names(below)
        if width == len(cells) == table_width - 1 and not has_names_below:
            return _Header(position, lacks_corner=True)
        widest_below = max(map(len, rows[position + 1 :]))
        fits_table = width >= table_width and len(cells) <= widest_below + 1
        is_mostly_filled = 2 * sum(cell != "" for cell in cells) >= width
        # A title with a comma in it can be just as wide as a narrow table.
        is_title = has_names_below and ID_COLUMN.fullmatch(below[0]) is not None
        if fits_table and is_mostly_filled and not is_title:
            return _Header(position, lacks_corner=False)
    return _Header(0, lacks_corner=False)


def _has_number(cells: list[str]) -> bool:
    """Say whether any cell is a number, apart from the first, which may be a numeric ID."""
    return any(NUMBER.fullmatch(cell) for cell in cells[1:])


def _are_names(cells: list[str]) -> bool:
    """Say whether the cells after the first could name columns: all distinct, and none missing."""
    names = _without_trailing_blanks(cells)[1:]
    are_distinct = len(names) > 0 and len(set(names)) == len(names)
    return are_distinct and not any(name.casefold() in ANY_MISSING for name in names)


def leading_blanks(cells: list[str]) -> int:
    return next((position for position, cell in enumerate(cells) if cell), len(cells))


def _without_trailing_blanks(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
