"""Split the rows of a text table into text and numbers, with Arrow's CSV reader.

Readers of CSV pay for every column, and a table may have a million. They also pad or refuse rows
of uneven length. So Arrow is given one cell to a line, and each row ends with a further cell of
END and the number of its line.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError, counted

Lines = list[tuple[int, str]]  # each line with its number in the file

BLANKS = " "  # any run of spaces and tabs
END = "\x01"
BLOCK_CHARACTERS = 1 << 19  # rows are split in blocks that stay in the processor's cache
_NO_SEPARATOR = "\x7f"  # Arrow needs one, and no table has this
_COMMON_MISSING = pa.array(["", "NA", "NaN", "nan", "."])
_FIRST_CELLS = 200
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_END_OF_LINE = re.compile(rf"\n{END}\d+\n")


class _Values(NamedTuple):
    """_Values holds cells that may be numbers, as (rows, columns)."""

    numbers: Floats  # NaN where a cell is missing or holds a word
    has_words: Mask  # of each column
    mixed: np.ndarray | None  # each cell as a number or as its word, if there is any word


@dataclass(frozen=True)
class Splitter:
    """A Splitter reads rows that have `margin` empty cells, and then `width` cells of a table."""

    source: str
    separator: str
    margin: int
    width: int

    def frame(self, lines: Lines, is_text: Mask) -> pd.DataFrame:
        """Return the cells in numbered columns. Those not marked `is_text` may become numbers."""
        text_columns = np.flatnonzero(is_text)
        other_columns = np.flatnonzero(~is_text)
        text = np.empty((len(lines), len(text_columns)), object)
        numbers = np.empty((len(lines), len(other_columns)))
        has_words = np.zeros(len(other_columns), bool)
        mixed_blocks = []
        row_count = 0
        for block in _blocks(lines):
            block_text, values = self._split(block, is_text)
            rows = slice(row_count, row_count + len(block_text))
            row_count = rows.stop
            text[rows] = block_text
            numbers[rows] = values.numbers
            has_words |= values.has_words
            if values.mixed is not None:
                mixed_blocks.append((rows, values.mixed))

        numbers = numbers[:row_count]
        mixed = _mixed_columns(numbers, has_words, mixed_blocks)
        if has_words.any():
            numbers = numbers[:, ~has_words]
        parts = [
            pd.DataFrame(text[:row_count], columns=text_columns, dtype=object, copy=False),
            pd.DataFrame(mixed, columns=other_columns[has_words], dtype=object, copy=False),
            pd.DataFrame(numbers, columns=other_columns[~has_words], copy=False),
        ]
        cells = pd.concat([part for part in parts if part.shape[1]], axis=1)
        return cells if cells.columns.is_monotonic_increasing else cells.sort_index(axis=1)

    def _split(self, lines: Lines, is_text: Mask) -> tuple[np.ndarray, _Values]:
        """Return the text columns of some rows, as (rows, columns), and their other columns."""
        cells = self._cells(lines)
        ends = _ends(cells)
        starts = np.r_[0, ends[:-1] + 1]
        self._check_widths(cells, starts, ends)
        # Each row has a margin, the table's cells, and then any further ones with its end.
        further = ends + 1 - (starts + self.margin + self.width)
        runs = np.column_stack(np.broadcast_arrays(self.margin, self.width, further))
        is_inside = np.tile([False, True, False], len(ends)).repeat(runs.ravel())

        text_cells = starts[:, np.newaxis] + self.margin + np.flatnonzero(is_text)
        text = pc.utf8_trim_whitespace(cells.take(text_cells.ravel())).dictionary_encode()
        strings = text.dictionary.to_numpy(zero_copy_only=False)[np.asarray(text.indices)]
        is_inside[text_cells] = False
        shape = (len(ends), self.width - text_cells.shape[1])
        return strings.reshape(text_cells.shape), _values(cells.filter(pa.array(is_inside)), shape)

    def _cells(self, lines: Lines) -> pa.Array:
        """Return the cells of whole rows, unquoted and end to end."""
        separator = self.separator
        if separator == BLANKS:
            lines = [(number, with_single_spaces(line)) for number, line in lines]
        text = "".join(f"{line}\n{END}{number}\n" for number, line in lines)
        has_quotes = '"' in text
        if has_quotes and ' "' in text:  # Arrow takes a quote only as a cell's first character
            padding = rf'(?:^|(?<={re.escape(separator)})) +(?=")'
            text = re.sub(rf'(?m)("[^"]*")|{padding}', r"\1", text)  # quoted text is kept
        # Arrow must own this buffer. If one of its threads released Python's memory as the program
        # ends, the program would abort.
        stream = pa.BufferOutputStream()
        stream.write(text.encode().translate(bytes.maketrans(separator.encode(), b"\n")))
        data = stream.getvalue()
        try:
            column = pyarrow.csv.read_csv(
                data,
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=["cell"]
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=_NO_SEPARATOR,
                    quote_char='"' if has_quotes else False,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(column_types={"cell": pa.string()}, check_utf8=False),
            )["cell"]
        except pa.ArrowInvalid:
            raise InputError(f"{self.source}: it is no table.") from None
        cells = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        return self._with_quoted_cells_whole(cells, lines) if has_quotes else cells

    def _with_quoted_cells_whole(self, cells: pa.Array, lines: Lines) -> pa.Array:
        """Give quoted cells their separators back, and join the lines of any that spans several.

        A cell that has absorbed whole rows is refused, because its quote was never closed.
        """
        is_broken = pc.match_substring(cells, "\n")
        mended = []
        for cell in cells.filter(is_broken).to_pylist():
            joined = _END_OF_LINE.sub(" ", cell).replace("\n", self.separator)
            is_last = cell.endswith(f"{END}{lines[-1][0]}\n")
            has_a_row = END in cell and joined.count(self.separator) >= self.width - 1
            if is_last or has_a_row:
                line = cell.partition(END)[2].partition("\n")[0]
                raise InputError(f"{self.source}: a quote on line {line} is never closed.")
            mended.append(joined)
        return (
            pc.replace_with_mask(cells, is_broken, pa.array(mended, pa.string()))
            if mended
            else cells
        )

    def _check_widths(self, cells: pa.Array, starts: Indices, ends: Indices) -> None:
        """Refuse a row that ends within the table, or that has a value to either side of it."""
        firsts = starts + self.margin
        is_wrong = ends < firsts + self.width
        if self.margin or (ends > firsts + self.width).any():
            is_filled = np.asarray(pc.binary_length(pc.utf8_trim_whitespace(cells))) > 0
            filled_before = np.r_[0, is_filled.cumsum()]
            is_wrong |= filled_before[np.minimum(firsts, ends)] > filled_before[starts]
            is_wrong |= filled_before[ends] > filled_before[np.minimum(firsts + self.width, ends)]
        if not is_wrong.any():
            return
        row = is_wrong.argmax()
        line = cells[ends[row]].as_py().removeprefix(END)
        cell_count = ends[row] - firsts[row]
        if cell_count < self.width:
            cause = "The file may be truncated; write NA for missing values."
        else:
            cause = "A column may lack a name, or a cell may hold the separator without quotes."
        raise InputError(
            f"{self.source}: line {line} has {counted(cell_count, 'cell')}, but the header calls "
            f"for {self.width:,}. {cause}"
        )


def with_single_spaces(line: str) -> str:
    """Leave one space between the cells of a line that blanks separate, and none at its ends."""
    # These searches are much faster than splitting, which most lines do not need.
    if "\t" in line or "  " in line:
        return " ".join(line.split())
    return line.strip()


def _blocks(lines: Lines) -> Iterator[Lines]:
    """Part the lines into blocks, but not within quotes."""
    first = 0
    size = 0
    quote_count = 0
    for position, (_, line) in enumerate(lines, 1):
        size += len(line)
        if '"' in line:
            quote_count += line.count('"')
        if position == len(lines) or (size >= BLOCK_CHARACTERS and quote_count % 2 == 0):
            yield lines[first:position]
            first = position
            size = 0


def _ends(cells: pa.Array) -> Indices:
    """Find the cell that ends each row. Its mark is sought among the bytes, which is quickest."""
    _, offset_buffer, data_buffer = cells.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(cells) + 1)
    marks = np.flatnonzero(np.frombuffer(data_buffer, np.uint8, offsets[-1]) == ord(END))
    return offsets.searchsorted(marks.astype(np.int32), "right") - 1


def _values(cells: pa.Array, shape: tuple[int, int]) -> _Values:
    is_missing = pc.is_in(cells, _COMMON_MISSING)
    if is_missing.true_count:
        cells = pc.if_else(is_missing, None, cells)
    with suppress(pa.ArrowInvalid):
        cells[:_FIRST_CELLS].cast(pa.float64())  # a cast is slow to fail on many words
        numbers = np.asarray(cells.cast(pa.float64()))
        return _Values(numbers.reshape(shape), np.zeros(shape[1], bool), None)

    encoded = cells.fill_null("").dictionary_encode()
    distinct = pc.utf8_trim_whitespace(encoded.dictionary)
    is_number = pc.match_substring_regex(distinct, _PLAIN_NUMBER)
    numbers = np.asarray(pc.if_else(is_number, distinct, None).cast(pa.float64()))
    is_word = np.isnan(numbers) & ~np.asarray(pc.is_in(distinct, _COMMON_MISSING))
    codes = np.asarray(encoded.indices).reshape(shape)
    mixed = None
    if is_word.any():
        mixed = numbers.astype(object)
        mixed[is_word] = distinct.filter(pa.array(is_word)).to_numpy(zero_copy_only=False)
        mixed = mixed[codes]
    return _Values(numbers[codes], is_word[codes].any(axis=0), mixed)


def _mixed_columns(
    numbers: Floats, has_words: Mask, blocks: Sequence[tuple[slice, np.ndarray]]
) -> np.ndarray:
    """Return the columns that have words, given the rows and the cells of the blocks that do."""
    mixed = np.empty((len(numbers), has_words.sum()), object)
    is_plain = np.ones(len(numbers), bool)
    for rows, cells in blocks:
        mixed[rows] = cells if has_words.all() else cells[:, has_words]
        is_plain[rows] = False
    mixed[is_plain] = numbers[np.ix_(is_plain, has_words)]
    return mixed
