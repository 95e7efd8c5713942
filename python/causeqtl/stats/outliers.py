"""Outliers and skew, tamed without ranks, which would hide the size of a large effect."""

import numpy as np

from causeqtl.base.arrays import Floats

# The fences lie beyond the middle 90% of the values, by half its range. For normal values that is
# 3.3 standard deviations, and one in a thousand lies further out. A class of over 5% of the
# samples is never touched.
TAIL_SHARE = 0.05  # of the values, on either side of the middle
FENCE = 0.5
CLEARLY_SKEWED = 5.4  # the log likelihood ratio of p = 0.001 with one degree of freedom


def clipped(values: Floats) -> Floats:
    """Moves the outliers of each of (rows, samples) in to a fence. Missing values stay."""
    return within(values, fences(values))


def within(values: Floats, limits: Floats) -> Floats:
    """Clips each of (rows, samples) to its `fences`."""
    return np.minimum(np.maximum(values, limits[:, :1]), limits[:, 1:])


def fences(values: Floats) -> Floats:
    """Gives the lower and the upper fence of each of (rows, samples), as (rows, 2)."""
    last = np.maximum((~np.isnan(values)).sum(axis=1) - 1, 0)
    # Rounded inwards, so that even among few samples the outermost cannot set the fence.
    inner = np.ceil(last * TAIL_SHARE).astype(np.intp)
    ordered = np.sort(values, axis=1)
    rows = np.arange(len(values))
    low = ordered[rows, inner]
    high = ordered[rows, last - inner]
    margin = np.where(high > low, FENCE * (high - low), np.inf)
    return np.column_stack([low - margin, high + margin])


def unskewed(values: Floats) -> Floats:
    """Takes the logarithm of each of (rows, samples) that is clearly nearer to normal that way.

    The choice is by Box and Cox's (1964) likelihood. A zero counts as half the smallest amount.
    """
    rows = np.flatnonzero(np.fmin.reduce(values, axis=1) >= 0)
    if not len(rows):
        return values
    plain = values[rows]
    least = np.fmin.reduce(np.where(plain > 0, plain, np.inf), axis=1, keepdims=True)
    logs = np.log(np.maximum(plain, least / 2))
    ratios = np.nanstd(clipped(plain), axis=1) / np.nanstd(clipped(logs), axis=1)
    log_likelihood_ratios = np.nansum(np.log(ratios)[:, np.newaxis] - logs, axis=1)
    better = log_likelihood_ratios > CLEARLY_SKEWED
    values = values.copy()
    values[rows[better]] = logs[better]
    return values
