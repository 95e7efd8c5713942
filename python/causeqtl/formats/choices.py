"""Apply the user's choices for the inputs: reading options, columns and the map of sample IDs."""

import re
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.errors import InputError, examples, suggestion
from causeqtl.base.settings import Names
from causeqtl.data.layers import EXPRESSION
from causeqtl.formats.sources import Source
from causeqtl.formats.tables.declared import Table
from causeqtl.formats.tables.grid import MISSING_SPELLINGS, Grid, text_index
from causeqtl.formats.tables.identifiers import UNNAMED, column_position

_KEYS = [field.name for field in fields(Table)][1:]


def with_choices(
    given: Mapping[str, Any], layers: Collection[str], read: Names | None, covariates: Names | None
) -> dict[str, Table]:
    """Return a Table for each input and layer, with `read` and the covariate columns applied."""
    tables = {
        role: own if isinstance(own, Table) else Table(own)
        for role, own in given.items()
        if own is not None or role in ("genotypes", *layers)
    }
    for item in [] if read is None else checks.names(read):
        target, equals, value = item.partition("=")
        role, _, key = target.rpartition(".")
        roles = [role] if role in tables else list(layers) * (role == EXPRESSION)
        if not equals or not roles or key not in _KEYS:
            raise InputError(
                f"read takes INPUT.KEY=VALUE, not {item!r}. The inputs here are "
                f"{', '.join(tables)}; the keys are {', '.join(_KEYS)}."
            )
        choice: Any = value.split("+") if key in ("columns", "categories", "roles") else value
        tables |= {role: replace(tables[role], **{key: choice}) for role in roles}
    if covariates is not None:
        sheet = tables.get("covariates") or tables.get("phenotypes") or tables["genotypes"]
        tables["covariates"] = replace(sheet, columns=checks.names(covariates))
    return tables


def chosen_columns(grid: Grid, choices: Table) -> Grid:
    """Keep the chosen columns of a (samples, columns) Grid, and mark the categorical ones."""
    columns = [] if choices.columns is None else checks.names(choices.columns)
    categories = [] if choices.categories is None else checks.names(choices.categories)
    for name in (name for name in [*columns, *categories] if name not in grid.columns):
        raise InputError(
            f"{grid.source} has no column {name!r}.{suggestion(name, grid.columns)} It has "
            f"{examples(grid.columns, 8)}."
        )
    if choices.columns is not None:
        grid = grid.take_columns(np.flatnonzero(grid.columns.isin(columns)))
    return replace(grid, categorical=grid.categorical.union(categories))


def _id_columns(records: pd.DataFrame, sides: list[pd.Index], given: Source) -> pd.DataFrame:
    """Take from a sheet the genotypes' IDs, and the one other column that has no value twice."""
    if given.choices.columns is not None:
        header = list(records.columns)
        records = records.iloc[
            :,
            [
                column_position(header, own, given.name)
                for own in checks.names(given.choices.columns)
            ],
        ]
    if records.shape[1] == 3 and records.columns[0] in UNNAMED:
        records = records.iloc[:, 1:]
    if records.shape[1] > 2:
        columns = [column for _, column in records.items()]
        own = np.argmax([max(side.isin(column).sum() for side in sides) for column in columns])
        kept = np.array([i == own or column.is_unique for i, column in enumerate(columns)])
        named = [
            i == own or bool(re.search(r"(?i)id$|sample", n)) for i, n in enumerate(records.columns)
        ]
        if (kept := kept if kept.sum() == 2 else kept & named).sum() == 2:
            given.notes.append(f"used only the columns {examples(records.columns[kept])}")
            records = records.loc[:, kept]
    if records.shape[1] != 2:
        raise InputError(
            f"{given.name} needs two columns of IDs; it has {examples(records.columns, 8)}. "
            'Say which: cq.Table(…, columns=["A", "B"]) (--read "sample_map.columns=A+B").'
        )
    return records


def sample_names(records: pd.DataFrame, sides: list[pd.Index], given: Source) -> dict[str, str]:
    """Read a sample map into a dictionary from the other inputs' IDs to the genotypes' IDs.

    `sides` holds the labels of each axis of the genotypes that may be their samples.
    """
    records, source = _id_columns(records, sides, given), given.name
    rows = np.vstack([records.columns, records.to_numpy()])  # the header too, as there may be none
    matches = [max(side.isin(column).sum() for side in sides) for column in rows.T]
    if not max(matches):
        raise InputError(
            f"{source} names none of the genotypes' samples: it has {examples(rows[-1])}."
        )
    own = int(np.argmax(matches))
    if min(matches) > max(matches) / 2 and not (rows[1:, 0] == rows[1:, 1]).all():
        named = [i for i in (0, 1) if any(word in rows[0, i].lower() for word in ("dna", "geno"))]
        if len(named) != 1:
            raise InputError(
                f"{source}: both columns match the genotypes' samples. Call theirs 'genotypes'."
            )
        own = named[0]
    pairs = pd.DataFrame({"other": rows[:, 1 - own], "own": rows[:, own]}).drop_duplicates()
    pairs = pairs[~pairs.map(str.casefold).isin(MISSING_SPELLINGS).any(axis=1)]
    if len(twice := pairs["other"][pairs["other"].duplicated()]):
        raise InputError(f"{source} pairs {twice.iloc[0]!r} with two samples. Keep one row for it.")
    return dict(zip(pairs["other"], pairs["own"], strict=True))


def translated(
    grid: Grid, names: Mapping[str, str], known: pd.Index, role: str, notes: list[str]
) -> Grid:
    """Rename a table's samples to the genotypes' IDs, unless it already uses those.

    The expression is always translated if the sample map `names` lists any of its labels.
    """
    in_rows = grid.samples_in_rows or grid.rows.isin(names).sum() >= grid.columns.isin(names).sum()
    side = "rows" if in_rows else "columns"
    labels = getattr(grid, side)
    mapped, direct = labels.isin(names), labels.isin(known)
    new = text_index([names.get(label, f"{label} (not in sample_map)") for label in labels])
    if not mapped.any() or (role != "expression" and direct.sum() > 2 * mapped.sum()):
        return grid
    if role != "expression" and 2 * direct.sum() > mapped.sum() and (new != labels)[mapped].any():
        raise InputError(
            f"{grid.source} has IDs that are in both columns of sample_map, so they could be "
            "either. Translate the IDs yourself."
        )
    notes.append(f"translated {mapped.sum():,} sample IDs by sample_map")
    # An ID that the map lacks stands, unless it would take another sample's place.
    kept = new.where(mapped | labels.isin(new) | labels.isin(list(names.values())), labels)
    return replace(grid, **{side: kept}, own_ids=labels.where(mapped, kept)).oriented(side)
