"""A gene and a trait within each class of genotype, summarised so that no individual shows."""

import numpy as np

from causeqtl.base.arrays import Columns, Floats

FEWEST_SUMMARISED = 5  # a summary of fewer would give their values away
MEASURES = "expression_mean phenotype_mean expression_sd phenotype_sd correlation"


def class_summaries(genotypes: Floats, genes: Floats, trait: Floats) -> Columns:
    """Gives each gene's classes with their size and MEASURES, from the samples without a NaN.

    `genes` is (genes, samples), and the column `row` numbers them.
    """
    classes = np.unique(genotypes[~np.isnan(genotypes)])
    pairs = np.array(np.broadcast_arrays(genes, trait))[:, :, np.newaxis]
    # As (genes, classes, samples).
    is_member = ~np.isnan(pairs).any(axis=0) & (genotypes == classes[:, np.newaxis])
    sizes = is_member.sum(axis=2)
    divisors = np.where(sizes >= FEWEST_SUMMARISED, sizes, np.nan)

    means = np.where(is_member, pairs, 0).sum(axis=3) / divisors
    deviations = np.where(is_member, pairs - means[..., np.newaxis], 0)
    spreads = np.sqrt((deviations**2).sum(axis=3) / divisors)
    covariances = deviations.prod(axis=0).sum(axis=2) / divisors
    # A gene or a trait that is constant within the class correlates with nothing.
    scales = spreads.prod(axis=0)
    correlations = covariances / np.where(scales == 0, np.inf, scales)

    rows, columns = np.nonzero(sizes)
    measures = np.array([*means, *spreads, correlations])[:, rows, columns]
    table = {"row": rows, "genotype": classes[columns].astype(int), "n": sizes[rows, columns]}
    return table | dict(zip(MEASURES.split(), measures, strict=True))
