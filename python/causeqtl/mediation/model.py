"""The one judgement: the genes at a locus compete to be its cause, each by two routes.

A gene's weight starts from its position, and its expression multiplies that by a Bayes factor. The
locus's other targets are then heard. docs/model.md has the equations.
"""

from dataclasses import dataclass

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mediation.crowd import Causes
from causeqtl.mediation.expression import ExpressionEvidence
from causeqtl.mediation.position import Candidates, Position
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
    return Causes(*_core.causes_alone(candidates, position, expression))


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
    probabilities = _core.judge(candidates, position, expression, causes, p_locus)
    return Judgement(**probabilities, expression=expression)
