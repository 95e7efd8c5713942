"""From a locus to the judgement of its genes."""

from collections.abc import Sequence
from dataclasses import dataclass

from causeqtl.mapping.candidates import Competitors, competitors
from causeqtl.mapping.coincidences import with_further_signals
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.readings import readings_of
from causeqtl.mapping.sides import LayerSides, TraitSide
from causeqtl.mediation.expression import ExpressionEvidence, expression_evidence
from causeqtl.mediation.model import Judgement, judge
from causeqtl.mediation.position import by_position


@dataclass(frozen=True)
class JudgedLocus:
    """A judged locus has its candidates, and the probability of each."""

    locus: Locus
    rivals: Competitors
    judgement: Judgement


def judge_measured(
    trait: TraitSide, locus: Locus, pool: GenePool, layers: Sequence[LayerSides]
) -> JudgedLocus:
    """Judges the genes at the locus of a measured trait, by these layers."""
    rivals = competitors(trait.side.genome, pool, locus, layers)
    readings = readings_of(trait, locus, rivals)
    expression = expression_evidence(readings, rivals.candidates, locus.log_likelihoods)
    return judge_locus(locus, rivals, with_further_signals(expression, trait, locus, rivals))


def judge_locus(locus: Locus, rivals: Competitors, expression: ExpressionEvidence) -> JudgedLocus:
    """Judges the genes at any locus, by their positions and the evidence of their expression."""
    position = by_position(rivals.candidates, locus.log_likelihoods)
    judgement = judge(rivals.candidates, position, locus.probability, expression)
    return JudgedLocus(locus, rivals, judgement)
