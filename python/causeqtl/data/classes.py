"""A gene and a trait within each class of genotype, summarised so that no individual shows."""

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices

FEWEST_SUMMARISED = 5  # a summary of fewer would give their values away
MEASURES = "expression_mean phenotype_mean expression_sd phenotype_sd correlation"


def class_summaries(genotypes: Indices, pairs: Floats) -> Columns:
    """Gives each class's size and MEASURES, from the gene and the trait as (2, samples)."""
    names = MEASURES.split()
    classes, sizes = np.unique(genotypes, return_counts=True)
    measures = np.full((len(classes), len(names)), np.nan)
    for row in np.flatnonzero(sizes >= FEWEST_SUMMARISED):
        measures[row] = _measures(pairs[:, genotypes == classes[row]])
    return {"genotype": classes, "n": sizes, **dict(zip(names, measures.T, strict=True))}


def _measures(pairs: Floats) -> list[float]:
    """Computes the MEASURES of one class, from the gene and the trait as (2, samples)."""
    means = pairs.mean(axis=1)
    spreads = pairs.std(axis=1)
    covariance = np.prod(pairs - means[:, np.newaxis], axis=0).mean()
    scale = spreads.prod()
    # A gene or a trait that is constant within the class correlates with nothing.
    correlation = 0.0 if scale == 0 else covariance / scale
    return [*means, *spreads, correlation]
