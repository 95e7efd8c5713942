"""Read the tables inside binary files: Excel workbooks, Parquet and AnnData."""

import csv
import io
import warnings
from collections.abc import Collection, Iterable, Iterator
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
_ROLES_IN_X = ("genotypes", "expression")  # the inputs that AnnData holds in its matrix X


def workbook_sheet(
    path: Path, chosen: str | None, role: str, source: str, notes: list[str]
) -> DelimitedFile:
    """Read the chosen worksheet, or else the one named after the role, or the only one in use."""
    import openpyxl

    with reading(source), warnings.catch_warnings(), path.open("rb") as stream:
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            sheets = {sheet.title: sheet for sheet in book.worksheets if any(_rows(sheet))}
            title = _title_to_read(sheets.keys(), chosen, role, source)
            rows = [] if title is None else list(_rows(sheets[title]))
    return sheet_of_cells(rows, source, notes)


def _title_to_read(
    titles: Collection[str], chosen: str | None, role: str, source: str
) -> str | None:
    """Pick one of the titles of the sheets that hold cells, or None if there is no such sheet."""
    if chosen is not None:
        if chosen not in titles:
            raise InputError(f"{source} has no sheet {chosen!r}; it has {examples(titles)}.")
        return chosen
    for title in titles:
        if title.lower().rstrip("s ") == role.rstrip("s"):
            return title
    if len(titles) > 1:
        raise InputError(
            f"{source} has several sheets, {examples(titles)}. Call the one to read "
            f"{role!r}, or {how_to_say(role, 'sheet', next(iter(titles)))}"
        )
    return next(iter(titles), None)


def sheet_of_cells(
    rows: Iterable[tuple[int, list[str]]], source: str, notes: list[str]
) -> DelimitedFile:
    """Make a DelimitedFile from numbered rows of cells, padding short rows with empty cells."""
    rows = list(rows)
    width = max((len(cells) for _, cells in rows), default=0)
    lines = []
    for number, cells in rows:
        line = io.StringIO()
        padded = cells + [""] * (width - len(cells))
        csv.writer(line, "excel-tab", lineterminator="").writerow(padded)
        lines.append((number, " ".join(line.getvalue().splitlines())))
    return DelimitedFile(lines, source, notes, separator="\t")


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells, as text, of each row of a worksheet that is not blank."""
    sheet.reset_dimensions()  # some programs record too small a size
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        # A date comes with the time of midnight, which its cell does not show.
        cells = [identifier(value).removesuffix(" 00:00:00") for value in row]
        if any(cells):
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
    data = _read_h5ad(given, sheet.role, source) if isinstance(given, Path) else given
    obs = data.obs
    if list(obs.index) == list(map(str, range(len(obs)))):  # the names that AnnData makes up
        obs = obs.reset_index(drop=True)
    if sheet.role not in _ROLES_IN_X:
        return replace(sheet, cells=obs).plain().oriented("rows")
    if data.X is None:
        raise InputError(f"{source} has no X. Put the layer to analyse there, and save it again.")
    require_table_memory(source, len(obs), len(data.var))
    samples = _samples_of_obs(obs, sheet)
    values = data.X[:]  # slicing loads a matrix that is backed by a file
    if hasattr(values, "toarray"):
        values = values.toarray()
    grid = frame_grid(pd.DataFrame(values, columns=data.var.index), samples, source)
    fields = frame_records(data.var).rename(columns=identifier).set_axis(grid.columns)
    return replace(grid, annotation=standardise(fields, source))


def _read_h5ad(path: Path, role: str, source: str) -> SimpleNamespace:
    """Load `obs` and `var` from an h5ad file, and `X` only if the role needs it."""
    anndata = optional_library("anndata", source)
    with reading(source), warnings.catch_warnings(), import_module("h5py").File(path) as file:
        warnings.simplefilter("ignore")  # duplicate names get our own message
        read_element = getattr(anndata, "io", anndata.experimental).read_elem
        obs = read_element(file["obs"])
        var = read_element(file["var"])
        reads_matrix = "X" in file and role in _ROLES_IN_X
        require_table_memory(source, len(obs), len(var) if reads_matrix else 0)
        matrix = read_element(file["X"]) if reads_matrix else None
    return SimpleNamespace(obs=obs, var=var, X=matrix)


def _samples_of_obs(obs: pd.DataFrame, sheet: Sheet) -> pd.Index:
    """Return the sample IDs: the index of `obs`, unless it is automatic or a column was chosen."""
    if not has_automatic_index(obs) and sheet.choices.id_column is None:
        return labels_of(obs.index)
    # The search for IDs expects a column of values beside them, so it is given one.
    with_values = obs.assign(**{" ": 0})
    return replace(sheet, cells=with_values).plain(narrow=True).rows
