"""The term of the other targets: what the features that share a locus say of its cause.

A thousand targets are not a thousand witnesses, since they share their noise. So their posteriors
are averaged and not multiplied. docs/model.md has the equations.
"""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.mediation.logarithms import log_mixed, log_of, log_sum
from causeqtl.mediation.priors import PRIORS


class Crowd(NamedTuple):
    """A crowd is some judged targets of a locus, each of which stands for several."""

    probabilities: Floats  # (targets, routes, candidates), each by its own evidence
    held: Floats  # by target: its probability for any named gene, a candidate here or not
    counts: Floats  # by target: how many it stands for
    # By target: the share of the locus's effect on its kind that is left once the trait is fixed.
    beyond_trait: Floats


class Causes(NamedTuple):
    """The log probabilities of the causes of a real locus add up to 1."""

    log_routes: Floats  # (routes, candidates)
    log_unlisted: float


class Pooled(NamedTuple):
    """The causes of a locus are pooled once its other targets have been heard."""

    causes: Causes
    p_same_cause: float  # that the trait has the cause of those targets


def beside_a_trait(alone: Causes, crowd: Crowd) -> Pooled:
    """Mixes the trait's having a cause of its own with its having the crowd's."""
    agreeing = crowd.counts * _overlaps(alone, crowd) ** 2
    p_same_cause = float(agreeing.sum() / (1 + agreeing.sum()))

    # Targets that only respond to the trait are weaker copies of it, and add nothing.
    independence = np.minimum(crowd.beyond_trait / PRIORS.independent_share, 1)
    weights = agreeing * independence**PRIORS.independence_power
    if not weights.any():
        return Pooled(alone, p_same_cause)
    share_of_crowd = weights.sum() / (1 + weights.sum())
    if_same_cause = _sharpened(_mixed(_mean(crowd, weights), alone, share_of_crowd))
    return Pooled(_mixed(if_same_cause, alone, share_of_crowd), p_same_cause)


def of_a_hotspot(crowd: Crowd) -> Pooled:
    """Gives a hotspot the cause that its average target would get. It has none of its own."""
    return Pooled(_sharpened(agreed_causes(crowd)), 1.0)


def agreed_causes(crowd: Crowd) -> Causes:
    """Averages the targets' posteriors. One that has a cause of its own counts for little."""
    average_target = _mean(crowd, crowd.counts)
    agreeing = crowd.counts * _overlaps(average_target, crowd) ** 2
    if not agreeing.any():  # no target has a candidate gene
        return average_target
    return _mean(crowd, agreeing)


def _overlaps(alone: Causes, crowd: Crowd) -> Floats:
    """Gives Bhattacharyya's coefficient of the trait's genes with each target's.

    It is 1 for equal posteriors, and 0 for those with no gene in common.
    """
    of_trait = np.exp(log_sum(alone.log_routes, axis=0))
    products = np.sqrt(crowd.probabilities.sum(axis=1) * of_trait).sum(axis=1)
    totals = np.sqrt(crowd.held * of_trait.sum())
    return np.asarray(np.divide(products, totals, out=np.zeros_like(products), where=totals > 0))


def _mean(crowd: Crowd, weights: Floats) -> Causes:
    probabilities = np.average(crowd.probabilities, axis=0, weights=weights)
    return Causes(log_of(probabilities), float(log_of(max(1 - probabilities.sum(), 0))))


def _mixed(first: Causes, second: Causes, share_of_first: float) -> Causes:
    log_unlisted = log_mixed(first.log_unlisted, second.log_unlisted, share_of_first)
    log_routes = log_mixed(first.log_routes, second.log_routes, share_of_first)
    return Causes(log_routes, float(log_unlisted))


def _sharpened(causes: Causes) -> Causes:
    """Lets a mean count for a little more than one trait. It moves only the odds between genes."""
    log_genes = log_sum(causes.log_routes, axis=0)
    if not np.isfinite(log_genes).any():
        return causes
    log_scale = log_sum(log_genes) - log_sum(PRIORS.crowd_worth * log_genes)
    log_routes = causes.log_routes + (PRIORS.crowd_worth - 1) * log_genes + log_scale
    return Causes(log_routes, causes.log_unlisted)
