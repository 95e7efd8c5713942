"""Which genes and SNPs an analysis can use. What fails is recorded in the cohort's `dropped`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.base.limits import require_table_memory
from causeqtl.cohort.crosses.recognition import Cross, find_cross
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.settings import Judging, Preparation
from causeqtl.data.loci import Values, as_matrices, blocks
from causeqtl.formats.genotypes.variants import QUALITY
from causeqtl.stats.design import varies

MOST_TIED = 0.95  # the share of the samples that may have one value of a gene
FEWEST_CALLS = 10  # with fewer, a marker of a cross may well show one genotype by chance


class SnpSummary(NamedTuple):
    """A summary says why each of some SNPs would fail on a cohort."""

    snps: Indices  # among the study's
    failures: dict[str, Mask]
    missing: Indices  # the number of missing calls, for every SNP of the study
    segregating: Mask  # the SNPs that could be the markers of a cross

    def cross(self, cohort: Cohort, settings: Preparation) -> Cross | None:
        """Recognises a cross from these SNPs, if the analysis has a use for one."""
        if not (settings.takes_dosages or isinstance(settings, Judging)):
            return None
        return find_cross(cohort, self.snps[self.segregating], self.missing)

    def usable(self, cohort: Cohort, cross: Cross | None) -> Indices:
        """Lists in order of ID the SNPs that pass, and all markers of a cross."""
        outside_cross = ~np.isin(self.snps, cross.rows if cross else [])
        failures = {reason: failed & outside_cross for reason, failed in self.failures.items()}
        return _kept(cohort, "snp", cohort.study.snps, self.snps, failures)


def usable_genes(cohort: Cohort, genes: Indices, settings: Preparation) -> Indices:
    """Keeps those of the study's `genes` that pass the filters, in order of ID."""
    require_table_memory("The expression", len(genes), len(cohort.rows))
    values = cohort.expression(genes)
    # A gene is listed under the first reason that it fails, so "constant" precedes the ties.
    failures = _too_often_missing(values, settings)
    failures["constant"] = ~varies(values)
    failures["determined by the covariates"] = cohort.design.explains(values, cohort.runtime.job())
    failures |= _too_often_tied(values, settings)
    return _kept(cohort, "gene", cohort.study.gene_ids, genes, failures)


def too_sparse(values: Floats, settings: Preparation) -> dict[str, Mask]:
    """Marks the rows of (features, samples) that are too often missing, or too often tied."""
    return _too_often_missing(values, settings) | _too_often_tied(values, settings)


def _too_often_missing(values: Floats, settings: Preparation) -> dict[str, Mask]:
    return _over_max_missing(np.isnan(values).mean(axis=1), settings)


def _over_max_missing(missing_shares: Floats, settings: Preparation) -> dict[str, Mask]:
    limit = settings.max_missing
    return {f"missing in over {limit:g} of samples": missing_shares > limit}


def _too_often_tied(values: Floats, settings: Preparation) -> dict[str, Mask]:
    if not settings.check_genes:
        return {}
    return {f"with one value in over {MOST_TIED:.0%} of samples": mostly_tied(values)}


def mostly_tied(values: Floats) -> Mask:
    """Marks the rows of (rows, samples) that have one value in nearly all samples."""
    # Such a row seldom changes between neighbouring samples, so few rows need their values counted.
    changes = ((values[:, 1:] > values[:, :-1]) | (values[:, 1:] < values[:, :-1])).sum(axis=1)
    tied = changes <= 2 * (1 - MOST_TIED) * values.shape[1]
    for row in np.flatnonzero(tied):
        known = values[row][~np.isnan(values[row])]
        _, counts = np.unique(known, return_counts=True)
        tied[row] = counts.max(initial=0) > MOST_TIED * counts.sum()
    return np.asarray(tied)


class _Variation(NamedTuple):
    """The variation of some loci, with an entry for each in every array."""

    called: Indices  # the number of samples with a genotype
    varies: Mask
    minor_frequency: Floats  # for founders, the share of all but the commonest


def summarise_snps(cohort: Cohort, snps: Indices, settings: Preparation) -> SnpSummary:
    """Tries these of the study's SNPs against the filters."""
    study = cohort.study
    sample_count = len(cohort.rows)
    read = study.loci.stored if settings.takes_dosages else study.loci.calls
    by_block = [
        _variation(read(snps[block], cohort.rows))
        for block in blocks(len(snps), sample_count * study.loci.coding.width)
    ]
    variation = _Variation._make(map(np.concatenate, zip(*by_block, strict=True)))
    uncalled = sample_count - variation.called
    rare = variation.minor_frequency < settings.min_maf
    confounded = np.isin(snps, cohort.confounded_snps)
    poorly_imputed = _poorly_imputed(study.markers, settings.min_imputation_r2)[snps]
    failures = _over_max_missing(uncalled / sample_count, settings) | {
        "monomorphic": ~variation.varies,
        f"minor allele frequency below {settings.min_maf:g}": rare,
        "on X, which needs sex as a covariate": confounded,
        f"imputed with r² below {settings.min_imputation_r2:g}": poorly_imputed,
    }

    missing = np.zeros(len(study.snps), np.intp)
    missing[snps] = uncalled
    dominant = np.isin(snps, study.cross.partial.markers if study.cross else [])
    barely_typed = variation.called < min(FEWEST_CALLS, sample_count / 2)
    segregating = (variation.varies & ~rare) | dominant | barely_typed
    return SnpSummary(snps, failures, missing, segregating & ~confounded & ~poorly_imputed)


def _poorly_imputed(markers: pd.DataFrame, least_r2: float) -> Mask:
    """Marks the SNPs below this quality. A SNP that states no quality was genotyped, and stays."""
    if QUALITY in markers:
        return np.asarray(markers[QUALITY] < least_r2)
    if least_r2:
        raise InputError(
            "min_imputation_r2 needs a VCF or pvar whose INFO has R2, DR2 or INFO. These genotypes "
            "have none: leave the setting out."
        )
    return np.zeros(len(markers), bool)


def _variation(values: Values) -> _Variation:
    """Says of each locus how many samples have it, whether it varies, and how rare it is."""
    if values.dtype == np.int8:
        counts = _core.count_calls(values.view(np.int8))
        called = counts.sum(axis=1)
        minor_copies = counts[:, 1] + 2 * np.minimum(counts[:, 0], counts[:, 2])
        minor_frequency = minor_copies / np.maximum(2 * called, 1)
        return _Variation(called, counts.max(axis=1) < called, minor_frequency)

    matrices = as_matrices(values)
    called = (~np.isnan(matrices[:, 0])).sum(axis=1)
    all_copies = np.maximum(2 * called, 1)
    counted_copies = np.nansum(matrices, axis=2).max(axis=1)  # of the commonest founder, if several
    minor_copies = all_copies - counted_copies
    if matrices.shape[1] == 1:
        minor_copies = np.minimum(counted_copies, minor_copies)
    ranges = np.fmax.reduce(matrices, axis=2) - np.fmin.reduce(matrices, axis=2)
    return _Variation(called, ranges.max(axis=1) > 1e-6, minor_copies / all_copies)


def placed_snps(genome: Genome) -> Genome:
    """Keeps the loci that have a position, and puts them in their order along the genome."""
    unplaced = np.isnan(genome.map.positions)
    loci = np.arange(len(genome))
    _kept(genome.cohort, "snp", genome.ids, loci, {"without a position": unplaced})
    order = genome.map.order
    return genome.take(order[~unplaced[order]])


def _kept(
    cohort: Cohort, kind: str, ids: pd.Index, rows: Indices, failures: Mapping[str, Mask]
) -> Indices:
    """Records the rows that fail as dropped, and gives the rest in order of ID. Some must pass."""
    kept = rows[cohort.dropped.filter(kind, ids[rows], failures)]
    if len(kept) == 0:
        noun = "SNP" if kind == "snp" else kind
        raise InputError(f"No {noun} is left to analyse: {cohort.dropped.describe(kind)}.")
    return np.asarray(kept[ids[kept].argsort()])
