"""Taking kinship out of genes and traits."""

import numpy as np

from causeqtl.arrays import Floats, Indices
from causeqtl.cohort import Cohort
from causeqtl.errors import InputError
from causeqtl.inputs.genotypes.store import blocks
from causeqtl.limits import require_memory
from causeqtl.runtime import one_blas_thread

HERITABILITIES = np.linspace(0, 0.95, 96)


def require_room(samples: int) -> None:
    require_memory(64 * samples**2, f"Kinship among {samples:,} samples", "Use families= instead.")


def genomic_kinship(cohort: Cohort, snps: Indices) -> Floats:
    """The mean product of standardised dosages; a missing one counts as the SNP's mean."""
    kinship = np.zeros((len(cohort.rows),) * 2)
    for block in blocks(len(snps), len(cohort.rows)):
        dosages = cohort.study.genotype_store.dosages(snps[block], cohort.rows)
        dosages -= np.nanmean(dosages, axis=1, keepdims=True)
        dosages = np.nan_to_num(dosages / np.nanstd(dosages, axis=1, keepdims=True))
        with one_blas_thread():
            kinship += dosages.T @ dosages
    return kinship / len(snps)


def decorrelated(parts: list[Floats], kinship: Floats, basis: Floats) -> Floats:
    """Each row times V^(-1/2), where V = h² K + (1 - h²) I and h² is the row's REML estimate.

    Such residuals can be shuffled. The usual ones, y less its BLUP, are correlated among relatives
    as V⁻¹ is. The rows must be free of the covariates that `basis` spans; their scale is kept.
    No part's digits depend on the other parts.
    """
    with one_blas_thread():
        free = np.linalg.qr(basis.T, mode="complete")[0][:, len(basis) :]
        spectrum, rotation = np.linalg.eigh(free.T @ kinship @ free)
        if spectrum.mean() <= 1e-9 * np.abs(kinship).max():
            raise InputError("The kinship matrix is constant, or determined by the covariates.")
        spectrum = np.maximum(spectrum, 0)  # estimates from few markers can dip below
        variances = 1 + np.outer(HERITABILITIES, spectrum / spectrum.mean() - 1)
        directions = free @ rotation
        return np.vstack([_whitened(part, directions, variances) for part in parts])


def _whitened(residuals: Floats, directions: Floats, variances: Floats) -> Floats:
    values = np.nan_to_num(residuals)
    rotated = values @ directions
    deviances = directions.shape[1] * np.log(rotated**2 @ (1 / variances).T)
    best = np.argmin(deviances + np.log(variances).sum(axis=1), axis=1)
    whitened = (rotated / np.sqrt(variances[best])) @ directions.T
    whitened *= np.sqrt((values**2).sum(axis=1) / (whitened**2).sum(axis=1))[:, np.newaxis]
    return np.where(np.isnan(residuals), np.nan, whitened)
