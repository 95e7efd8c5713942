"""From a study and a phenotype to the arrays that the core scans."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl import _core, positions
from causeqtl.arrays import Calls, Floats, Indices
from causeqtl.cohort import Cohort, varies
from causeqtl.errors import InputError
from causeqtl.runtime import Runtime
from causeqtl.study import Study
from causeqtl.triplets.settings import Settings


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort
    phenotype: str
    snps: pd.Index
    genes: pd.Index
    triplets: int  # how many there are to scan
    calls: Calls
    core: _core.NparsData


def prepare(study: Study, phenotype: str | None, settings: Settings, runtime: Runtime) -> Prepared:
    name, trait = study.phenotype(phenotype)
    cohort = Cohort(study, runtime, {"missing the phenotype": np.isnan(trait)})
    trait = trait[np.newaxis, cohort.rows]
    _check_trait(name, trait, cohort)

    is_trait = {"is the phenotype": study.gene_ids == name}
    candidates = np.flatnonzero(cohort.dropped.filter("gene", study.gene_ids, is_trait))
    genes = cohort.usable_genes(candidates, settings.max_missing)
    snps = cohort.usable_snps(np.arange(len(study.snps)), settings.max_missing, settings.min_maf)

    windows = np.empty((0, 2), dtype=np.intp)
    if settings.cis_window is not None:
        snps, genes, windows = _within_windows(cohort, snps, genes, settings.cis_window)
    cohort.announce(len(snps), len(genes))

    values = np.vstack([study.expression_values[np.ix_(genes, cohort.rows)], trait])
    if settings.transform == "rank_normal":
        rank_normalise(values, runtime)
    calls = study.genotype_store.calls(snps, cohort.rows)
    core = _core.NparsData(calls, cohort.residuals(values), values, cohort.basis, windows)
    triplets = int(np.diff(windows).sum()) if len(windows) else len(snps) * len(genes)
    return Prepared(cohort, name, study.snps[snps], study.gene_ids[genes], triplets, calls, core)


def _within_windows(
    cohort: Cohort, snps: Indices, genes: Indices, window: float
) -> tuple[Indices, Indices, Indices]:
    """The SNPs in genome order, the genes near any, and each gene's range of SNPs."""
    study = cohort.study
    positions.require_shared_unit(study.markers, study.genes)
    snps, described = cohort.placed_snps(snps), study.genes.iloc[genes]
    windows = positions.cis_ranges(study.markers.iloc[snps], described, window)
    failures = {
        "without a position": ~positions.is_placed(described),
        "no SNP in the cis window": windows[:, 0] == windows[:, 1],
    }
    kept = cohort.dropped.filter("gene", described.index, failures)
    if not kept.any():
        raise InputError(f"No gene has a SNP within cis_window={window:g}.")
    return snps, genes[kept], windows[kept]


def rank_normalise(values: Floats, runtime: Runtime) -> None:
    """Replaces each row, in place, by the normal quantiles of its ranks."""
    from scipy.special import ndtri

    _core.rank_fractions(values, runtime.job())
    ndtri(values, out=values)


def _check_trait(name: str, trait: Floats, cohort: Cohort) -> None:
    distinct = np.unique(trait)
    if not varies(trait)[0]:
        raise InputError(f"The phenotype {name!r} is constant: every sample has {distinct[0]:g}.")
    if len(distinct) == 2:
        raise InputError(
            f"The phenotype {name!r} has only two values, {distinct[0]:g} and {distinct[1]:g}. The "
            "model is Gaussian and cannot analyse a binary trait; use a quantitative one."
        )
    if cohort.explained_by_covariates(trait)[0]:
        raise InputError(
            f"The phenotype {name!r} is determined by the covariates; take it out of them."
        )
