"""A simulated study, and the scoring of edges against its planted network."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl import _core
from causeqtl.base import checks
from causeqtl.base.files import require_new
from causeqtl.study import Study


@dataclass(frozen=True)
class Recovery:
    """Counts of planted items found and missed, and of false ones reported."""

    found: int
    missed: int
    false: int

    @property
    def tpr(self) -> float:
        """Gives the true positive rate, or sensitivity."""
        return self.found / (self.found + self.missed) if self.missed else 1.0

    @property
    def fdr(self) -> float:
        return self.false / (self.found + self.false) if self.false else 0.0

    @property
    def f1(self) -> float:
        errors = self.missed + self.false
        return 2 * self.found / (2 * self.found + errors) if errors else 1.0


@dataclass(frozen=True)
class Simulation:
    """A simulation holds the tables of a study, and the network planted in it."""

    genotypes: pd.DataFrame
    expression: pd.DataFrame
    edges: pd.DataFrame  # the planted network: source, target, kind, weight, directed
    phenotypes: pd.DataFrame | None = None
    covariates: pd.DataFrame | None = None
    snps_per_block: int = 1  # of LD
    markers: pd.DataFrame | None = None
    genes: pd.DataFrame | None = None

    @cached_property
    def study(self) -> Study:
        return Study(
            self.genotypes,
            self.expression,
            self.phenotypes,
            self.covariates,
            self.markers,
            self.genes,
        )

    @property
    def eqtls(self) -> pd.DataFrame:
        """Lists the planted eQTLs, as `network` takes them."""
        pairs = self.edges.loc[self.edges["kind"] == "eqtl", ["source", "target"]]
        return pairs.set_axis(["snp", "gene"], axis=1).reset_index(drop=True)

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> None:
        """Writes the inputs of a study, `eqtls.csv` and the planted `truth.csv`."""
        tables = {
            "genotypes": self.genotypes,
            "expression": self.expression,
            "phenotypes": self.phenotypes,
            "covariates": self.covariates,
            "markers": self.markers,
            "genes": self.genes,
            "eqtls": self.eqtls,
            "truth": self.edges,
        }
        paths = {name: Path(folder).expanduser() / f"{name}.csv" for name in tables}
        require_new(Path(folder), paths.values(), checks.flag("force", force))
        paths["truth"].parent.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            if table is not None:
                table.to_csv(paths[name], index=table.index.name is not None)

    def score(self, edges: pd.DataFrame, kind: str | None = None) -> Recovery:
        """Compares `edges` with the planted ones; with `kind`, only `gene` or `eqtl` edges.

        A reversed edge is a miss and a false call. An undirected edge is found only where the
        planted network's equivalence class leaves it undirected too. Any SNP of an eQTL's
        block counts as that eQTL, once.
        """
        truth = self._comparable(self.edges, kind)
        reported = self._comparable(edges, kind)
        planted = {(edge.source, edge.target): edge.directed for edge in truth.itertuples()}
        undirected = {pair for pair, directed in planted.items() if not directed}
        recovered = set()
        for edge in reported.itertuples():
            pair = (edge.source, edge.target)
            if not edge.directed:
                recovered |= undirected & {pair, (edge.target, edge.source)}
            elif pair in planted:
                recovered.add(pair)
        return Recovery(
            found=len(recovered),
            missed=len(planted) - len(recovered),
            false=len(reported) - len(recovered),
        )

    def _comparable(self, edges: pd.DataFrame, kind: str | None) -> pd.DataFrame:
        """Names each SNP by the first of its block, and keeps only the edges of a given `kind`."""
        snps = self.genotypes.columns
        firsts = snps[:: self.snps_per_block].repeat(self.snps_per_block)
        first_of_block = dict(zip(snps, firsts, strict=True))
        edges = edges.assign(source=[first_of_block.get(name, name) for name in edges["source"]])
        if kind is None:
            return edges
        from_snp = edges["source"].isin(snps)
        if checks.choice("kind", kind, ("gene", "eqtl")) == "eqtl":
            return edges[from_snp]
        return edges[~from_snp]

    def score_nodes(self, edges: pd.DataFrame) -> Recovery:
        """Compares the nodes that have an edge with the planted ones."""
        planted = {*self.edges["source"], *self.edges["target"]}
        reported = {*edges["source"], *edges["target"]}
        return Recovery(len(planted & reported), len(planted - reported), len(reported - planted))


def labelled(values: NDArray[np.number], prefix: str) -> pd.DataFrame:
    """Names the rows of (samples, columns) as samples, and numbers the columns after a prefix."""
    samples, columns = values.shape
    digits = len(str(samples))
    sample_names = [f"S{number:0{digits}}" for number in range(1, samples + 1)]
    column_names = [f"{prefix}{number}" for number in range(1, columns + 1)]
    return pd.DataFrame(values, index=pd.Index(sample_names, name="sample"), columns=column_names)


def planted_edges(
    edges: Iterable[tuple[str, str, str, float]], snps: Iterable[str]
) -> pd.DataFrame:
    """Lists (source, target, kind, weight), and marks the edges that data could direct."""
    table = pd.DataFrame(list(edges), columns=["source", "target", "kind", "weight"])
    nodes = pd.Index(pd.unique(table[["source", "target"]].to_numpy().ravel()))
    pairs = zip(nodes.get_indexer(table["source"]), nodes.get_indexer(table["target"]), strict=True)
    directed = _core.directed_edges(list(pairs), nodes.isin(list(snps)).tolist())
    return table.assign(directed=pd.Series(directed, dtype=bool))
