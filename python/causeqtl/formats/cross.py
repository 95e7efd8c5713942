"""R/qtl's csv cross: traits, then markers, with their map below the header."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.annotation import standardise
from causeqtl.formats.delimited import DelimitedFile, leading_blanks
from causeqtl.formats.frames import ID_COLUMN
from causeqtl.formats.grid import Grid
from causeqtl.formats.text import read_grid

_POSITION = re.compile(r"-?[\d.,]+([eE][-+]?\d+)?")
_CHROMOSOME = re.compile(r"(chr|lg)?(\d{1,2}[A-Z]?|[IVXYZW]+|MT?|un)", re.IGNORECASE)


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


def cross_genotypes(file: DelimitedFile) -> Grid:
    traits, lines = leading_blanks(file.examined[0]), _map_lines(file)
    grid = _columns(file, list(range(traits, len(file.header))))
    fields = [cells[traits : len(file.header)] for cells in file.examined[:lines]]
    if len(fields[-1]) < len(grid.columns):
        raise InputError(f"{file.source}: its map ends before the last marker.")
    records = pd.DataFrame(fields, ["chromosome", "cM"][:lines], grid.columns, dtype=object).T
    return replace(grid, annotation=standardise(records, file.source))


def cross_traits(file: DelimitedFile, as_genes: bool) -> Grid | None:
    columns = [i for i in range(leading_blanks(file.examined[0])) if i != _id_column(file)]
    if not columns:
        return None
    grid = _columns(file, columns)
    if not as_genes:
        return grid
    design = np.isnan(grid.numbers).all(axis=0) | grid.columns.str.lower().isin(["sex", "pgm"])
    if design.any():
        file.notes.append(f"not taken as genes: {examples(grid.columns[design])}")
    return grid.take_columns(np.flatnonzero(~design))


def _map_lines(file: DelimitedFile) -> int:
    traits = leading_blanks(file.examined[0])
    return 2 if leading_blanks(file.examined[1]) >= traits else 1


def _id_column(file: DelimitedFile) -> int | None:
    names = file.header[: leading_blanks(file.examined[0])]
    return next((i for i, name in enumerate(names) if ID_COLUMN.fullmatch(name)), None)


def _columns(file: DelimitedFile, columns: list[int]) -> Grid:
    ids = _id_column(file)
    if ids is None:
        file.notes.append("no column is called id, so samples are numbered from 1, as in R/qtl")
    rows = (
        [str(number) if ids is None else cells[ids], *(cells[i] for i in columns)]
        for number, cells in enumerate(islice(file.records(), _map_lines(file), None), 1)
    )
    return read_grid(file.with_rows(["id", *(file.header[i] for i in columns)], rows))[0]
