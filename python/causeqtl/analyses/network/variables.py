"""From a prepared study to standardised genes and SNPs, and from the core's edges back to names."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl.analyses.network.settings import NetworkSettings
from causeqtl.base.arrays import Columns, Floats, Indices, SnpLists
from causeqtl.data import positions
from causeqtl.stats import labels
from causeqtl.stats.cohort import Cohort
from causeqtl.stats.design import DEPENDENT
from causeqtl.stats.mixed_model import HERITABILITIES
from causeqtl.stats.preparation import Prepared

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
        """A missing value becomes what the covariates predict."""
        residuals = np.nan_to_num(cohort.residuals(values), copy=False)
        scales = residuals.std(axis=1)
        explained = scales <= DEPENDENT * np.nanstd(values, axis=1)
        kept = cohort.dropped.filter(kind, ids, {"determined by the covariates": explained})
        standardised = residuals[kept] / scales[kept, np.newaxis]
        return cls(ids[kept], standardised, scales[kept], int(np.isnan(values[kept]).sum()))

    def with_values(self, values: Floats) -> "Variables":
        """Standardises them again. A row that has become constant stays zero."""
        centred = values - values.mean(axis=1, keepdims=True)
        spread = np.maximum(centred.std(axis=1), DEPENDENT)
        centred *= np.where(spread > DEPENDENT, 1 / spread, 0)[:, np.newaxis]
        return replace(self, values=centred, scales=self.scales * spread)


@dataclass(frozen=True)
class LinearSystem:
    """The genes to be explained, and the SNPs that may explain them."""

    cohort: Cohort
    genes: Variables
    snps: Variables
    eqtls: SnpLists | None  # if they were given
    snp_ranges: Indices  # each gene's candidate eQTLs
    factors: int = 0  # how many were removed

    @property
    def free_samples(self) -> int:
        return len(self.cohort.rows) - self.cohort.design.terms - self.factors

    def without(self, factors: Floats) -> "LinearSystem":
        """`factors` has orthonormal rows."""
        genes, snps = (
            part.with_values(part.values - part.values @ factors.T @ factors)
            for part in (self.genes, self.snps)
        )
        return replace(self, genes=genes, snps=snps, factors=len(factors))

    def resampled(self, samples: Indices) -> "LinearSystem":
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

    def edge_table(
        self, found: Columns, on_map: pd.DataFrame, window: float | None
    ) -> pd.DataFrame:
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
        return labels.with_edge_labels(self.cohort, on_map, table, window)


def linear_system(
    prepared: Prepared, eqtls: pd.DataFrame | None, settings: NetworkSettings
) -> LinearSystem:
    cohort, study, window = prepared.cohort, prepared.cohort.study, settings.cis_window
    expression = prepared.values
    if settings.transform != "none":  # with the input's spread, weights keep its units
        given = study.expression_values[np.ix_(prepared.gene_rows, cohort.rows)]
        spreads = np.nanstd(given, axis=1) / np.nanstd(expression, axis=1)
        expression = expression * spreads[:, np.newaxis]
    genes = Variables.of("gene", prepared.genes, expression, cohort)
    snps = Variables.of("snp", prepared.snps, prepared.matrices(slice(None))[:, 0], cohort)
    if prepared.kinship is not None:
        model = prepared.kinship.model()
        # With one heritability for all, linear relations between them stay exact.
        heritability = HERITABILITIES[model.deviances(genes.values).sum(axis=0).argmin()]
        genes, snps = (
            part.with_values(model.whitened(part.values, heritability)) for part in (genes, snps)
        )
    gene_ids, snp_ids = genes.ids, snps.ids
    prepared.announce()

    ranges = np.tile([0, len(snp_ids)], (len(gene_ids), 1))
    if window is not None:
        ranges = positions.cis_ranges(study.markers.loc[snp_ids], study.genes.loc[gene_ids], window)
    lists = None
    if eqtls is not None:
        usable = eqtls[eqtls["snp"].isin(snp_ids)]
        by_gene = pd.Series(snp_ids.get_indexer(usable["snp"])).groupby(usable["gene"].to_numpy())
        listed = {gene: sorted(group) for gene, group in by_gene}
        lists = [listed.get(gene, []) for gene in gene_ids]
    return LinearSystem(cohort, genes, snps, lists, ranges)
