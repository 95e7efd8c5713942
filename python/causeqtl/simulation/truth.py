"""A simulated study, and the scoring of edges against its planted network."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from causeqtl import _core
from causeqtl.study import Study


@dataclass(frozen=True)
class Recovery:
    """Counts of planted items found and missed, and of false ones reported."""

    found: int
    missed: int
    false: int

    @property
    def tpr(self) -> float:
        """The true positive rate, or sensitivity."""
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
    genotypes: pd.DataFrame
    expression: pd.DataFrame
    edges: pd.DataFrame  # the planted network: source, target, kind, weight, directed
    phenotypes: pd.DataFrame | None = None
    covariates: pd.DataFrame | None = None

    @cached_property
    def study(self) -> Study:
        return Study(self.genotypes, self.expression, self.phenotypes, self.covariates)

    def score(self, edges: pd.DataFrame) -> Recovery:
        """How well `edges` match the planted ones.

        A reversed edge is a miss and a false call. An undirected edge is found only where the
        planted network's equivalence class leaves it undirected too.
        """
        planted = {(edge.source, edge.target): edge.directed for edge in self.edges.itertuples()}
        found = set()
        for edge in edges.itertuples():
            pair = (edge.source, edge.target)
            if edge.directed:
                found |= {pair} & planted.keys()
            else:
                found |= {way for way in (pair, pair[::-1]) if not planted.get(way, True)}
        return Recovery(len(found), len(planted) - len(found), len(edges) - len(found))


def planted_edges(
    edges: Iterable[tuple[str, str, str, float]], snps: Iterable[str]
) -> pd.DataFrame:
    """A table of (source, target, kind, weight), marking the edges that data could direct."""
    table = pd.DataFrame(list(edges), columns=["source", "target", "kind", "weight"])
    nodes = pd.Index(pd.unique(table[["source", "target"]].to_numpy().ravel()))
    pairs = zip(nodes.get_indexer(table["source"]), nodes.get_indexer(table["target"]), strict=True)
    directed = _core.directed_edges(list(pairs), nodes.isin(list(snps)).tolist())
    return table.assign(directed=pd.Series(directed, dtype=bool))
