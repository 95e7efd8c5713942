"""Read some columns of a large table in batches, whether it is text, a workbook or a data frame."""

import gzip
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, reading
from causeqtl.formats.readers import frame_or_workbook
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.eqtl_layouts import unwritten_header
from causeqtl.formats.tables.data_frames import has_automatic_index, without_r_missing
from causeqtl.formats.tables.delimited import CONTENT, DelimitedFile, decoded, lines_of
from causeqtl.formats.tables.splitting import BLANKS

Batch = dict[str, pa.Array]  # the cells of some rows, by role, as text or as numbers
HEAD_BYTES = 1 << 21  # the start of a file, from which its layout is found
BATCH_CHARACTERS = 1 << 23
BATCH_ROWS = 1 << 17
# Blanks at either end of a line, and all but the first of a run.
_SURPLUS_BLANKS = re.compile(r"(?m)^[ \t]+|[ \t]+$|(?<=[ \t])[ \t]+")


@dataclass(frozen=True)
class FrameStream:
    """A FrameStream hands out the rows of a table that is already in memory."""

    frame: pd.DataFrame

    @property
    def header(self) -> list[str]:
        return [identifier(name) for name in self.frame.columns]

    def batches(self, columns: Mapping[str, int]) -> Iterator[Batch]:
        for first in range(0, len(self.frame), BATCH_ROWS):
            part = without_r_missing(self.frame.iloc[first : first + BATCH_ROWS])
            yield {role: _array(part.iloc[:, position]) for role, position in columns.items()}


def _array(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "fiu":
        return pa.array(column.to_numpy(float, na_value=float("nan")), from_pandas=True)
    return pa.array(column.astype("string").fillna("").to_numpy(object), pa.string())


class TextStream:
    """A TextStream finds the encoding, the separator and the header from the start of a file."""

    def __init__(self, source: Source) -> None:
        assert source.path is not None
        self._source = source
        self._path = source.path
        self._open = gzip.open if source.has_suffix(".gz", ".bgz") else open
        with reading(source.name), self._open(self._path, "rb") as stream:
            head = stream.read(HEAD_BYTES)
        is_whole_file = len(head) < HEAD_BYTES
        if not is_whole_file:
            # Cut at the end of a line, and at an even byte for UTF-16, to split no character.
            head = head[: head.rfind(b"\n") // 2 * 2]
        text, self._encoding = decoded(head, source.name)
        lines = [(number, line) for number, line in lines_of(text) if not line.startswith("##")]
        if not is_whole_file:
            lines = lines[:-1]  # the last may have lost its end
        header = unwritten_header(lines[0][1]) if lines else None
        self._file = DelimitedFile(lines, source.name, source.notes, header=header)
        self.header = self._file.header

    def batches(self, columns: Mapping[str, int]) -> Iterator[Batch]:
        """Yield the text of the columns at these positions, by role, a block of lines at a time."""
        # Arrow is told that each column is called by its position in the line.
        names = {role: str(self._file.margin + position) for role, position in columns.items()}
        wanted = sorted(set(names.values()))
        # A byte that is wrong for the encoding can only spoil an ID, which then matches nothing.
        with (
            reading(self._source.name),
            self._open(self._path, "rt", encoding=self._encoding, errors="replace") as text,
        ):
            for _ in range(self._file.first_row - 1):
                text.readline()
            while block := text.read(BATCH_CHARACTERS):
                block += text.readline()  # completes the last line
                block = self._tidied(block)
                table = self._parsed(block, wanted)
                yield {role: table[name].combine_chunks() for role, name in names.items()}

    def _tidied(self, block: str) -> str:
        """Where blanks separate cells, leave one space between them, as Arrow needs."""
        if self._file.separator != BLANKS:
            return block
        # These searches are much faster than the substitution, which most files do not need.
        if any(blanks in block for blanks in ("  ", "\t", " \n", "\n ")):
            block = _SURPLUS_BLANKS.sub("", block).replace("\t", " ")
        return block.strip(" ") or "\n"

    def _parsed(self, block: str, wanted: list[str]) -> pa.Table:
        """Split whole lines into the `wanted` columns of text, refusing a row of another width."""
        file = self._file
        first_row_width = len(file.examined[0]) if file.examined else 0
        width = file.margin + max(len(self.header), first_row_width)
        uneven_rows: list[str] = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven_rows.append(row.text)
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.py_buffer(block.encode()),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=list(map(str, range(width)))),
            pyarrow.csv.ParseOptions(delimiter=file.separator, invalid_row_handler=set_aside),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        )
        for row in uneven_rows:
            if CONTENT.search(row):
                raise InputError(
                    f"{self._source.name}: the row {row[:60]!r} does not have the "
                    f"{len(self.header)} cells that the header calls for. "
                    "The file may be truncated."
                )
        return table


def open_stream(source: Source) -> FrameStream | TextStream:
    if source.cross is not None:
        raise InputError(f"{source.name} is no table. Unpack it, and give the table itself.")
    cells = frame_or_workbook(source)
    if cells is None:
        return TextStream(source)
    if isinstance(cells, DelimitedFile):
        return FrameStream(cells.frame())
    if has_automatic_index(cells):
        return FrameStream(cells)
    # An index without a name is taken to hold the variants' IDs.
    new_name = None if any(cells.index.names) else "marker"
    return FrameStream(cells.reset_index(allow_duplicates=True, names=new_name))
