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
from causeqtl.formats.tables.data_frames import has_automatic_index, without_r_missing
from causeqtl.formats.tables.delimited import BLANKS, CONTENT, DelimitedFile, decoded, lines_of

Batch = dict[str, pa.Array]  # by role: text, or else numbers
HEAD_BYTES, BATCH_CHARACTERS, BATCH_ROWS = 1 << 21, 1 << 23, 1 << 17
_UNEVEN = re.compile(r"(?m)^[ \t]+|[ \t]+$|(?<=[ \t])[ \t]+")


@dataclass(frozen=True)
class FrameStream:
    frame: pd.DataFrame

    @property
    def header(self) -> list[str]:
        return [identifier(name) for name in self.frame.columns]

    def batches(self, columns: Mapping[str, int]) -> Iterator[Batch]:
        for first in range(0, len(self.frame), BATCH_ROWS):
            part = without_r_missing(self.frame.iloc[first : first + BATCH_ROWS])
            yield {role: _array(part.iloc[:, place]) for role, place in columns.items()}


def _array(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "fiu":
        return pa.array(column.to_numpy(float, na_value=float("nan")), from_pandas=True)
    return pa.array(column.astype("string").fillna("").to_numpy(object), pa.string())


class TextStream:
    """A TextStream finds the encoding, the separator and the header from the start of a file."""

    def __init__(self, source: Source) -> None:
        assert source.path is not None
        self._source, self._path = source, source.path
        self._open = gzip.open if source.has_suffix(".gz", ".bgz") else open
        with reading(source.name), self._open(self._path, "rb") as stream:
            start = stream.read(HEAD_BYTES)
        is_whole = len(start) < HEAD_BYTES
        # Cut after a line, and at an even place, so that no character is left in halves.
        text, self._encoding = decoded(
            start if is_whole else start[: start.rfind(b"\n") // 2 * 2], source.name
        )
        lines = [line for line in lines_of(text) if not line[1].startswith("##")]
        self._file = DelimitedFile(lines if is_whole else lines[:-1], source.name, source.notes)
        self.header = self._file.header

    def batches(self, columns: Mapping[str, int]) -> Iterator[Batch]:
        file, name = self._file, self._source.name
        width = file.margin + max(len(self.header), len(next(iter(file.examined), ())))
        names = {role: str(file.margin + place) for role, place in columns.items()}
        wanted = sorted(set(names.values()))
        # A byte that is wrong for the encoding can only spoil an ID, which then matches nothing.
        with (
            reading(name),
            self._open(self._path, "rt", encoding=self._encoding, errors="replace") as text,
        ):
            for _ in range(file.first_row - 1):
                text.readline()
            while block := text.read(BATCH_CHARACTERS) + text.readline():
                if file.separator == BLANKS and any(
                    own in block for own in ("  ", "\t", " \n", "\n ")
                ):
                    block = _UNEVEN.sub("", block).replace("\t", " ")
                uneven: list[str] = []
                table = pyarrow.csv.read_csv(
                    pa.py_buffer(
                        block.strip("\n" + " " * (file.separator == BLANKS)).encode() + b"\n"
                    ),
                    pyarrow.csv.ReadOptions(
                        use_threads=False, column_names=list(map(str, range(width)))
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=file.separator,
                        invalid_row_handler=lambda row, own=uneven: own.append(row.text) or "skip",
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
                    ),
                )
                for row in filter(CONTENT.search, uneven):
                    raise InputError(
                        f"{name}: the row {row[:60]!r} does not have the {len(self.header)} cells "
                        "that the header calls for. The file may be truncated."
                    )
                yield {role: table[own].combine_chunks() for role, own in names.items()}


def open_stream(source: Source) -> FrameStream | TextStream:
    if source.cross is not None:
        raise InputError(f"{source.name} is no table. Unpack it, and give the table itself.")
    if (cells := frame_or_workbook(source)) is None:
        return TextStream(source)
    if isinstance(cells, DelimitedFile):
        return FrameStream(cells.frame())
    if has_automatic_index(cells):
        return FrameStream(cells)
    return FrameStream(
        cells.reset_index(allow_duplicates=True, names=None if any(cells.index.names) else "marker")
    )
