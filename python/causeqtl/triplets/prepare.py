"""From a study and a phenotype to the arrays that the core scans."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl import _core, mixed_model, positions
from causeqtl.arrays import Floats, Indices
from causeqtl.cohort import Cohort, varies
from causeqtl.errors import InputError
from causeqtl.inputs.genotypes.spool import TemporaryFile
from causeqtl.inputs.genotypes.store import blocks
from causeqtl.inputs.relatives import Relatives
from causeqtl.runtime import Runtime
from causeqtl.study import Study
from causeqtl.triplets.settings import Settings

MOST_CALLS_IN_MEMORY = 1 << 25


@dataclass(frozen=True)
class Prepared:
    """For phenotypes that are known on the same samples."""

    cohort: Cohort
    phenotypes: list[str]
    snps: pd.Index
    genes: pd.Index
    calls: _core.CallTable
    values: Floats  # the genes and then the traits, transformed
    residuals: Floats  # the same without the covariates
    windows: Indices  # each gene's range of SNPs; empty for all
    trait: int = 0  # the one that `phenotype` and `core` refer to

    @property
    def phenotype(self) -> str:
        return self.phenotypes[self.trait]

    @cached_property
    def core(self) -> _core.NparsData:
        count = len(self.genes)
        residuals, values = (
            (rows[:count], rows[count + self.trait, np.newaxis])
            for rows in (self.residuals, self.values)
        )
        return _core.NparsData(self.calls, residuals, values, self.cohort.basis, self.windows)

    @property
    def triplets(self) -> int:
        """How many there are to scan."""
        return int(np.diff(self.windows).sum()) or len(self.snps) * len(self.genes)


def share_samples(study: Study, phenotypes: list[str]) -> list[list[str]]:
    """The phenotypes in groups that have the same samples and the same candidate genes."""
    groups: dict[object, list[str]] = {}
    for name in phenotypes:
        key = name if name in study.gene_ids else np.isnan(study.phenotype(name)[1]).tobytes()
        groups.setdefault(key, []).append(name)
    return list(groups.values())


def prepare(
    study: Study, names: list[str], settings: Settings, relatives: Relatives, runtime: Runtime
) -> Prepared:
    traits = np.array([study.phenotype(name)[1] for name in names])
    lacking = {"missing the phenotype": np.isnan(traits[0]), **relatives.lacking()}
    cohort = Cohort(study, runtime, lacking, relatives.families)
    traits = traits.take(cohort.rows, axis=1)
    for name, trait in zip(names, traits, strict=True):
        _check_trait(name, trait[np.newaxis], cohort)

    is_trait = {"is the phenotype": study.gene_ids.isin(names)}
    candidates = np.flatnonzero(cohort.dropped.filter("gene", study.gene_ids, is_trait))
    genes = cohort.usable_genes(candidates, settings.max_missing)
    snps = cohort.usable_snps(np.arange(len(study.snps)), settings.max_missing, settings.min_maf)

    kinship = _kinship(cohort, relatives, snps)
    windows = np.empty((0, 2), dtype=np.intp)
    if settings.cis_window is not None:
        snps, genes, windows = _within_windows(cohort, snps, genes, settings.cis_window)
    cohort.announce(len(snps), len(genes))

    values = np.vstack([study.expression_values[np.ix_(genes, cohort.rows)], traits])
    if settings.transform == "rank_normal":
        rank_normalise(values, runtime)
    residuals = cohort.residuals(values)
    if kinship is not None:
        parts = np.split(residuals, range(len(genes), len(residuals)))
        whitened = cohort.residuals(mixed_model.decorrelated(parts, kinship, cohort.basis))
        values, residuals = values - residuals + whitened, whitened
    ids = study.snps[snps], study.gene_ids[genes]
    return Prepared(cohort, names, *ids, _call_table(cohort, snps), values, residuals, windows)


def _call_table(cohort: Cohort, snps: Indices) -> _core.CallTable:
    store, shape = cohort.study.genotype_store, (len(snps), len(cohort.rows))
    if shape[0] * shape[1] <= MOST_CALLS_IN_MEMORY:
        return _core.CallTable(store.calls(snps, cohort.rows))
    file = TemporaryFile()
    for block in blocks(*shape):
        file.append(_core.pack_calls(store.calls(snps[block], cohort.rows)).tobytes())
    return _core.CallTable(file, *shape)


def _kinship(cohort: Cohort, relatives: Relatives, snps: Indices) -> Floats | None:
    if relatives.kinship is None and not relatives.computes_kinship:
        return None
    mixed_model.require_room(len(cohort.rows))
    if relatives.kinship is None:
        return mixed_model.genomic_kinship(cohort, snps)
    return relatives.kinship[np.ix_(cohort.rows, cohort.rows)]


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
