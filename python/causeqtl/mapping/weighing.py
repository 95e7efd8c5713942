"""The evidence that a locus has by itself, before its other targets are heard."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.mapping.candidates import Competitors, competitors
from causeqtl.mapping.coincidences import with_further_signals
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.profiles import adjusted
from causeqtl.mapping.readings import readings_of
from causeqtl.mapping.sequence import ListedVariants
from causeqtl.mapping.sides import LayerSides, TraitSide
from causeqtl.mediation.crowd import Causes
from causeqtl.mediation.expression import ExpressionEvidence, expression_evidence
from causeqtl.mediation.likelihoods import eqtl_likelihoods
from causeqtl.mediation.model import causes_alone
from causeqtl.mediation.pairing import as_far_as_trusted, log_trust
from causeqtl.mediation.position import EXPRESSION, Position, by_position
from causeqtl.stats.scan import Scan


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
    listed = ListedVariants.at(trait.side.genome, pool, locus)
    if listed is not None:
        listed = listed.tested(trait, locus)
    rivals = competitors(trait.side.genome, pool, locus, layers, listed)
    position = by_position(rivals.candidates, locus.log_likelihoods)
    readings = readings_of(trait, locus, rivals)
    expression = expression_evidence(readings, rivals.candidates, locus.log_likelihoods)
    expression = with_further_signals(expression, trait, locus, rivals)
    expression = as_far_as_trusted(expression, log_trusts(locus, rivals))
    return WeighedLocus(locus, rivals, position, expression)


def log_trusts(locus: Locus, rivals: Competitors) -> Floats:
    """Gives log q for each of the candidates' features: how far its layer counts at the locus."""
    candidates = rivals.candidates
    by_feature = np.zeros(len(candidates.feature_genes))
    for number, layer in enumerate(rivals.layers):
        features = rivals.features_in(number)
        if layer.features.log_pairing >= 0 or not len(features):
            continue  # the candidates could add nothing
        side = layer.whole
        values = adjusted(layer.features.residuals[rivals.feature_rows[features]], side.plain)
        likelihoods = eqtl_likelihoods(
            Scan(values).explained(side.bases(locus.variants, side.plain)).T,
            candidates.log_places[EXPRESSION, candidates.feature_genes[features]],
            side.plain.degrees_of_freedom,
            side.genome.coding.rank,
        )
        by_feature[features] = log_trust(layer.features.log_pairing, likelihoods)
    return by_feature
