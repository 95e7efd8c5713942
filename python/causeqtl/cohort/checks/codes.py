"""Whether a covariate's whole numbers are a quantity, such as age, or codes, such as batches."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.scan import Scan

# A needless category only costs power, and a trait is one noisy measurement, so its test is laxer.
TRAIT_LEVEL, LEVEL = 0.01, 0.001


def acting_as_categories(
    covariates: pd.DataFrame, names: Sequence[str], values: Floats, level: float
) -> list[str]:
    """Lists the `names` whose categories explain (responses, samples) better than a slope does.

    They may explain the responses' means, at this `level`, or their spread.
    """
    measured = ~np.isnan(values).all(axis=0)
    covariates = covariates.loc[:, covariates[measured].notna().any()]  # others are another input's
    known = covariates.notna().all(axis=1).to_numpy() & measured
    names = [name for name in names if name in covariates]
    if not names or known.sum() < 3:
        return []
    covariates, design = covariates[known], Design.of_means(int(known.sum()))
    design = design.with_terms(pd.get_dummies(covariates, dtype=float).to_numpy(float).T)
    adjustment = Adjustment(design)
    means = adjustment.unit(mean_filled(values[:, known]))
    spreads, acting = adjustment.unit(np.abs(means)), []
    for name in names:
        wider = design
        for term in pd.get_dummies(covariates[name]).to_numpy(float).T:
            wider = wider.extended(term)
        added, free = wider.basis[len(design.basis) :], design.degrees_of_freedom
        if 0 < len(added) < free and (
            _p_value(means, added, free) < level or _p_value(spreads, added, free) < LEVEL
        ):
            acting.append(name)
    return acting


def _p_value(responses: Floats, terms: Floats, free: int) -> float:
    """Tests whether orthonormal (terms, samples) explain one of (responses, samples), or many.

    The responses are adjusted, and have `free` degrees of freedom.
    """
    from scipy.special import betainc, chdtrc

    responses, rank = unit_rows(responses[responses.any(axis=1)]), len(terms)
    if not (count := len(responses)):
        return 1.0
    (shares,) = Scan(responses).explained(terms[np.newaxis])
    one = count * betainc((free - rank) / 2, rank / 2, max(1 - shares.max(), 0))
    if count == 1:
        return float(one)
    # The mean and variance of their sum when the terms point in a random direction, which allow
    # for the responses' correlations, are matched by a scaled χ² (Satterthwaite's approximation).
    products = responses @ responses.T if count < free else responses.T @ responses
    variance = 2 * rank * (free - rank) / (free * (free - 1) * (free + 2))
    variance *= max((products**2).sum() - count**2 / free, 1e-9)
    mean = count * rank / free
    many = chdtrc(2 * mean**2 / variance, 2 * mean / variance * shares.sum())
    return float(2 * min(one, many))
