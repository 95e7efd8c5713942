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


def passing_level(maxima: Floats) -> float | None:
    """Gives the level above which p_fwer passes, or None if the shuffles are too few."""
    allowed = int(FWER_LEVEL * (1 + len(maxima)) + 1e-9)
    return float(np.sort(maxima)[-allowed]) if allowed else None


def q_values(expected: Floats, observed: Indices) -> Floats:
    """Gives each level the lowest false discovery rate of any list that reaches down to it.

    The arrays count, at ascending levels, the findings that chance gives and those observed.
    """
    return np.minimum.accumulate(np.minimum(expected / np.maximum(observed, 1), 1))
