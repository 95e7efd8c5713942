"""From a study to standardised genes and SNPs, and from the core's edges back to names."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl import positions
from causeqtl.arrays import Columns, Floats, Indices, SnpLists
from causeqtl.cohort import DEPENDENT, Cohort
from causeqtl.results import labels

_MEASURES = ("gain", "bootstrap", "bootstrap_directed")


@dataclass(frozen=True)
class Variables:
    """Genes or SNPs: imputed, adjusted for the covariates, and with unit variance."""

    ids: pd.Index
    values: Floats
    scales: Floats  # the deviations in the input's units
    imputed: int

    @classmethod
    def of(cls, kind: str, ids: pd.Index, values: Floats, cohort: Cohort) -> "Variables":
        missing = np.isnan(values)
        centred = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True), copy=False)
        residuals = cohort.residuals(centred)
        scales = residuals.std(axis=1)
        explained = {"determined by the covariates": scales <= DEPENDENT * centred.std(axis=1)}
        kept = cohort.dropped.filter(kind, ids, explained)
        standardised = residuals[kept] / scales[kept, np.newaxis]
        return cls(ids[kept], standardised, scales[kept], int(missing[kept].sum()))

    def with_values(self, values: Floats) -> "Variables":
        """Standardises them again. A row that has become constant stays zero."""
        centred = values - values.mean(axis=1, keepdims=True)
        spread = np.maximum(centred.std(axis=1), DEPENDENT)
        centred *= np.where(spread > DEPENDENT, 1 / spread, 0)[:, np.newaxis]
        return replace(self, values=centred, scales=self.scales * spread)


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort
    genes: Variables
    snps: Variables
    eqtls: SnpLists | None  # if they were given
    snp_ranges: Indices  # each gene's candidate eQTLs
    factors: int = 0  # how many were removed

    @property
    def free_samples(self) -> int:
        return len(self.cohort.rows) - (len(self.cohort.basis) - 1) - self.factors

    def without(self, factors: Floats) -> "Prepared":
        """`factors` has orthonormal rows."""
        genes, snps = (
            part.with_values(part.values - part.values @ factors.T @ factors)
            for part in (self.genes, self.snps)
        )
        return replace(self, genes=genes, snps=snps, factors=len(factors))

    def resampled(self, samples: Indices) -> "Prepared":
        genes, snps = (
            part.with_values(part.values.take(samples, axis=1)) for part in (self.genes, self.snps)
        )
        return replace(self, genes=genes, snps=snps)

    def node_table(self, edges: pd.DataFrame) -> pd.DataFrame:
        """Every gene fitted, and the SNPs that have an edge."""
        snps = self.snps.ids[self.snps.ids.isin(edges["source"])]
        kinds = ["snp"] * len(snps) + ["gene"] * len(self.genes.ids)
        nodes = pd.DataFrame({"node": snps.append(self.genes.ids), "kind": kinds})
        return labels.with_node_labels(self.cohort, nodes)

    def edge_table(self, found: Columns, window: float | None) -> pd.DataFrame:
        """With weights in the input's units, the eQTLs first."""
        from_snp = found["from_snp"]
        source = found["source"] + from_snp * len(self.genes.ids)
        scales = np.concatenate([self.genes.scales, self.snps.scales])
        units = scales[found["target"]] / scales[source]
        table = pd.DataFrame(
            {
                "source": self.genes.ids.append(self.snps.ids)[source],
                "target": self.genes.ids[found["target"]],
                "kind": np.where(from_snp, "eqtl", "gene"),
                "weight": found["weight"] * units,
                "directed": found.get("directed", True),
            }
        )
        if "standard_error" in found:
            table["standard_error"] = found["standard_error"] * units
        table = table.assign(**{name: found[name] for name in _MEASURES if name in found})
        table = table.sort_values(["kind", "target", "source"], ignore_index=True)
        return labels.with_edge_labels(self.cohort, table, window)


def prepare(
    cohort: Cohort, genes: Indices, snps: Indices, eqtls: pd.DataFrame | None, window: float | None
) -> Prepared:
    """`genes` and `snps` have passed the cohort's filters."""
    study = cohort.study
    if window is not None:
        snps = cohort.placed_snps(snps)
    expression = study.expression_values[np.ix_(genes, cohort.rows)]
    dosages = study.genotype_store.dosages(snps, cohort.rows)
    gene_variables = Variables.of("gene", study.gene_ids[genes], expression, cohort)
    snp_variables = Variables.of("snp", study.snps[snps], dosages, cohort)
    gene_ids, snp_ids = gene_variables.ids, snp_variables.ids

    cohort.announce(len(snp_ids), len(gene_ids))

    ranges = np.tile([0, len(snp_ids)], (len(gene_ids), 1))
    if window is not None:
        ranges = positions.cis_ranges(study.markers.loc[snp_ids], study.genes.loc[gene_ids], window)
    lists = None
    if eqtls is not None:
        usable = eqtls[eqtls["snp"].isin(snp_ids)]
        by_gene = pd.Series(snp_ids.get_indexer(usable["snp"])).groupby(usable["gene"].to_numpy())
        listed = {gene: sorted(group) for gene, group in by_gene}
        lists = [listed.get(gene, []) for gene in gene_ids]
    return Prepared(cohort, gene_variables, snp_variables, lists, ranges)
