"""The evidence that a locus has by itself, before its other targets are heard."""

from collections.abc import Sequence
from dataclasses import dataclass

from causeqtl.mapping.candidates import Competitors, competitors
from causeqtl.mapping.coincidences import with_further_signals
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.readings import readings_of
from causeqtl.mapping.sides import LayerSides, TraitSide
from causeqtl.mediation.crowd import Causes
from causeqtl.mediation.expression import ExpressionEvidence, expression_evidence
from causeqtl.mediation.model import causes_alone
from causeqtl.mediation.position import Position, by_position


@dataclass(frozen=True)
class WeighedLocus:
    """A weighed locus has its candidates, with the terms of their position and expression."""

    locus: Locus
    rivals: Competitors
    position: Position
    expression: ExpressionEvidence

    @property
    def alone(self) -> Causes:
        return causes_alone(self.rivals.candidates, self.position, self.expression)


def weigh_measured(
    trait: TraitSide, locus: Locus, pool: GenePool, layers: Sequence[LayerSides]
) -> WeighedLocus:
    """Weighs the genes at the locus of a measured trait, by these layers."""
    rivals = competitors(trait.side.genome, pool, locus, layers)
    position = by_position(rivals.candidates, locus.log_likelihoods)
    readings = readings_of(trait, locus, rivals)
    expression = expression_evidence(readings, rivals.candidates, locus.log_likelihoods)
    expression = with_further_signals(expression, trait, locus, rivals)
    return WeighedLocus(locus, rivals, position, expression)
