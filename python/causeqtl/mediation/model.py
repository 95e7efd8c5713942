"""The genes at a locus compete to be its cause, each through its expression or its product.

A gene's weight is the trait's likelihood where that gene's variants would lie. If it was measured,
that is multiplied by how much better its expression fits a cause than an innocent gene.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mediation.evidence import Evidence, LocusData, log_likelihood, summarise
from causeqtl.mediation.explanations import Explanations
from causeqtl.mediation.mixtures import EFFECT_SDS, Mixture, normal
from causeqtl.mediation.priors import PRIORS, SHORTLIST, Priors
from causeqtl.stats.error_rates import FWER_LEVEL

INNOCENT = ("no eQTL", "linked eQTL", "bystander")


@dataclass(frozen=True)
class Candidates:
    """The candidates are the genes that may be behind a locus, measured or not."""

    owners: Indices  # for each measured feature, such as a probe or a protein, its candidate
    places: Floats  # (2, candidates, variants): where its regulatory and its coding variants lie
    weights: Floats  # the user's, or 1
    unlisted: float  # how many further genes are taken to lie here, when none has a position


class Reading(NamedTuple):
    """A reading is one way to look at some features. Theirs are averaged by their weights."""

    data: LocusData
    features: Indices  # the numbers of its features among those of all the candidates
    eqtls: Mixture  # its layer's distribution of local effects
    weight: float = 1


@dataclass(frozen=True)
class Judgement:
    """A judgement holds the posterior probabilities at one locus."""

    p_causal: Floats  # by candidate
    p_expression: Floats  # the part of that which runs through its expression, as measured
    p_mediates: Floats  # by feature: the same, as far as it shows that itself
    p_nearest: Floats  # that it is the nearest to the trait of its gene's, if that gene mediates
    innocence: Floats  # (features, INNOCENT): each one's share, if it is no mediator
    variants: Indices  # for each feature, the one that best fits it and the trait
    correlations: Floats  # and its z there, in standard errors
    # By candidate, if no sample has both: that it shares a variant with the trait, and how many.
    p_shared: Floats | None = None
    shared_signals: Indices | None = None

    @property
    def shortlisted(self) -> Mask:
        return shortlisted(self.p_causal)


def shortlisted(probabilities: Floats) -> Mask:
    """Marks the fewest genes that hold SHORTLIST, or else nearly all that the genes hold."""
    ordered = np.sort(probabilities)[::-1]
    enough = np.searchsorted(ordered.cumsum(), min(SHORTLIST, 0.95 * ordered.sum()))
    return np.asarray(probabilities >= ordered[enough:][:1].sum() * (1 - 1e-9))


def judge(
    readings: Sequence[Reading], candidates: Candidates, priors: Priors = PRIORS, p_fwer: float = 1
) -> Judgement:
    """Gives each candidate its probability. The first reading places the trait's variant."""
    p_locus = at_least_as_tested(_p_locus(readings[0].data), p_fwer)
    regulatory = candidates.places[0, candidates.owners]
    evidence = [summarise(own.data, regulatory[own.features]) for own in readings]
    return weigh(readings, evidence, candidates, priors, p_locus)


def at_least_as_tested(p_locus: float, p_fwer: float) -> float:
    """Makes a locus that passed a genome-wide test at least as probable as its `p_fwer` says."""
    return max(p_locus, 1 - p_fwer if p_fwer <= FWER_LEVEL else 0)


class _Positions(NamedTuple):
    """These are the weights that position alone gives."""

    likelihood: Floats  # of the trait, by variant
    places: Floats  # (routes, candidates, variants): the prior that a gene acts by that variant
    anywhere: float  # that of the genes which the annotation lacks, at each variant

    @classmethod
    def of(cls, likelihood: Floats, candidates: Candidates, priors: Priors) -> "_Positions":
        routes = np.array([priors.through_expression, 1 - priors.through_expression])
        places = candidates.places * np.outer(routes, candidates.weights)[..., np.newaxis]
        anywhere = (priors.unannotated + routes[1] * candidates.unlisted) / len(likelihood)
        return cls(likelihood, places, anywhere)


def by_position(candidates: Candidates, likelihood: Floats, priors: Priors) -> tuple[Floats, float]:
    """Weighs (routes, candidates) by where the trait's variant lies, and the unlisted genes too."""
    _, places, anywhere = _Positions.of(likelihood, candidates, priors)
    weights = places @ likelihood
    # The genes that the annotation lacks: some anywhere, and some as well placed as the others.
    genes = weights.sum(axis=0)
    return weights, anywhere * likelihood.sum() + priors.unannotated * genes @ genes / max(
        genes.sum(), 1e-300
    )


def weigh(
    readings: Sequence[Reading],
    evidence: Sequence[Evidence],
    candidates: Candidates,
    priors: Priors,
    p_locus: float,
) -> Judgement:
    """Turns each reading's evidence into probabilities, where the trait alone gives `p_locus`."""
    (weights, rest), owners = (
        by_position(candidates, evidence[0].likelihood, priors),
        candidates.owners,
    )
    rest += (1 - p_locus) / max(p_locus, 1e-100) * (weights.sum() + rest)

    factors, totals, z = np.zeros((2, len(owners))), np.zeros(len(owners)), np.zeros(len(owners))
    slopes, samples = np.zeros((2, len(owners)))
    innocence, variants = np.empty((len(owners), len(INNOCENT))), np.empty(len(owners), np.intp)
    # Backwards, so that a feature is described by its first reading.
    for reading, own in reversed(list(zip(readings, evidence, strict=True))):
        if len(features := reading.features):
            found, innocence[features] = _bayes_factors(reading, own, candidates, priors)
            factors[:, features] += reading.weight * found
            totals[features] += reading.weight
            best = (own.trait_fits + own.gene_fits)[:, own.acting].round(9).argmax(axis=1)
            variants[features] = own.acting[best]
            a, own_z = (values[np.arange(len(best)), best] for values in (own.a, own.z))
            z[features], samples[features] = (
                own_z / np.sqrt(own.background.noise),
                own.shared_samples,
            )
            slopes[features] = np.maximum(slopes[features], np.sign(a) * own_z)
    factors /= totals

    by_feature, genes = weights[:, owners] * factors, weights.shape[1]
    counts, sums, highest = (
        np.bincount(owners, minlength=genes),
        np.zeros((2, genes)),
        np.zeros(genes),
    )
    np.add.at(sums.T, owners, factors.T)
    np.maximum.at(highest, owners, factors[0])
    means = np.where(counts > 0, sums / np.maximum(counts, 1), 1)
    # A second feature is a second chance to measure the right thing, so it costs nothing.
    means[0] = np.where(counts > 1, np.minimum(highest, 2 * means[0]), means[0])
    weights *= means
    probabilities = weights / (weights.sum() + rest)

    rivals = (owners[:, np.newaxis] != np.arange(genes)) @ weights.sum(axis=0) + rest
    alone, p_expression = (
        by_feature[0] / (by_feature.sum(axis=0) + rivals),
        probabilities[0] * (counts > 0),
    )
    p_nearest, is_nearest = _nearest(owners, alone, slopes, samples)
    p_mediates = np.where(is_nearest, 1, alone) * p_expression[owners]
    return Judgement(
        probabilities.sum(axis=0), p_expression, p_mediates, p_nearest, innocence, variants, z
    )


def _nearest(owners: Indices, alone: Floats, z: Floats, samples: Floats) -> tuple[Floats, Mask]:
    """Says which of a gene's features is nearest to the trait, and marks the likeliest.

    Every link of a chain is a mediator when judged `alone`, but the last predicts the trait best.
    """
    fewest, highest = np.full((2, owners.max(initial=0) + 1), [[np.inf], [-np.inf]])
    np.minimum.at(fewest, owners[samples > 0], samples[samples > 0])
    logs = np.log(alone + 1e-300) + np.minimum(samples, fewest[owners]) * np.log(np.cosh(z))
    np.maximum.at(highest, owners, logs)
    odds = np.exp(logs - highest[owners])
    return odds / np.bincount(owners, odds)[owners], odds == 1


def _bayes_factors(
    reading: Reading, evidence: Evidence, candidates: Candidates, priors: Priors
) -> tuple[Floats, Floats]:
    """Says how much better each feature fits a cause than an innocent gene, as (routes, features).

    It also gives the shares of the ways to be innocent, as (features, INNOCENT).
    """
    likelihood, places, anywhere = _Positions.of(evidence.likelihood, candidates, priors)
    own, acting = candidates.places[:, candidates.owners[reading.features]], evidence.acting
    # A variant that acts although it lies in no gene is the likelier to be a gene's eQTL.
    regulating, coding = candidates.places.sum(axis=1)
    rivals = np.maximum(
        coding + anywhere / (1 - priors.through_expression), priors.bystanders * regulating
    )
    ways = Explanations(evidence, own[0], (own[0] / rivals)[:, acting], reading.eqtls, priors)
    parts = np.array([ways.no_eqtl(), ways.linked_eqtl(), ways.bystander()]) + 1e-300
    innocent, where = parts.sum(axis=0), ((places.sum(axis=(0, 1)) + anywhere) * likelihood)[acting]
    causal = np.array([ways.mediator(), ways.changed_product(innocent)])
    own = (own * likelihood)[..., acting] + 1e-300
    factors = (own * causal).sum(axis=2) / own.sum(axis=2) / (innocent @ where / where.sum())
    return factors, (parts @ where / (innocent @ where)).T


def _p_locus(data: LocusData) -> float:
    """Gives the probability that any variant here acts on the trait, from even odds."""
    from scipy.special import expit, logsumexp

    variants, trait, _, _, samples = data.with_trait
    (count, rank, _), explained = variants.shape, ((variants[data.linked] @ trait) ** 2).sum(axis=1)
    variances = 1 / samples + EFFECT_SDS[1:, np.newaxis] ** 2 / rank
    factors = normal(np.sqrt(explained), variances, rank).mean(axis=0) / normal(
        np.zeros(1), 1 / samples, rank
    )
    return float(expit(logsumexp(log_likelihood(explained, samples), b=factors / count)))
