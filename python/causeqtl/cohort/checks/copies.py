"""The features that are the trait itself, or the same measurement under another name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Mask
from causeqtl.cohort.samples import Cohort
from causeqtl.data.loci import blocks
from causeqtl.data.traits import Trait

IS_TRAIT, IS_COPY = "is the phenotype", "a copy of the phenotype"
COPY = 0.9995  # a gene that correlates so with a trait is the same measurement, but for rounding
NEAR_COPY = 0.95  # above this, deal's prior ties gene and trait to every SNP


def are_traits(cohort: Cohort, ids: pd.Index, traits: Sequence[Trait]) -> Mask:
    """Marks those of the features of a cohort's layer that serve as a trait."""
    features, name = (trait.feature for trait in traits if trait.feature), cohort.study.layer.name
    return np.asarray(ids.isin([own for layer, own in features if layer == name]))


def likeness_to(cohort: Cohort, genes: Floats, traits: Floats) -> Floats:
    """Gives the sizes of the (traits, genes) correlations, where the gene is present."""
    correlations = np.empty((len(traits), len(genes)))
    for block in blocks(*genes.shape):
        residuals = cohort.residuals(genes[block])
        gaps = np.flatnonzero(np.isnan(residuals.sum(axis=1)))
        present, residuals[gaps] = ~np.isnan(residuals[gaps]), np.nan_to_num(residuals[gaps])
        lengths = np.outer((traits**2).sum(axis=1), np.ones(len(residuals)))
        lengths[:, gaps] = traits**2 @ present.T
        lengths *= np.einsum("gn,gn->g", residuals, residuals)
        correlations[:, block] = traits @ residuals.T / np.sqrt(np.maximum(lengths, 1e-300))
    return np.abs(correlations)
