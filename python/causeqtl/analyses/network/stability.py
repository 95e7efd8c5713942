"""How often each edge returns when the network is fitted again to resampled samples."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from causeqtl.analyses.network.settings import NetworkSettings
from causeqtl.analyses.network.variables import FittedNetwork, LinearSystem
from causeqtl.base.arrays import Columns, Indices
from causeqtl.execution.engine import Engine
from causeqtl.results.workspace import Workspace

Method = Callable[[LinearSystem, NetworkSettings, Engine, Workspace], FittedNetwork]


class Edge(NamedTuple):
    from_snp: bool
    source: int
    target: int


@dataclass(frozen=True)
class Refits:
    """Counts, for each edge, of the refits that have it, and of those that direct it this way."""

    done: int
    present: Indices
    directed: Indices

    def with_refit(self, counted: list[Edge], refit: Columns) -> "Refits":
        """Adds one refit's edges to the counts of the `counted` ones."""
        edges = _listed(refit)
        either_way = set(edges)
        for edge in edges:
            if not edge.from_snp:
                either_way.add(Edge(False, source=edge.target, target=edge.source))
        directed = set(compress(edges, refit["directed"]))
        is_present = np.array([edge in either_way for edge in counted], dtype=bool)
        is_directed = np.array([edge in directed for edge in counted], dtype=bool)
        return Refits(self.done + 1, self.present + is_present, self.directed + is_directed)


def with_stability(
    edges: Columns,
    method: Method,
    system: LinearSystem,
    settings: NetworkSettings,
    engine: Engine,
    workspace: Workspace,
) -> Columns:
    """Adds the share of bootstrap refits that have each edge, and that direct it the same way."""
    counted = _listed(edges)
    quiet_engine = engine.quiet()
    zeros = np.zeros(len(counted), np.intp)
    saved = workspace.checkpoint("bootstrap", Refits(0, zeros, zeros))
    with engine.runtime.stage("Bootstrap") as stage:
        for number in range(saved.state.done, settings.bootstraps):
            stage.report(number / settings.bootstraps)
            random = np.random.default_rng([settings.seed, number])
            drawn = random.integers(len(system.units), size=len(system.units))
            samples = np.concatenate([system.units[unit] for unit in drawn])
            refit = method(system.resampled(samples), settings, quiet_engine, Workspace())
            saved.update(saved.state.with_refit(counted, refit.edges))
    return edges | {
        "bootstrap": saved.state.present / settings.bootstraps,
        "bootstrap_directed": saved.state.directed / settings.bootstraps,
    }


def _listed(edges: Columns) -> list[Edge]:
    columns = [edges[name].tolist() for name in Edge._fields]
    return [Edge._make(row) for row in zip(*columns, strict=True)]
