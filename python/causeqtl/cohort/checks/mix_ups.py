"""Expression that belongs to another sample's genotypes.

Strong local eQTLs predict a sample's expression from its genotypes, so a few wrong pairs stand out.
If most pairs are wrong there is no eQTL to learn from; but a slip of rows, once undone, brings the
eQTLs back. A treatment can weaken eQTLs too, so a sample is condemned only if its expression shows
the eQTLs of other genotypes.
"""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError, examples
from causeqtl.cohort import events
from causeqtl.cohort.checks import local_eqtls, slips
from causeqtl.cohort.checks.local_eqtls import NOISE, Eqtls
from causeqtl.cohort.events import Event
from causeqtl.cohort.panel import evenly
from causeqtl.data.layers import Layer
from causeqtl.stats.design import unit_rows
from causeqtl.study import Study

LEVEL = 0.001  # that a study loses a sample by chance
FEWEST_LOCI = 6  # independent ones, so that no miscall or crossover can condemn a sample
MOST_DROPPED = 0.2  # of the samples; with more, the rest cannot be trusted either
DOUBTFUL = 2  # standard errors; a sample that falls short by more does not shape the eQTLs
SURE = 0.99  # the probability of a mix-up, as against weakened eQTLs, that condemns a sample
SHARES_OF_MIX_UPS = np.linspace(0.001, 0.999, 500)  # that are tried, among the doubtful samples
MOST_CONTROLS = 100  # the samples that show how much evidence noise gives; it bounds the work
NOISE_VARIANCES = np.geomspace(1 / 32, 32, 61)  # tried for one sample, where the usual one is 1
MOST_FITS = 3  # of the eQTLs, each without the samples that the last one distrusted
# Real studies of this size have local eQTLs for several times this share of their genes.
ENOUGH_GENES = 200
ENOUGH_SAMPLES = 60
FEW_EQTLS = 0.02


def find_mix_ups(study: Study, genes: Layer, genotypes: Indices) -> tuple[Mask, list[Event]]:
    """Marks the samples whose expression does not match their genotypes, or refuses the study.

    `genes` are rank-normal, on all of the layer's samples, with the most variable first.
    `genotypes` numbers those samples, with one number for replicates.
    """
    ids = slips.profiled_ids(study)
    nobody = np.zeros(len(ids), bool)
    scan = local_eqtls.local_scan(study, genes)
    if scan is None:
        return nobody, []
    eqtls, log10_p_values = scan.strong_eqtls()
    verdicts = _judge_samples(eqtls)
    possible_slips = slips.distinct_slips(study)
    if verdicts is None:
        slips.refuse_slips(study, scan, possible_slips)
        return nobody, _lack_of_eqtls(log10_p_values, len(ids))

    lacking, probabilities = verdicts
    if lacking.mean() > MOST_DROPPED / 2:
        slips.refuse_slips(study, scan, possible_slips)
    slips.refuse_partial_slips(study, eqtls, possible_slips, genotypes)
    probable = probabilities > 1 / 2
    if probable.mean() > MOST_DROPPED:
        raise InputError(
            f"The samples are mixed up: by {len(eqtls.values)} strong local eQTLs, the expression "
            f"of {probable.sum():,} of {len(ids):,} does not match their genotypes, such as "
            f"{examples(ids[probable])}. {slips.REMEDY}"
        )

    mismatched = probabilities > SURE
    happened: list[Event] = []
    if mismatched.any():
        happened.append(events.MixUpsDropped(int(mismatched.sum()), len(eqtls.values)))
    unexplained = lacking & ~mismatched
    if unexplained.any():
        happened.append(events.EqtlsWeakened(int(unexplained.sum()), len(eqtls.values)))
    return mismatched, happened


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


class _Verdicts(NamedTuple):
    lacking: Mask  # the samples that lack what their genotypes predict
    probabilities: Floats  # that such a sample is mixed up; 0 for the others


def _judge_samples(eqtls: Eqtls) -> _Verdicts | None:
    """Compares each sample's expression with its genotypes; None if the eQTLs cannot tell."""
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
        trusted = ~(fit.lacks_half & (fit.shortfalls > DOUBTFUL * fit.standard_errors))
        if trusted.all() or not trusted.any():
            break

    level = LEVEL / sample_count
    suspects = fit.shortfalls > -ndtri(level) * fit.standard_errors
    if suspects.sum() == 1:  # among few loci, crossovers between markers can make one stand out
        suspects = fit.shortfalls > -stdtrit(2 * independent_loci, level) * fit.standard_errors
    lacking = np.zeros(sample_count, bool)
    for sample in np.flatnonzero(suspects).tolist():
        lacking[sample] = _fits_another_better(fit, sample, known[:, sample])
    if not lacking.any():
        return _Verdicts(lacking, np.zeros(sample_count))
    probabilities = _mix_up_probabilities(fit, known, suspects, trusted)
    return _Verdicts(lacking, np.where(lacking, probabilities, 0))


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


def _mix_up_probabilities(fit: _Fit, known: Mask, suspects: Mask, trusted: Mask) -> Floats:
    """Gives each sample's probability of having other genotypes, and not just weakened eQTLs.

    The prior is the share of mix-ups among the samples that fall short, at its posterior mode. So a
    lone sample needs little evidence, and one of a treated group much.
    """
    from scipy.special import expit, logit, ndtr

    doubtful = suspects | ~trusted
    log_ratios = _calibrated_evidence(fit, known, doubtful)
    # Samples that fall short less clearly count as far as they are more than chance gives.
    by_chance = ndtr(-DOUBTFUL) * len(doubtful)
    beyond_chance = 1 - by_chance / max((doubtful & ~suspects).sum(), by_chance)
    weights = np.where(suspects[doubtful], 1, beyond_chance)

    # The share's own prior counts as one mix-up, since no design treats a single sample.
    shares = SHARES_OF_MIX_UPS[:, np.newaxis]
    log_likelihoods = np.logaddexp(np.log(shares) + log_ratios, np.log1p(-shares)) @ weights
    share = SHARES_OF_MIX_UPS[(log_likelihoods + np.log(SHARES_OF_MIX_UPS)).argmax()]
    probabilities = np.zeros(len(doubtful))
    probabilities[doubtful] = expit(logit(share) + log_ratios)
    return probabilities


def _calibrated_evidence(fit: _Fit, known: Mask, doubtful: Mask) -> Floats:
    """Gives the doubtful samples' evidence of other genotypes, less what mere noise gives.

    Genes that share both an eQTL and their noise, as two probes do, give evidence without any
    genotypes. The other samples' residuals show how much.
    """
    from scipy.special import logsumexp

    def evidence_in(values: Floats, samples: Indices) -> Floats:
        log_ratios = np.empty(len(samples))
        for number, sample in enumerate(samples.tolist()):
            eqtls = known[:, sample]
            log_ratios[number] = _evidence_of_others(
                values[eqtls, sample], fit.predicted[eqtls], sample
            )
        return log_ratios

    log_ratios = evidence_in(fit.observed, np.flatnonzero(doubtful))
    controls = evenly(np.flatnonzero(~doubtful & known.any(axis=0)), MOST_CONTROLS)
    from_noise = evidence_in(fit.observed - fit.predicted, controls)
    if len(np.unique(from_noise)) < 2:
        return log_ratios
    # By chance, a true likelihood ratio has the mean 1.
    inflation = max(logsumexp(from_noise) - np.log(len(controls)), 0)
    # No explanation makes a normal score z more than exp(z²/2) times as likely as chance does.
    z_scores = np.maximum(log_ratios - from_noise.mean(), 0) / from_noise.std()
    return np.asarray(np.minimum(log_ratios - inflation, z_scores**2 / 2))


def _evidence_of_others(observed: Floats, predicted: Floats, sample: int) -> float:
    """Gives the log likelihood ratio of other genotypes, against the sample's at any strength.

    The others are those of one of the (eQTLs, samples) or, as probably, of a stranger from the same
    population. Each explanation has the variance of noise that suits it best.
    """
    from scipy.special import logsumexp

    eqtl_count, sample_count = predicted.shape

    def log_likelihoods(squares: Floats) -> Floats:
        variances = np.maximum(squares / eqtl_count, NOISE_VARIANCES[0])
        return np.asarray(-(eqtl_count * np.log(variances) + squares / variances) / 2)

    (direction,) = unit_rows(predicted[np.newaxis, :, sample])
    weakened = log_likelihoods(observed @ observed - (observed @ direction) ** 2)

    distances = ((observed[:, np.newaxis] - predicted) ** 2).sum(axis=0)
    in_study = logsumexp(log_likelihoods(distances)) - np.log(sample_count)

    # A stranger's predictions are taken to be normal, with the covariance of the study's.
    genetic_variances, axes = np.linalg.eigh(predicted @ predicted.T / sample_count)
    totals = genetic_variances + NOISE_VARIANCES[:, np.newaxis]
    stranger = -(np.log(totals) + (observed @ axes) ** 2 / totals).sum(axis=1).min() / 2
    return float(np.logaddexp(in_study, stranger) - np.log(2) - weakened)
