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
class Found:
    """A method returns these edges. Genes and SNPs are numbered as in the system."""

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
        """Standardises them again. A row that has become constant stays zero."""
        centred = values - values.mean(axis=1, keepdims=True)
        spread = np.maximum(centred.std(axis=1), DEPENDENT)
        centred *= np.where(spread > DEPENDENT, 1 / spread, 0)[:, np.newaxis]
        return replace(self, values=centred, scales=self.scales * spread)


@dataclass(frozen=True)
class LinearSystem:
    """A system holds the genes to be explained, and the SNPs that may explain them."""

    cohort: Cohort
    genes: Variables
    snps: Variables
    eqtls: SnpLists | None  # if they were given
    snp_ranges: Indices  # each gene's candidate eQTLs
    local: Indices  # each gene's local variant, or -1
    searched_snps: int  # those held were screened from so many
    units: list[Indices]  # what a bootstrap draws
    related: bool  # a kinship was taken into account
    factors: int = 0  # how many were removed

    @property
    def free_samples(self) -> int:
        return len(self.cohort.rows) - self.cohort.design.terms - self.factors

    def without(self, factors: Floats) -> "LinearSystem":
        """Removes orthonormal (factors, samples) from the genes and the SNPs."""
        if not len(factors):
            return self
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
        """Lists every gene that was fitted, and the SNPs that have an edge."""
        snps = self.snps.ids[self.snps.ids.isin(edges["source"])]
        kinds = ["snp"] * len(snps) + ["gene"] * len(self.genes.ids)
        nodes = pd.DataFrame({"node": snps.append(self.genes.ids), "kind": kinds})
        return labels.with_node_labels(self.cohort, nodes)

    def edge_table(
        self, found: Columns, on_map: pd.DataFrame, window: float | None
    ) -> pd.DataFrame:
        """Lists the edges with weights in the input's units, the eQTLs first."""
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
                "directed": found["directed"],
            }
        )
        if "standard_error" in found:
            table["standard_error"] = found["standard_error"] * units
        table = table.assign(**{name: found[name] for name in _MEASURES if name in found})
        table = table.sort_values(["kind", "target", "source"], ignore_index=True)
        return labels.with_edge_labels(self.cohort, on_map, table, window)

    def candidate_table(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Lists the candidate edges by name, the likeliest first."""
        table = pairs.assign(**{end: self.genes.ids[pairs[end]] for end in ("source", "target")})
        order = ["probability", "source", "target"]
        return table.sort_values(order, ascending=[False, True, True], ignore_index=True)


def strongest_first(edges: pd.DataFrame) -> pd.DataFrame:
    measures = list(edges.filter(["probability", "gain", "weight"]))
    return edges.sort_values(measures, ascending=False, kind="stable", key=abs)
