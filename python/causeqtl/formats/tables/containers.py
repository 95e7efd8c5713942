"""Read the tables inside binary files: Excel workbooks, Parquet and AnnData."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, examples, optional_library, reading
from causeqtl.base.limits import require_table_memory
from causeqtl.formats.annotation.columns import standardise
from causeqtl.formats.tables.data_frames import frame_grid, frame_records, has_automatic_index
from causeqtl.formats.tables.declared import how_to_say
from causeqtl.formats.tables.delimited import DelimitedFile
from causeqtl.formats.tables.grid import Grid
from causeqtl.formats.tables.identifiers import labels_of
from causeqtl.formats.tables.raw import Sheet

WORKBOOKS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")


def workbook_sheet(
    path: Path, chosen: str | None, role: str, source: str, notes: list[str]
) -> DelimitedFile:
    """Read the chosen worksheet, or else the one named after the role, or the only one in use."""
    openpyxl = optional_library("openpyxl", source)
    with reading(source), warnings.catch_warnings(), path.open("rb") as stream:
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            sheets = {sheet.title: sheet for sheet in book.worksheets if any(_rows(sheet))}
            named = [name for name in sheets if name.lower().rstrip("s ") == role.rstrip("s")]
            if chosen is not None and chosen not in sheets:
                raise InputError(f"{source} has no sheet {chosen!r}; it has {examples(sheets)}.")
            if len(sheets) > 1 and not named and chosen is None:
                raise InputError(
                    f"{source} has several sheets, {examples(sheets)}. Call the one to read "
                    f"{role!r}, or {how_to_say(role, 'sheet', next(iter(sheets)))}"
                )
            wanted = [chosen] if chosen is not None else named[:1] or sheets
            rows = [row for name in wanted for row in _rows(sheets[name])]
    return sheet_of_cells(rows, source, notes)


def sheet_of_cells(
    rows: Iterable[tuple[int, list[str]]], source: str, notes: list[str]
) -> DelimitedFile:
    """Make a DelimitedFile from numbered rows of cells, padding short rows with empty cells."""
    rows, lines = list(rows), []
    width = max((len(cells) for _, cells in rows), default=0)
    for number, cells in rows:
        line = io.StringIO()
        padded = cells + [""] * (width - len(cells))
        csv.writer(line, "excel-tab", lineterminator="").writerow(padded)
        lines.append((number, " ".join(line.getvalue().splitlines())))
    return DelimitedFile(lines, source, notes, separator="\t")


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs record too small a size
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if any(cells := [identifier(value).removesuffix(" 00:00:00") for value in row]):
            yield number, cells


def parquet_frame(path: Path, source: str) -> pd.DataFrame:
    from pyarrow import parquet

    with reading(source), parquet.ParquetFile(path) as file:
        require_table_memory(source, file.metadata.num_rows, file.metadata.num_columns)
        return file.read(use_pandas_metadata=True).to_pandas()


def is_anndata(given: object) -> bool:
    return all(hasattr(given, name) for name in ("obs", "var", "X"))


def anndata_table(given: Any, sheet: Sheet) -> Grid:
    """Read an AnnData object or an h5ad file as (samples, columns).

    Genotypes and expression come from `X`, with their annotation from `var`. Any other input comes
    from `obs`.
    """
    source = sheet.source
    if isinstance(given, Path):
        anndata = optional_library("anndata", source)
        with reading(source), warnings.catch_warnings(), import_module("h5py").File(given) as file:
            warnings.simplefilter("ignore")  # duplicate names get our own message
            read = getattr(anndata, "io", anndata.experimental).read_elem
            parts = {name: read(file[name]) for name in ("obs", "var")}
            wanted = "X" in file and sheet.role in ("genotypes", "expression")
            require_table_memory(source, len(parts["obs"]), len(parts["var"]) * wanted)
            given = SimpleNamespace(**parts, X=read(file["X"]) if wanted else None)
    obs = given.obs
    if list(obs.index) == list(map(str, range(len(obs)))):  # the names that AnnData makes up
        obs = obs.reset_index(drop=True)
    if sheet.role not in ("genotypes", "expression"):
        return replace(sheet, cells=obs).plain().oriented("rows")
    if given.X is None:
        raise InputError(f"{source} has no X. Put the layer to analyse there, and save it again.")
    require_table_memory(source, len(obs), len(given.var))
    samples = labels_of(obs.index)
    if has_automatic_index(obs) or sheet.choices.id_column is not None:
        # With a column beside them, as a table has, and every column a possible ID.
        samples = replace(sheet, cells=obs.assign(**{" ": 0})).plain(narrow=True).rows
    values = given.X[:]  # which reads one that is backed by a file
    values = values.toarray() if hasattr(values, "toarray") else values
    grid = frame_grid(pd.DataFrame(values, columns=given.var.index), samples, source)
    fields = frame_records(given.var).rename(columns=identifier).set_axis(grid.columns)
    return replace(grid, annotation=standardise(fields, source))
