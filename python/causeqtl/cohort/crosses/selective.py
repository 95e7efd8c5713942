"""Selective genotyping: typing mainly the samples at the ends of a trait.

Their spread inflates every LOD, so shuffles must keep them apart (Manichaikul et al. 2007).
"""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats

SELECTED = 2.58  # standard errors: p = 0.01


def typed_groups(typed: Floats, residuals: Floats) -> dict[str, pd.Series]:
    """Divides the samples by the share of markers `typed` in each, if that depends on the trait."""
    fuller = typed > np.quantile(typed, [0.05, 0.95]).mean()
    if fuller.all() or not fuller.any():
        return {}
    values = np.array([residuals, residuals**2])
    shifts = np.abs(values[:, fuller].mean(axis=1) - values.mean(axis=1))
    errors = values.std(axis=1) * np.sqrt(1 / fuller.sum() - 1 / len(fuller))
    selected = (shifts > SELECTED * errors + 1e-9).any()
    return {"the samples that were typed alike": pd.Series(fuller)} if selected else {}
