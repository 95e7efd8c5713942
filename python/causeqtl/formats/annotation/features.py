"""Tell which features measure one gene: its probes, its protein, or its transcript elsewhere."""

import re

import numpy as np
import pandas as pd

from causeqtl.data.positions import CIS_WINDOWS, Spans, unit_of
from causeqtl.formats.tables.grid import ANY_MISSING

MOST_CHROMOSOMES = 2  # a symbol on more, such as Y_RNA, names a family and not a gene
_NUMBERED = re.compile(r" \(\d+\)$")  # the suffix that tells apart the repeats of a name
_SYMBOL = re.compile(r"\S*[^\W_]\S*")  # one word, unlike --- or "hypothetical protein"


def parent_genes(annotation: pd.DataFrame) -> pd.Index:
    """Name the gene of each row of the annotation. A gene with one row has that row's ID.

    Rows are one gene if they share a `gene_id` or a symbol, and lie within a cis window of each
    other. The gene is then called by that ID, or else by that symbol.
    """
    ids = annotation.index
    fields = annotation.reindex(columns=["gene_id", "symbol", "chromosome"])
    fields = fields.reset_index(drop=True).astype(object)
    unnumbered = pd.Series([_NUMBERED.sub("", name) if name[-1] == ")" else name for name in ids])
    # A row's parent is its gene_id, or else its ID. Its key is that parent's symbol, if it has one.
    parents = fields["gene_id"].where(fields["gene_id"].notna(), unnumbered)
    symbols = fields["symbol"].groupby(parents).transform("first")
    keys = symbols.where(symbols.notna(), parents)
    shares_key = keys.duplicated(keep=False)
    if not shares_key.any():
        return ids

    spans = Spans.of(annotation)
    rows = fields.assign(key=keys, parent=parents, start=spans.starts, end=spans.ends)[shares_key]
    rows["key"] = rows["key"].where(_key_names_one_gene(rows), rows["parent"])
    # A row without a place sorts last, and so joins a row that has one.
    rows["chromosome"] = rows["chromosome"].where(rows["start"].notna())
    rows = rows.sort_values(["key", "chromosome", "start"])
    window = CIS_WINDOWS.get(unit_of(annotation) or "", np.inf)
    gene_numbers = _number_genes(rows, window)
    names = ids.to_numpy(object, copy=True)
    names[rows.index] = _name_genes(rows, gene_numbers, ids)
    return pd.Index(names, dtype=object)


def _key_names_one_gene(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows whose key is a real symbol, and neither a placeholder nor a family's name."""
    is_word = rows["key"].map(lambda key: bool(_SYMBOL.fullmatch(key)))
    is_missing = rows["key"].str.casefold().isin(ANY_MISSING)
    chromosome_counts = rows.groupby("key")["chromosome"].transform("nunique")
    return is_word & ~is_missing & (chromosome_counts <= MOST_CHROMOSOMES)


def _number_genes(rows: pd.DataFrame, window: float) -> pd.Series:
    """Number the genes of rows that are sorted by key and place.

    A gene starts with each new key, and with each row that lies more than the `window` beyond all
    the rows of its key before it.
    """
    previous = rows.shift()
    furthest_end = rows.groupby(["key", "chromosome"])["end"].cummax().shift()
    has_new_key = rows["key"] != previous["key"]
    has_new_chromosome = rows["chromosome"] != previous["chromosome"]
    is_apart = has_new_chromosome | (rows["start"] > furthest_end + window)
    return (has_new_key | (is_apart & rows["start"].notna())).cumsum()


def _name_genes(rows: pd.DataFrame, gene_numbers: pd.Series, ids: pd.Index) -> pd.Series:
    """Call each row's gene by the parent of all its rows or, if they have several, by their key.

    A gene takes the ID of its first row instead if it has no other row, or if that name would stand
    for two genes. The index of `rows` holds their positions among the `ids`.
    """
    by_gene = rows.groupby(gene_numbers)
    names = rows["parent"].where(by_gene["parent"].transform("nunique") == 1, rows["key"])
    row_with_that_id = pd.Series(ids.get_indexer(names), rows.index)
    is_id_elsewhere = (row_with_that_id >= 0) & (row_with_that_id.map(gene_numbers) != gene_numbers)
    names_several_genes = gene_numbers.groupby(names).transform("nunique") > 1
    has_several_rows = by_gene["key"].transform("size") > 1
    first_ids = pd.Series(ids[rows.index], rows.index).groupby(gene_numbers).transform("first")
    return names.where(has_several_rows & ~is_id_elsewhere & ~names_several_genes, first_ids)
