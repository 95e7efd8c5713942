"""Expression that belongs to another sample's genotypes.

Strong local eQTLs predict a sample's expression from its genotypes, so a few wrong pairs stand out.
If most pairs are wrong there is no eQTL to learn from; but a slip of rows, once undone, brings the
eQTLs back.
"""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.errors import InputError, examples
from causeqtl.cohort import events
from causeqtl.cohort.checks import local_eqtls, slips
from causeqtl.cohort.checks.local_eqtls import NOISE, Eqtls
from causeqtl.cohort.events import Event
from causeqtl.data.layers import Layer
from causeqtl.stats.design import unit_rows
from causeqtl.study import Study

LEVEL = 0.001  # that a study loses a sample by chance
FEWEST_LOCI = 6  # independent ones, so that no miscall or crossover can condemn a sample
MOST_DROPPED = 0.2  # of the samples; with more, the rest cannot be trusted either
MOST_FITS = 3  # of the eQTLs, each without the samples that the last one distrusted
# Real studies of this size have local eQTLs for several times this share of their genes.
ENOUGH_GENES = 200
ENOUGH_SAMPLES = 60
FEW_EQTLS = 0.02


def find_mix_ups(study: Study, genes: Layer) -> tuple[Mask, list[Event]]:
    """Marks the samples whose expression does not match their genotypes, or refuses the study.

    `genes` are rank-normal, on all of the layer's samples, with the most variable first.
    """
    ids = slips.profiled_ids(study)
    nobody = np.zeros(len(ids), bool)
    scan = local_eqtls.local_scan(study, genes)
    if scan is None:
        return nobody, []
    eqtls, log10_p_values = scan.strong_eqtls()
    mismatched = _mismatched(eqtls)
    possible_slips = slips.distinct_slips(study)
    if mismatched is None:
        slips.refuse_slips(study, scan, possible_slips)
        return nobody, _lack_of_eqtls(log10_p_values, len(ids))

    if mismatched.mean() > MOST_DROPPED / 2:
        slips.refuse_slips(study, scan, possible_slips)
    slips.refuse_partial_slips(study, eqtls, possible_slips)
    if mismatched.mean() > MOST_DROPPED:
        raise InputError(
            f"The samples are mixed up: by {len(eqtls.values)} strong local eQTLs, the expression "
            f"of {mismatched.sum():,} of {len(ids):,} does not match their genotypes, such as "
            f"{examples(ids[mismatched])}. {slips.REMEDY}"
        )
    if not mismatched.any():
        return nobody, []
    return mismatched, [events.MixUpsDropped(int(mismatched.sum()), len(eqtls.values))]


def _lack_of_eqtls(log10_p_values: Floats, sample_count: int) -> list[Event]:
    """Reports a large study in which few genes have a local eQTL, and none has a clear one."""
    gene_count = len(log10_p_values)
    if gene_count < ENOUGH_GENES or sample_count < ENOUGH_SAMPLES:
        return []
    eqtl_count = int((log10_p_values < np.log10(local_eqtls.LEVEL)).sum())
    if eqtl_count < FEW_EQTLS * gene_count and log10_p_values.min() > -slips.MARGIN:
        return [events.NoLocalEqtls(gene_count, eqtl_count)]
    return []


class _Fit(NamedTuple):
    """A fit says how well each sample's expression shows what its genotypes predict."""

    # As (eQTLs, samples), in units of each gene's noise:
    predicted: Floats
    observed: Floats
    # By sample:
    shortfalls: Floats  # of the observed expression, along the predicted
    standard_errors: Floats  # of those shortfalls
    lacks_half: Mask  # of the predicted expression


def _mismatched(eqtls: Eqtls) -> Mask | None:
    """Marks the samples that lack what their genotypes predict; None if the eQTLs cannot tell."""
    from scipy.special import ndtri, stdtrit

    directions = unit_rows(eqtls.predicted)
    eqtl_count, sample_count = directions.shape
    sum_of_r2 = ((directions @ directions.T) ** 2).sum()
    independent_loci = eqtl_count**2 / max(sum_of_r2, 1)
    if independent_loci < FEWEST_LOCI:
        return None

    known = eqtls.measured & eqtls.called
    trusted = np.ones(sample_count, bool)
    for _ in range(MOST_FITS):  # wrong pairs weaken the eQTLs, so these are fitted without them
        fit = _fit(eqtls.values, directions, known, trusted)
        trusted = ~(fit.lacks_half & (fit.shortfalls > 2 * fit.standard_errors))
        if trusted.all() or not trusted.any():
            break

    level = LEVEL / sample_count
    suspects = fit.shortfalls > -ndtri(level) * fit.standard_errors
    if suspects.sum() == 1:  # among few loci, crossovers between markers can make one stand out
        suspects = fit.shortfalls > -stdtrit(2 * independent_loci, level) * fit.standard_errors
    mismatched = np.zeros(sample_count, bool)
    for sample in np.flatnonzero(suspects).tolist():
        mismatched[sample] = _fits_another_better(fit, sample, known[:, sample])
    return mismatched


def _fit(values: Floats, directions: Floats, known: Mask, trusted: Mask) -> _Fit:
    """Regresses each gene on its eQTL among the trusted samples, and scores all samples.

    The first three are (eQTLs, samples). Multiplying by a mask zeroes the entries that it lacks.
    """
    used = known & trusted
    slopes = (values * directions * used).sum(axis=1, keepdims=True)
    slopes /= np.maximum((directions**2 * used).sum(axis=1, keepdims=True), 1e-12)
    fitted = slopes * directions
    residuals = (values - fitted) * known
    variances = (residuals**2 * used).sum(axis=1) / np.maximum(used.sum(axis=1), 1)
    noise_deviations = np.sqrt(np.maximum(variances, NOISE / len(trusted)))[:, np.newaxis]
    residuals /= noise_deviations
    predicted = fitted / noise_deviations
    known_predicted = predicted * known
    shortfalls = -(known_predicted * residuals).sum(axis=0)

    # A shortfall's variance is taken from the other samples' residuals, as genes are correlated.
    residual_products = residuals[:, trusted] @ residuals[:, trusted].T
    squares = (known_predicted * (residual_products @ known_predicted)).sum(axis=0)
    squares_of_others = squares - np.where(trusted, shortfalls**2, 0)
    return _Fit(
        predicted=predicted,
        observed=values / noise_deviations,
        shortfalls=shortfalls,
        standard_errors=np.sqrt(np.maximum(squares_of_others, 1e-12) / trusted.sum()),
        lacks_half=2 * shortfalls > (known_predicted**2).sum(axis=0),
    )


def _fits_another_better(fit: _Fit, sample: int, known_eqtls: Mask) -> bool:
    """Says whether a sample's expression is nearer to what another sample's genotypes predict."""
    observed = fit.observed[known_eqtls, sample, np.newaxis]
    distances = ((observed - fit.predicted[known_eqtls]) ** 2).sum(axis=0)
    # A noisy sample still fits its own genotypes best. A sibling's predict about half, so a sample
    # that shows more than half of its prediction must fit another far better.
    most_ratio = 1 if fit.lacks_half[sample] else 2 / 3
    return bool(distances.min() / distances[sample] < most_ratio)
