"""The layout of a delimited text file: its separator, its header and its rows."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from causeqtl.base.errors import InputError, counted
from causeqtl.formats.frames import ID_COLUMN
from causeqtl.formats.grid import MISSING_AMONG_NUMBERS, MISSING_SPELLINGS

SPACES = " "
# On a tie the earlier wins: a file of semicolons may also have a decimal comma in every cell.
SEPARATORS = ("\t", ";", ",", "|", SPACES)
LINES_EXAMINED = 40
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_CONTENT = re.compile(r'[^\s,;|"]')
_MISSING = MISSING_SPELLINGS | MISSING_AMONG_NUMBERS


def read_lines(path: Path | zipfile.Path, source: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold anything."""
    packed = path.name.lower().endswith((".gz", ".bgz"))
    try:
        with (
            path.open("rb") as raw,
            io.TextIOWrapper(gzip.open(raw) if packed else raw, "utf-8-sig") as stream,
        ):
            for number, line in enumerate(stream, 1):
                if "\0" in line:
                    raise UnicodeError
                if _CONTENT.search(line):
                    yield number, line.rstrip("\n")
    except UnicodeError:
        raise InputError(
            f"{source} is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8'); if it is "
            "compressed with gzip, end its name in .gz."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source} is truncated, damaged or unreadable: {error}") from None


def joined(cells: list[str], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="").writerow(cells)
    return line.getvalue().replace("\n", " ").replace("\r", " ")


class DelimitedFile:
    """Finds the header below any title lines, then yields the rows, once."""

    def __init__(
        self,
        lines: Iterator[tuple[int, str]],
        source: str,
        notes: list[str],
        separator: str | None = None,
        header: list[str] | None = None,  # for a file that has none
    ) -> None:
        self.source, self.notes = source, notes
        head = list(islice(lines, LINES_EXAMINED))
        if not head:
            raise InputError(f"{source} {'has no rows' if header else 'is empty'}.")
        self.separator = separator or max(SEPARATORS, key=lambda mark: _agreement(head, mark))
        self._lines = iter(head)
        examined = [self._split(number, line, strict=False) for number, line in self._lines]
        self._lines = chain(head, lines)
        if header is not None:
            self._margin, self._width_rule = 0, "the format"
            self.header, self.examined = header, examined
            return

        self._margin = min(leading_blanks(cells) for cells in examined)
        examined = [cells[self._margin :] for cells in examined]
        titles, short_header = _locate_header(examined)
        self.examined = examined[titles + 1 :]  # the first few rows
        for number, line in islice(self._lines, titles):
            self._split(number, line, strict=False)
            self.notes.append(f"passed over line {number}, above the header: {line[:60]!r}")
        number, line = next(self._lines)
        self._width_rule = f"the header (line {number})"
        names = self._split(number, line)[self._margin :]
        self.header = _without_trailing_blanks([""] * short_header + names)

    @classmethod
    def open(
        cls,
        path: Path,
        source: str,
        header: list[str] | None = None,
        notes: list[str] | None = None,
    ) -> "DelimitedFile":
        return cls(read_lines(path, source), source, [] if notes is None else notes, None, header)

    def with_rows(self, header: list[str], rows: Iterable[list[str]]) -> "DelimitedFile":
        """The same file, rearranged."""
        separator = "\t" if self.separator == SPACES else self.separator
        lines = enumerate((joined(cells, separator) for cells in rows), 1)
        return DelimitedFile(lines, self.source, self.notes, separator, header)

    def rows(self, labels: int) -> Iterator[tuple[list[str], str]]:
        """Each row's first `labels` cells, and its other cells joined by line breaks.

        A wide row thus never becomes thousands of Python strings.
        """
        expected = len(self.header) - labels
        for number, line in self._lines:
            leading, rest = self._split_labels(number, line, labels)
            found = rest.count("\n") + 1 if rest is not None else 0
            if found > expected:
                rest, *surplus = (rest or "").rsplit("\n", found - expected)
                found -= 0 if any(cell.strip() for cell in surplus) else len(surplus)
            if found != expected or len(leading) < labels:
                self._refuse_width(number, len(leading) + found)
            yield leading, rest or ""

    def records(self) -> Iterator[list[str]]:
        width = len(self.header)
        for number, line in self._lines:
            cells = self._split(number, line)[self._margin :]
            if len(cells) < width or any(cells[width:]):
                self._refuse_width(number, len(cells))
            yield cells[:width]

    def _refuse_width(self, number: int, found: int) -> None:
        cause = (
            "The file may be truncated; write NA for missing values."
            if found < len(self.header)
            else "A column may lack a name, or a cell may hold the separator without quotes."
        )
        raise InputError(
            f"{self.source}: line {number} has {counted(found, 'cell')}, but "
            f"{self._width_rule} calls for {len(self.header):,}. {cause}"
        )

    def _split_labels(self, number: int, line: str, labels: int) -> tuple[list[str], str | None]:
        count = self._margin + labels
        *leading, rest = line.split(None if self.separator == SPACES else self.separator, count)
        plain = [cell.strip().removeprefix('"').removesuffix('"') for cell in leading]
        whole = all(cell.count('"') in (0, 2) for cell in leading) and '"' not in "".join(plain)
        if whole and len(leading) == count and '"' not in rest and not any(plain[: self._margin]):
            spaced = self.separator == SPACES
            joined = "\n".join(rest.split()) if spaced else rest.replace(self.separator, "\n")
            return [cell.strip() for cell in plain[self._margin :]], joined
        cells = self._split(number, line)
        if any(cells[: self._margin]):
            self._refuse_width(number, len(cells))
        return cells[self._margin : count], "\n".join(cells[count:]) if cells[count:] else None

    def _split(self, number: int, line: str, strict: bool = True) -> list[str]:
        spaced = self.separator == SPACES
        if '"' not in line:
            cells = line.split(None if spaced else self.separator)
            return [cell.strip() for cell in cells]
        # A quoted cell may run on over further lines.
        following = (text + " " for _, text in islice(self._lines, 10))
        first = line.replace("\t", " ").strip() if spaced else line
        reader = csv.reader(
            chain([first + " "], following), delimiter=self.separator, skipinitialspace=True
        )
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error:
            cells = []
        if strict and (not cells or reader.line_num > 10):
            raise InputError(f"{self.source}: a quote on line {number} is never closed.")
        return _without_trailing_blanks(cells) if spaced else cells


def _agreement(lines: list[tuple[int, str]], separator: str) -> int:
    """How many of the lines this separator splits into two or more cells."""
    widths = []
    for _, line in lines:
        bare = _QUOTED.sub("q", line) if '"' in line else line
        widths.append(len(bare.split(None, 1)) > 1 if separator == SPACES else separator in bare)
    # Titles and R's short header need not have it, so any clear majority counts the same.
    return min(sum(widths), (len(lines) + 1) // 2)


def _locate_header(lines: list[list[str]]) -> tuple[int, bool]:
    """The header's position, and whether it lacks a cell above the row labels, as R writes it."""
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
    return any(_NUMBER.fullmatch(cell) for cell in cells[1:])


def _is_named(cells: list[str]) -> bool:
    named = _without_trailing_blanks(cells)[1:]
    distinct = len(set(named)) == len(named) > 0
    return distinct and not any(cell.casefold() in _MISSING for cell in named)


def leading_blanks(cells: list[str]) -> int:
    return next((i for i, cell in enumerate(cells) if cell), len(cells))


def _without_trailing_blanks(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
