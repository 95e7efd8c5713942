"""The evidence at a locus whose trait is known in other samples than the expression."""

from collections.abc import Sequence

import numpy as np

from causeqtl.base.arrays import Indices
from causeqtl.data.coding import Coding
from causeqtl.mapping.pool import adjusted
from causeqtl.mapping.sides import LayerSides, Side
from causeqtl.mediation.model import Candidates
from causeqtl.mediation.signals import Linkage
from causeqtl.mediation.summaries import Coincidence, TraitSignals, eqtls, trait_associations


def coincidences(
    trait: TraitSignals,
    layers: Sequence[LayerSides],
    features: Indices,
    candidates: Candidates,
    variants: Indices,
) -> list[Coincidence]:
    """Compares each feature's eQTLs with the trait. `features` has their layers and their rows."""
    found = {}
    for number, layer in enumerate(layers):
        side, factors = layer.own.additive, layer.features.profiles.factors
        # Hidden factors are only noise to an eQTL.
        adjustment = side.plain.holding(factors[np.newaxis], Coding.free(len(factors)))
        linkage = Linkage(side.bases(variants, adjustment)[:, 0], adjustment.degrees_of_freedom)
        own = np.flatnonzero(features[0] == number)
        genes = adjusted(layer.features.residuals[features[1, own]], adjustment)
        for feature, gene in zip(own.tolist(), genes, strict=True):
            places = candidates.places[0, candidates.owners[feature]]
            found[feature] = Coincidence.of(eqtls(linkage, gene, places), trait)
    return [found[feature] for feature in sorted(found)]


def measured_signals(
    side: Side, trait: np.ndarray, lead: int, others: Indices, variants: Indices
) -> TraitSignals:
    """Gives the signals of a trait that was measured: the lead's, and any `others` nearby."""
    side, is_near = side.additive, np.isin(others, variants)
    adjustment = side.plain.holding(side.genome.matrices(others[~is_near]), side.genome.coding)
    linkage = Linkage(side.bases(variants, adjustment)[:, 0], adjustment.degrees_of_freedom)
    z = np.sqrt(linkage.samples) * linkage.variants @ adjustment.unit(trait[np.newaxis])[0]
    leads = [int(variants.searchsorted(own)) for own in (lead, *others[is_near])]
    return TraitSignals.of(trait_associations(linkage, z, None), leads, [0])
