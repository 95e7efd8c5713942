"""The slope within a genotype: a mediator moves the trait by as much as the two effects predict."""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.mediation.evidence import Evidence
from causeqtl.mediation.logarithms import log_of
from causeqtl.mediation.mixtures import Mixture
from causeqtl.mediation.priors import PRIORS

STRONGEST_PREDICTED = 0.95  # correlation; Fisher's z of a higher one would turn on rounding
_SMALLEST_EFFECT = 1e-6  # that is divided by


def log_slope_densities(evidence: Evidence) -> Floats:
    """Gives log g: the density of z if gene and trait share the variant, as (κ, genes, acting).

    The part of the variant that the dosages do not show links the two just as mediation would.
    """
    a = _away_from_zero(evidence.a / evidence.direct_gene)
    b = np.maximum(evidence.b / evidence.direct_trait, _SMALLEST_EFFECT)
    unseen_odds = evidence.unseen / np.maximum(1 - evidence.unseen, 1e-6)
    unseen_in_gene = np.minimum(a**2 * unseen_odds, 1)
    kappas = PRIORS.kappas[:, np.newaxis, np.newaxis] * evidence.ceilings
    passed_on = unseen_in_gene + kappas * (1 - unseen_in_gene)
    predicted = np.clip(passed_on * b / a, -STRONGEST_PREDICTED, STRONGEST_PREDICTED)

    # The prediction is as uncertain as the two effects are.
    relative_variance = 1 / (a**2 * evidence.gene_samples) + 1 / (b**2 * evidence.trait_samples)
    misses = evidence.z - np.arctanh(predicted)
    return np.log(evidence.background.density(misses, predicted**2 * relative_variance))


def log_component_support(evidence: Evidence) -> Floats:
    """Gives log e: the Bayes factor that the trait follows a gene along its components too.

    They are measured without error, so the slope is b/a, or half of it for half of the effect.
    """
    trait_loadings = evidence.trait_loadings[:, np.newaxis, np.newaxis]
    slopes = evidence.ceilings * evidence.b / _away_from_zero(evidence.a)
    through_gene = evidence.gene_loadings.T[..., np.newaxis] * slopes
    confounding = Mixture(
        weights=np.array([1 - PRIORS.confounding, PRIORS.confounding]),
        sds=np.array([0, PRIORS.loose_correlation]),
    )

    def log_by_confounding(loadings: Floats) -> Floats:
        # A slope so steep that no correlation could match it has the density 0.
        densities = confounding.density(loadings, 1 / max(evidence.shared_samples, 1))
        return np.asarray(log_of(densities).sum(axis=0))

    if_whole = log_by_confounding(trait_loadings - through_gene)
    if_half = log_by_confounding(trait_loadings - through_gene / 2)
    log_support = np.logaddexp(if_whole, if_half) - np.log(2) - log_by_confounding(trait_loadings)

    # This often, an innocent gene's module would move the trait in the same way.
    mimicked = min(float((trait_loadings**2).sum()), 1 - 1e-9)
    if_innocent = np.logaddexp(np.log1p(-mimicked), log_of(mimicked) + log_support)
    return np.asarray(log_support - if_innocent)


def _away_from_zero(effects: Floats) -> Floats:
    return np.where(np.abs(effects) < _SMALLEST_EFFECT, _SMALLEST_EFFECT, effects)
