"""Standardised genes and SNPs, and the way from the core's edges back to their names."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Columns, Floats, Indices, SnpLists
from causeqtl.cohort.samples import Cohort
from causeqtl.results import labels
from causeqtl.stats.design import DEPENDENT

_MEASURES = ("gain", "probability", "bootstrap", "bootstrap_directed")


@dataclass(frozen=True)
class FittedNetwork:
    """The edges that a method found, with genes and SNPs numbered as in the linear system."""

    edges: Columns
    candidates: pd.DataFrame | None = None
    counts: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Variables:
    """Variables are (genes or SNPs, samples): imputed, adjusted, and with unit variance."""

    ids: pd.Index
    values: Floats
    scales: Floats  # the standard deviations in the input's units
    imputed: int

    def take(self, rows: Indices) -> "Variables":
        return replace(self, ids=self.ids[rows], values=self.values[rows], scales=self.scales[rows])

    def with_values(self, values: Floats) -> "Variables":
        """Takes new values, and standardises them. A row that has become constant is zero."""
        centred = values - values.mean(axis=1, keepdims=True)
        spread = np.maximum(centred.std(axis=1), DEPENDENT)
        centred *= np.where(spread > DEPENDENT, 1 / spread, 0)[:, np.newaxis]
        return replace(self, values=centred, scales=self.scales * spread)

    def without(self, factors: Floats) -> "Variables":
        """Removes orthonormal (factors, samples)."""
        return self.with_values(self.values - self.values @ factors.T @ factors)

    def resampled(self, samples: Indices) -> "Variables":
        return self.with_values(self.values.take(samples, axis=1))


@dataclass(frozen=True)
class LinearSystem:
    """A system holds the genes to be explained, and the SNPs that may explain them."""

    cohort: Cohort
    genes: Variables
    snps: Variables
    eqtls: SnpLists | None  # if they were given
    snp_ranges: Indices  # each gene's candidate eQTLs
    local: Indices  # each gene's local variant, or -1
    searched_snps: int  # how many there were before any screening
    units: list[Indices]  # the groups of samples that a bootstrap draws whole
    related: bool  # a kinship was taken into account
    factors: int = 0  # how many were removed

    @property
    def free_samples(self) -> int:
        return len(self.cohort.rows) - self.cohort.design.terms - self.factors

    @property
    def given_eqtls(self) -> SnpLists:
        """Lists each gene's given eQTLs, which are none if they are to be searched for."""
        return self.eqtls or [[] for _ in range(len(self.genes.ids))]

    @property
    def searched_ranges(self) -> Indices:
        """Gives each gene's range of SNPs to search, which is empty if the eQTLs were given."""
        return self.snp_ranges if self.eqtls is None else np.zeros_like(self.snp_ranges)

    def source_numbers(self, edges: Columns) -> Indices:
        """Numbers the sources of edges in one series, in which the SNPs follow the genes."""
        return np.asarray(edges["source"] + np.where(edges["from_snp"], len(self.genes.ids), 0))

    def without(self, factors: Floats) -> "LinearSystem":
        """Removes orthonormal (factors, samples) from the genes and the SNPs."""
        if not len(factors):
            return self
        genes = self.genes.without(factors)
        snps = self.snps.without(factors)
        return replace(self, genes=genes, snps=snps, factors=len(factors))

    def resampled(self, samples: Indices) -> "LinearSystem":
        return replace(self, genes=self.genes.resampled(samples), snps=self.snps.resampled(samples))

    def node_table(self, edges: pd.DataFrame) -> pd.DataFrame:
        """Lists every gene that was fitted, and the SNPs that have an edge."""
        snps = self.snps.ids[self.snps.ids.isin(edges["source"])]
        kinds = ["snp"] * len(snps) + ["gene"] * len(self.genes.ids)
        nodes = pd.DataFrame({"node": snps.append(self.genes.ids), "kind": kinds})
        return labels.with_node_labels(self.cohort, nodes)

    def edge_table(
        self, edges: Columns, on_map: pd.DataFrame, window: float | None
    ) -> pd.DataFrame:
        """Lists the edges with weights in the input's units, the eQTLs first."""
        sources = self.source_numbers(edges)
        scales = np.concatenate([self.genes.scales, self.snps.scales])
        to_input_units = scales[edges["target"]] / scales[sources]
        table = pd.DataFrame(
            {
                "source": self.genes.ids.append(self.snps.ids)[sources],
                "target": self.genes.ids[edges["target"]],
                "kind": np.where(edges["from_snp"], "eqtl", "gene"),
                "weight": edges["weight"] * to_input_units,
                "directed": edges["directed"],
            }
        )
        if "standard_error" in edges:
            table["standard_error"] = edges["standard_error"] * to_input_units
        for measure in _MEASURES:
            if measure in edges:
                table[measure] = edges[measure]
        table = table.sort_values(["kind", "target", "source"], ignore_index=True)
        return labels.with_edge_labels(self.cohort, on_map, table, window)

    def candidate_table(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Lists the candidate edges by name, the likeliest first."""
        ids = self.genes.ids
        table = pairs.assign(source=ids[pairs["source"]], target=ids[pairs["target"]])
        order = ["probability", "source", "target"]
        return table.sort_values(order, ascending=[False, True, True], ignore_index=True)


def strongest_first(edges: pd.DataFrame) -> pd.DataFrame:
    """Sorts edges by whichever they have of probability, gain and the size of their weight."""
    measures = list(edges.filter(["probability", "gain", "weight"]))
    return edges.sort_values(measures, ascending=False, kind="stable", key=abs)
