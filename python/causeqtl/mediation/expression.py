"""The term of expression: how much better each feature fits a cause than an innocent gene."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.mediation.evidence import Evidence, LocusData, summarise
from causeqtl.mediation.explanations import Explanations
from causeqtl.mediation.logarithms import log_sum
from causeqtl.mediation.mixtures import Mixture
from causeqtl.mediation.position import EXPRESSION, PRODUCT, Candidates
from causeqtl.mediation.priors import PRIORS

INNOCENT = ("no eQTL", "linked eQTL", "bystander")
BYSTANDER = INNOCENT.index("bystander")


class Reading(NamedTuple):
    """A reading is one way to look at some features. Each is as likely to be right as another."""

    data: LocusData
    features: Indices  # the numbers of its features among those of all the candidates
    eqtls: Mixture  # its layer's distribution of local effects


@dataclass(frozen=True)
class ExpressionEvidence:
    """The evidence of expression has an entry for each of the candidates' features."""

    log_factors: Floats  # (routes, features): the Bayes factor of a cause against an innocent gene
    innocence: Floats  # (features, INNOCENT): each explanation's share, if it is no mediator
    variants: Indices  # the one that best fits the feature and the trait
    signals: Indices  # how many of the trait's signals its eQTLs fall on, if they fall on any
    z_scores: Floats  # its z at that variant, in standard errors
    slopes: Floats  # that z where it has the sign that a mediator's would, and else 0
    shared_samples: Floats  # the degrees of freedom that z rests on


def expression_evidence(
    readings: Sequence[Reading], candidates: Candidates, log_likelihoods: Floats
) -> ExpressionEvidence:
    """Averages each feature's Bayes factors over its readings, of which the first describes it."""
    count = len(candidates.feature_genes)
    log_totals = np.full((2, count), -np.inf)
    reading_counts = np.zeros(count)
    innocence = np.empty((count, len(INNOCENT)))
    variants = np.empty(count, np.intp)
    z_scores = np.empty(count)
    slopes = np.zeros(count)
    shared_samples = np.empty(count)
    for reading in reversed(readings):
        features = reading.features
        genes = candidates.feature_genes[features]
        log_regulatory = candidates.log_places[EXPRESSION, genes]
        evidence = summarise(reading.data, log_likelihoods, log_regulatory)
        log_factors, innocence[features] = bayes_factors(
            evidence, reading.eqtls, candidates, genes, log_likelihoods
        )
        log_totals[:, features] = np.logaddexp(log_totals[:, features], log_factors)
        reading_counts[features] += 1

        joint_fits = (log_likelihoods + evidence.gene_fits)[:, evidence.acting]
        best = joint_fits.round(9).argmax(axis=1)
        a = evidence.a[np.arange(len(features)), best]
        z = evidence.z[np.arange(len(features)), best]
        variants[features] = evidence.acting[best]
        z_scores[features] = z / np.sqrt(evidence.background.noise)
        slopes[features] = np.maximum(slopes[features], np.sign(a) * z)
        shared_samples[features] = evidence.shared_samples
    return ExpressionEvidence(
        log_factors=log_totals - np.log(reading_counts),
        innocence=innocence,
        variants=variants,
        signals=np.ones(count, np.intp),
        z_scores=z_scores,
        slopes=slopes,
        shared_samples=shared_samples,
    )


def bayes_factors(
    evidence: Evidence,
    eqtls: Mixture,
    candidates: Candidates,
    genes: Indices,
    log_likelihoods: Floats,
) -> tuple[Floats, Floats]:
    """Gives log Bayes factors as (routes, features), for features of these of the candidates.

    It also gives the shares of the ways to be innocent, as (features, INNOCENT).
    """
    acting = evidence.acting
    log_places = candidates.log_places[:, genes]
    log_sharing = log_places[EXPRESSION][:, acting] - np.log(_holders(candidates)[acting])
    explanations = Explanations(evidence, log_places[EXPRESSION], log_sharing, eqtls)
    ways_to_be_innocent = explanations.innocent()

    # If the gene is innocent, the variant lies wherever any gene would put it.
    if_innocent = np.log(candidates.acting_prior[acting]) + log_likelihoods[acting]
    log_ways = log_sum(ways_to_be_innocent + (if_innocent - log_sum(if_innocent)), axis=2)
    log_innocent = log_sum(log_ways, axis=0)

    if_causal = log_places[..., acting] + log_likelihoods[acting]
    changed_product = explanations.changed_product(log_sum(ways_to_be_innocent, axis=0))
    by_route = np.array([explanations.mediator(), changed_product])
    log_causal = log_sum(by_route + if_causal, axis=2) - log_sum(if_causal, axis=2)
    return log_causal - log_innocent, np.exp(log_ways - log_innocent).T


def _holders(candidates: Candidates) -> Floats:
    """Says how many genes could act through each variant without changing their expression.

    A variant that acts although it lies in no gene is the likelier to be some gene's eQTL.
    """
    unlisted = candidates.unlisted_per_variant / (1 - PRIORS.through_expression)
    return np.asarray(candidates.plausibilities @ candidates.places[PRODUCT] + unlisted)
