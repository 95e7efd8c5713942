"""The rank-based inverse normal transform."""

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats
from causeqtl.data.loci import blocks


def rank_normalise(values: Floats, job: _core.Job) -> Floats:
    """Replaces each row of (rows, samples), in place, by the normal quantiles of its ranks.

    It returns the share of each row that its commonest value takes up.
    """
    from scipy.special import ndtri

    # A complete row's fractions are among these few, so the core looks their quantiles up.
    steps = 2 * values.shape[1]
    commonest = _core.rank_fractions(values, ndtri(np.arange(steps + 1) / steps), job)
    for block in blocks(*values.shape):
        rows = values[block]
        incomplete = np.isnan(rows.sum(axis=1))
        rows[incomplete] = ndtri(rows[incomplete])
    return commonest
