"""The features that are nearly the same measurement as a trait, under another name."""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.cohort.samples import Cohort
from causeqtl.data.loci import blocks

IS_TRAIT = "is the phenotype"
IS_COPY = "a copy of the phenotype"
COPY = 0.9995  # a gene that correlates so with a trait is the same measurement, but for rounding
NEAR_COPY = 0.95  # above this, deal's prior ties gene and trait to every SNP

Likeness = dict[int, float]  # the size of a feature's correlation with a trait, by its row


def near_copies_of(traits: Floats, genes: Floats, cohort: Cohort) -> list[Likeness]:
    """Finds for each trait the genes that correlate with it above NEAR_COPY.

    Both are (rows, samples). The covariates are removed, and a gene counts where it is present.
    """
    trait_residuals = cohort.residuals(traits)
    near_copies: list[Likeness] = [{} for _ in traits]
    for block in blocks(len(genes), max(traits.shape)):
        sizes = np.abs(_correlations(trait_residuals, cohort.residuals(genes[block])))
        for trait, gene in np.argwhere(sizes > NEAR_COPY).tolist():
            near_copies[trait][block.start + gene] = float(sizes[trait, gene])
    return near_copies


def _correlations(traits: Floats, genes: Floats) -> Floats:
    """Correlates complete residuals with ones that may have gaps, which it fills with zeros."""
    with_gaps = np.flatnonzero(np.isnan(genes.sum(axis=1)))
    is_present = ~np.isnan(genes[with_gaps])
    genes[with_gaps] = np.nan_to_num(genes[with_gaps])
    trait_squares = np.outer((traits**2).sum(axis=1), np.ones(len(genes)))
    trait_squares[:, with_gaps] = traits**2 @ is_present.T
    lengths = np.sqrt(trait_squares * np.einsum("gn,gn->g", genes, genes))
    # A gene that is constant on a trait's samples is like nothing.
    correlations = np.divide(
        traits @ genes.T, lengths, out=np.zeros_like(lengths), where=lengths > 0
    )
    return np.asarray(correlations)
