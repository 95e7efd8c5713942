"""The term of expression: how much better each feature fits a cause than an innocent gene."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices
from causeqtl.mediation.position import Candidates
from causeqtl.mediation.priors import core_priors
from causeqtl.mediation.readings import Reading

INNOCENT = ("no eQTL", "linked eQTL", "bystander")


class ExpressionAtLocus(NamedTuple):
    """The expression at a locus is read in these ways, of which the first describes a feature."""

    readings: Sequence[Reading]
    candidates: Candidates
    log_likelihoods: Floats  # that each variant is the one that acts on the trait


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
    loci: Sequence[ExpressionAtLocus], job: _core.Job
) -> list[ExpressionEvidence]:
    """Gives each feature's Bayes factors at a block of loci, which the job's threads share."""
    explained = _core.explain_loci(measure(loci, job), core_priors(), job)
    return [ExpressionEvidence(*fields) for fields in explained]


def measure(loci: Sequence[ExpressionAtLocus], job: _core.Job) -> list[_core.MeasuredLocus]:
    """Reduces each reading to the few numbers that the model judges its features by."""
    return _core.measure_loci(loci, core_priors(), job)
