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

MOST_TIED = 0.95
FEWEST_CALLS = 10  # with fewer, a marker of a cross may well show one genotype by chance


class SnpSummary(NamedTuple):
    """A summary says why each of some SNPs would fail on a cohort."""

    snps: Indices  # among the study's
    failures: dict[str, Mask]
    missing: Indices  # the calls that each of all the study's SNPs lacks
    segregating: Mask  # these could be the markers of a cross

    def cross(self, cohort: Cohort, settings: Preparation) -> Cross | None:
        if not (settings.takes_dosages or isinstance(settings, Judging)):
            return None
        return find_cross(cohort, self.snps[self.segregating], self.missing)

    def usable(self, cohort: Cohort, cross: Cross | None) -> Indices:
        """Lists in order of ID the SNPs that pass, and all markers of a cross."""
        others = ~np.isin(self.snps, cross.rows if cross else [])
        failures = {reason: failed & others for reason, failed in self.failures.items()}
        return _kept(cohort, "snp", cohort.study.snps, self.snps, failures)


def usable_genes(cohort: Cohort, genes: Indices, settings: Preparation) -> Indices:
    """Keeps those of the study's `genes` that pass the filters, in order of ID."""
    require_table_memory("The expression", len(genes), len(cohort.rows))
    values = cohort.expression(genes)
    gaps, *tied = too_sparse(values, settings).items()
    others = {
        "constant": ~varies(values),
        "determined by the covariates": cohort.design.explains(values, cohort.runtime.job()),
    }
    failures = dict([gaps, *others.items(), *tied])
    return _kept(cohort, "gene", cohort.study.gene_ids, genes, failures)


def too_sparse(values: Floats, settings: Preparation) -> dict[str, Mask]:
    """Marks the (features, samples) that are too often missing, and those too often tied."""
    most = settings.max_missing
    failures = {f"missing in over {most:g} of samples": np.isnan(values).mean(axis=1) > most}
    if settings.check_genes:
        failures[f"with one value in over {MOST_TIED:.0%} of samples"] = mostly_tied(values)
    return failures


def summarise_snps(cohort: Cohort, snps: Indices, settings: Preparation) -> SnpSummary:
    """Tries these of the study's SNPs against the filters."""
    study, samples, most_missing = cohort.study, len(cohort.rows), settings.max_missing
    read = study.loci.stored if settings.takes_dosages else study.loci.calls
    parts = [
        _summary(read(snps[block], cohort.rows))
        for block in blocks(len(snps), samples * study.loci.coding.width)
    ]
    called, varying, minor = (np.concatenate(part) for part in zip(*parts, strict=True))
    rare, confounded = minor < settings.min_maf, np.isin(snps, cohort.confounded_snps)
    failures = {
        f"missing in over {most_missing:g} of samples": (samples - called) / samples > most_missing,
        "monomorphic": ~varying,
        f"minor allele frequency below {settings.min_maf:g}": rare,
        "on X, which needs sex as a covariate": confounded,
    }
    poor = _poorly_imputed(study.markers, settings.min_imputation_r2)[snps]
    failures[f"imputed with r² below {settings.min_imputation_r2:g}"] = poor
    missing = np.zeros(len(study.snps), np.intp)
    missing[snps] = samples - called
    dominant = np.isin(snps, study.cross.partial.markers if study.cross else [])
    segregating = (varying & ~rare) | dominant | (called < min(FEWEST_CALLS, samples / 2))
    return SnpSummary(snps, failures, missing, segregating & ~confounded & ~poor)


def _poorly_imputed(markers: pd.DataFrame, least: float) -> Mask:
    """Marks the SNPs below this quality. One that states none was genotyped, and stays."""
    if QUALITY in markers:
        return np.asarray(markers[QUALITY] < least)
    if least:
        raise InputError(
            "min_imputation_r2 needs a VCF or pvar whose INFO has R2, DR2 or INFO. These genotypes "
            "have none: leave the setting out."
        )
    return np.zeros(len(markers), bool)


def _summary(values: Values) -> tuple[Indices, Mask, Floats]:
    """Says of each locus how many samples have it, whether it varies, and how rare it is.

    That is the minor allele frequency or, for founders, the share of all but the commonest.
    """
    if values.dtype == np.int8:
        counts = _core.count_calls(values.view(np.int8))
        called = counts.sum(axis=1)
        minor = counts[:, 1] + 2 * np.minimum(counts[:, 0], counts[:, 2])
        return called, counts.max(axis=1) < called, minor / np.maximum(2 * called, 1)
    matrices = as_matrices(values)
    called = (~np.isnan(matrices[:, 0])).sum(axis=1)
    copies, total = np.nansum(matrices, axis=2).max(axis=1), np.maximum(2 * called, 1)
    spread = (np.fmax.reduce(matrices, axis=2) - np.fmin.reduce(matrices, axis=2)).max(axis=1)
    minor = total - copies if matrices.shape[1] > 1 else np.minimum(copies, total - copies)
    return called, spread > 1e-6, minor / total


def mostly_tied(values: Floats) -> Mask:
    """Marks the rows of (rows, samples) that have one value in nearly all samples."""
    steps = ((values[:, 1:] > values[:, :-1]) | (values[:, 1:] < values[:, :-1])).sum(axis=1)
    tied = steps <= 2 * (1 - MOST_TIED) * values.shape[1]  # few rows need a closer look
    for row in np.flatnonzero(tied):
        counts = np.unique(values[row][~np.isnan(values[row])], return_counts=True)[1]
        tied[row] = counts.max(initial=0) > MOST_TIED * counts.sum()
    return np.asarray(tied)


def placed_snps(genome: Genome) -> Genome:
    """Keeps the loci that have a position, and puts them in their order along the genome."""
    unplaced = np.isnan(genome.map.positions)
    _kept(
        genome.cohort, "snp", genome.ids, np.arange(len(genome)), {"without a position": unplaced}
    )
    return genome.take(genome.map.order[~unplaced[genome.map.order]])


def _kept(
    cohort: Cohort, kind: str, ids: pd.Index, rows: Indices, failures: Mapping[str, Mask]
) -> Indices:
    kept = rows[cohort.dropped.filter(kind, ids[rows], failures)]
    if len(kept) == 0:
        noun = "SNP" if kind == "snp" else kind
        raise InputError(f"No {noun} is left to analyse: {cohort.dropped.describe(kind)}.")
    return np.asarray(kept[ids[kept].argsort()])
