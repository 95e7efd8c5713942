"""Symbols, positions and alleles as columns of the result tables, where the study has them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats
from causeqtl.cohort.samples import Cohort
from causeqtl.data import positions
from causeqtl.data.loci import GWAS_FREQUENCY
from causeqtl.results.layouts import frame

MOST_HASHED = 100_000  # a longer table is narrowed before its labels are looked up
_SNP_COLUMNS = ["chromosome", "position", "counted_allele", "other_allele"]
_GENE_COLUMNS = ["symbol", "chromosome", "position"]


def pair_labels(
    cohort: Cohort,
    on_map: pd.DataFrame,
    snps: Sequence[str],
    genes: Sequence[str],
    window: float | None,
) -> pd.DataFrame:
    """Labels rows that each name a SNP and a gene. `on_map` places the genes among the markers."""
    if cohort.study.markers.columns.empty and cohort.study.genes.columns.empty:
        return pd.DataFrame(index=range(len(snps)))
    of_genes = gene_labels(cohort, genes).rename(
        columns={"chromosome": "gene_chromosome", "position": "gene_position"}
    )
    parts = [snp_labels(cohort, snps), of_genes, _cis_trans(cohort, on_map, snps, genes, window)]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def with_edge_labels(
    cohort: Cohort, on_map: pd.DataFrame, edges: pd.DataFrame, window: float | None
) -> pd.DataFrame:
    """Adds to a regulatory network's edges what is needed to read their names and signs."""
    sources = list(edges["source"])
    targets = list(edges["target"])
    source_symbols = gene_labels(cohort, sources).filter(["symbol"]).add_prefix("source_")
    target_symbols = gene_labels(cohort, targets).filter(["symbol"]).add_prefix("target_")
    alleles = _rows(cohort.study.markers, sources).filter(["counted_allele"])
    cis_trans = _cis_trans(cohort, on_map, sources, targets, window)
    return pd.concat([edges, source_symbols, target_symbols, alleles, cis_trans], axis=1)


def _cis_trans(
    cohort: Cohort,
    on_map: pd.DataFrame,
    snps: Sequence[str],
    genes: Sequence[str],
    window: float | None,
) -> pd.DataFrame:
    """Calls each pair cis or trans, or neither if it lacks a position.

    The table has no column unless the positions of SNPs and genes are in one unit.
    """
    unit = positions.unit_of(cohort.study.markers)
    if unit not in positions.CIS_WINDOWS or unit != positions.unit_of(on_map):
        return pd.DataFrame(index=range(len(snps)))
    if window is None:
        window = positions.CIS_WINDOWS[unit]
        if unit != positions.unit_of(cohort.study.genes):
            window *= 2  # the genes' positions in this unit are only estimates
    gene_spans = positions.Spans.of(_rows(on_map, genes))
    snp_sites = positions.Spans.of(_rows(cohort.study.markers, snps))
    near = gene_spans.on(snp_sites.chromosomes) & (gene_spans.distances(snp_sites.starts) <= window)
    placed = gene_spans.placed & snp_sites.placed
    return pd.DataFrame({"cis_trans": np.where(placed, np.where(near, "cis", "trans"), "")})


def with_gene_labels(cohort: Cohort, table: pd.DataFrame) -> pd.DataFrame:
    """Adds the symbol after the column `gene`, and the gene's place at the end.

    They are those of the ID in the column `labelled_by`, if there is one; it is then dropped.
    """
    labels = gene_labels(cohort, list(table.get("labelled_by", table["gene"])))
    table = table.drop(columns="labelled_by", errors="ignore")
    after_gene = list(table).index("gene") + 1
    symbol = labels.filter(["symbol"])
    place = labels.filter(["chromosome", "position"]).add_prefix("gene_")
    return pd.concat(
        [table.iloc[:, :after_gene], symbol, table.iloc[:, after_gene:], place], axis=1
    )


def with_node_labels(cohort: Cohort, nodes: pd.DataFrame) -> pd.DataFrame:
    """Labels a network's nodes. A phenotype that is a gene is labelled as one."""
    is_snp = nodes["kind"] == "snp"
    genes = nodes.loc[~is_snp, "node"]
    snps = nodes.loc[is_snp, "node"]
    of_genes = gene_labels(cohort, list(genes)).set_axis(genes.index)
    of_snps = snp_labels(cohort, list(snps)).set_axis(snps.index)
    columns = {}
    for name in dict.fromkeys([*of_genes, *of_snps]):
        pieces = [labels[name] for labels in (of_genes, of_snps) if name in labels]
        columns[name] = pd.concat(pieces).reindex(nodes.index)
    return nodes.assign(**columns)


def with_snp_labels(cohort: Cohort, table: pd.DataFrame) -> pd.DataFrame:
    """Adds the place, alleles and frequency of the SNPs in the column `snp`."""
    return table.assign(**snp_labels(cohort, list(table["snp"])))


def with_best_symbol(loci: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """Adds the symbol of each row's `best_gene`, if the labelled table of `genes` has symbols."""
    if "symbol" not in genes:
        return loci
    symbols = genes.drop_duplicates("gene").set_index("gene")["symbol"]
    best_symbols = loci["best_gene"].map(symbols).astype(object)
    return inserted(loci, "best_gene", {"best_symbol": best_symbols})


def with_base_pairs(cohort: Cohort, loci: pd.DataFrame) -> pd.DataFrame:
    """Gives places in cM in base pairs too, between the markers that have both."""
    markers = cohort.study.markers
    if positions.BASE_PAIRS not in markers:
        return loci
    anchors = markers.dropna(subset=["position", positions.BASE_PAIRS])
    centimorgans = loci[["position", "start", "end"]].to_numpy(float)
    base_pairs = np.full(centimorgans.shape, np.nan)
    for chromosome, on_it in anchors.groupby("chromosome", observed=True):
        rows = (loci["chromosome"] == chromosome).to_numpy()
        base_pairs[rows] = _interpolated(centimorgans[rows], on_it)
    columns = dict(zip(["position_bp", "start_bp", "end_bp"], base_pairs.round().T, strict=True))
    return inserted(loci, "end", columns)


def _interpolated(centimorgans: Floats, anchors: pd.DataFrame) -> Floats:
    """Converts rows of a peak, a start and an end to base pairs.

    Many markers may share one place in cM. An interval that ends there holds all of them.
    """
    at_each_place = anchors.groupby("position")[positions.BASE_PAIRS].agg(["median", "min", "max"])
    columns = [
        np.interp(places, at_each_place.index, at_each_place[rule])
        for places, rule in zip(centimorgans.T, at_each_place, strict=True)
    ]
    return np.column_stack(columns)


def inserted(table: pd.DataFrame, after: str, columns: Mapping[str, object]) -> pd.DataFrame:
    """Gives the table with further columns, which follow the one named."""
    names = list(table)
    cut = names.index(after) + 1
    return table.assign(**columns)[[*names[:cut], *columns, *names[cut:]]]


def study_tables(cohort: Cohort) -> dict[str, pd.DataFrame]:
    """Gives the tables that every analysis of a study has."""
    spans = positions.chromosome_spans(cohort.study.markers, cohort.study.genes)
    return {"chromosomes": spans, "dropped": cohort.dropped.table()}


def network_tables(
    cohort: Cohort, kinds: dict[str, str], edges: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Gives the tables of a network whose edges are all directed, from the kind of each node."""
    nodes = pd.DataFrame(list(kinds.items()), columns=["node", "kind"])
    return {"nodes": with_node_labels(cohort, nodes), "edges": edges.assign(directed=True)}


def snp_labels(cohort: Cohort, snps: Sequence[str]) -> pd.DataFrame:
    study = cohort.study
    table = _rows(study.markers, snps).filter(_SNP_COLUMNS)
    if not study.has_genotypes:
        table["frequency"] = _rows(study.markers, snps)[GWAS_FREQUENCY]
    elif "counted_allele" in table:
        rows = np.flatnonzero(study.snps.isin(snps))
        dosages = study.loci.dosages(rows, cohort.rows)
        frequencies = np.nanmean(dosages, axis=1) / 2
        table["frequency"] = frequencies[study.snps[rows].get_indexer(snps)]
    return table


def gene_labels(cohort: Cohort, genes: Sequence[str]) -> pd.DataFrame:
    return _rows(cohort.study.annotation, genes).filter(_GENE_COLUMNS)


def _rows(table: pd.DataFrame, ids: Sequence[str]) -> pd.DataFrame:
    """Gives a table's rows for these IDs. An ID that it lacks gets missing values."""
    if table.columns.empty:
        return pd.DataFrame(index=range(len(ids)))
    wanted = pd.Index(ids, dtype=object)
    if len(table) > MOST_HASHED:
        # Narrowing first spares a hash table of what may be millions of labels.
        table = table[table.index.isin(wanted.unique())]
    places = table.index.get_indexer(wanted)
    columns = {}
    for name, column in table.items():
        values = column.array.take(places, allow_fill=True)
        columns[name] = np.asarray(values, float if column.dtype == float else object)
    return frame(columns)
