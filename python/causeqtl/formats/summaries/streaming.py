"""Read some columns of a large table in batches, from text, Parquet, a workbook or a data frame."""

import gzip
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, optional_library, reading
from causeqtl.formats.bgzip import index_beside, place_columns
from causeqtl.formats.readers import frame_or_workbook
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.eqtl_layouts import unwritten_header
from causeqtl.formats.tables.containers import PARQUET
from causeqtl.formats.tables.data_frames import has_automatic_index, without_r_missing
from causeqtl.formats.tables.delimited import CONTENT, DelimitedFile, decoded, lines_of
from causeqtl.formats.tables.splitting import BLANKS

Batch = dict[str, pa.Array]  # the cells of some rows, by role, as text or as numbers
HEAD_BYTES = 1 << 21  # the start of a file, from which its layout is found
BATCH_CHARACTERS = 1 << 23
BATCH_ROWS = 1 << 17
BATCH_LINES = 1 << 16  # of text that is read by an index
# Blanks at either end of a line, and all but the first of a run.
_SURPLUS_BLANKS = re.compile(r"(?m)^[ \t]+|[ \t]+$|(?<=[ \t])[ \t]+")


class Stretch(NamedTuple):
    """A Stretch is the base pairs from `start` to `end`, both included, of one chromosome."""

    chromosome: str  # as the file writes it
    start: int
    end: int


# It lists the stretches to read, none overlapping another, given the chromosomes that a file has.
Stretches: TypeAlias = Callable[[Sequence[str]], Iterable[Stretch]]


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


class ParquetStream:
    """A ParquetStream reads a few columns of a Parquet file at a time, as tensorQTL writes them."""

    def __init__(self, path: Path, source: str) -> None:
        from pyarrow import parquet

        self._path = path
        self._source = source
        with reading(source):
            schema = parquet.read_schema(path)
        self._names: list[str] = schema.names
        # An index of pandas that has text and no name is taken to hold the variants' IDs.
        self.header = [
            "marker" if _is_unnamed_index(column) else identifier(column.name) for column in schema
        ]

    def batches(self, columns: Mapping[str, int]) -> Iterator[Batch]:
        from pyarrow import parquet

        names = {role: self._names[position] for role, position in columns.items()}
        with reading(self._source), parquet.ParquetFile(self._path, pre_buffer=False) as file:
            wanted = sorted(set(names.values()))
            for part in file.iter_batches(BATCH_ROWS, columns=wanted, use_threads=False):
                yield {role: _array(part[name].to_pandas()) for role, name in names.items()}


def _is_unnamed_index(column: pa.Field) -> bool:
    return column.name == "__index_level_0__" and not pa.types.is_integer(column.type)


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
        # A byte that is wrong for the encoding can only spoil an ID, which then matches nothing.
        with (
            reading(self._source.name),
            self._open(self._path, "rt", encoding=self._encoding, errors="replace") as text,
        ):
            for _ in range(self._file.first_row - 1):
                text.readline()
            while block := text.read(BATCH_CHARACTERS):
                block += text.readline()  # completes the last line
                yield self._batch(block, columns)

    def index_of(self, columns: Mapping[str, int]) -> Path | None:
        """Return the file's index, if it has one by the columns of `chromosome` and `position`.

        One by other columns, such as the places of genes, cannot find a stretch's variants.
        """
        index = index_beside(self._path, self._source.name, "tabix")
        if index is None:
            return None
        indexed = [column - self._file.margin for column in place_columns(index)]
        return index if indexed == [columns.get("chromosome"), columns.get("position")] else None

    def indexed_batches(
        self, columns: Mapping[str, int], index: Path, stretches: Stretches
    ) -> Iterator[Batch]:
        """Yield as `batches` does, but only the rows that lie in some stretches."""
        pysam = optional_library("pysam", f"{self._source.name}, which has an index,")
        # Absolute paths, so that htslib cannot take a name for a URL.
        path = str(self._path.absolute())
        options = {"index": str(index.absolute()), "encoding": "latin-1"}
        with reading(self._source.name), pysam.TabixFile(path, **options) as file:
            lines = (
                line
                for stretch in stretches(file.contigs)
                for line in file.fetch(stretch.chromosome, max(stretch.start - 1, 0), stretch.end)
            )
            while block := "\n".join(islice(lines, BATCH_LINES)):
                # Latin-1 kept each byte as it was.
                text = block.encode("latin-1").decode(self._encoding or "utf-8", "replace")
                yield self._batch(text, columns)

    def _batch(self, block: str, columns: Mapping[str, int]) -> Batch:
        # Arrow is told that each column is called by its position in the line.
        names = {role: str(self._file.margin + position) for role, position in columns.items()}
        table = self._parsed(self._tidied(block), sorted(set(names.values())))
        return {role: table[name].combine_chunks() for role, name in names.items()}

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


def open_stream(source: Source) -> FrameStream | ParquetStream | TextStream:
    if source.cross is not None:
        raise InputError(f"{source.name} is no table. Unpack it, and give the table itself.")
    if source.path is not None and source.has_suffix(*PARQUET):
        return ParquetStream(source.path, source.name)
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
