"""The share of a genotype's variance that dosages or founder probabilities leave unseen."""

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.stats.adjustment import mean_filled

INBRED = 1.5  # times Hardy and Weinberg's variance: halfway to that of inbred lines
# A dosage of 1 may be a sure heterozygote or a blind guess, so fractions give only the least
# uncertainty. Poor imputation of a common allele has about three times that.
MOST_OF_LEAST = 4


def unseen_shares(matrices: Floats) -> Floats:
    """Gives that share for each of (loci, columns, samples), which have NaN for missing values.

    It is what the dosages' variance lacks of a genotype's, as in minimac's r². Chance departures
    from Hardy and Weinberg do not count: whole numbers leave nothing unseen.
    """
    present = (~np.isnan(matrices[:, 0])).mean(axis=1)
    known = np.maximum(present, 1e-12)[:, np.newaxis]
    dosages = mean_filled(matrices.reshape(-1, matrices.shape[2])).reshape(matrices.shape)
    means, shown = dosages.mean(axis=2), dosages.var(axis=2) / known
    outbred = means * (1 - means / 2)
    inbred = shown.sum(axis=1, keepdims=True) > INBRED * outbred.sum(axis=1, keepdims=True)
    fractions = np.nan_to_num(matrices) % 1
    least = ((fractions * (1 - fractions)).mean(axis=2) / known).sum(axis=1)
    hidden = np.clip((outbred * (1 + inbred) - shown).sum(axis=1), least, MOST_OF_LEAST * least)
    return np.asarray(1 - present * (1 - hidden / np.maximum(hidden + shown.sum(axis=1), 1e-12)))
