"""A trait without the noise that hidden factors put into it, which places its variant better."""

from collections.abc import Sequence

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.mapping.sides import LayerSides, TraitSide
from causeqtl.mediation.background import confounding_shares
from causeqtl.stats.design import unit_rows

# A factor counts as changed by a locus from this χ² for each of its columns: twice that of chance.
CHANGED_CHI_SQUARE = 2


def denoised(trait: TraitSide, lead: int, layers: Sequence[LayerSides]) -> Floats:
    """Gives the adjusted trait, less what the layers' hidden factors predict of it, of unit length.

    A factor is removed as far as the trait follows it and the locus does not change it. One that
    the locus changes may carry its effect, and would draw the variant to the lead if removed.
    """
    side = trait.side
    (lead_basis,) = side.bases([lead])
    degrees_of_freedom = side.adjustment.degrees_of_freedom
    (response,) = side.adjustment.unit(trait.tamed[np.newaxis])
    for layer in layers:
        factors = _on_the_traits_samples(trait, layer)
        if not len(factors):
            continue
        factors = side.adjustment.unit(factors)
        by_the_lead = factors @ lead_basis.T
        chi_squares = degrees_of_freedom * (by_the_lead**2).sum(axis=1) / len(lead_basis)
        unchanged = 1 / np.maximum(chi_squares / CHANGED_CHI_SQUARE, 1) ** 2

        residual = response - lead_basis @ response @ lead_basis
        factor_residuals = factors - by_the_lead @ lead_basis
        slopes, *_ = np.linalg.lstsq(factor_residuals.T, residual, rcond=1e-6)
        correlations = unit_rows(factor_residuals) @ unit_rows(residual[np.newaxis])[0]
        followed = confounding_shares(correlations, degrees_of_freedom)
        response = response - (followed * unchanged * slopes) @ factors
    return np.asarray(unit_rows(response[np.newaxis])[0])


def _on_the_traits_samples(trait: TraitSide, layer: LayerSides) -> Floats:
    """Gives a layer's hidden factors as (factors, samples), with 0 for a sample that lacks it."""
    overlap = layer.overlap
    if overlap is None:
        return np.empty((0, len(trait.tamed)))
    of_layer = layer.features.profiles.factors
    factors = np.zeros((len(of_layer), len(trait.tamed)))
    factors[:, overlap.in_trait] = of_layer[:, overlap.in_layer]
    return factors
