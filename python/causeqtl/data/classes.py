"""A gene and a trait within each class of genotype, summarised so that no individual shows."""

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices

FEWEST_SUMMARISED = 5  # a summary of fewer would give their values away
MEASURES = "expression_mean phenotype_mean expression_sd phenotype_sd correlation"


def class_summaries(genotypes: Indices, pairs: Floats) -> Columns:
    """Gives each class's size and MEASURES, from the gene and the trait as (2, samples)."""
    classes, sizes = np.unique(genotypes, return_counts=True)
    measures = np.full((len(classes), 5), np.nan)
    for row in np.flatnonzero(sizes >= FEWEST_SUMMARISED):
        own = pairs[:, genotypes == classes[row]]
        means, spreads = own.mean(axis=1), own.std(axis=1)
        covariance = np.prod(own - means[:, np.newaxis], axis=0).mean()
        measures[row] = *means, *spreads, covariance / max(spreads.prod(), 1e-300)
    return {"genotype": classes, "n": sizes, **dict(zip(MEASURES.split(), measures.T, strict=True))}
