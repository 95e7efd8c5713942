"""A trait without the noise that hidden factors put into it, which places its variant better."""

from collections.abc import Sequence

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats
from causeqtl.mapping.sides import LayerSides, Overlap, TraitSide
from causeqtl.mediation.priors import core_priors


def denoised(trait: TraitSide, lead: int, layers: Sequence[LayerSides]) -> Floats:
    """Gives the adjusted trait, less what the layers' hidden factors predict of it, as a unit row.

    A factor is removed as far as the trait follows it and the locus does not change it. One that
    the locus changes may carry its effect, and would draw the variant to the lead if removed.
    """
    adjustment = trait.side.adjustment
    factors_by_layer = [
        adjustment.unit(_on_the_traits_samples(trait, layer, layer.overlap))
        for layer in layers
        if layer.overlap is not None
    ]
    return _core.denoised(
        trait=trait.tamed_row,
        lead=trait.side.bases([lead]),
        factors_by_layer=factors_by_layer,
        degrees_of_freedom=adjustment.degrees_of_freedom,
        priors=core_priors(),
    )


def _on_the_traits_samples(trait: TraitSide, layer: LayerSides, overlap: Overlap) -> Floats:
    """Gives a layer's hidden factors as (factors, samples), with 0 for a sample that lacks it."""
    of_layer = layer.features.profiles.factors
    factors = np.zeros((len(of_layer), len(trait.tamed)))
    factors[:, overlap.in_trait] = of_layer[:, overlap.in_layer]
    return factors
