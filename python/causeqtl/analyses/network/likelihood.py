"""The likelihood method: all genes fitted together, by a search of the penalised likelihood."""

import math

from causeqtl import _core
from causeqtl.analyses.network.settings import NetworkSettings
from causeqtl.analyses.network.variables import LinearSystem
from causeqtl.base.arrays import Columns
from causeqtl.base.limits import require_memory
from causeqtl.execution.engine import Engine

MOST_PARENTS = 40  # beyond a gene's given eQTLs


def likelihood(system: LinearSystem, settings: NetworkSettings, engine: Engine) -> Columns:
    effort = _core.Effort.with_loops if settings.feedback else _core.Effort.acyclic
    with engine.runtime.stage("Searching") as stage:
        return search(system, effort, stage.job())


def search(
    system: LinearSystem, effort: _core.Effort, job: _core.Job, start: Columns | None = None
) -> Columns:
    """Gives the edges of the best network that a local search finds with this effort.

    It goes on from the acyclic edges `start`, if those are given.
    """
    # Few parents that are noise gain even the price of picking, so those that do are worth trying.
    promising_gain = _price_of_picking(system)
    most_parents = min(MOST_PARENTS, system.free_samples // 4)
    return _core.search_likelihood(
        system.genes.values,
        system.snps.values,
        system.given_eqtls,
        system.searched_ranges.tolist(),
        system.free_samples,
        penalty(system),
        promising_gain,
        most_parents,
        effort,
        [] if start is None else _parent_lists(start, len(system.genes.ids)),
        job,
    )


def _parent_lists(edges: Columns, genes: int) -> list[list[int]]:
    """Lists each gene's parents, with the SNPs numbered after the genes."""
    sources = edges["source"] + genes * edges["from_snp"]
    parents: list[list[int]] = [[] for _ in range(genes)]
    for source, target in zip(sources.tolist(), edges["target"].tolist(), strict=True):
        parents[target].append(source)
    return parents


def penalty(system: LinearSystem) -> float:
    """Gives the log likelihood that a parent must gain: BIC's penalty, and the price of picking."""
    return math.log(system.free_samples) / 2 + _price_of_picking(system)


def _price_of_picking(system: LinearSystem) -> float:
    """Gives the penalty for having chosen a parent among all the genes and SNPs."""
    return math.log(len(system.genes.ids) + system.searched_snps)


def check_size(samples: int, genes: int, snps: int) -> None:
    require_memory(
        48 * samples * (genes + snps) + 45_000 * genes,
        f"A network of {genes:,} genes and {snps:,} SNPs on {samples:,} samples",
        "Choose fewer SNPs, for example by pruning those in LD.",
    )
