"""Apply the user's choices for the inputs: reading options, columns and the map of sample IDs."""

import re
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.arrays import Mask
from causeqtl.base.errors import InputError, examples, suggestion
from causeqtl.base.settings import Names
from causeqtl.data.layers import EQTL_STATISTICS, EXPRESSION
from causeqtl.formats.sources import Source
from causeqtl.formats.tables.declared import Table
from causeqtl.formats.tables.grid import MISSING_SPELLINGS, Grid, text_index
from causeqtl.formats.tables.identifiers import UNNAMED, column_position

_KEYS = [field.name for field in fields(Table)][1:]  # all but the path
_KEYS_OF_LISTS = ("columns", "categories", "roles")
_ID_HEADING = re.compile(r"id$|sample", re.IGNORECASE)
_GENOTYPE_HEADING = re.compile(r"dna|geno")


def with_choices(
    given: Mapping[str, Any], layers: Collection[str], read: Names | None, covariates: Names | None
) -> dict[str, Table]:
    """Return a Table for each input and layer, with `read` and the covariate columns applied."""
    required = ("genotypes", *layers)
    tables = {}
    for role, table in given.items():
        if table is not None or role in required:
            tables[role] = table if isinstance(table, Table) else Table(table)
    if read is not None:
        for option in checks.names(read):
            tables |= _with_option(option, tables, layers)
    if covariates is not None:
        sheet = tables.get("covariates") or tables.get("phenotypes") or tables["genotypes"]
        tables["covariates"] = replace(sheet, columns=checks.names(covariates))
    return tables


def _with_option(
    option: str, tables: Mapping[str, Table], layers: Collection[str]
) -> dict[str, Table]:
    """Apply one INPUT.KEY=VALUE, and return the tables that it changes.

    The input "expression" or "eqtl_statistics" stands for every layer, unless one has that name.
    """
    target, equals, value = option.partition("=")
    named_input, _, key = target.rpartition(".")
    roles = []
    if named_input in tables:
        roles = [named_input]
    elif named_input in (EXPRESSION, EQTL_STATISTICS):
        roles = list(layers)
    if not equals or not roles or key not in _KEYS:
        raise InputError(
            f"read takes INPUT.KEY=VALUE, not {option!r}. The inputs here are "
            f"{', '.join(tables)}; the keys are {', '.join(_KEYS)}."
        )
    choice: Any = value.split("+") if key in _KEYS_OF_LISTS else value
    return {role: replace(tables[role], **{key: choice}) for role in roles}


def chosen_columns(grid: Grid, choices: Table) -> Grid:
    """Keep the chosen columns of a (samples, columns) Grid, and mark the categorical ones."""
    columns = [] if choices.columns is None else checks.names(choices.columns)
    categories = [] if choices.categories is None else checks.names(choices.categories)
    for name in [*columns, *categories]:
        if name not in grid.columns:
            raise InputError(
                f"{grid.source} has no column {name!r}.{suggestion(name, grid.columns)} It has "
                f"{examples(grid.columns, 8)}."
            )
    if choices.columns is not None:
        grid = grid.take_columns(np.flatnonzero(grid.columns.isin(columns)))
    return replace(grid, categorical=grid.categorical.union(categories))


def sample_names(records: pd.DataFrame, sides: list[pd.Index], source: Source) -> dict[str, str]:
    """Read a sample map into a dictionary from the other inputs' IDs to the genotypes' IDs.

    `sides` holds the labels of each axis of the genotypes that may be their samples.
    """
    records = _two_id_columns(records, sides, source)
    rows = np.vstack([records.columns, records.to_numpy()])  # the header too, as there may be none
    genotype_column = _genotype_column(rows, sides, source.name)
    other_column = 1 - genotype_column
    pairs = pd.DataFrame({"other": rows[:, other_column], "genotype": rows[:, genotype_column]})
    pairs = pairs.drop_duplicates()
    is_incomplete = pairs.map(str.casefold).isin(MISSING_SPELLINGS).any(axis=1)
    pairs = pairs[~is_incomplete]
    repeats = pairs["other"][pairs["other"].duplicated()]
    if len(repeats):
        raise InputError(
            f"{source.name} pairs {repeats.iloc[0]!r} with two samples. Keep one row for it."
        )
    return dict(zip(pairs["other"], pairs["genotype"], strict=True))


def _count_genotyped(column: pd.Series | np.ndarray, sides: list[pd.Index]) -> int:
    """Count the genotypes' samples that a column names, on the axis where it names the most."""
    return int(max(side.isin(column).sum() for side in sides))


def _two_id_columns(records: pd.DataFrame, sides: list[pd.Index], source: Source) -> pd.DataFrame:
    """Reduce a sample sheet to the two columns of a sample map."""
    if source.choices.columns is not None:
        header = list(records.columns)
        chosen = checks.names(source.choices.columns)
        records = records.iloc[:, [column_position(header, name, source.name) for name in chosen]]
    if records.shape[1] == 3 and records.columns[0] in UNNAMED:  # row numbers
        records = records.iloc[:, 1:]
    if records.shape[1] > 2:
        kept = _likely_id_columns(records, sides)
        if kept.sum() == 2:
            source.notes.append(f"used only the columns {examples(records.columns[kept])}")
            records = records.loc[:, kept]
    if records.shape[1] != 2:
        raise InputError(
            f"{source.name} needs two columns of IDs; it has {examples(records.columns, 8)}. "
            'Say which: cq.Table(…, columns=["A", "B"]) (--read "sample_map.columns=A+B").'
        )
    return records


def _likely_id_columns(records: pd.DataFrame, sides: list[pd.Index]) -> Mask:
    """Mark the column of the genotypes' IDs, and the others that have no value twice.

    If that does not make two columns, the others must also have a heading that suggests IDs.
    """
    columns = [column for _, column in records.items()]
    genotype_column = np.argmax([_count_genotyped(column, sides) for column in columns])
    kept = np.array([column.is_unique for column in columns])
    kept[genotype_column] = True
    if kept.sum() != 2:
        kept &= [bool(_ID_HEADING.search(name)) for name in records.columns]
        kept[genotype_column] = True
    return kept


def _genotype_column(rows: np.ndarray, sides: list[pd.Index], source: str) -> int:
    """Say which of a sample map's two columns has the genotypes' IDs. Row 0 is its header."""
    matches = [_count_genotyped(column, sides) for column in rows.T]
    if not max(matches):
        raise InputError(
            f"{source} names none of the genotypes' samples: it has {examples(rows[-1])}."
        )
    is_clear = min(matches) <= max(matches) / 2
    if is_clear or (rows[1:, 0] == rows[1:, 1]).all():
        return int(np.argmax(matches))
    by_heading = [column for column in (0, 1) if _GENOTYPE_HEADING.search(rows[0, column].lower())]
    if len(by_heading) != 1:
        raise InputError(
            f"{source}: both columns match the genotypes' samples. Call theirs 'genotypes'."
        )
    return by_heading[0]


def translated(
    grid: Grid, names: Mapping[str, str], known: pd.Index, role: str, notes: list[str]
) -> Grid:
    """Rename a table's samples to the genotypes' IDs, unless it already uses those.

    The expression is always translated if the sample map `names` lists any of its labels.
    """
    in_rows = grid.samples_in_rows or grid.rows.isin(names).sum() >= grid.columns.isin(names).sum()
    side = "rows" if in_rows else "columns"
    labels = getattr(grid, side)
    mapped = labels.isin(names)
    if not mapped.any():
        return grid
    translations = text_index(
        [names.get(label, f"{label} (not in sample_map)") for label in labels]
    )
    if role != "expression":
        already_known = labels.isin(known).sum()
        if already_known > 2 * mapped.sum():
            return grid
        if 2 * already_known > mapped.sum() and (translations != labels)[mapped].any():
            raise InputError(
                f"{grid.source} has IDs that are in both columns of sample_map, so they could be "
                "either. Translate the IDs yourself."
            )
    notes.append(f"translated {mapped.sum():,} sample IDs by sample_map")
    # An ID that the map lacks stays as it is, unless it would take another sample's place.
    is_taken = labels.isin(translations) | labels.isin(list(names.values()))
    new_labels = translations.where(mapped | is_taken, labels)
    original_ids = labels.where(mapped, new_labels)
    return replace(grid, **{side: new_labels}, own_ids=original_ids).oriented(side)
