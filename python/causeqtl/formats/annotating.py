"""Merge the inputs `markers` and `genes` into the annotation that came with the data."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.errors import InputError, examples
from causeqtl.data import positions
from causeqtl.formats.annotation.columns import other_genes, overridden, read_annotation
from causeqtl.formats.readers import read_records
from causeqtl.formats.sources import Source
from causeqtl.formats.tables.grid import text_index
from causeqtl.formats.tables.identifiers import column_position

_VERSIONED = r"(?:ENS[A-Z]*|[NX][MRP]_)\d+(?:\.\d+)?$"  # Ensembl's and RefSeq's IDs


def gene_annotation(
    own: Mapping[str, pd.DataFrame], ids: Mapping[str, pd.Index], source: Source | None
) -> pd.DataFrame:
    """Annotate the features of all layers, and then the genes that none of them measures.

    By layer, `own` is what its file says, and `ids` has the distinct names of those rows.
    """
    if source is None:
        return _joined([table.set_axis(ids[name]) for name, table in own.items()])
    records, tables = annotation_records(source), dict(own)
    keys = {name: _listed_as(table, records) for name, table in own.items()}
    listed = [name for name in own if len(own) == 1 or records.isin(set(keys[name])).any(axis=None)]
    for name in own:
        if name in (listed or own):
            tables[name] = annotated(own[name].set_axis(keys[name]), source, records)
        else:
            source.notes.append(f"no row for any feature of {name}")
    given = text_index([name for names in keys.values() for name in names]).unique()
    joined = _joined([table.set_axis(ids[name]) for name, table in tables.items()])
    return _with_other_genes(joined, given, source, records)


def _listed_as(features: pd.DataFrame, records: pd.DataFrame) -> pd.Index:
    """Give the names by which the records list the features: by any version, or else by symbol."""
    ids = features.index
    if ids.str.match(_VERSIONED).any():
        cells = (
            cell for _, column in records.items() for cell in column[column.str.match(_VERSIONED)]
        )
        versions = {cell.partition(".")[0]: cell for cell in reversed(list(cells))}
        exact = records.isin(set(ids)).to_numpy()
        present = set(records.to_numpy()[exact])
        ids = text_index(
            [own if own in present else versions.get(own.partition(".")[0], own) for own in ids]
        )
    if "symbol" not in features or features["symbol"].isna().all():
        return ids
    symbols = text_index(features["symbol"].where(features["symbol"].notna(), ids))
    by_id, by_symbol = (
        max(own.isin(column).sum() for _, column in records.items()) for own in (ids, symbols)
    )
    return symbols if by_symbol > 2 * by_id else ids


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Stack tables of gene annotation, with one row for each ID. Later tables fill only gaps."""
    if len(tables) == 1:
        return tables[0]
    if len(units := set(filter(None, map(positions.unit_of, tables)))) > 1:
        raise InputError(
            f"The layers' positions have different units, {examples(sorted(units))}. Give them "
            "all in one, in `genes`."
        )
    joined = pd.concat([table.dropna(axis=1, how="all") for table in tables])
    if joined.index.has_duplicates:
        joined = joined.groupby(level=0, sort=False).first()
    if units:
        joined["unit"] = units.pop()
    return joined.astype({"chromosome": "category"} if "chromosome" in joined else {})


def annotation_records(source: Source) -> pd.DataFrame:
    records = read_records(source)
    header, roles = list(records.columns), source.choices.stated_roles
    stated = {column_position(header, name, source.name): role for role, name in roles.items()}
    names = [
        stated.get(place, f"{name} (not)" if name in roles else name)
        for place, name in enumerate(header)
    ]
    records = records.set_axis(names, axis=1)
    if (columns := source.choices.columns) is None:
        return records
    wanted = [*records.columns[:1], source.choices.id_column, *checks.names(columns)]
    return records.loc[:, records.columns.isin(wanted)]


def _with_other_genes(
    table: pd.DataFrame, ids: pd.Index, source: Source, records: pd.DataFrame
) -> pd.DataFrame:
    """Append the genes that were not measured, which may still be behind a locus."""
    try:
        others = other_genes(records, ids, "the rows of unmeasured genes", source.choices.id_column)
    except InputError as error:
        source.notes.append(f"passed over {str(error).removesuffix('.')}")
        return table
    if (others := others[~others.index.isin(table.index)]).empty or "unit" not in table:
        return table
    joined = pd.concat([table, others.filter(list(table))])
    return joined.assign(unit=table["unit"].dropna().iloc[0]).astype({"chromosome": "category"})


def _one_row_each(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Join the rows of a gene that lie together. One that has copies far apart gets no place."""
    if not (repeated := table.index.duplicated(keep=False)).any():
        return table
    if source.role != "genes" or not {"chromosome", "position"} <= set(table):
        raise InputError(
            f"{source.name} describes {table.index[repeated][0]!r} twice, differently. Keep one "
            "row for each ID."
        )
    rows = (
        table[repeated]
        .assign(end=positions.Spans.of(table[repeated]).ends)
        .groupby(level=0, sort=False)
    )
    once = rows.first().assign(position=rows["position"].min(), end=rows["end"].max())
    reach = positions.CIS_WINDOWS.get(positions.unit_of(table) or "", 0)
    apart = (rows["chromosome"].nunique() > 1) | (
        rows["position"].max() - rows["end"].min() > reach
    )
    if apart.any():
        source.notes.append(
            f"gave no position to {examples(once.index[apart], 3)}, listed in places far apart"
        )
    once.loc[apart, ["position", "end"]] = np.nan
    return pd.concat([table[~repeated], once])


def annotated(own: pd.DataFrame, source: Source, records: pd.DataFrame) -> pd.DataFrame:
    """Merge the records of an annotation input into the annotation that came with the data."""
    ids = own.index
    given = read_annotation(records, ids, source.name, source.choices.id_column)
    given = _one_row_each(given, source)
    if len(lacking := ids[~ids.isin(given.index)]):
        source.notes.append(f"no row for {examples(lacking, 3)}")
    table = overridden(own, given)
    if "position" in given and not positions.is_placed(table).any():
        raise InputError(
            f"{source.name} gives positions but no chromosome. Call that column chromosome; it has "
            f"{examples(records.columns, 8)}."
        )
    if positions.unit_of(table) == "unknown":
        source.notes.append("its positions have no unit; call the column Mb or cM to state it")
    return table
