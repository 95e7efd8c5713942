"""The one judgement: the genes at a locus compete to be its cause, each by two routes.

A gene's weight starts from its position, and its expression multiplies that by a Bayes factor. The
locus's other targets are then heard. docs/model.md has the equations.
"""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mediation.crowd import Causes
from causeqtl.mediation.expression import BYSTANDER, ExpressionEvidence
from causeqtl.mediation.logarithms import log_of, log_sum, log_sums_by_group, probability_of
from causeqtl.mediation.position import EXPRESSION, PRODUCT, Candidates, Position
from causeqtl.mediation.priors import SHORTLIST

# Where the candidates hold less than a shortlist should, it holds this share of what they do.
SHORTLIST_OF_THE_HELD = 0.95


@dataclass(frozen=True)
class Judgement:
    """A judgement holds the posterior probabilities at one locus."""

    p_real: float  # that there is a locus
    p_causal: Floats  # by candidate
    p_product: Floats  # the part of that which runs through its product
    p_expression: Floats  # the part of that which runs through its expression, as measured
    p_shared: Floats  # that the acting variant is its eQTL, whether or not it mediates
    shared_signals: Indices  # how many of the trait's signals its eQTLs then fall on
    p_mediates: Floats  # by feature: `p_expression`, as far as the feature shows that itself
    p_nearest: Floats  # that it is the nearest to the trait of its gene's, if that gene mediates
    expression: ExpressionEvidence

    @property
    def shortlisted(self) -> Mask:
        return shortlisted(self.p_causal)


def shortlisted(probabilities: Floats) -> Mask:
    """Marks the fewest genes that hold SHORTLIST, or else nearly all that the genes hold."""
    if not len(probabilities):
        return np.zeros(0, bool)
    descending = np.sort(probabilities)[::-1]
    enough = min(SHORTLIST, SHORTLIST_OF_THE_HELD * descending.sum())
    last = descending[np.searchsorted(descending.cumsum(), enough)]
    return np.asarray(probabilities >= last * (1 - 1e-9))  # with any that tie with the last


def causes_alone(
    candidates: Candidates, position: Position, expression: ExpressionEvidence
) -> Causes:
    """Gives the probability of each cause of a real locus, without its other targets."""
    log_routes, log_total = _log_weights(candidates, position, expression)
    return Causes(log_routes - log_total, position.log_unlisted - log_total)


def _log_weights(
    candidates: Candidates, position: Position, expression: ExpressionEvidence
) -> tuple[Floats, float]:
    """Gives log W and log W′ with the evidence of expression, and log T, their sum with R."""
    log_routes = position.log_routes + gene_log_factors(candidates, expression.log_factors)
    return log_routes, float(np.logaddexp(log_sum(log_routes), position.log_unlisted))


def judge(
    candidates: Candidates,
    position: Position,
    expression: ExpressionEvidence,
    causes: Causes,
    p_locus: float,
) -> Judgement:
    """Gives each candidate its probability, from the `causes` that a real locus would have.

    The trait alone gives the locus `p_locus`, and expression that fits it adds to that.
    """
    log_routes, log_total = _log_weights(candidates, position, expression)
    log_no_locus = position.log_total + log_of(1 - p_locus) - np.log(p_locus)
    p_real = probability_of(log_total - log_no_locus)
    p_routes = p_real * np.exp(causes.log_routes)
    p_causal = p_routes.sum(axis=0)
    p_expression = np.where(candidates.feature_counts > 0, p_routes[EXPRESSION], 0)

    genes = candidates.feature_genes
    by_feature = position.log_routes[:, genes] + expression.log_factors
    log_no_candidate = np.logaddexp(position.log_unlisted, log_no_locus)
    log_alone = _log_mediates_alone(genes, by_feature, log_routes, log_no_candidate)
    p_nearest, is_nearest = _nearest(genes, log_alone, expression)
    p_mediates = np.where(is_nearest, 1, np.exp(log_alone)) * p_expression[genes]

    p_bystander = _highest_by_gene(expression.innocence[:, BYSTANDER], genes, len(candidates))
    p_shared = p_expression + (p_real - p_expression) * p_bystander
    signals = _highest_by_gene(expression.signals, genes, len(candidates))
    return Judgement(
        p_real=float(p_real),
        p_causal=p_causal,
        p_product=p_routes[PRODUCT],
        p_expression=p_expression,
        p_shared=p_shared,
        shared_signals=np.where(p_shared > 0.5, signals, 0).astype(np.intp),
        p_mediates=p_mediates,
        p_nearest=p_nearest,
        expression=expression,
    )


def gene_log_factors(candidates: Candidates, feature_log_factors: Floats) -> Floats:
    """Averages the Bayes factors of (routes, features) over each gene's features.

    Any one of them may be the feature that measures what matters. An unmeasured gene gets 1.
    """
    is_measured = candidates.feature_counts > 0
    log_counts = np.log(candidates.feature_counts[is_measured])
    log_factors = np.zeros((len(feature_log_factors), len(candidates)))
    for route, of_features in enumerate(feature_log_factors):
        log_sums = log_sums_by_group(of_features, candidates.feature_genes, len(candidates))
        log_factors[route, is_measured] = log_sums[is_measured] - log_counts
    return log_factors


def _log_mediates_alone(
    genes: Indices, by_feature: Floats, log_routes: Floats, log_no_candidate: float
) -> Floats:
    """Gives the `p_expression` of each feature's gene, if that were its only feature."""
    log_genes = log_sum(log_routes, axis=0)
    is_rival = genes[:, np.newaxis] != np.arange(len(log_genes))
    log_rivals = log_sum(np.where(is_rival, log_genes, -np.inf), axis=1)
    log_totals = np.logaddexp(log_sum(by_feature, axis=0), log_rivals)
    return np.asarray(by_feature[EXPRESSION] - np.logaddexp(log_totals, log_no_candidate))


def _nearest(
    genes: Indices, log_alone: Floats, expression: ExpressionEvidence
) -> tuple[Floats, Mask]:
    """Says which of a gene's features is nearest to the trait, and marks the likeliest.

    Every link of a chain is a mediator when judged alone, but the last predicts the trait best.
    Features are compared on as many samples as the one with the fewest has.
    """
    gene_count = genes.max(initial=-1) + 1
    samples = expression.shared_samples
    fewest = np.full(gene_count, np.inf)
    np.minimum.at(fewest, genes[samples > 0], samples[samples > 0])
    log_prediction = np.minimum(samples, fewest[genes]) * np.log(np.cosh(expression.slopes))

    # Where no feature of a gene can mediate, its prediction alone decides.
    can_mediate = np.isfinite(log_sums_by_group(log_alone, genes, gene_count))[genes]
    log_weights = log_prediction + np.where(can_mediate, log_alone, 0)
    p_nearest = np.exp(log_weights - log_sums_by_group(log_weights, genes, gene_count)[genes])
    return p_nearest, p_nearest == _highest_by_gene(p_nearest, genes, gene_count)[genes]


def _highest_by_gene(values: np.ndarray, genes: Indices, gene_count: int) -> Floats:
    highest = np.zeros(gene_count)
    np.maximum.at(highest, genes, values)
    return highest
