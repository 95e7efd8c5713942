"""Find the IDs and the values among a table's cells, whether text, a workbook or a data frame."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError
from causeqtl.formats.tables import data_frames
from causeqtl.formats.tables.declared import Table
from causeqtl.formats.tables.delimited import DelimitedFile
from causeqtl.formats.tables.grid import Grid
from causeqtl.formats.tables.identifiers import UNNAMED, id_position, labels_of, possible_ids


@dataclass(frozen=True)
class Sheet:
    """A Sheet holds the cells of one input before its column of IDs is known.

    It lets a reader treat a `DelimitedFile` and a data frame alike, and carries what is needed to
    find the IDs and to word a message. `plain` and `parted` turn it into a `Grid`.
    """

    cells: DelimitedFile | pd.DataFrame
    role: str
    source: str
    notes: list[str]
    choices: Table
    known: pd.Index  # the samples of the inputs read so far

    @cached_property
    def header(self) -> list[str]:
        return self.cells.header if self._frame is None else list(self._frame.columns)

    @cached_property
    def _frame(self) -> pd.DataFrame | None:
        if not isinstance(self.cells, pd.DataFrame):
            return None
        return data_frames.as_saved(self.cells, self.source)

    @cached_property
    def start(self) -> int:
        """Return the position of the first column after any unnamed column of row numbers."""
        return 1 if len(self.header) > 1 and self.header[0] in UNNAMED else 0

    @cached_property
    def names(self) -> list[str]:
        """Return up to 12 column names from `start`, in upper case, to recognise a format by."""
        return [name.lstrip("# ").upper() for name in self.header[self.start :][:12]]

    @property
    def first_rows(self) -> list[list[str]]:
        """Return the cells of the first rows below the header, as text."""
        rows = self.cells.examined if self._frame is None else self._frame[:20].to_numpy().tolist()
        return [list(map(identifier, row)) for row in rows]

    def frame(self, text: Collection[int] | None = None) -> pd.DataFrame:
        """Return all the cells. Of a file, the columns at the positions `text` stay text."""
        return self.cells.frame(text) if self._frame is None else self._frame

    def records(self) -> pd.DataFrame:
        """Return the table with every cell as text."""
        return self.frame() if self._frame is None else data_frames.frame_records(self._frame)

    def grid(self, values: pd.DataFrame, rows: pd.Index) -> Grid:
        """Parse `values`, which is (rows, columns), into a Grid whose row labels are `rows`."""
        grid = data_frames.frame_grid(values, rows, self.source)
        if self._frame is None:
            return data_frames.with_decimal_commas(grid, self.cells.separator, self.notes)
        return replace(grid, categorical=data_frames.declared_categories(values))

    def parted(self, labels: int, ids: int) -> tuple[Grid, pd.DataFrame]:
        """Split a table of known layout into its values and its first `labels` columns, as text.

        The rows of both are labelled by the leading column at the position `ids`, or by the one
        that the user chose.
        """
        end = self.start + labels
        frame = self.frame(range(end))
        leading = data_frames.frame_records(frame.iloc[:, self.start : end])
        if self.choices.id_column in leading:
            ids = list(leading.columns).index(self.choices.id_column)
        rows = labels_of(leading.iloc[:, ids])
        return self.grid(frame.iloc[:, end:], rows), leading.set_axis(rows)

    def plain(self, narrow: bool = False) -> Grid:
        """Read a table that has one column of IDs, and values in the others.

        With `narrow`, any column may hold the IDs, even in a table of genotypes or expression.
        """
        header = self.header
        chosen = self.choices.id_column
        if len(header) < 2 and self._frame is None:
            raise InputError(
                f"{self.source} has no column of values. It needs a header, IDs in the first "
                "column, and cells parted by commas, tabs, semicolons or spaces."
            )
        may_be_wide = not narrow and self.role in ("genotypes", "expression", "kinship")
        is_wide = may_be_wide or self.known.isin(header).sum() > 2  # with samples in its header
        possible = possible_ids(header, not is_wide, chosen)
        frame = self.frame(possible)
        columns = {position: labels_of(frame.iloc[:, position]) for position in possible}
        if chosen is None and self.role == "kinship" and list(columns[0]) == header[1:]:
            chosen = header[0]  # labels that the header repeats are IDs, even if they count up
        counts_rows = self._frame is None or data_frames.has_automatic_index(self.cells)
        id_column = id_position(
            header, columns, self.known, chosen, self.role, self.source, counts_rows
        )
        if id_column > self.start and chosen is None:
            self.notes.append(f"took the sample IDs from the column {header[id_column]!r}")
        if id_column == 0:
            values = frame.iloc[:, 1:]
        else:
            values = frame.iloc[:, np.setdiff1d(np.arange(self.start, len(header)), id_column)]
        return replace(self.grid(values, columns[id_column]), corner=header[id_column])
