"""Read a table of variants in one pass, whether it is text, a workbook or a data frame."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import repeat

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causeqtl.base.errors import InputError, counted
from causeqtl.formats.annotation.columns import LONGEST_MB, standardise
from causeqtl.formats.consequences.alleles import Lineages, Regions
from causeqtl.formats.consequences.rows import Layout, Row, Strains
from causeqtl.formats.consequences.stored import StoredRegions
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.streaming import Batch, open_stream

_LOCATION = r"^(?P<chromosome>.+):(?P<start>[\d,]+)(?:-(?P<end>\d+))?$"


class TableVariants:
    """TableVariants open VEP's table, a table in qtl2's columns, or a plain one."""

    def __init__(self, source: Source, named: Sequence[str], founder_count: int) -> None:
        self._source = source
        self._stream = open_stream(source)
        self._layout = Layout(self._stream.header, source.choices.stated_roles, source.name)
        self._strains = Strains(self._layout, self._first_cells(), named, founder_count)
        self.strains = self._strains.names
        self.has_consequences = "consequence" in self._layout.roles

    def _first_cells(self) -> dict[int, Counter[str]]:
        """Count the values of each column that has no role, in the first batch of rows."""
        columns = {str(column): column for column in self._layout.other_columns}
        if not columns:
            return {}
        if "alt" in self._layout.roles:
            columns["alt"] = self._layout.roles["alt"]
        batch = next(self._stream.batches(columns), {})
        if "alt" in batch:  # a 2 may be the second of several ALT alleles, and not two copies
            has_one = pc.invert(pc.match_substring(_text(batch.pop("alt")), ","))
            batch = {name: cells.filter(has_one) for name, cells in batch.items()}
        return {int(name): Counter(_text(cells).to_pylist()) for name, cells in batch.items()}

    def regions(self, lineages: Lineages) -> Regions:
        reader = self._strains.reader(lineages)
        return StoredRegions(reader.alleles(self._rows(reader.columns)))

    def _rows(self, columns: Sequence[int | None]) -> Iterator[Row]:
        roles = self._layout.roles
        has_positions = {"chromosome", "position"} <= set(roles)
        if self._layout.is_vep and "location" in roles:
            has_positions = False
        place_roles = ("chromosome", "position") if has_positions else ("location",)
        wanted = {role: roles[role] for role in place_roles}
        wanted |= {str(column): column for column in columns if column is not None}
        unplaced_count = 0
        first_row = 1
        for batch in self._stream.batches(wanted):
            batch = {name: _text(cells) for name, cells in batch.items()}
            places = self._positions(batch, first_row) if has_positions else self._locations(batch)
            first_row += len(places)
            cells = [repeat("") if n is None else batch[str(n)].to_pylist() for n in columns]
            is_placed = (places["chromosome"].notna() & (places["position"] > 0)).tolist()
            rows = zip(
                places["chromosome"].tolist(),
                places["position"].fillna(0).astype(int).tolist(),
                places["end"].fillna(0).astype(int).tolist(),
                zip(*cells, strict=False),
                strict=False,
            )
            for has_place, row in zip(is_placed, rows, strict=True):
                if has_place:
                    yield row
                elif any(row[-1]):
                    unplaced_count += 1
        if unplaced_count:
            self._source.notes.append(f"left out {counted(unplaced_count, 'row')} without a place")

    def _positions(self, batch: Batch, first_row: int) -> pd.DataFrame:
        """Read the chromosomes, and the positions in base pairs, as any annotation's are."""
        name = self._layout.position_name
        chromosomes = batch["chromosome"].to_pylist()
        written = {"chromosome": chromosomes, name: batch["position"].to_pylist()}
        labels = [f"row {first_row + row}" for row in range(len(chromosomes))]
        places = standardise(pd.DataFrame(written, labels, dtype=object), self._source.name)
        places = places.reindex(columns=["chromosome", "position", "end", "unit"])
        if (places["unit"] == "unknown").any():  # as qtl2's functions return them
            if places["position"].max() > LONGEST_MB:
                raise InputError(
                    f"{self._source.name}: the positions under {name!r} are no whole numbers, and "
                    "too far for Mb. Give them in base pairs, or call the column kb."
                )
            self._source.notes.append(f"took the positions under {name!r} for Mb")
            places["position"] = (places["position"] * 1e6).round()
        return places

    def _locations(self, batch: Batch) -> pd.DataFrame:
        """Read places that are written as 1:100, or as 1:100-102."""
        written = batch["location"]
        parts = pc.extract_regex(written, _LOCATION)
        unread = written.filter(pc.and_(parts.is_null(), pc.not_equal(written, "")))
        if len(unread):
            raise InputError(
                f"{self._source.name}: {unread[0].as_py()[:60]!r} is no location. Write it as "
                "1:100, or give columns called chromosome and position."
            )
        chromosomes, starts, ends = (part.to_pandas() for part in parts.flatten())
        first = pd.to_numeric(starts.str.replace(",", ""), "coerce")
        last = pd.to_numeric(ends, "coerce")
        return pd.DataFrame({"chromosome": chromosomes, "position": first, "end": last})


def _text(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))
