"""Read founders' variants from the SQLite file that qtl2 queries."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from causeqtl.base.errors import InputError, examples, reading
from causeqtl.formats.consequences.alleles import Allele, Lineages, Regions
from causeqtl.formats.consequences.rows import Layout, Row, RowReader, Strains
from causeqtl.formats.consequences.stored import StoredRegions

SIGNATURE = b"SQLite format 3\0"
_ROWS_EXAMINED = 1000


class SqliteVariants:
    """SqliteVariants open the table `variants`, whose positions are in base pairs."""

    def __init__(
        self,
        path: Path,
        source: str,
        roles: Mapping[str, str],
        named: Sequence[str],
        founder_count: int,
    ) -> None:
        self._path = path.resolve()
        with _opened(self._path, source) as database:
            query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
            tables = [name for (name,) in database.execute(query)]
            if "variants" not in map(str.lower, tables):
                raise InputError(
                    f"{source} has no table called variants; it has {examples(tables)}. Give the "
                    "file that qtl2's create_variant_query_func takes."
                )
            cursor = database.execute("SELECT * FROM variants LIMIT ?", [_ROWS_EXAMINED])
            self._layout = Layout([name for name, *_ in cursor.description], roles, source)
            first_rows = cursor.fetchall()
        if not {"chromosome", "position"} <= set(self._layout.roles):
            raise InputError(f"{source} needs columns called chr and pos, as qtl2 does.")
        cells = {
            column: Counter(str(row[column]) for row in first_rows)
            for column in self._layout.other_columns
        }
        self._strains = Strains(self._layout, cells, named, founder_count)
        self.strains = self._strains.names
        self.has_consequences = "consequence" in self._layout.roles

    def regions(self, lineages: Lineages) -> Regions:
        reader = self._strains.reader(lineages)
        chromosome = self._quoted(self._layout.roles["chromosome"])
        position = self._quoted(self._layout.roles["position"])
        cells = [
            "''" if column is None else f"coalesce(CAST({self._quoted(column)} AS TEXT), '')"
            for column in reader.columns
        ]
        everything = (
            f"SELECT CAST({chromosome} AS TEXT), CAST({position} AS INTEGER), {', '.join(cells)} "
            f"FROM variants WHERE {chromosome} NOT NULL AND {position} NOT NULL"
        )
        region = f"{everything} AND {chromosome} = ? AND {position} BETWEEN ? AND ?"
        region += f" ORDER BY {position}"
        with _opened(self._path, reader.source) as database:
            plan = database.execute(f"EXPLAIN QUERY PLAN {region}", ["", 0, 0])
            if not any(step.startswith("SEARCH") for *_, step in plan):
                return StoredRegions(reader.alleles(_rows(database.execute(everything))))
            # Stepping through the index is quick, where SELECT DISTINCT would read all of it.
            following = f"SELECT min({chromosome}) FROM variants WHERE {chromosome} > ?"
            values = {}
            (value,) = database.execute(f"SELECT min({chromosome}) FROM variants").fetchone()
            while value is not None:
                values[str(value)] = value
                (value,) = database.execute(following, [value]).fetchone()
        return _IndexedSqlite(self._path, reader, region, values, list(values))

    def _quoted(self, column: int) -> str:
        """Quote a column's name, which SQL cannot take as a parameter."""
        return '"' + self._layout.header[column].replace('"', '""') + '"'


@contextmanager
def _opened(path: Path, source: str) -> Iterator[sqlite3.Connection]:
    with reading(source), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as opened:
        yield opened


def _rows(cursor: sqlite3.Cursor) -> Iterator[Row]:
    return ((row[0], row[1], 0, row[2:]) for row in cursor)


@dataclass
class _IndexedSqlite:
    path: Path
    reader: RowReader
    query: str
    stored_as: dict[str, object]  # each chromosome's value in the table, which may be a number
    chromosomes: list[str]
    is_indexed: bool = True

    def read(self, chromosome: str, start: int, end: int) -> Iterator[Allele]:
        with _opened(self.path, self.reader.source) as database:
            cursor = database.execute(self.query, [self.stored_as[chromosome], start, end])
            for _, allele in self.reader.alleles(_rows(cursor)):
                yield allele
