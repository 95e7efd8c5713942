"""How well a variant fits a response, from the share of the response that it explains."""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.mediation.logarithms import log_sum, probability_of
from causeqtl.mediation.mixtures import EFFECT_SDS, log_normal
from causeqtl.stats.error_rates import FWER_LEVEL
from causeqtl.stats.uncertainty import wrong_call_cost

# An effect counts as at most 100 residual SDs, which is far beyond any that is not an artefact.
LARGEST_EFFECT = 100
LEAST_RESIDUAL = 1 / LARGEST_EFFECT**2


def log_likelihood(explained: Floats, degrees_of_freedom: int) -> Floats:
    """Gives the log likelihood ratio of a regression that explains this share of the variance."""
    return np.asarray(-degrees_of_freedom / 2 * np.log1p(-np.minimum(explained, 1 - 1e-9)))


def effect_size(explained: Floats) -> Floats:
    """Gives an effect in residual SDs per SD of genotype, from the share that it explains."""
    return np.sqrt(explained / np.maximum(1 - explained, LEAST_RESIDUAL))


def variant_log_likelihoods(explained: Floats, degrees_of_freedom: int) -> Floats:
    """Gives log L: the log likelihood that each variant is the one that acts on a trait."""
    log_likelihoods = log_likelihood(explained, degrees_of_freedom)
    # At a very strong locus, one wrong genotype call must not be able to rule a gene out.
    peak_lod = log_likelihoods.max() / np.log(10)
    return log_likelihoods / np.maximum(wrong_call_cost(peak_lod, degrees_of_freedom), 1)


def locus_probability(
    explained: Floats, variant_count: int, degrees_of_freedom: int, rank: int, p_fwer: float
) -> float:
    """Gives the probability that any of so many variants acts on the trait, from even odds.

    A locus that passed a genome-wide test is at least as probable as its `p_fwer` says.
    """
    log_factors = _log_factors(explained, np.sqrt(explained), degrees_of_freedom, rank)
    log_odds = log_sum(log_factors) - np.log(variant_count * log_factors.shape[-1])
    probability = float(probability_of(log_odds))
    if p_fwer <= FWER_LEVEL:
        return max(probability, 1 - p_fwer)
    return probability


def eqtl_likelihoods(
    explained: Floats, log_places: Floats, degrees_of_freedom: int, rank: int
) -> Floats:
    """Gives the likelihoods of (genes, EFFECT_SDS), up to a factor for each gene.

    `explained` and `log_places` are (genes, nearby variants): the share of the gene that each
    variant explains, and the probability that its eQTL is there.
    """
    log_factors = _log_factors(explained, effect_size(explained), degrees_of_freedom, rank)
    with_eqtl = log_sum(log_places[..., np.newaxis] + log_factors, axis=1)
    log_likelihoods = np.column_stack([np.zeros(len(with_eqtl)), with_eqtl])
    return np.asarray(np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)))


def _log_factors(explained: Floats, sizes: Floats, degrees_of_freedom: int, rank: int) -> Floats:
    """Gives log Bayes factors against no effect, with a last axis for each SD of effects but 0."""
    noise = 1 / degrees_of_freedom
    log_priors = log_normal(sizes[..., np.newaxis], noise + EFFECT_SDS[1:] ** 2 / rank, rank)
    log_peak_width = -log_normal(np.zeros(1), noise, rank)
    fits = log_likelihood(explained, degrees_of_freedom)[..., np.newaxis]
    return np.asarray(fits + log_priors + log_peak_width)
