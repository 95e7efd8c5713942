"""Loci that change so many genes that they seem to change the depth of sequencing.

Dividing by such a depth would make the locus a QTL of every other gene. The genes that a locus
leaves alone all show the same slope after that division, and so they give the error.
"""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.stats.adjustment import mean_filled
from causeqtl.stats.components import components_above_noise
from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.scan import lod, log_pointwise_p

# A needless locus costs little, since the genes then show next to no error.
LEVEL = 0.05
# These three bound the work.
MOST_COMPONENTS = 10
MOST_LOCI = 10
TRIED_SLOPES = 201
ROUNDS = 3  # of correction; a slope on square roots is only close to one on logarithms


def shared_loci(counts: Floats, log_depths: Floats, markers: Floats) -> Design:
    """Finds the (markers, samples) that the depth, or a pattern of many genes, follows."""
    sample_count = len(log_depths)
    loci = Design.of_means(sample_count)
    genes = unit_rows(_relative_levels(counts, log_depths))
    patterns = components_above_noise(genes, loci.degrees_of_freedom, MOST_COMPONENTS)
    responses = np.vstack([patterns, log_depths - log_depths.mean()])
    while len(markers) and loci.terms < min(MOST_LOCI, loci.degrees_of_freedom):
        correlations = unit_rows(loci.projected(markers)) @ unit_rows(loci.projected(responses)).T
        explained = (correlations**2).max(axis=1)
        best_lod = lod(explained.max(keepdims=True), sample_count)
        (log_p,) = log_pointwise_p(best_lod, sample_count, loci.degrees_of_freedom, 1)
        wider = loci.extended(markers[explained.argmax()])
        if log_p > np.log(LEVEL / correlations.size) or wider.terms == loci.terms:
            break
        loci = wider
    return loci


def without_loci(counts: Floats, log_depths: Floats, loci: Design) -> Floats:
    """Corrects the log depths, so that the commonest slope of the genes on each locus is zero."""
    if not loci.terms:
        return log_depths
    for _ in range(ROUNDS):
        levels = _relative_levels(counts, log_depths)
        # The loci are orthonormal, so all of a gene's slopes have one standard error.
        errors = np.sqrt((loci.projected(levels) ** 2).sum(axis=1) / loci.degrees_of_freedom)
        varying = errors > 0
        if not varying.any():
            break
        for locus in loci.covariates:
            slope = _commonest_slope(levels[varying] @ locus, errors[varying])
            log_depths = log_depths + slope * locus
    return log_depths


def _relative_levels(counts: Floats, log_depths: Floats) -> Floats:
    """Gives scaled (genes, samples), centred, on a scale that is like logarithms but allows 0."""
    scaled = mean_filled(counts / np.exp(log_depths))
    roots = np.sqrt(scaled)
    return np.asarray(2 * (roots / roots.mean(axis=1, keepdims=True) - 1))


def _commonest_slope(slopes: Floats, errors: Floats) -> float:
    """Gives the mode of the genes' slopes, with a normal kernel as wide as each one's error."""
    tried = np.quantile(slopes, np.linspace(0, 1, TRIED_SLOPES))
    z_scores = (slopes - tried[:, np.newaxis]) / errors
    return float(tried[np.exp(-(z_scores**2) / 2).sum(axis=1).argmax()])
