"""The genes at a locus compete to be its cause, each through its expression or its product.

A gene's weight is the trait's likelihood where that gene's variants would lie. If it was measured,
that is multiplied by how much better its expression fits a cause than an innocent gene.
"""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mediation.evidence import Evidence, LocusData, log_likelihood, summarise
from causeqtl.mediation.explanations import Explanations
from causeqtl.mediation.mixtures import EFFECT_SDS, Mixture, normal
from causeqtl.mediation.priors import PRIORS, SHORTLIST, Priors
from causeqtl.stats.error_rates import FWER_LEVEL

UNMEASURED = -1
INNOCENT = ("no eQTL", "linked eQTL", "bystander")


@dataclass(frozen=True)
class Candidates:
    """The candidates are the genes that may be behind a locus, measured or not."""

    rows: Indices  # among the measured genes, or UNMEASURED
    places: Floats  # (2, candidates, variants): where its regulatory and its coding variants lie
    weights: Floats  # the user's, or 1
    unlisted: float  # how many further genes are taken to lie here, when none has a position


@dataclass(frozen=True)
class Judgement:
    """A judgement holds the posterior probabilities at one locus."""

    p_causal: Floats  # by candidate
    p_expression: Floats  # the part of that which runs through its expression, as measured
    innocence: Floats  # (measured candidates, INNOCENT): each one's share, if it is no mediator
    variants: Indices  # for each measured candidate, the one that best fits it and the trait
    correlations: Floats  # and its z there, in standard errors

    @property
    def shortlisted(self) -> Mask:
        """Marks the fewest genes that hold SHORTLIST, or else nearly all that the genes hold."""
        ordered = np.sort(self.p_causal)[::-1]
        enough = np.searchsorted(ordered.cumsum(), min(SHORTLIST, 0.95 * ordered.sum()))
        return np.asarray(self.p_causal >= ordered[enough:][:1].sum() * (1 - 1e-9))


def judge(
    data: LocusData,
    candidates: Candidates,
    eqtls: Mixture,
    priors: Priors = PRIORS,
    p_fwer: float = 1,
) -> Judgement:
    """Gives each candidate its probability. `eqtls` is the study's mixture of local effects.

    A locus that passed a genome-wide test is at least as probable as its `p_fwer` says.
    """
    p_locus = max(_p_locus(data), 1 - p_fwer if p_fwer <= FWER_LEVEL else 0)
    measured = candidates.rows != UNMEASURED
    evidence = summarise(data, candidates.rows[measured], candidates.places[0, measured])
    return weigh(evidence, candidates, eqtls, priors, p_locus)


def weigh(
    evidence: Evidence, candidates: Candidates, eqtls: Mixture, priors: Priors, p_locus: float
) -> Judgement:
    """Turns the evidence into probabilities, where the trait alone gives the locus `p_locus`."""
    measured, acting = candidates.rows != UNMEASURED, evidence.acting
    likelihood = np.exp(evidence.trait_fits - evidence.trait_fits.max())
    routes = np.array([priors.through_expression, 1 - priors.through_expression])
    places = candidates.places * np.outer(routes, candidates.weights)[..., np.newaxis]
    weights = places @ likelihood
    # The genes that the annotation lacks: some anywhere, and some as well placed as the others.
    anywhere = (priors.unannotated + routes[1] * candidates.unlisted) / len(likelihood)
    by_position = weights.sum(axis=0)
    rest = anywhere * likelihood.sum()
    rest += priors.unannotated * by_position @ by_position / max(by_position.sum(), 1e-300)

    innocence, variants = np.empty((0, len(INNOCENT))), np.empty(0, np.intp)
    if measured.any():
        regulatory = candidates.places[0, measured]
        # A variant that acts although it lies in no gene is the likelier to be a gene's eQTL.
        regulating, coding = candidates.places.sum(axis=1)
        rivals = np.maximum(coding + anywhere / routes[1], priors.bystanders * regulating)
        ways = Explanations(evidence, regulatory, (regulatory / rivals)[:, acting], eqtls, priors)
        parts = np.array([ways.no_eqtl(), ways.linked_eqtl(), ways.bystander()]) + 1e-300
        innocent, where = parts.sum(axis=0), (places.sum(axis=(0, 1)) + anywhere) * likelihood
        innocence = (parts @ where[acting] / (innocent @ where[acting])).T
        causal = np.array([ways.mediator(), ways.changed_product(innocent)])
        own = (candidates.places[:, measured] * likelihood)[..., acting] + 1e-300
        as_innocent = innocent @ where[acting] / where[acting].sum()
        weights[:, measured] *= (own * causal).sum(axis=2) / own.sum(axis=2) / as_innocent
        variants = (evidence.trait_fits + evidence.gene_fits)[:, acting].round(9).argmax(axis=1)

    no_locus = (1 - p_locus) * (by_position.sum() + rest)
    probabilities = p_locus * weights / (p_locus * (weights.sum() + rest) + no_locus)
    z = evidence.z[np.arange(len(variants)), variants] / np.sqrt(evidence.background.noise)
    return Judgement(
        probabilities.sum(axis=0), probabilities[0] * measured, innocence, acting[variants], z
    )


def _p_locus(data: LocusData) -> float:
    """Gives the probability that any variant here acts on the trait, from even odds."""
    from scipy.special import expit, logsumexp

    (count, rank, _), samples = data.variants.shape, data.degrees_of_freedom
    explained = ((data.variants[data.linked] @ data.trait) ** 2).sum(axis=1)
    variances = 1 / samples + EFFECT_SDS[1:, np.newaxis] ** 2 / rank
    factors = normal(np.sqrt(explained), variances, rank).mean(axis=0) / normal(
        np.zeros(1), 1 / samples, rank
    )
    return float(expit(logsumexp(log_likelihood(explained, samples), b=factors / count)))
