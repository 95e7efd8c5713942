"""Find the encoding, separator and header of a delimited text file, and split it into cells."""

import csv
import gzip
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, reading
from causeqtl.base.limits import require_table_memory
from causeqtl.formats.tables.grid import ANY_MISSING
from causeqtl.formats.tables.identifiers import ID_COLUMN
from causeqtl.formats.tables.splitting import BLANKS, END, Lines, Splitter, with_single_spaces

# On a tie the earlier wins: a file of semicolons may also have a decimal comma in every cell.
SEPARATORS = ("\t", ";", ",", "|", BLANKS)
LINES_EXAMINED = 40
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
CONTENT = re.compile(r'[^\s,;|"]')  # a line without such a character is blank
_QUOTED = re.compile(r'"[^"]*"')
_COMMENT = re.compile(r"#(#|\s|$)")  # unlike a header's first cell, such as #CHROM
_GZIP_SIGNATURE = b"\x1f\x8b"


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
    if "\0" in text or END in text:
        is_gzip = data.startswith(_GZIP_SIGNATURE)
        remedy = "It is gzip: end its name in .gz." if is_gzip else "Save it as CSV."
        raise InputError(f"{source} is not text, nor a format that its name tells. {remedy}")
    return text, decoding.original_encoding


def lines_of(text: str) -> Lines:
    """Return the lines that are not blank, each with its line number."""
    text = unicodedata.normalize("NFC", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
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
        is_text = np.full(width, True) if text is None else np.isin(range(width), list(text))
        cells = Splitter(self.source, self.separator, self.margin, width).frame(self._body, is_text)
        cells.columns = self.header
        return cells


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
        texts = list(map(with_single_spaces, lines))
    else:
        texts = [line + " " for line in lines]  # a blank joins the lines of a quoted cell
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    rows = []
    row_ends = []
    with suppress(csv.Error):  # raised for a cell of implausible length
        for cells in reader:
            rows.append(list(map(str.strip, cells)))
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
        if fits_table and is_mostly_filled and not is_title and not _is_made_up(rows[position:]):
            return _Header(position, lacks_corner=False)
    return _Header(0, lacks_corner=False)


def _is_made_up(rows: list[list[str]]) -> bool:
    """Say whether the first row is R's V1, V2, …, above a header that R took for a row of data.

    That header shows itself by a name at the top of a column of numbers.
    """
    first_row, *below = rows
    if first_row != [f"V{number}" for number in range(1, len(first_row) + 1)] or len(below) < 3:
        return False
    return _are_names(below[0]) and any(
        not NUMBER.fullmatch(name) and all(map(NUMBER.fullmatch, cells))
        for name, *cells in zip(*below, strict=False)
    )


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
