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
    # The edges from and to unknown regulators. Genes, SNPs and those are numbered in one series.
    unknown_edges: pd.DataFrame | None = None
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
    def first_unknown(self) -> int:
        """Gives the number of the first unknown regulator, as those follow the genes and SNPs."""
        return len(self.genes.ids) + len(self.snps.ids)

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
        """Lists every gene that was fitted, and the SNPs and unknown regulators with an edge."""
        snps = self.snps.ids[self.snps.ids.isin(edges["source"])]
        names = _unknown_names(len(self.genes.ids))
        ends = edges.loc[edges["kind"] == "unknown", "source"]
        unknown = names[names.isin(ends)]
        kinds = ["snp"] * len(snps) + ["gene"] * len(self.genes.ids) + ["unknown"] * len(unknown)
        nodes = pd.DataFrame({"node": snps.append([self.genes.ids, unknown]), "kind": kinds})
        return labels.with_node_labels(self.cohort, nodes)

    def edge_table(
        self,
        edges: Columns,
        unknown_edges: pd.DataFrame | None,
        on_map: pd.DataFrame,
        window: float | None,
    ) -> pd.DataFrame:
        """Lists the edges with weights in the input's units, the eQTLs first."""
        kinds = np.where(edges["from_snp"], "eqtl", "gene")
        numbered = pd.DataFrame(edges).assign(source=self.source_numbers(edges), kind=kinds)
        if unknown_edges is not None and len(unknown_edges):
            numbered = pd.concat(
                [numbered, unknown_edges.assign(kind="unknown")], ignore_index=True
            )
        table = self._named(numbered).sort_values(["kind", "target", "source"], ignore_index=True)
        return labels.with_edge_labels(self.cohort, on_map, table, window)

    def _named(self, edges: pd.DataFrame) -> pd.DataFrame:
        """Names the ends of edges. An unknown regulator's unit is its standard deviation."""
        genes = len(self.genes.ids)
        names = self.genes.ids.append([self.snps.ids, _unknown_names(genes)])
        scales = np.concatenate([self.genes.scales, self.snps.scales, np.ones(genes)])
        sources = edges["source"].to_numpy()
        targets = edges["target"].to_numpy()
        to_input_units = scales[targets] / scales[sources]
        table = pd.DataFrame(
            {
                "source": names[sources],
                "target": names[targets],
                "kind": edges["kind"],
                "weight": edges["weight"] * to_input_units,
                "directed": edges["directed"],
            }
        )
        if "standard_error" in edges:
            table["standard_error"] = edges["standard_error"] * to_input_units
        for measure in _MEASURES:
            if measure in edges:
                table[measure] = edges[measure]
        return table

    def candidate_table(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Lists the candidate edges by name, the likeliest first."""
        ids = self.genes.ids
        table = pairs.assign(source=ids[pairs["source"]], target=ids[pairs["target"]])
        order = ["probability", "source", "target"]
        return table.sort_values(order, ascending=[False, True, True], ignore_index=True)


def _unknown_names(count: int) -> pd.Index:
    return pd.Index([f"unknown regulator {number + 1}" for number in range(count)])


def strongest_first(edges: pd.DataFrame) -> pd.DataFrame:
    """Sorts edges by whichever they have of probability, gain and the size of their weight."""
    measures = list(edges.filter(["probability", "gain", "weight"]))
    return edges.sort_values(measures, ascending=False, kind="stable", key=abs)
