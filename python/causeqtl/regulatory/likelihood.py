"""The likelihood method: all genes fitted together, by a search of the penalised likelihood."""

import math

from causeqtl import _core
from causeqtl.arrays import Columns
from causeqtl.engine import Engine
from causeqtl.limits import require_memory
from causeqtl.regulatory.prepare import Prepared
from causeqtl.regulatory.settings import Settings

MOST_PARENTS = 40  # beyond a gene's given eQTLs


def likelihood(prepared: Prepared, settings: Settings, engine: Engine) -> Columns:
    effort = _core.Effort.with_loops if settings.feedback else _core.Effort.acyclic
    with engine.runtime.stage("Searching") as stage:
        return search(prepared, effort, stage.job())


def search(prepared: Prepared, effort: _core.Effort, job: _core.Job) -> Columns:
    genes, samples = prepared.genes.values, prepared.free_samples
    given = prepared.eqtls or [[] for _ in genes]
    ranges = prepared.snp_ranges * (prepared.eqtls is None)
    problem = genes, prepared.snps.values, given, ranges.tolist()
    # A parent costs BIC's share, and the price of having been picked among so many. Few that are
    # noise gain even the second, so those that do are worth trying.
    picking = math.log(len(genes) + len(prepared.snps.ids))
    scoring = samples, math.log(samples) / 2 + picking, picking, min(MOST_PARENTS, samples // 4)
    return _core.search_likelihood(*problem, *scoring, effort, job)


def check_size(samples: int, genes: int, snps: int) -> None:
    require_memory(
        48 * samples * (genes + snps) + 45_000 * genes,
        f"A network of {genes:,} genes and {snps:,} SNPs on {samples:,} samples",
        "Choose fewer SNPs, for example by pruning those in LD.",
    )
