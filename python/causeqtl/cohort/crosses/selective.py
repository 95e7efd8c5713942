"""Selective genotyping: typing mainly the samples at the ends of a trait.

Their spread inflates every LOD, so shuffles must keep them apart (Manichaikul et al. 2007).
"""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats

SELECTED = 2.58  # standard errors: p = 0.01


def typed_groups(typed: Floats, residuals: Floats) -> dict[str, pd.Series]:
    """Divides the samples into the more and the less fully typed, if that depends on the trait.

    `typed` has each sample's share of the markers. The trait's mean and spread are both tested.
    """
    fully_typed = typed > np.quantile(typed, [0.05, 0.95]).mean()
    if fully_typed.all() or not fully_typed.any():
        return {}
    moments = np.array([residuals, residuals**2])
    shifts = np.abs(moments[:, fully_typed].mean(axis=1) - moments.mean(axis=1))
    standard_errors = moments.std(axis=1) * np.sqrt(1 / fully_typed.sum() - 1 / len(typed))
    # The margin keeps rounding errors from counting where a moment is constant.
    if (shifts > SELECTED * standard_errors + 1e-9).any():
        return {"the samples that were typed alike": pd.Series(fully_typed)}
    return {}
