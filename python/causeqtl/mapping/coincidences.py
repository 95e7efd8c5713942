"""The candidates' eQTLs at a locus, set against the signals of the trait there."""

from dataclasses import replace

import numpy as np

from causeqtl.base.arrays import Indices, among
from causeqtl.data.coding import Coding
from causeqtl.mapping.candidates import Competitors
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.profiles import adjusted
from causeqtl.mapping.sides import TraitSide
from causeqtl.mediation.coincidence import Coincidence, TraitSignals, eqtls_of, trait_associations
from causeqtl.mediation.expression import ExpressionEvidence
from causeqtl.mediation.position import EXPRESSION
from causeqtl.mediation.signals import Associations, Linkage


def coincidences(trait: TraitSignals, variants: Indices, rivals: Competitors) -> list[Coincidence]:
    """Compares the eQTLs of each of the candidates' features with the trait's signals."""
    candidates = rivals.candidates
    compared = []
    for number, layer in enumerate(rivals.layers):
        side = layer.whole.additive
        # Hidden factors are only noise to an eQTL.
        factors = layer.features.profiles.factors
        adjustment = side.plain.holding(factors[np.newaxis], Coding.free(len(factors)))
        linkage = Linkage(side.bases(variants, adjustment)[:, 0], adjustment.degrees_of_freedom)

        features = rivals.features_in(number)
        values = adjusted(layer.features.residuals[rivals.feature_rows[features]], adjustment)
        log_places = candidates.log_places[EXPRESSION, candidates.feature_genes[features]]
        for feature_values, feature_places in zip(values, log_places, strict=True):
            eqtls = eqtls_of(linkage, feature_values, feature_places)
            compared.append(Coincidence.of(eqtls, trait))
    return compared


def associations_at(trait: TraitSide, locus: Locus) -> tuple[Associations, list[int]]:
    """Gives a measured trait's z-scores across a locus, and its leads there, that locus's first."""
    side = trait.side.additive
    is_near = among(trait.others, locus.variants)
    held = side.genome.matrices(trait.others[~is_near])
    adjustment = side.plain.holding(held, side.genome.coding)
    linkage = Linkage(side.bases(locus.variants, adjustment)[:, 0], adjustment.degrees_of_freedom)
    z = np.sqrt(linkage.samples) * linkage.variants @ adjustment.unit(trait.tested[np.newaxis])[0]
    leads = locus.variants.searchsorted([locus.lead, *trait.others[is_near]]).tolist()
    return trait_associations(linkage, z, None), leads


def with_further_signals(
    expression: ExpressionEvidence, trait: TraitSide, locus: Locus, rivals: Competitors
) -> ExpressionEvidence:
    """Adds what a measured trait's other loci nearby show: a mediator's eQTLs act in one ratio.

    Signals are found among SNPs, so founders give no such evidence.
    """
    is_alone = not among(trait.others, locus.variants).any()
    if is_alone or trait.side.genome.coding.by_founder:
        return expression
    associations, leads = associations_at(trait, locus)
    signals = TraitSignals.of(associations, leads, focal=[0])

    compared = coincidences(signals, locus.variants, rivals)
    log_factors = expression.log_factors.copy()
    log_factors[EXPRESSION] += [feature.log_ratio_support for feature in compared]
    signal_counts = np.array([feature.signals for feature in compared], np.intp)
    return replace(expression, log_factors=log_factors, signals=np.maximum(signal_counts, 1))
