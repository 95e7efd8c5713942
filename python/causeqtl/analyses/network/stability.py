"""How often each edge returns when the network is fitted again to resampled samples."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from causeqtl.analyses.network.settings import NetworkSettings
from causeqtl.analyses.network.variables import Found, LinearSystem
from causeqtl.base.arrays import Columns, Indices
from causeqtl.execution.engine import Engine
from causeqtl.results.workspace import Workspace

Method = Callable[[LinearSystem, NetworkSettings, Engine, Workspace], Found]
Key = tuple[bool, int, int]


@dataclass(frozen=True)
class Refits:
    """The refits count, for each edge, how many have it, and how many direct it this way."""

    done: int
    present: Indices
    directed: Indices


def with_stability(
    found: Columns,
    method: Method,
    system: LinearSystem,
    settings: NetworkSettings,
    engine: Engine,
    workspace: Workspace,
) -> Columns:
    wanted, units, quiet = _keys(found), system.units, engine.quiet()
    none = np.zeros(len(wanted), np.intp)
    saved = workspace.checkpoint("bootstrap", Refits(0, none, none))
    with engine.runtime.stage("Bootstrap") as stage:
        for number in range(saved.state.done, settings.bootstraps):
            stage.report(number / settings.bootstraps)
            drawn = np.random.default_rng([settings.seed, number]).integers(
                len(units), size=len(units)
            )
            samples = np.concatenate([units[unit] for unit in drawn])
            edges = method(system.resampled(samples), settings, quiet, Workspace()).edges
            keys = _keys(edges)
            present = {*keys, *((snp, target, source) for snp, source, target in keys if not snp)}
            directed = set(compress(keys, edges["directed"]))
            counts = (
                so_far + np.array([key in having for key in wanted], dtype=bool)
                for so_far, having in (
                    (saved.state.present, present),
                    (saved.state.directed, directed),
                )
            )
            saved.update(Refits(number + 1, *counts))
    return found | {
        "bootstrap": saved.state.present / settings.bootstraps,
        "bootstrap_directed": saved.state.directed / settings.bootstraps,
    }


def _keys(edges: Columns) -> list[Key]:
    return list(
        zip(*(edges[name].tolist() for name in ("from_snp", "source", "target")), strict=True)
    )
