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


def search(system: LinearSystem, effort: _core.Effort, job: _core.Job) -> Columns:
    genes, samples = system.genes.values, system.free_samples
    given = system.eqtls or [[] for _ in genes]
    ranges = system.snp_ranges * (system.eqtls is None)
    problem = genes, system.snps.values, given, ranges.tolist()
    # Few parents that are noise gain even the price of picking, so those that do are worth trying.
    scoring = samples, penalty(system), _picking(system), min(MOST_PARENTS, samples // 4)
    return _core.search_likelihood(*problem, *scoring, effort, job)


def penalty(system: LinearSystem) -> float:
    """A parent costs BIC's share, and the price of having been picked among so many."""
    return math.log(system.free_samples) / 2 + _picking(system)


def _picking(system: LinearSystem) -> float:
    return math.log(len(system.genes.ids) + system.searched_snps)


def check_size(samples: int, genes: int, snps: int) -> None:
    require_memory(
        48 * samples * (genes + snps) + 45_000 * genes,
        f"A network of {genes:,} genes and {snps:,} SNPs on {samples:,} samples",
        "Choose fewer SNPs, for example by pruning those in LD.",
    )
