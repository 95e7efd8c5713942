"""Merge the inputs `markers` and `genes` into the annotation that came with the data."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.errors import InputError, examples
from causeqtl.data import positions
from causeqtl.formats.annotation.columns import (
    listed_genes,
    other_genes,
    overridden,
    read_annotation,
)
from causeqtl.formats.readers import read_records
from causeqtl.formats.sources import Source
from causeqtl.formats.tables.grid import text_index
from causeqtl.formats.tables.identifiers import column_position

_VERSIONED = r"(?:ENS[A-Z]*|[NX][MRP]_)\d+(?:\.\d+)?$"  # Ensembl's and RefSeq's IDs
_BUILD_IN_NAME = re.compile(r"_(hg\d+|mm\d+|GRC[hm]\d+)\b")


def gene_annotation(
    layer_tables: Mapping[str, pd.DataFrame], ids: Mapping[str, pd.Index], source: Source | None
) -> pd.DataFrame:
    """Annotate the features of all layers, and then the genes that none of them measures.

    For each layer, `layer_tables` has the annotation from its file, and `ids` has distinct names
    for those rows. `source` is the input `genes`, if there is one.
    """
    if not layer_tables:
        return pd.DataFrame(index=text_index([])) if source is None else _unmeasured(source)
    if source is None:
        return _joined([table.set_axis(ids[layer]) for layer, table in layer_tables.items()])
    records = annotation_records(source)
    keys = {layer: _listed_as(table, records, source) for layer, table in layer_tables.items()}
    described = _described_layers(keys, records)
    tables = []
    for layer, table in layer_tables.items():
        if layer in described:
            table = annotated(table.set_axis(keys[layer]), source, records)
        else:
            source.notes.append(f"no row for any feature of {layer}")
        tables.append(table.set_axis(ids[layer]))
    measured = text_index([key for layer_keys in keys.values() for key in layer_keys]).unique()
    return _with_other_genes(_joined(tables), measured, source, records)


def _unmeasured(source: Source) -> pd.DataFrame:
    """Read every gene of an annotation, for a study that has no expression to name some."""
    records = annotation_records(source)
    ids = listed_genes(records, source.name, source.choices.id_column)
    return annotated(pd.DataFrame(index=ids), source, records)


def _described_layers(keys: Mapping[str, pd.Index], records: pd.DataFrame) -> list[str]:
    """List the layers of which the records name any feature.

    If there is no such layer, all are listed, so that reading their annotation reports why.
    """
    if len(keys) == 1:
        return list(keys)
    described = [layer for layer in keys if records.isin(set(keys[layer])).any(axis=None)]
    return described or list(keys)


def _listed_as(features: pd.DataFrame, records: pd.DataFrame, source: Source) -> pd.Index:
    """Give the names by which the records list the features: by any version, or else by symbol.

    UniProt's IDs come first, if an export gives them: an assay's name may be another gene's symbol.
    """
    ids = features.index
    if ids.str.match(_VERSIONED).any():
        ids = _in_listed_versions(ids, records)
    if "symbol" not in features or features["symbol"].isna().all():
        return ids
    symbols = text_index(features["symbol"].where(features["symbol"].notna(), ids))
    by_id = _most_in_a_column(ids, records)
    by_symbol = _most_in_a_column(symbols, records)
    if "uniprot" in features:
        accessions = text_index(features["uniprot"].dropna())
        if 2 * _most_in_a_column(accessions, records) >= max(by_id, by_symbol, 1):
            return text_index(features["uniprot"].where(features["uniprot"].notna(), ids))
        if by_id and (symbols == ids).any():
            source.notes.append(
                "took the assays' names for symbols, which some are not (Olink's TF is the gene "
                "F3); with a column of UniProt IDs, they would be placed by those"
            )
    return symbols if by_symbol > 2 * by_id else ids


def _in_listed_versions(ids: pd.Index, records: pd.DataFrame) -> pd.Index:
    """Replace each ID that the records lack, such as ENSG01.4, by the version that they have."""
    first_versions: dict[str, str] = {}
    for _, column in records.items():
        for cell in column[column.str.match(_VERSIONED)]:
            first_versions.setdefault(cell.partition(".")[0], cell)
    is_exact = records.isin(set(ids)).to_numpy()
    listed = set(records.to_numpy()[is_exact])
    names = []
    for name in ids:
        unversioned = name.partition(".")[0]
        names.append(name if name in listed else first_versions.get(unversioned, name))
    return text_index(names)


def _most_in_a_column(names: pd.Index, records: pd.DataFrame) -> int:
    """Count the names in the column of the records that has the most of them."""
    return int(max(names.isin(column).sum() for _, column in records.items()))


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Stack tables of gene annotation, with one row for each ID. Later tables fill only gaps."""
    if len(tables) == 1:
        return tables[0]
    units = set(filter(None, map(positions.unit_of, tables)))
    if len(units) > 1:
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
    """Read an annotation input as text, with only the chosen columns, named by any stated roles."""
    records = read_records(source)
    choices = source.choices
    header = list(records.columns)
    roles = choices.stated_roles
    # A column that is called after a role must give way to the column that was chosen for it.
    names = [f"{name} (not)" if name in roles else name for name in header]
    for role, name in roles.items():
        names[column_position(header, name, source.name)] = role
    records = records.set_axis(names, axis=1)
    _note_build(records, source)
    if choices.columns is None:
        return records
    wanted = [*records.columns[:1], choices.id_column, *checks.names(choices.columns)]
    return records.loc[:, records.columns.isin(wanted)]


def _note_build(records: pd.DataFrame, source: Source) -> None:
    """Name the genome build of the positions that are read, where a manifest of Illumina's does."""
    stated_columns = " ".join(source.choices.stated_roles.values())
    if stated := _BUILD_IN_NAME.search(stated_columns):
        source.notes.append(f"its positions are on the genome build {stated[1]}")
        return
    is_build = records.columns.str.fullmatch(r"(?i)genome.?build")
    builds = set(records.loc[:, is_build].to_numpy().ravel()) - {"", "0", "NA"}
    if not builds:
        return
    note = f"its positions are on the genome build {' and '.join(sorted(builds))}"
    for start in records.columns[records.columns.str.match("Start_")]:
        chromosome = start.replace("Start", "CHR")
        if chromosome in records:
            note += (
                f"; for those on {start.removeprefix('Start_')}, give cq.Table(…, roles="
                f'{{"chromosome": "{chromosome}", "position": "{start}"}}) (--read '
                f"{source.title}.roles=chromosome={chromosome}+position={start})"
            )
    source.notes.append(note)


def _with_other_genes(
    table: pd.DataFrame, ids: pd.Index, source: Source, records: pd.DataFrame
) -> pd.DataFrame:
    """Append the genes that were not measured, which may still be behind a locus."""
    try:
        others = other_genes(records, ids, "the rows of unmeasured genes", source.choices.id_column)
    except InputError as error:
        source.notes.append(f"passed over {str(error).removesuffix('.')}")
        return table
    others = others[~others.index.isin(table.index)]
    if others.empty or "unit" not in table:
        return table
    joined = pd.concat([table, others.filter(list(table))])
    return joined.assign(unit=table["unit"].dropna().iloc[0]).astype({"chromosome": "category"})


def _one_row_each(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Join the rows of a gene that lie together. One that has copies far apart gets no place."""
    repeated = table.index.duplicated(keep=False)
    if not repeated.any():
        return table
    if source.role != "genes" or not {"chromosome", "position"} <= set(table):
        raise InputError(
            f"{source.name} describes {table.index[repeated][0]!r} twice, differently. Keep one "
            "row for each ID."
        )
    copies = table[repeated]
    by_gene = copies.assign(end=positions.Spans.of(copies).ends).groupby(level=0, sort=False)
    merged = by_gene.first().assign(position=by_gene["position"].min(), end=by_gene["end"].max())
    cis_window = positions.CIS_WINDOWS.get(positions.unit_of(table) or "", 0)
    gaps = by_gene["position"].max() - by_gene["end"].min()
    apart = (by_gene["chromosome"].nunique() > 1) | (gaps > cis_window)
    if apart.any():
        source.notes.append(
            f"gave no position to {examples(merged.index[apart], 3)}, listed in places far apart"
        )
    merged.loc[apart, ["position", "end"]] = np.nan
    return pd.concat([table[~repeated], merged])


def annotated(original: pd.DataFrame, source: Source, records: pd.DataFrame) -> pd.DataFrame:
    """Merge the records of an annotation input into the annotation that came with the data."""
    ids = original.index
    given = read_annotation(records, ids, source.name, source.choices.id_column)
    given = _one_row_each(given, source)
    lacking = ids[~ids.isin(given.index)]
    if len(lacking):
        source.notes.append(f"no row for {examples(lacking, 3)}")
    table = overridden(original, given)
    if "position" in given and not positions.is_placed(table).any():
        raise InputError(
            f"{source.name} gives positions but no chromosome. Call that column chromosome; it has "
            f"{examples(records.columns, 8)}."
        )
    if positions.unit_of(table) == "unknown":
        source.notes.append("its positions have no unit; call the column Mb or cM to state it")
    return table
