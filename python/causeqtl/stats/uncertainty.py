"""What is uncertain in genotypes: the variance that dosages leave unseen, and wrong calls."""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.stats.adjustment import mean_filled

INBRED = 1.5  # times Hardy and Weinberg's variance: halfway to that of inbred lines
# A dosage of 1 may be a sure heterozygote or a blind guess, so fractions give only the least
# uncertainty. Poor imputation of a common allele has about three times that.
MOST_OF_LEAST = 4
# The least and the most of a peak's LOD that wrong calls and distances are taken to account for.
# In a cross a LOD falls by 4% a centimorgan, so they blur a locus by ½ to 2½ cM.
LEAST_BLUR = 0.02
MOST_BLUR = 0.1


def wrong_call_cost(peak: Floats | float, samples: float) -> Floats:
    """Gives the LOD that one wrong call costs at a peak, in a cross with two genotypes."""
    explained_to_left = 10 ** (2 * peak / samples) - 1
    cost = 2 / np.log(10) * explained_to_left
    return np.asarray(np.minimum(np.maximum(cost, LEAST_BLUR * peak), MOST_BLUR * peak))


def unseen_shares(matrices: Floats) -> Floats:
    """Gives the unseen share of each of (loci, columns, samples), with NaN for missing values.

    It is what the dosages' variance lacks of a genotype's, as in minimac's r². Chance departures
    from Hardy and Weinberg do not count: whole numbers leave nothing unseen.
    """
    present = (~np.isnan(matrices[:, 0])).mean(axis=1)
    known = np.maximum(present, 1e-12)[:, np.newaxis]
    dosages = mean_filled(matrices)
    means = dosages.mean(axis=2)
    shown = dosages.var(axis=2) / known
    outbred = means * (1 - means / 2)  # the variance under Hardy and Weinberg's proportions
    is_inbred = shown.sum(axis=1, keepdims=True) > INBRED * outbred.sum(axis=1, keepdims=True)
    expected = np.where(is_inbred, 2 * outbred, outbred)
    fractions = np.nan_to_num(matrices) % 1
    least = ((fractions * (1 - fractions)).mean(axis=2) / known).sum(axis=1)
    hidden = np.clip((expected - shown).sum(axis=1), least, MOST_OF_LEAST * least)
    hidden_share = hidden / np.maximum(hidden + shown.sum(axis=1), 1e-12)
    return np.asarray(1 - present * (1 - hidden_share))
