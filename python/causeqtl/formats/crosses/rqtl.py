"""Read R/qtl's csv format, and its transpose csvr.

The columns are traits and then markers, and the genetic map lies just below the header.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.annotation.columns import standardise
from causeqtl.formats.tables.containers import sheet_of_cells
from causeqtl.formats.tables.declared import how_to_say
from causeqtl.formats.tables.delimited import DelimitedFile, Lines, leading_blanks
from causeqtl.formats.tables.grid import Grid, text_index
from causeqtl.formats.tables.identifiers import ID_COLUMN, are_whole, column_position, labels_of
from causeqtl.formats.tables.raw import Sheet

_POSITION = re.compile(r"-?[\d.,]+([eE][-+]?\d+)?")
_CHROMOSOME = re.compile(r"(chr|lg)?(\d{1,2}[A-Z]?|[IVXYZW]+|MT?|un)", re.IGNORECASE)
_ROTATED = re.compile(r'"?[^,;\t"]+"?([,;\t])(""|)\1(""|[^,;\t]*)\1')


def is_cross(file: DelimitedFile) -> bool:
    if len(file.examined) < 3:
        return False
    traits, width = leading_blanks(file.examined[0]), len(file.header)
    chromosomes = file.examined[0][traits:width]
    if not (0 < traits < width and all(chromosomes)):
        return False
    # Otherwise this is a table whose first cell is missing.
    if _map_lines(file) == 2:
        return all(_POSITION.fullmatch(cell) for cell in file.examined[1][traits:width] if cell)
    genotypes = {cell for cells in file.examined[1:] for cell in cells[traits:]}
    named = all(map(_CHROMOSOME.fullmatch, chromosomes))
    return named and (traits > 1 or not genotypes.issuperset(chromosomes)) and len(genotypes) < 20


def unrotated(lines: Lines, source: str, notes: list[str]) -> DelimitedFile | None:
    """Transpose a csvr file into the csv layout, or return None for any other file.

    A csvr file starts with a trait, which has no chromosome, and ends with a marker, which has one.
    """
    found = _ROTATED.match(lines[0][1]) if len(lines) > 1 else None
    if not found or lines[0][1].endswith(found[1] * 2) or _ROTATED.match(lines[-1][1]):
        return None
    names = [str(i) for i in range(lines[0][1].count(found[1]) + 1)]
    cells = DelimitedFile(lines, source, notes, found[1], names).frame()
    file = sheet_of_cells(enumerate(cells.to_numpy().T.tolist(), 1), source, notes)
    return file if is_cross(file) else None


def read(sheet: Sheet) -> tuple[Grid, Grid | None]:
    """Return the genotypes as (samples, markers), and the traits as (samples, traits) or None."""
    count, lines = leading_blanks(sheet.cells.examined[0]), _map_lines(sheet.cells)
    cells = sheet.frame()
    fields = cells.iloc[:lines, count:].set_axis(["chromosome", "cM"][:lines]).T
    if (fields == "").any(axis=None) and (fields.iloc[-1] == "").any():
        raise InputError(f"{sheet.source}: its map ends before the last marker.")
    cells = cells.iloc[lines:]
    ids = _id_column(cells.iloc[:, :count], sheet)
    if ids is None:
        sheet.notes.append("no column is called id, so samples are numbered from 1, as in R/qtl")
    numbers = text_index([str(number + 1) for number in range(len(cells))])
    rows = numbers if ids is None else labels_of(cells.iloc[:, ids])
    genotypes = sheet.grid(cells.iloc[:, count:], rows)
    table = standardise(fields.set_axis(text_index(fields.index))[fields.index != ""], sheet.source)
    columns = [position for position in range(count) if position != ids]
    traits = sheet.grid(cells.iloc[:, columns], rows).oriented("rows") if columns else None
    return replace(genotypes, annotation=table).oriented("rows"), traits


def as_genes(traits: Grid, notes: list[str]) -> Grid:
    """Take the traits of a cross as expression, leaving out sex, pgm and non-numeric columns."""
    design = np.isnan(traits.numbers).all(axis=0) | traits.columns.str.lower().isin(["sex", "pgm"])
    if design.any():
        notes.append(f"not taken as genes: {examples(traits.columns[design])}")
    return traits.take_columns(np.flatnonzero(~design))


def _map_lines(file: DelimitedFile) -> int:
    traits = leading_blanks(file.examined[0])
    return 2 if leading_blanks(file.examined[1]) >= traits else 1


def _id_column(traits: pd.DataFrame, sheet: Sheet) -> int | None:
    names, chosen = list(traits.columns), sheet.choices.id_column
    if chosen is not None:
        return column_position(names, chosen, sheet.source) if chosen else None
    columns = [labels_of(column) for _, column in traits.items()]
    distinct = [i for i, own in enumerate(columns) if own.is_unique and "" not in own]
    named = [i for i, name in enumerate(names) if ID_COLUMN.fullmatch(name)]
    words = [i for i in distinct if _has_no_number(columns[i])]
    whole = [i for i in distinct if are_whole(columns[i])]
    if whole and not (named or words) and len(names) > 1:  # alone, it is csvs's column of IDs
        raise InputError(
            f"{sheet.source} is an R/qtl cross with no column called id. Its samples could be "
            f'called by {names[whole[0]]!r}, or by their row numbers (id_column=""). Say which: '
            + how_to_say(sheet.role, "id_column", names[whole[0]])
        )
    return next(iter([i for i in named if i in distinct] + words + whole + named), None)


def _has_no_number(labels: pd.Index) -> bool:
    return bool(pd.to_numeric(labels.str.replace(",", "."), "coerce").isna().all())
