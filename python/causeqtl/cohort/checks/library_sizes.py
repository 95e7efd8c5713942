"""Raw counts, in which a sample's depth of sequencing would pass for the biology of every gene."""

import numpy as np

from causeqtl.base.arrays import Floats

FEWEST_GENES = 20
MOST_GENES = 2000  # the most abundant, which say most about the depth
ABUNDANT = 10  # the customary least mean count of a gene that is worth testing
LARGEST_LOGARITHM = 50  # no logged measurement reaches this
# The standard deviation of the log depth from which scaling matters. Fractions may have been
# normalised by another method, and such methods disagree by about a tenth.
LEAST_SPREAD_OF_COUNTS, LEAST_SPREAD_OF_FRACTIONS = 0.05, 0.15
CLEAR = 2  # that spread, in units of the error of one sample's factor


def size_factors(values: Floats) -> Floats | None:
    """Gives each sample's depth against the usual one, if (genes, samples) are unscaled counts."""
    if len(values) < FEWEST_GENES or np.fmin.reduce(values, axis=None) < 0:
        return None
    means = np.nansum(values, axis=1) / np.maximum((values >= 0).sum(axis=1), 1)
    order = np.argsort(-means, kind="stable")[: (means > 0).sum()]
    counts = values[order[:MOST_GENES]]
    if len(counts) < FEWEST_GENES:
        return None
    whole = not (counts % 1 > 0).any()
    if not whole and np.nanquantile(counts[:FEWEST_GENES], 0.9) < LARGEST_LOGARITHM:
        return None

    abundant = (means[order[:MOST_GENES]] >= ABUNDANT) & ((counts > 0).mean(axis=1) > 0.9)
    estimate = _by_totals
    if abundant.sum() >= FEWEST_GENES:
        counts, estimate = counts[abundant], _by_median_ratios
    logs = np.log(estimate(counts))
    error = np.log(estimate(counts[::2]) / estimate(counts[1::2])).std() / 2
    least = LEAST_SPREAD_OF_COUNTS if whole else LEAST_SPREAD_OF_FRACTIONS
    # Counts per million have equal totals; counts that were scaled by size factors, equal factors.
    if logs.std() < max(least, CLEAR * error) or np.log(_by_totals(values)).std() < least:
        return None
    return np.asarray(np.exp(logs - logs.mean()))


def _by_totals(counts: Floats) -> Floats:
    """Compares each sample's total with the usual total of the genes that it has; 1 if it is 0."""
    present, totals = counts >= 0, np.nansum(counts, axis=0)
    means = np.nansum(counts, axis=1) / np.maximum(present.sum(axis=1), 1)
    usual = np.einsum("g,gn->n", means, present)
    return np.asarray(np.divide(totals, usual, out=np.ones(len(totals)), where=totals > 0))


def _by_median_ratios(counts: Floats) -> Floats:
    """Gives each sample's median ratio to the genes' geometric means, as DESeq does.

    A sample too shallow to have such a ratio is placed by its total.
    """
    logs = np.log(np.where(counts > 0, counts, np.nan))
    ratios = counts / np.exp(np.nanmean(logs, axis=1, keepdims=True))
    ratios[:, np.isnan(counts).all(axis=0)] = 0
    factors, totals = np.nanmedian(ratios, axis=0), _by_totals(counts)
    known = factors > 0
    return np.asarray(np.where(known, factors, totals * np.median(factors[known] / totals[known])))
