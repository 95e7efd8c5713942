"""Whether a covariate's whole numbers are a quantity, such as age, or codes, such as batches."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.scan import Scan

LEVEL = 0.001
# A needless category only costs power, and a trait is one noisy measurement, so its test is laxer.
TRAIT_LEVEL = 0.01


def acting_as_categories(
    covariates: pd.DataFrame, names: Sequence[str], values: Floats, level: float
) -> list[str]:
    """Lists the `names` whose categories explain (responses, samples) better than a slope does.

    They may explain the responses' means, at this `level`, or their spread.
    """
    measured = ~np.isnan(values).all(axis=0)
    # A covariate that no measured sample has describes another input.
    relevant = covariates.loc[:, covariates[measured].notna().any()]
    complete = relevant.notna().all(axis=1).to_numpy() & measured
    tested_names = [name for name in names if name in relevant]
    if not tested_names or complete.sum() < 3:
        return []

    known = relevant[complete]
    terms = pd.get_dummies(known, dtype=float).to_numpy(float).T
    design = Design.of_means(len(known)).with_terms(terms)
    freedom = design.degrees_of_freedom
    adjustment = Adjustment(design)
    residuals = adjustment.unit(mean_filled(values[:, complete]))
    spreads = adjustment.unit(np.abs(residuals))
    acting = []
    for name in tested_names:
        added = _added_by_categories(design, known[name])
        if not 0 < len(added) < freedom:
            continue
        if _p_value(residuals, added, freedom) < level or _p_value(spreads, added, freedom) < LEVEL:
            acting.append(name)
    return acting


def _added_by_categories(design: Design, column: pd.Series) -> Floats:
    """Gives the orthonormal (terms, samples) that a column's categories add to the design."""
    wider = design
    for indicator in pd.get_dummies(column).to_numpy(float).T:
        wider = wider.extended(indicator)
    return wider.basis[len(design.basis) :]


def _p_value(responses: Floats, terms: Floats, freedom: int) -> float:
    """Tests whether orthonormal (terms, samples) explain one of (responses, samples), or many.

    The responses are adjusted, and have so many degrees of `freedom`.
    """
    from scipy.special import betainc, chdtrc

    varying = unit_rows(responses[responses.any(axis=1)])
    count = len(varying)
    rank = len(terms)
    if count == 0:
        return 1.0
    (explained,) = Scan(varying).explained(terms[np.newaxis])
    # The F test of the best response, with Bonferroni's correction.
    p_best = count * betainc((freedom - rank) / 2, rank / 2, max(1 - explained.max(), 0))
    if count == 1:
        return float(p_best)

    # The mean and variance of the sum when the terms point in a random direction, which allow for
    # the responses' correlations, are matched by a scaled χ² (Satterthwaite's approximation).
    products = varying @ varying.T if count < freedom else varying.T @ varying
    mean = count * rank / freedom
    variance = 2 * rank * (freedom - rank) / (freedom * (freedom - 1) * (freedom + 2))
    variance *= max((products**2).sum() - count**2 / freedom, 1e-9)
    p_sum = chdtrc(2 * mean**2 / variance, 2 * mean / variance * explained.sum())
    return float(2 * min(p_best, p_sum))
