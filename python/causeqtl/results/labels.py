"""Symbols, positions and alleles as columns of the result tables, where the study has them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causeqtl.cohort.samples import Cohort
from causeqtl.data import positions
from causeqtl.results.layouts import frame

MOST_HASHED = 100_000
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
    if not cohort.study.markers.shape[1] + cohort.study.genes.shape[1]:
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
    ends = {end: list(edges[end]) for end in ("source", "target")}
    symbols = [
        gene_labels(cohort, names).filter(["symbol"]).add_prefix(f"{end}_")
        for end, names in ends.items()
    ]
    alleles = _rows(cohort.study.markers, ends["source"]).filter(["counted_allele"])
    places = _cis_trans(cohort, on_map, ends["source"], ends["target"], window)
    return pd.concat([edges, *symbols, alleles, places], axis=1)


def _cis_trans(
    cohort: Cohort,
    on_map: pd.DataFrame,
    snps: Sequence[str],
    genes: Sequence[str],
    window: float | None,
) -> pd.DataFrame:
    """Calls each pair cis or trans, or neither without positions. It needs them in one unit."""
    markers, described = cohort.study.markers, on_map
    unit = positions.unit_of(markers)
    if unit not in positions.CIS_WINDOWS or unit != positions.unit_of(described):
        return pd.DataFrame(index=range(len(snps)))
    markers, described = _rows(markers, snps), _rows(described, genes)
    if window is None:
        estimated = unit != positions.unit_of(cohort.study.genes)  # so less certain
        window = positions.CIS_WINDOWS[unit] * (2 if estimated else 1)
    spans, sites = positions.Spans.of(described), positions.Spans.of(markers)
    near = spans.on(sites.chromosomes) & (spans.distances(sites.starts) <= window)
    placed = spans.placed & sites.placed
    return pd.DataFrame({"cis_trans": np.where(placed, np.where(near, "cis", "trans"), "")})


def with_gene_labels(cohort: Cohort, table: pd.DataFrame) -> pd.DataFrame:
    """Adds the symbol after the column `gene`, and the gene's place at the end.

    They are those of the ID in the column `labelled_by`, if there is one; it is then dropped.
    """
    known = gene_labels(cohort, list(table.get("labelled_by", table["gene"])))
    table = table.drop(columns="labelled_by", errors="ignore")
    end = list(table).index("gene") + 1
    place = known.filter(["chromosome", "position"]).add_prefix("gene_")
    parts = [table.iloc[:, :end], known.filter(["symbol"]), table.iloc[:, end:], place]
    return pd.concat(parts, axis=1)


def with_node_labels(cohort: Cohort, nodes: pd.DataFrame) -> pd.DataFrame:
    """Labels a network's nodes. A phenotype that is a gene is labelled as one."""
    is_snp = nodes["kind"] == "snp"
    parts = [
        labels(cohort, list(nodes.loc[rows, "node"])).set_axis(nodes.index[rows])
        for labels, rows in ((gene_labels, ~is_snp), (snp_labels, is_snp))
    ]
    columns = {
        name: pd.concat([part[name] for part in parts if name in part]).reindex(nodes.index)
        for name in dict.fromkeys([*parts[0], *parts[1]])
    }
    return nodes.assign(**columns)


def with_snp_labels(cohort: Cohort, table: pd.DataFrame) -> pd.DataFrame:
    """Adds the place, alleles and frequency of the SNPs in the column `snp`."""
    return table.assign(**snp_labels(cohort, list(table["snp"])))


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
    if "counted_allele" in table:
        rows = np.flatnonzero(study.snps.isin(snps))
        dosages = study.loci.dosages(rows, cohort.rows)
        table["frequency"] = np.nanmean(dosages, axis=1)[study.snps[rows].get_indexer(snps)] / 2
    return table


def gene_labels(cohort: Cohort, genes: Sequence[str]) -> pd.DataFrame:
    return _rows(cohort.study.annotation, genes).filter(_GENE_COLUMNS)


def _rows(table: pd.DataFrame, ids: Sequence[str]) -> pd.DataFrame:
    if not table.shape[1]:
        return pd.DataFrame(index=range(len(ids)))
    # Narrowed first, which spares a hash table of what may be millions of labels.
    wanted = pd.Index(ids, dtype=object)
    table = table[table.index.isin(wanted.unique())] if len(table) > MOST_HASHED else table
    places = table.index.get_indexer(wanted)
    columns = {name: own.array.take(places, allow_fill=True) for name, own in table.items()}
    return frame(
        {
            name: np.asarray(own, float if table[name].dtype == float else object)
            for name, own in columns.items()
        }
    )
