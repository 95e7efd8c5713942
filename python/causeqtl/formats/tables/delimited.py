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

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, counted, reading
from causeqtl.base.limits import require_table_memory
from causeqtl.formats.tables.grid import ANY_MISSING
from causeqtl.formats.tables.identifiers import ID_COLUMN

Lines = list[tuple[int, str]]  # numbered

BLANKS = " "  # any run of spaces and tabs
# On a tie the earlier wins: a file of semicolons may also have a decimal comma in every cell.
SEPARATORS = ("\t", ";", ",", "|", BLANKS)
LINES_EXAMINED = 40
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_QUOTED = re.compile(r'"[^"]*"')
_PLAIN = re.compile(r'("?)[^"]*\1')  # a cell that is quoted whole, or not at all
CONTENT = re.compile(r'[^\s,;|"]')
_COMMON_MISSING = ["", "NA", "NaN", "nan", "."]
_END = "\x01"  # a cell of ours after each line, without which pandas would pad a short one unseen


def read_lines(path: Path | zipfile.Path, source: str) -> Lines:
    with reading(source):
        data = path.read_bytes()
        data = gzip.decompress(data) if path.name.lower().endswith((".gz", ".bgz")) else data
    return lines_of(decoded(data, source)[0])


def decoded(data: bytes, source: str) -> tuple[str, str | None]:
    """Return the text of a file, and its encoding."""
    from bs4 import UnicodeDammit

    found = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "windows-1252", "latin-1"])
    if "\0" in (text := found.unicode_markup or "") or _END in text:
        remedy = (
            "It is gzip: end its name in .gz." if data[:2] == b"\x1f\x8b" else "Save it as CSV."
        )
        raise InputError(f"{source} is not text, nor a format that its name tells. {remedy}")
    return text, found.original_encoding


def lines_of(text: str) -> Lines:
    """Return the lines that are not blank, each with its line number."""
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    return [pair for pair in enumerate(text.split("\n"), 1) if CONTENT.search(pair[1])]


class DelimitedFile:
    """A DelimitedFile splits lines of text into a header and rows of cells.

    It detects the separator and finds the `header` below any title lines, unless they are given.
    `examined` holds the cells of the first rows, by which formats are recognised. It knows nothing
    of IDs or samples; a `Sheet` adds those.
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
        # Many remarks would outvote the table. The last may be its header, as in PLINK's files.
        remarks = next((i for i, (_, line) in enumerate(lines) if line[0] not in "#^!"), 0) - 1
        if header is None and remarks > LINES_EXAMINED // 4:
            notes.append(f"passed over {remarks:,} lines of remarks, above the header")
            lines = lines[remarks:]
        head = [line for _, line in lines[:LINES_EXAMINED]]
        self.source, self.notes, self.margin, self.lines = source, notes, 0, lines
        self.separator = separator or max(SEPARATORS, key=lambda mark: _agreement(head, mark))
        rows, ends = _first_rows(head, self.separator)
        self.header, self.examined, self._body = header or [], rows, lines
        if header is None:
            self.margin = min(map(leading_blanks, rows))
            rows = [cells[self.margin :] for cells in rows]
            titles, short_header = _locate_header(rows)
            for number, line in lines[: ends[titles - 1] if titles else 0]:
                notes.append(f"passed over line {number}, above the header: {line[:60]!r}")
            self.header = _without_trailing_blanks([""] * short_header + rows[titles])
            self.examined, self._body = rows[titles + 1 :], lines[ends[titles] :]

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
        source, first, width = self.source, self.margin, len(self.header)
        if not self._body or not width:
            raise InputError(f"{source} has a header but no rows.")
        require_table_memory(source, len(self._body), width)
        as_text = {first + i for i in (range(width) if text is None else text) if i < width}
        with suppress(ValueError):  # anything irregular is left to pandas, which can say what it is
            if not first and as_text == set(range(len(as_text))) and len(as_text) < width:
                return self._plain_numbers(len(as_text))
        cells = self._split(set(range(first, first + width)) - as_text)
        outside_columns = [*cells.columns[:first], *cells.columns[first + width :]]
        outside = cells[outside_columns].to_numpy("U8")  # else each is as wide as the widest
        ended, filled = np.char.startswith(outside, _END), np.char.strip(outside) != ""
        if (wrong := ~ended[:, first:].any(axis=1) | (filled & ~ended).any(axis=1)).any():
            self._refuse_width([str(cell) for cell in cells.iloc[wrong.argmax()]])
        for position in outside_columns:
            del cells[position]
        for position in as_text:
            cells[position] = self._tidied(cells[position])
        cells.columns = self.header
        return cells

    def _plain_numbers(self, labels: int) -> pd.DataFrame:
        """Read so many columns of text and then only numbers, as one long column, for speed."""
        import pyarrow.csv

        # Arrow owns the text: a thread that let go of Python's as the program ends would abort it.
        mark, width, text = self.separator, len(self.header), pyarrow.BufferOutputStream()
        rows = [line.split(mark, labels) for _, line in self._body]
        for *cells, numbers in rows:
            is_plain = len(cells) == labels and all(map(_PLAIN.fullmatch, cells))
            if not is_plain or numbers.count(mark) != width - labels - 1:
                raise ValueError
            text.write((numbers.replace(mark, "\n") + "\n").encode())
        values = pyarrow.csv.read_csv(
            text.getvalue(),
            pyarrow.csv.ReadOptions(column_names=["value"]),
            pyarrow.csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types={"value": "f8"}, null_values=_COMMON_MISSING),
        )["value"]
        numbers = pd.DataFrame(values.to_numpy().reshape(len(rows), width - labels), copy=False)
        names = pd.DataFrame(
            [[cell.strip('"').strip() for cell in row[:-1]] for row in rows], dtype=object
        )
        return pd.concat([names, numbers], axis=1).set_axis(self.header, axis=1)

    def _split(self, numeric: set[int]) -> pd.DataFrame:
        spaced, mark = self.separator == BLANKS, self.separator
        counts = (len(line.split()) if spaced else line.count(mark) + 1 for _, line in self._body)
        names = range(max(*counts, self.margin + len(self.header)) + 1)
        require_table_memory(self.source, len(self._body), len(names))
        text = io.BytesIO()
        text.writelines(f"{line}{mark}{_END}{number}\n".encode() for number, line in self._body)
        text.seek(0)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.ParserWarning)  # the end cell tells
                return pd.read_csv(
                    text,
                    sep=r"\s+" if spaced else mark,
                    names=names,
                    index_col=False,
                    dtype={i: object for i in names if i not in numeric},
                    na_values=dict.fromkeys(numeric, _COMMON_MISSING),
                    keep_default_na=False,
                    skipinitialspace=True,
                    low_memory=False,
                ).fillna({i: "" for i in names if i not in numeric})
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

    def _refuse_width(self, cells: list[str]) -> None:
        end = next((i for i, cell in enumerate(cells) if cell.startswith(_END)), None)
        line = "a line" if end is None else f"line {cells[end][1:]}"
        found = (len(cells) if end is None else end) - self.margin
        cause = (
            "The file may be truncated; write NA for missing values."
            if found < len(self.header)
            else "A column may lack a name, or a cell may hold the separator without quotes."
        )
        raise InputError(
            f"{self.source}: {line} has {counted(found, 'cell')}, but the header calls for "
            f"{len(self.header):,}. {cause}"
        )


def _first_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Split lines into rows of cells, and count the lines consumed by the end of each row."""
    spaced, rows, ends = separator == BLANKS, [], []
    texts = (" ".join(line.split()) if spaced else line + " " for line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a cell too long to be one
        for cells in reader:
            rows.append([cell.strip() for cell in cells])
            ends.append(reader.line_num)
    return rows or [[]], ends or [len(lines)]


def _agreement(lines: list[str], separator: str) -> int:
    """Score a separator by the number of lines that it splits, up to half of the lines."""
    bare = [_QUOTED.sub("q", line) if '"' in line else line for line in lines]
    split = [len(t.split(None, 1)) > 1 if separator == BLANKS else separator in t for t in bare]
    # Titles and R's short header need not have it, so any clear majority counts the same. But a
    # header of blanks above rows of tabs is one of PLINK's.
    mixed = separator == "\t" and not any(split[:1]) and len(lines) > 1
    mixed = mixed and len(lines[0].split()) == len(lines[1].split()) and _is_named(lines[0].split())
    score = min(sum(split), (len(lines) + 1) // 2)
    # The same number in every line outweighs a mark within most cells, as in lists of genes.
    score += separator != BLANKS and all(split) and len({t.count(separator) for t in bare}) == 1
    return score * (not mixed or not _has_number(lines[1].split()))


def _locate_header(lines: list[list[str]]) -> tuple[int, bool]:
    """Find the header's row, and say whether it lacks a cell above the row names, as in R."""
    widths = Counter(len(_without_trailing_blanks(cells)) for cells in reversed(lines))
    width = widths.most_common(1)[0][0]
    for position, cells in enumerate(lines[:-1]):
        named = len(_without_trailing_blanks(cells))
        if cells and re.match(r"#(#|\s|$)", cells[0]):
            continue
        below = lines[position + 1]
        second_header = not _has_number(below) and _has_number(lines[-1]) and _is_named(below)
        if named == len(cells) == width - 1 and not second_header:
            return position, True
        fits = named >= width and len(cells) <= max(map(len, lines[position + 1 :])) + 1
        # A title with a comma in it can be just as wide as a narrow table.
        titled = second_header and ID_COLUMN.fullmatch(below[0])
        if fits and 2 * sum(map(bool, cells)) >= named and not titled:
            return position, False
    return 0, False


def _has_number(cells: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell) for cell in cells[1:])


def _is_named(cells: list[str]) -> bool:
    named = _without_trailing_blanks(cells)[1:]
    distinct = len(set(named)) == len(named) > 0
    return distinct and not any(cell.casefold() in ANY_MISSING for cell in named)


def leading_blanks(cells: list[str]) -> int:
    return next((i for i, cell in enumerate(cells) if cell), len(cells))


def _without_trailing_blanks(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
