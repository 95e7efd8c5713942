"""Choose the reader for an input by its suffix, first lines or header, and run it."""

import re
from dataclasses import replace

import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.formats.annotation import headerless
from causeqtl.formats.crosses import rqtl
from causeqtl.formats.crosses.qtl2 import MAP_UNITS, Cross
from causeqtl.formats.genotypes import breeding
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.layouts import are_summary_statistics
from causeqtl.formats.tables import containers, exports, expression, plink
from causeqtl.formats.tables.data_frames import frame_grid
from causeqtl.formats.tables.delimited import DelimitedFile, Lines, read_lines
from causeqtl.formats.tables.grid import Grid, text_index
from causeqtl.formats.tables.raw import Sheet

_BY_FIRST_LINES = {
    r"#1\.[23]\b": expression.gct,
    r"!Series_|!series_matrix_table_begin": expression.series_matrix,
    r"(?i)<(Numeric|Marker|Phenotype|Trait|Covariate)>": breeding.tassel,
    r"(\"?#.*\n)*@(name|type|mat|pat)\s*:": breeding.genenetwork,
}
_BY_HEADER = (exports.read, plink.read, expression.read, breeding.read)
_NO_SAMPLES = text_index([])


def read_grid(source: Source, known: pd.Index = _NO_SAMPLES) -> Grid:
    """Read an input as a Grid of values, with samples in rows if its format or Table says where.

    `known` holds the labels that may be samples in the inputs read so far.
    """
    sheet = Sheet(pd.DataFrame(), source.role, source.name, source.notes, source.choices, known)
    grid = _grid(source, sheet)
    if source.role == "expression":
        turned = grid.transposed() if grid.samples_in_rows else grid
        renamed = expression.without_file_names(turned, known, source.notes)
        grid = grid if renamed is turned else renamed.oriented("columns")
    chosen = source.choices.samples_in
    return grid if grid.samples_in_rows or chosen is None else grid.oriented(chosen)


def _grid(source: Source, sheet: Sheet) -> Grid:
    if source.cross is not None:
        return _grid_of_cross(source, source.cross)
    if source.has_suffix(".h5ad") or containers.is_anndata(source.given):
        source.anndata = containers.anndata_table(source.path or source.given, sheet)
        return source.anndata
    notes, cells = len(source.notes), frame_or_workbook(source)
    if not isinstance(cells, pd.DataFrame):
        lines = _lines(source) if cells is None else cells.lines
        if grid := exports.read_stacked(lines, replace(sheet, notes=(own := list[str]()))):
            source.notes[notes:] = own  # without those on a header that it does not have
            return grid
    if cells is None:
        if source.has_suffix(".gct", ".gct.gz"):
            return expression.gct(lines, sheet)
        start = "\n".join(line[:200] for _, line in lines[:60])
        for signature, reader in _BY_FIRST_LINES.items():
            if re.match(signature, start):
                return reader(lines, sheet)
        lines = expression.with_whole_header(exports.section(lines))
        cells = rqtl.unrotated(lines, source.name, source.notes) or _text(source, lines)
        if source.role == "genotypes":
            breeding.refuse_without_ids(cells)
        elif source.role != "expression":
            cells = plink.without_header(cells, lines, sheet.known)
    sheet = replace(sheet, cells=cells)
    if source.role == "phenotypes" and are_summary_statistics(sheet.header):
        raise InputError(
            f"{source.name} holds the summary statistics of a GWAS. Leave it out of the Study, and "
            "give it to mediate as gwas= (--gwas)."
        )
    if isinstance(cells, DelimitedFile) and rqtl.is_cross(cells):
        return _part_of_cross(source, *rqtl.read(sheet))
    for read in _BY_HEADER if sheet.header and source.choices.id_column is None else ():
        if (grid := read(sheet)) is not None:
            return grid
    return sheet.plain()


def read_records(source: Source) -> pd.DataFrame:
    """Read an input as a data frame of text, as suits annotation and lists of names."""
    if (cells := frame_or_workbook(source)) is None:
        lines = exports.section(_lines(source))
        if (table := headerless.read(lines, source.label, source.name)) is not None:
            return table
        cells = _text(source, lines)
    sheet = Sheet(cells, source.role, source.name, source.notes, source.choices, _NO_SAMPLES)
    records = sheet.records()
    if isinstance(cells, pd.DataFrame) and isinstance(cells.index, pd.RangeIndex):
        return records.iloc[:, int(cells.index.name is None) :]
    # qtl2 leaves a map's unit to the name of its file.
    units = [unit for kind, unit in MAP_UNITS.items() if kind in source.label.lower()]
    return records.rename(columns={"pos": units[0]}) if len(units) == 1 else records


def _lines(source: Source) -> Lines:
    assert source.path is not None
    return read_lines(source.path, source.name)


def _text(source: Source, lines: Lines) -> DelimitedFile:
    arguments = lines, source.name, source.notes
    return plink.samples_file(*arguments, source.has_suffix(".fam")) or DelimitedFile(*arguments)


def frame_or_workbook(source: Source) -> pd.DataFrame | DelimitedFile | None:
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


def _grid_of_cross(source: Source, whole: Cross) -> Grid:
    table = whole.table(source.role, source.name, source.choices.columns is not None)
    grid = frame_grid(table, text_index(table.index.map(str)), source.name).oriented("rows")
    if source.role != "genotypes":
        return grid
    alleles = dict(zip(("other_allele", "counted_allele"), whole.alleles, strict=False))
    annotation = pd.DataFrame(alleles, grid.columns)
    return replace(grid, annotation=annotation, is_cross=True, cross_kind=whole.kind)


def _part_of_cross(source: Source, calls: Grid, traits: Grid | None) -> Grid:
    if source.role == "genotypes":
        source.traits = traits
        return replace(calls, is_cross=True)
    if traits is None:
        raise InputError(
            f"{source.name} looks like an R/qtl cross without traits, as the first cell below its "
            "header is empty. Give every row an ID."
        )
    return rqtl.as_genes(traits, source.notes) if source.role == "expression" else traits
