"""Error rates from shuffles (Churchill and Doerge 1994; Storey and Tibshirani 2003)."""

import numpy as np

from causeqtl.base.arrays import Floats, Indices

FWER_LEVEL = 0.05
FDR_LEVEL = 0.1
FEWEST_USEFUL_ROUNDS = 19  # with fewer, no p_fwer can reach FWER_LEVEL
MOST_ROUNDS = 1_000_000


def reaching(values: Floats | Indices, levels: Floats | Indices | float) -> Indices:
    """Counts the values that are at or above each of the levels."""
    return np.asarray(len(values) - np.searchsorted(np.sort(values), levels))


def p_fwer(
    maxima: Floats | Indices, levels: Floats | Indices | float, rounds: int | None = None
) -> Floats:
    """Gives the probability that chance reaches each level anywhere, from each shuffle's maximum.

    It is NaN without shuffles. If more `rounds` are planned than have a maximum yet, it is the
    lowest probability that the finished run could give.
    """
    shuffles = rounds or len(maxima)
    if shuffles == 0:
        return np.full(np.shape(levels), np.nan)
    return np.asarray((1 + reaching(maxima, levels)) / (1 + shuffles))


def log_fitted_tail(p_at_start: float, shuffled_excesses: Floats, excesses: Floats) -> Floats:
    """Gives the log probability that chance passes the start of a tail by each of the `excesses`.

    Excesses are in units of -log p by theory, so where that holds they are exponential with mean 1.
    The shuffles' excesses include the start's, which is 0. If their mean is larger, as when a few
    extreme relatives can share a rare allele, the tail is a generalised Pareto distribution
    that follows the theory at p = 1 and grows heavier from there. It is never taken to be lighter.
    """
    log_p_at_start = np.log(p_at_start)
    mean_excess = shuffled_excesses.sum() / max(len(shuffled_excesses) - 1, 1)
    if mean_excess <= 1:
        return np.asarray(log_p_at_start - excesses)
    # That tail has the mean excess scale / (1 - shape), which is solved to first order in shape.
    shape = np.log(mean_excess) / (1 - log_p_at_start)
    scale = p_at_start**-shape
    return np.asarray(log_p_at_start - np.log1p(shape * excesses / scale) / shape)


def passing_level(maxima: Floats) -> float | None:
    """Gives the level above which p_fwer passes, or None if the shuffles are too few."""
    allowed = int(FWER_LEVEL * (1 + len(maxima)) + 1e-9)
    return float(np.sort(maxima)[-allowed]) if allowed else None


def q_values(expected: Floats, observed: Indices) -> Floats:
    """Gives each level the lowest false discovery rate of any list that reaches down to it.

    The arrays count, at ascending levels, the findings that chance gives and those observed.
    """
    return np.minimum.accumulate(np.minimum(expected / np.maximum(observed, 1), 1))
