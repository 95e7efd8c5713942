"""The groups within which samples are shuffled.

Groups differ in spread and shape as well as in their mean, so only their own members are alike.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices

# Differences between strata survive a shuffle. Those that no covariate removes may take up this
# share of the samples' degrees of freedom, so that true signals do not reach the shuffled scans.
MOST_UNSHUFFLED = 0.2


def choose_strata(
    start: Indices, factors: Mapping[str, pd.Series], residuals: Floats
) -> tuple[Indices, list[str]]:
    """Divides `start` by each factor that it can bear, those that most change the spread first."""
    codes = {name: pd.factorize(column)[0] for name, column in factors.items()}
    strata, explained, used = start, len(np.unique(start)), []
    for name in sorted(codes, key=lambda name: -_spread_explained(codes[name], residuals)):
        levels = codes[name].max() + 1
        crossed = pd.factorize(strata * levels + codes[name])[0]
        finer = crossed.max() + 1 > len(np.unique(strata))
        if finer and crossed.max() + 2 - explained - levels <= MOST_UNSHUFFLED * len(start):
            strata, explained = crossed, explained + levels - 1
            used.append(name)
    return strata, [name for name in factors if name in used]


def shuffled_orders(random: np.random.Generator, strata: Indices, count: int) -> Indices:
    """That many orders of the samples, in each of which every sample stays in its stratum."""
    places = np.argsort(np.argsort(strata, kind="stable"))
    return np.argsort(random.random((count, len(strata))) + strata, axis=1)[:, places]


def _spread_explained(groups: Indices, residuals: Floats) -> float:
    """Levene's between-group scatter, beyond what chance gives."""
    sizes = np.abs(residuals) - np.abs(residuals).mean()
    between = (np.bincount(groups, sizes) ** 2 / np.bincount(groups)).sum()
    return float(between / max((sizes**2).mean(), 1e-300) - groups.max())
