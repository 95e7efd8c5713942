"""Choose the reader for an input by its suffix, first lines or header, and run it."""

import re
from dataclasses import replace

import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.formats.annotation import headerless
from causeqtl.formats.crosses import rqtl
from causeqtl.formats.crosses.qtl2 import Cross
from causeqtl.formats.crosses.qtl2_files import MAP_UNITS
from causeqtl.formats.genotypes import breeding
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.layouts import are_summary_statistics
from causeqtl.formats.tables import containers, exports, expression, plink, stacked
from causeqtl.formats.tables.data_frames import frame_grid
from causeqtl.formats.tables.delimited import DelimitedFile, read_lines
from causeqtl.formats.tables.grid import Grid, text_index
from causeqtl.formats.tables.raw import Sheet
from causeqtl.formats.tables.splitting import Lines

_BY_FIRST_LINES = {
    r"#1\.[23]\b": expression.gct,
    r"(?s)\^(DATABASE|SERIES)\b(?!.*\^DATASET)": expression.refuse_family_soft,
    r"!Series_|!series_matrix_table_begin": expression.series_matrix,
    r"(?i)<(Numeric|Marker|Phenotype|Trait|Covariate)>": breeding.tassel,
    r"(\"?#.*\n)*@(name|type|mat|pat)\s*:": breeding.genenetwork,
}
_BY_HEADER = (exports.read, plink.read, expression.read, breeding.read)
# These readers heed the user's id_column. Beside it, the others give way to a plain table.
_HEEDING_ID_COLUMN = (exports.read, expression.read)
_NO_SAMPLES = text_index([])
# A format's signature is sought in the beginnings of its first lines.
_SIGNATURE_LINES = 60
_SIGNATURE_WIDTH = 200


def read_grid(source: Source, known: pd.Index = _NO_SAMPLES) -> Grid:
    """Read an input as a Grid of values, with samples in rows if its format or Table says where.

    `known` holds the labels that may be samples in the inputs read so far.
    """
    sheet = Sheet(pd.DataFrame(), source.role, source.name, source.notes, source.choices, known)
    grid = _grid(source, sheet)
    if source.role == "expression":
        genes_in_rows = grid.transposed() if grid.samples_in_rows else grid
        renamed = expression.without_file_names(genes_in_rows, known, source.notes)
        if renamed is not genes_in_rows:
            grid = renamed.oriented("columns")
    samples_in = source.choices.samples_in
    if grid.samples_in_rows or samples_in is None:
        return grid
    return grid.oriented(samples_in)


def _grid(source: Source, sheet: Sheet) -> Grid:
    """Read an input of any kind. `sheet` has no cells yet, only what a reader needs besides."""
    if source.cross is not None:
        return _grid_of_cross(source, source.cross)
    if source.has_suffix(".h5ad") or containers.is_anndata(source.given):
        source.anndata = containers.anndata_table(source.path or source.given, sheet)
        return source.anndata
    earlier_notes = len(source.notes)
    cells = frame_or_workbook(source)
    if isinstance(cells, pd.DataFrame):
        return _grid_by_header(source, replace(sheet, cells=cells))

    lines = _lines(source) if cells is None else cells.lines
    stacked_notes: list[str] = []
    grid = stacked.read(lines, replace(sheet, notes=stacked_notes))
    if grid is not None:
        # A stacked table has no plain header, so any notes on a workbook's header are dropped.
        source.notes[earlier_notes:] = stacked_notes
        return grid
    if cells is None:
        grid = _grid_by_first_lines(source, lines, sheet)
        if grid is not None:
            return grid
        cells = _cells_of_text(source, lines, sheet.known)
    return _grid_by_header(source, replace(sheet, cells=cells))


def _grid_by_first_lines(source: Source, lines: Lines, sheet: Sheet) -> Grid | None:
    """Read a text file whose suffix or first lines show its format, or return None."""
    if source.has_suffix(".gct", ".gct.gz"):
        return expression.gct(lines, sheet)
    start = "\n".join(line[:_SIGNATURE_WIDTH] for _, line in lines[:_SIGNATURE_LINES])
    for signature, reader in _BY_FIRST_LINES.items():
        if re.match(signature, start):
            return reader(lines, sheet)
    return None


def _cells_of_text(source: Source, lines: Lines, known: pd.Index) -> DelimitedFile:
    """Split a text file into a header and rows of cells."""
    lines = expression.with_whole_header(exports.section(lines))
    cells = rqtl.unrotated(lines, source.name, source.notes) or _text(source, lines)
    if source.role == "genotypes":
        breeding.refuse_without_ids(cells)
    elif source.role != "expression":
        cells = plink.without_header(cells, lines, known)
    return cells


def _grid_by_header(source: Source, sheet: Sheet) -> Grid:
    """Read cells in the format that their header shows, or else as a plain table."""
    if source.role == "phenotypes" and are_summary_statistics(sheet.header):
        raise InputError(
            f"{source.name} holds the summary statistics of a GWAS. Leave it out of the Study, and "
            "give it to mediate as gwas= (--gwas)."
        )
    if isinstance(sheet.cells, DelimitedFile) and rqtl.is_cross(sheet.cells):
        calls, traits = rqtl.read(sheet)
        return _part_of_cross(source, calls, traits)
    if sheet.header:
        for reader in _BY_HEADER if source.choices.id_column is None else _HEEDING_ID_COLUMN:
            grid = reader(sheet)
            if grid is not None:
                return grid
    return sheet.plain()


def read_records(source: Source) -> pd.DataFrame:
    """Read an input as a data frame of text, as suits annotation and lists of names."""
    cells = frame_or_workbook(source)
    if cells is None:
        lines = exports.section(_lines(source))
        table = headerless.read(lines, source.label, source.name)
        if table is not None:
            return table
        cells = _text(source, lines)
    sheet = Sheet(cells, source.role, source.name, source.notes, source.choices, _NO_SAMPLES)
    records = sheet.records()
    if isinstance(cells, pd.DataFrame) and isinstance(cells.index, pd.RangeIndex):
        # An index without a name only numbers the rows.
        return records.iloc[:, 1:] if cells.index.name is None else records
    # qtl2 leaves a map's unit to the name of its file.
    units = [unit for kind, unit in MAP_UNITS.items() if kind in source.label.lower()]
    return records.rename(columns={"pos": units[0]}) if len(units) == 1 else records


def _lines(source: Source) -> Lines:
    assert source.path is not None
    return read_lines(source.path, source.name)


def _text(source: Source, lines: Lines) -> DelimitedFile:
    samples_file = plink.samples_file(lines, source.name, source.notes, source.has_suffix(".fam"))
    return samples_file or DelimitedFile(lines, source.name, source.notes)


def frame_or_workbook(source: Source) -> pd.DataFrame | DelimitedFile | None:
    """Return the cells of an object, a Parquet file or a workbook, or None for a text file."""
    if source.cross is not None:
        return source.cross.table(source.role, source.name)
    if source.path is None:
        return source.given.var if containers.is_anndata(source.given) else source.given
    if source.has_suffix(*containers.PARQUET):
        return containers.parquet_frame(source.path, source.name)
    if source.has_suffix(*containers.WORKBOOKS):
        sheet = source.choices.sheet
        return containers.workbook_sheet(
            source.path, sheet, source.title, source.name, source.notes
        )
    return None


def _grid_of_cross(source: Source, cross: Cross) -> Grid:
    """Take from a qtl2 cross, or a cross object from R, the table for this input's role."""
    table = cross.table(source.role, source.name, chosen=source.choices.columns is not None)
    grid = frame_grid(table, text_index(table.index.map(str)), source.name).oriented("rows")
    if source.role != "genotypes":
        return grid
    alleles = dict(zip(("other_allele", "counted_allele"), cross.alleles, strict=False))
    annotation = pd.DataFrame(alleles, grid.columns)
    return replace(grid, annotation=annotation, is_cross=True, cross_kind=cross.kind)


def _part_of_cross(source: Source, calls: Grid, traits: Grid | None) -> Grid:
    """Take from an R/qtl csv file the part for this input's role."""
    if source.role == "genotypes":
        source.traits = traits
        return replace(calls, is_cross=True)
    if traits is None:
        raise InputError(
            f"{source.name} looks like an R/qtl cross without traits, as the first cell below its "
            "header is empty. Give every row an ID."
        )
    return rqtl.as_genes(traits, source.notes) if source.role == "expression" else traits
