"""How well a variant fits a response, from the share of the response that it explains."""

import math

from causeqtl import _core
from causeqtl.base.arrays import Floats
from causeqtl.mediation.logarithms import probability_of
from causeqtl.mediation.mixtures import EFFECT_SDS
from causeqtl.stats.error_rates import FWER_LEVEL
from causeqtl.stats.uncertainty import wrong_call_cost


def variant_log_likelihoods(explained: Floats, degrees_of_freedom: int) -> Floats:
    """Gives log L: the log likelihood that each variant is the one that acts on a trait."""
    log_likelihoods = _core.log_likelihoods(explained, degrees_of_freedom)
    # At a very strong locus, one wrong genotype call must not be able to rule a gene out.
    peak_lod = log_likelihoods.max() / math.log(10)
    return log_likelihoods / max(float(wrong_call_cost(peak_lod, degrees_of_freedom)), 1)


def locus_probability(
    explained: Floats, variant_count: int, degrees_of_freedom: int, rank: int, p_fwer: float
) -> float:
    """Gives the probability that any of so many variants acts on the trait, from even odds.

    A locus that passed a genome-wide test is at least as probable as its `p_fwer` says.
    """
    log_odds = _core.log_locus_factor(
        explained, variant_count, degrees_of_freedom, rank, EFFECT_SDS
    )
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
    return _core.eqtl_likelihoods(explained, log_places, degrees_of_freedom, rank, EFFECT_SDS)
