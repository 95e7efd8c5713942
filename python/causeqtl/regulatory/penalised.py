"""IAL and SML: the penalised regressions of Kim et al. (2014) and Cai et al. (2013)."""

import numpy as np

from causeqtl import _core
from causeqtl.arrays import Columns, SnpLists
from causeqtl.errors import InputError
from causeqtl.limits import require_memory
from causeqtl.regulatory.prepare import Prepared
from causeqtl.regulatory.settings import Settings
from causeqtl.runtime import Runtime


def ial(prepared: Prepared, settings: Settings, runtime: Runtime) -> Columns:
    splits = _splits(prepared, settings, runtime)
    eqtls = _eqtls(prepared, splits, settings, runtime)
    with runtime.stage("Step 3, iterative adaptive lasso") as stage:
        return _core.iterative_adaptive_lasso(
            splits, eqtls, settings.alpha, settings.beta, stage.job()
        )


def sml(prepared: Prepared, settings: Settings, runtime: Runtime) -> Columns:
    splits = _splits(prepared, settings, runtime)
    eqtls = _eqtls(prepared, splits, settings, runtime)
    shared_variance_units = prepared.genes.scales.tolist() if settings.as_published else []
    with runtime.stage("Sparse maximum likelihood") as stage:
        return _core.sparse_maximum_likelihood(splits, eqtls, shared_variance_units, stage.job())


def _eqtls(
    prepared: Prepared, splits: _core.Splits, settings: Settings, runtime: Runtime
) -> SnpLists:
    if prepared.eqtls is not None:
        return prepared.eqtls
    with runtime.stage("Step 1, ridge and elastic net") as stage:
        ranges = prepared.snp_ranges.tolist()
        candidates = _core.candidate_eqtls(splits, ranges, settings.candidates, stage.job())
    with runtime.stage("Step 2, lasso") as stage:
        return _core.first_to_enter(splits, candidates, stage.job())


def _splits(prepared: Prepared, settings: Settings, runtime: Runtime) -> _core.Splits:
    samples = len(prepared.cohort.samples)
    if 2 * settings.folds > samples:
        raise InputError(f"Too few samples: {settings.folds} folds need {2 * settings.folds}.")
    folds = np.random.default_rng(settings.seed).permutation(samples) % settings.folds
    return _core.Splits(prepared.genes.values, prepared.snps.values, folds.tolist(), runtime.job())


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
