"""IAL and SML: the penalised regressions of Kim et al. (2014) and Cai et al. (2013)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl import _core
from causeqtl.arrays import Columns, Floats, Indices, SnpLists
from causeqtl.engine import Engine, NewJob
from causeqtl.errors import InputError
from causeqtl.limits import require_memory
from causeqtl.regulatory.prepare import Prepared
from causeqtl.regulatory.settings import Settings
from causeqtl.runtime import Runtime


@dataclass
class Regressions:
    """What the fits of all genes share."""

    genes: Floats
    snps: Floats
    snp_ranges: Indices
    settings: Settings
    threads: int

    @classmethod
    def of(cls, prepared: Prepared, settings: Settings, engine: Engine) -> "Regressions":
        if 2 * settings.folds > len(prepared.cohort.samples):
            raise InputError(f"Too few samples: {settings.folds} folds need {2 * settings.folds}.")
        arrays = prepared.genes.values, prepared.snps.values, prepared.snp_ranges
        return cls(*arrays, settings, engine.runtime.threads)

    @cached_property
    def splits(self) -> _core.Splits:
        order = np.random.default_rng(self.settings.seed).permutation(self.genes.shape[1])
        folds = (order % self.settings.folds).tolist()
        return _core.Splits(self.genes, self.snps, folds, Runtime(self.threads, False).job())

    def __reduce__(self) -> tuple[object, ...]:
        """Each worker makes its own splits, on the one thread that is surely its own."""
        return Regressions, (self.genes, self.snps, self.snp_ranges, self.settings, 1)


def ial(prepared: Prepared, settings: Settings, engine: Engine) -> Columns:
    shared, parts = Regressions.of(prepared, settings, engine), engine.slots
    eqtls = prepared.eqtls or _eqtls(shared, engine)
    with engine.runtime.stage("Step 3, iterative adaptive lasso") as stage:
        tasks = ((part, (eqtls, part, parts)) for part in range(parts))
        found = [edges for _, edges in engine.run(_step_3, shared, tasks, stage, parts)]
    return {name: np.concatenate([edges[name] for edges in found]) for name in found[0]}


def sml(prepared: Prepared, settings: Settings, engine: Engine) -> Columns:
    shared = Regressions.of(prepared, settings, engine)
    eqtls = prepared.eqtls or _eqtls(shared, engine)
    shared_variance_units = prepared.genes.scales.tolist() if settings.as_published else []
    with engine.runtime.stage("Sparse maximum likelihood") as stage:
        return _core.sparse_maximum_likelihood(
            shared.splits, eqtls, shared_variance_units, stage.job()
        )


def _eqtls(shared: Regressions, engine: Engine) -> SnpLists:
    parts = engine.slots
    with engine.runtime.stage("Steps 1 and 2, elastic net and lasso") as stage:
        tasks = ((part, (part, parts)) for part in range(parts))
        found = dict(engine.run(_steps_1_and_2, shared, tasks, stage, parts))
    return [found[gene % parts][gene] for gene in range(len(shared.genes))]


def _steps_1_and_2(shared: Regressions, part: int, parts: int, new_job: NewJob) -> SnpLists:
    ranges, most = shared.snp_ranges.tolist(), shared.settings.candidates
    candidates = _core.candidate_eqtls(
        shared.splits, ranges, most, _core.Share(part, parts), new_job()
    )
    return _core.first_to_enter(shared.splits, candidates, new_job())


def _step_3(
    shared: Regressions, eqtls: SnpLists, part: int, parts: int, new_job: NewJob
) -> Columns:
    exponents = shared.settings.alpha, shared.settings.beta
    return _core.iterative_adaptive_lasso(
        shared.splits, eqtls, *exponents, _core.Share(part, parts), new_job()
    )


def check_size(settings: Settings, samples: int, genes: int, snps: int) -> None:
    """Refuses at once what would run out of memory later."""
    side = min(samples, genes + snps)
    gene_matrices = 3 if settings.method == "sml" else 1
    per_split = gene_matrices * genes**2 + 2 * samples * (genes + snps) + 3 * side**2
    require_memory(
        8 * (settings.folds + 3) * per_split,
        f"{settings.method} on {genes:,} genes, {snps:,} SNPs and {samples:,} samples",
        "Choose fewer genes or SNPs.",
    )
