"""Shuffles of the samples, and the groups (strata) that they stay within.

Groups differ in spread and shape as well as in their mean, so only their own members are alike.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask

# Differences between strata survive a shuffle. Those that no covariate removes may take up this
# share of the samples' degrees of freedom, so that true signals do not reach the shuffled scans.
MOST_UNSHUFFLED = 0.2
UNEQUAL = 0.01  # the level of the test that a row's strata differ in spread
POOLED_WEIGHT = 5  # the row's pooled variance counts as so many samples of each stratum


def choose_strata(
    start: Indices, factors: Mapping[str, pd.Series], residuals: Floats
) -> tuple[Indices, list[str]]:
    """Divides the samples' `start` groups by each factor that leaves enough to shuffle.

    Those that most change the spread of the trait's residuals come first. It returns each sample's
    stratum, and the factors used.
    """
    codes = {name: pd.factorize(column)[0] for name, column in factors.items()}
    strata = start
    explained = len(np.unique(start))  # how many means of strata the covariates account for
    used = []
    for name in sorted(codes, key=lambda name: -_spread_explained(codes[name], residuals)):
        levels = codes[name].max() + 1
        crossed = pd.factorize(strata * levels + codes[name])[0]
        crossed_count = crossed.max() + 1
        is_finer = crossed_count > len(np.unique(strata))
        unshuffled = crossed_count - (explained + levels - 1)
        if is_finer and unshuffled <= MOST_UNSHUFFLED * len(start):
            strata = crossed
            explained += levels - 1
            used.append(name)
    return strata, [name for name in factors if name in used]


def shuffled_orders(random: np.random.Generator, strata: Indices, count: int) -> Indices:
    """Draws (count, samples) permutations, in which every sample stays in its stratum."""
    places = np.argsort(np.argsort(strata, kind="stable"))
    return np.argsort(random.random((count, len(strata))) + strata, axis=1)[:, places]


def ranked_orders(liabilities: Floats, strata: Indices) -> Indices:
    """Gives the permutations that deal values in the order of (rows, samples) liabilities.

    The values must ascend within each stratum, and each stays in its stratum.
    """
    lowest_first = np.lexsort((liabilities, np.broadcast_to(strata, liabilities.shape)))
    orders = np.empty_like(lowest_first)
    np.put_along_axis(orders, lowest_first, np.argsort(strata, kind="stable"), axis=1)
    return orders


def equalise_spreads(rows: Floats, strata: Indices) -> Mask:
    """Scales the strata of (rows, samples) to one standard deviation, in place.

    Only the rows in which they differ significantly are changed, and those are returned.
    """
    from scipy.special import chdtrc

    order = np.argsort(strata, kind="stable")
    sizes = np.bincount(strata)

    def sums(values: Floats) -> Floats:
        return np.add.reduceat(np.nan_to_num(values[:, order]), np.cumsum(sizes) - sizes, axis=1)

    counts = sums(np.where(np.isnan(rows), 0.0, 1.0))
    means = (sums(rows) / np.maximum(counts, 1))[:, strata]
    squares = sums((rows - means) ** 2)
    degrees = np.maximum(counts - 1, 0)  # of freedom
    pooled = squares.sum(axis=1, keepdims=True) / np.maximum(degrees.sum(axis=1, keepdims=True), 1)
    has_spread = pooled > 0  # a row that is constant within all strata has nothing to scale
    np.divide(squares, pooled, out=squares, where=has_spread)
    # Each stratum's variance over the pooled one, shrunk towards 1.
    ratios = (squares + POOLED_WEIGHT) / (degrees + POOLED_WEIGHT)
    # Twice the log likelihood ratio of those variances against the pooled one.
    gain = (squares * (1 - 1 / ratios) - degrees * np.log(ratios)).sum(axis=1)
    p_values = chdtrc(len(sizes) - 1, np.maximum(gain, 0))
    differ = (p_values < UNEQUAL) & has_spread[:, 0]
    rows[differ] = (means + (rows - means) / np.sqrt(ratios)[:, strata])[differ]
    return np.asarray(differ)


def _spread_explained(groups: Indices, residuals: Floats) -> float:
    """Gives Levene's sum of squares between the groups, less what chance would give."""
    deviations = np.abs(residuals) - np.abs(residuals).mean()
    by_chance = groups.max()  # one less than the number of groups
    variance = (deviations**2).mean()
    if variance == 0:  # all residuals have one size, so no groups differ
        return float(-by_chance)
    between = (np.bincount(groups, deviations) ** 2 / np.bincount(groups)).sum()
    return float(between / variance - by_chance)
