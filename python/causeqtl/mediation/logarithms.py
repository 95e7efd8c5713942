"""Arithmetic on the logarithms of probabilities, which would underflow as plain numbers."""

import numpy as np

from causeqtl.base.arrays import Floats, Indices


def log_of(values: Floats | float) -> Floats:
    """Takes logarithms of values of which some may be 0, and so give -inf."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values))


def log_sum(logs: Floats, axis: int | tuple[int, ...] | None = None) -> Floats:
    """Gives SciPy's `logsumexp`, whose checks take longer than these small sums."""
    highest = logs.max(axis, keepdims=True, initial=-np.inf)
    shift = np.where(np.isneginf(highest), 0, highest)  # a sum of zeros needs none
    return np.asarray(log_of(np.exp(logs - shift).sum(axis)) + shift.squeeze(axis))


def log_mixed(first: Floats | float, second: Floats | float, share_of_first: float) -> Floats:
    """Gives the weighted mean of two values."""
    weighted_first = log_of(share_of_first) + first
    return np.asarray(np.logaddexp(weighted_first, log_of(1 - share_of_first) + second))


def log_sums_by_group(logs: Floats, groups: Indices, group_count: int) -> Floats:
    """Adds up values by their group. A group without any gets -inf."""
    sums = np.full(group_count, -np.inf)
    np.logaddexp.at(sums, groups, logs)
    return sums


def log_probability_of(log_odds: Floats | float) -> Floats:
    return np.asarray(-np.logaddexp(0, -log_odds))


def probability_of(log_odds: Floats | float) -> Floats:
    return np.exp(log_probability_of(log_odds))
