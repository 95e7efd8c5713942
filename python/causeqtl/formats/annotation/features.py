"""Tell which features measure one gene: its probes, its protein, or its transcript elsewhere."""

import re

import numpy as np
import pandas as pd

from causeqtl.data.positions import CIS_WINDOWS, Spans, unit_of
from causeqtl.formats.tables.grid import ANY_MISSING

MOST_CHROMOSOMES = 2  # a symbol on more, such as Y_RNA, names a family and not a gene
_NUMBERED = re.compile(r" \(\d+\)$")  # as the repeats of a name in one table are
_SYMBOL = re.compile(r"\S*[^\W_]\S*")  # neither --- nor "hypothetical protein"


def parent_genes(annotation: pd.DataFrame) -> pd.Index:
    """Name the gene of each row of the annotation. A gene with one row has that row's ID.

    Rows are one gene if they share a `gene_id` or a symbol, and lie within a cis window of each
    other. The gene is then called by that ID, or else by that symbol.
    """
    ids, given = annotation.index, annotation.reindex(columns=["gene_id", "symbol", "chromosome"])
    given = given.reset_index(drop=True).astype(object)
    plain = pd.Series([_NUMBERED.sub("", name) if name[-1] == ")" else name for name in ids])
    parents = given["gene_id"].where(given["gene_id"].notna(), plain)
    symbols = given["symbol"].groupby(parents).transform("first")
    keys = symbols.where(symbols.notna(), parents)
    if not (shared := keys.duplicated(keep=False)).any():
        return ids

    spans, window = Spans.of(annotation), CIS_WINDOWS.get(unit_of(annotation) or "", np.inf)
    rows = given.assign(key=keys, parent=parents, start=spans.starts, end=spans.ends)[shared]
    is_name = rows["key"].map(lambda key: bool(_SYMBOL.fullmatch(key)))
    is_name &= ~rows["key"].str.casefold().isin(ANY_MISSING)
    is_name &= rows.groupby("key")["chromosome"].transform("nunique") <= MOST_CHROMOSOMES
    rows["key"] = rows["key"].where(is_name, rows["parent"])
    # A row without a place sorts last, and so joins a row that has one.
    rows["chromosome"] = rows["chromosome"].where(rows["start"].notna())
    rows = rows.sort_values(["key", "chromosome", "start"])
    before, reached = rows.shift(), rows.groupby(["key", "chromosome"])["end"].cummax().shift()
    apart = (rows["chromosome"] != before["chromosome"]) | (rows["start"] > reached + window)
    genes = ((rows["key"] != before["key"]) | (apart & rows["start"].notna())).cumsum()

    by_gene = rows.groupby(genes)
    names = rows["parent"].where(by_gene["parent"].transform("nunique") == 1, rows["key"])
    own = pd.Series(ids[rows.index], rows.index).groupby(genes).transform("first")
    # A name that would stand for two genes gives way to the ID of a row.
    holders = pd.Series(ids.get_indexer(names), rows.index)
    taken = (holders >= 0) & (holders.map(genes) != genes)
    taken |= genes.groupby(names).transform("nunique") > 1
    result = ids.to_numpy(object, copy=True)
    result[rows.index] = names.where(~taken & (by_gene["key"].transform("size") > 1), own)
    return pd.Index(result, dtype=object)
