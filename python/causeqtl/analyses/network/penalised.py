"""IAL and SML: the penalised regressions of Kim et al. (2014) and Cai et al. (2013)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl import _core
from causeqtl.analyses.network.settings import NetworkSettings
from causeqtl.analyses.network.variables import LinearSystem
from causeqtl.base.arrays import Columns, Floats, Indices, SnpLists
from causeqtl.base.errors import InputError
from causeqtl.base.limits import require_memory
from causeqtl.execution.engine import Engine, NewJob
from causeqtl.execution.runtime import Runtime


@dataclass
class Regressions:
    """The data and the cross-validation folds that the regressions of all genes share."""

    genes: Floats
    snps: Floats
    snp_ranges: Indices
    folds: int
    seed: int
    threads: int

    @classmethod
    def of(cls, system: LinearSystem, settings: NetworkSettings, engine: Engine) -> "Regressions":
        if 2 * settings.folds > len(system.cohort.samples):
            raise InputError(f"Too few samples: {settings.folds} folds need {2 * settings.folds}.")
        return cls(
            genes=system.genes.values,
            snps=system.snps.values,
            snp_ranges=system.snp_ranges,
            folds=settings.folds,
            seed=settings.seed,
            threads=engine.runtime.threads,
        )

    @cached_property
    def splits(self) -> _core.Splits:
        order = np.random.default_rng(self.seed).permutation(self.genes.shape[1])
        folds = (order % self.folds).tolist()
        return _core.Splits(self.genes, self.snps, folds, Runtime(self.threads, False).job())

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles without the splits. A worker makes them again, on a single thread."""
        return Regressions, (self.genes, self.snps, self.snp_ranges, self.folds, self.seed, 1)


def ial(system: LinearSystem, settings: NetworkSettings, engine: Engine) -> Columns:
    """Fits each gene on its eQTLs and the other genes, by the iterative adaptive lasso."""
    shared = Regressions.of(system, settings, engine)
    parts = engine.parts(len(system.genes.ids))
    eqtls = system.eqtls or _search_eqtls(shared, settings.candidates, engine)
    with engine.runtime.stage("Step 3, iterative adaptive lasso") as stage:
        tasks = [
            (part, (eqtls, settings.alpha, settings.beta, part, parts)) for part in range(parts)
        ]
        by_part = [edges for _, edges in engine.run(_step_3, shared, tasks, stage, parts)]
    return {name: np.concatenate([edges[name] for edges in by_part]) for name in by_part[0]}


def sml(system: LinearSystem, settings: NetworkSettings, engine: Engine) -> Columns:
    """Fits all genes together, by sparse maximum likelihood."""
    shared = Regressions.of(system, settings, engine)
    eqtls = system.eqtls or _search_eqtls(shared, settings.candidates, engine)
    shared_variance_units = system.genes.scales.tolist() if settings.as_published else []
    with engine.runtime.stage("Sparse maximum likelihood") as stage:
        return _core.sparse_maximum_likelihood(
            shared.splits, eqtls, shared_variance_units, stage.job()
        )


def _search_eqtls(shared: Regressions, most: int, engine: Engine) -> SnpLists:
    """Finds each gene's eQTLs by IAL's first two steps. Genes are dealt to the parts in turn."""
    parts = engine.parts(len(shared.genes))
    with engine.runtime.stage("Steps 1 and 2, elastic net and lasso") as stage:
        tasks = [(part, (most, part, parts)) for part in range(parts)]
        by_part = dict(engine.run(_steps_1_and_2, shared, tasks, stage, parts))
    return [by_part[gene % parts][gene] for gene in range(len(shared.genes))]


def _steps_1_and_2(
    shared: Regressions, most: int, part: int, parts: int, new_job: NewJob
) -> SnpLists:
    ranges = shared.snp_ranges.tolist()
    candidates = _core.candidate_eqtls(
        shared.splits, ranges, most, _core.Share(part, parts), new_job()
    )
    return _core.first_to_enter(shared.splits, candidates, new_job())


def _step_3(
    shared: Regressions,
    eqtls: SnpLists,
    alpha: float,
    beta: float,
    part: int,
    parts: int,
    new_job: NewJob,
) -> Columns:
    return _core.iterative_adaptive_lasso(
        shared.splits, eqtls, alpha, beta, _core.Share(part, parts), new_job()
    )


def check_size(settings: NetworkSettings, samples: int, genes: int, snps: int) -> None:
    """Refuses at once what would run out of memory later."""
    side = min(samples, genes + snps)
    gene_matrices = 3 if settings.method == "sml" else 1
    per_split = gene_matrices * genes**2 + 2 * samples * (genes + snps) + 3 * side**2
    require_memory(
        8 * (settings.folds + 3) * per_split,
        f"{settings.method} on {genes:,} genes, {snps:,} SNPs and {samples:,} samples",
        "Choose fewer genes or SNPs.",
    )
