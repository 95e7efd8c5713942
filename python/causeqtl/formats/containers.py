"""Tables inside binary files: Excel workbooks, Parquet and AnnData."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, examples, optional_library, reading
from causeqtl.base.limits import require_table_memory
from causeqtl.formats.annotation import standardise
from causeqtl.formats.delimited import DelimitedFile, joined
from causeqtl.formats.frames import frame_grid, frame_records
from causeqtl.formats.grid import Grid


def workbook_sheet(path: Path, role: str, source: str, notes: list[str]) -> DelimitedFile:
    """The only sheet that holds anything, or the one named after the role."""
    openpyxl = optional_library("openpyxl", source)
    with reading(source), warnings.catch_warnings(), path.open("rb") as stream:
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            sheets = {sheet.title: sheet for sheet in book.worksheets if any(_lines(sheet))}
            named = [name for name in sheets if name.lower().rstrip("s ") == role.rstrip("s")]
            if len(sheets) > 1 and not named:
                raise InputError(
                    f"{source} has several sheets, {examples(sheets)}. Call the one to read "
                    f"{role!r}, or save it alone."
                )
            lines = [line for name in named[:1] or sheets for line in _lines(sheets[name])]
    # A sheet does not store the empty cells at the end of a row.
    width = max((cells for _, cells, _ in lines), default=0)
    padded = ((number, text + "\t" * (width - cells)) for number, cells, text in lines)
    return DelimitedFile(padded, source, notes, separator="\t")


def _lines(sheet: Any) -> Iterator[tuple[int, int, str]]:
    sheet.reset_dimensions()  # some programs record too small a size
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if any(cells := [identifier(value) for value in row]):
            yield number, len(cells), joined(cells, "\t")


def parquet_frame(path: Path, source: str) -> pd.DataFrame:
    from pyarrow import parquet

    with reading(source), parquet.ParquetFile(path) as file:
        require_table_memory(source, file.metadata.num_rows, file.metadata.num_columns)
        return file.read(use_pandas_metadata=True).to_pandas()


def is_anndata(given: object) -> bool:
    return all(hasattr(given, name) for name in ("obs", "var", "X"))


def anndata_table(given: Any, observations: bool, source: str) -> Grid:
    """`obs`, or `X` with the annotation in `var`; from a file or an AnnData."""
    if isinstance(given, Path):
        anndata = optional_library("anndata", source)
        with reading(source), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # duplicate names get our own message
            opened = anndata.read_h5ad(given, backed="r")
            with closing(opened.file):
                return anndata_table(opened, observations, source)
    if observations:
        return frame_grid(given.obs, source)
    if given.X is None:
        raise InputError(f"{source} has no X. Put the layer to analyse there.")
    require_table_memory(source, *given.shape)
    values = given.X[:]
    values = values.toarray() if hasattr(values, "toarray") else values
    grid = frame_grid(pd.DataFrame(values, given.obs_names, given.var_names), source)
    fields = frame_records(given.var).iloc[:, 1:].set_axis(grid.columns)
    return replace(grid, annotation=standardise(fields, source))
