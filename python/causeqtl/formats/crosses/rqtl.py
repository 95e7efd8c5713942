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
from causeqtl.formats.tables.delimited import DelimitedFile, leading_blanks
from causeqtl.formats.tables.grid import Grid, text_index
from causeqtl.formats.tables.identifiers import ID_COLUMN, are_whole, column_position, labels_of
from causeqtl.formats.tables.raw import Sheet
from causeqtl.formats.tables.splitting import Lines

_POSITION = re.compile(r"-?[\d.,]+([eE][-+]?\d+)?")
_CHROMOSOME = re.compile(r"(chr|lg)?(\d{1,2}[A-Z]?|[IVXYZW]+|MT?|un)", re.IGNORECASE)
# A trait's line in csvr has its name, a separator, and then an empty cell for the chromosome.
_ROTATED = re.compile(r'"?[^,;\t"]+"?([,;\t])(""|)\1(""|[^,;\t]*)\1')
_TOO_MANY_GENOTYPES = 20  # a table with so many distinct cells holds measurements


def is_cross(file: DelimitedFile) -> bool:
    """Say whether the line below the header is blank for traits, and has markers' chromosomes."""
    if len(file.examined) < 3:
        return False
    trait_count = leading_blanks(file.examined[0])
    width = len(file.header)
    chromosomes = file.examined[0][trait_count:width]
    if not (0 < trait_count < width and all(chromosomes)):
        return False
    # It could still be a plain table whose first cell is missing.
    if _map_lines(file) == 2:
        positions = file.examined[1][trait_count:width]
        return all(_POSITION.fullmatch(cell) for cell in positions if cell)
    genotypes = {cell for cells in file.examined[1:] for cell in cells[trait_count:]}
    if len(genotypes) >= _TOO_MANY_GENOTYPES or not all(map(_CHROMOSOME.fullmatch, chromosomes)):
        return False
    return trait_count > 1 or not genotypes.issuperset(chromosomes)


def unrotated(lines: Lines, source: str, notes: list[str]) -> DelimitedFile | None:
    """Transpose a csvr file into the csv layout, or return None for any other file.

    A csvr file starts with a trait, which has no chromosome, and ends with a marker, which has one.
    """
    if len(lines) < 2:
        return None
    _, first_line = lines[0]
    _, last_line = lines[-1]
    trait = _ROTATED.match(first_line)
    if not trait:
        return None
    separator = trait[1]
    if first_line.endswith(separator + separator) or _ROTATED.match(last_line):
        return None
    header = [str(column) for column in range(first_line.count(separator) + 1)]
    cells = DelimitedFile(lines, source, notes, separator, header).frame()
    file = sheet_of_cells(enumerate(cells.to_numpy().T.tolist(), 1), source, notes)
    return file if is_cross(file) else None


def read(sheet: Sheet) -> tuple[Grid, Grid | None]:
    """Return the genotypes as (samples, markers), and the traits as (samples, traits) or None."""
    trait_count = leading_blanks(sheet.cells.examined[0])
    map_lines = _map_lines(sheet.cells)
    cells = sheet.frame()
    genetic_map = cells.iloc[:map_lines, trait_count:].set_axis(["chromosome", "cM"][:map_lines]).T
    if (genetic_map.iloc[-1] == "").any():
        raise InputError(f"{sheet.source}: its map ends before the last marker.")
    cells = cells.iloc[map_lines:]
    id_column = _id_column(cells.iloc[:, :trait_count], sheet)
    if id_column is None:
        sheet.notes.append("no column is called id, so samples are numbered from 1, as in R/qtl")
        samples = text_index([str(number) for number in range(1, len(cells) + 1)])
    else:
        samples = labels_of(cells.iloc[:, id_column])
    genotypes = sheet.grid(cells.iloc[:, trait_count:], samples)
    genetic_map = genetic_map.set_axis(text_index(genetic_map.index))
    annotation = standardise(genetic_map[genetic_map.index != ""], sheet.source)
    trait_columns = [column for column in range(trait_count) if column != id_column]
    traits = None
    if trait_columns:
        traits = sheet.grid(cells.iloc[:, trait_columns], samples).oriented("rows")
    return replace(genotypes, annotation=annotation).oriented("rows"), traits


def as_genes(traits: Grid, notes: list[str]) -> Grid:
    """Take the traits of a cross as expression, leaving out sex, pgm and non-numeric columns."""
    is_text = np.isnan(traits.numbers).all(axis=0)
    left_out = is_text | traits.columns.str.lower().isin(["sex", "pgm"])
    if left_out.any():
        notes.append(f"not taken as genes: {examples(traits.columns[left_out])}")
    return traits.take_columns(np.flatnonzero(~left_out))


def _map_lines(file: DelimitedFile) -> int:
    """Count the lines of the map: one of chromosomes, and perhaps one of positions."""
    trait_count = leading_blanks(file.examined[0])
    return 2 if leading_blanks(file.examined[1]) >= trait_count else 1


def _id_column(traits: pd.DataFrame, sheet: Sheet) -> int | None:
    """Find the sample IDs among the traits, or return None if the samples are only numbered."""
    names = list(traits.columns)
    chosen = sheet.choices.id_column
    if chosen is not None:
        return column_position(names, chosen, sheet.source) if chosen else None
    columns = [labels_of(column) for _, column in traits.items()]
    distinct = [i for i, labels in enumerate(columns) if labels.is_unique and "" not in labels]
    called_id = [i for i, name in enumerate(names) if ID_COLUMN.fullmatch(name)]
    of_words = [i for i in distinct if _has_no_number(columns[i])]
    of_integers = [i for i in distinct if are_whole(columns[i])]
    # Integers may be IDs or a trait. As the only column, they are the IDs of the format csvs.
    if of_integers and not called_id and not of_words and len(names) > 1:
        candidate = names[of_integers[0]]
        raise InputError(
            f"{sheet.source} is an R/qtl cross with no column called id. Its samples could be "
            f'called by {candidate!r}, or by their row numbers (id_column=""). Say which: '
            + how_to_say(sheet.role, "id_column", candidate)
        )
    distinct_ids = [i for i in called_id if i in distinct]
    by_preference = distinct_ids + of_words + of_integers + called_id
    return by_preference[0] if by_preference else None


def _has_no_number(labels: pd.Index) -> bool:
    return bool(pd.to_numeric(labels.str.replace(",", "."), "coerce").isna().all())
