"""Logistic regression, for the effects of loci on a binary trait."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats

MOST_STEPS = 100
SEPARATED = 12.0  # log odds across a column's range that no finite estimate would reach


class Fit(NamedTuple):
    slopes: Floats
    covariance: Floats
    log_likelihood: float


def fit_logistic(terms: Floats, cases: Floats, firth: bool = False) -> Fit:
    """Fits 0 or 1 for each sample on linearly independent (terms, samples), by Newton's method.

    Firth's penalty keeps the slopes finite when a term separates cases from controls.
    """
    from scipy.special import expit

    def objective(slopes: Floats) -> tuple[float, float, Floats, Floats]:
        odds = slopes @ terms
        risks, plain = expit(odds), float(cases @ odds - np.logaddexp(0, odds).sum())
        information = (terms * risks * (1 - risks)) @ terms.T + 1e-12 * np.eye(len(terms))
        return plain + firth * np.linalg.slogdet(information)[1] / 2, plain, risks, information

    slopes = np.zeros(len(terms))
    height, plain, risks, information = objective(slopes)
    for _ in range(MOST_STEPS):
        left = cases - risks
        if firth:
            leverages = (
                (terms * np.linalg.solve(information, terms)).sum(axis=0) * risks * (1 - risks)
            )
            left = left + leverages * (0.5 - risks)
        step, before = np.linalg.solve(information, terms @ left), height
        while (tried := objective(slopes + step))[0] < before - 1e-9:
            step /= 2
        slopes, (height, plain, risks, information) = slopes + step, tried
        if height - before < 1e-11:
            break
    return Fit(slopes, np.asarray(np.linalg.inv(information), float), plain)


def logistic_effects(fixed: Floats, columns: Floats, cases: Floats) -> tuple[Floats, Floats, float]:
    """Gives the log odds of a locus's (columns, samples), their covariance and their LOD.

    The `fixed` (terms, samples) are in the model too, and need not be independent.
    """
    _, sizes, basis = np.linalg.svd(fixed, full_matrices=False)
    basis = basis[sizes > 1e-8 * sizes[0]] * np.sqrt(len(cases))
    free = columns - columns @ basis.T @ basis / len(cases)
    axes, sizes, _ = np.linalg.svd(free, full_matrices=False)
    axes = axes[:, sizes > 1e-5 * max(float(np.linalg.norm(columns)), 1e-150)]
    terms, count = np.vstack([axes.T @ free, basis]), axes.shape[1]
    fit = fit_logistic(terms, cases)
    lod = max(fit.log_likelihood - fit_logistic(basis, cases).log_likelihood, 0) / np.log(10)
    if np.ptp(axes @ fit.slopes[:count] @ columns) > SEPARATED:
        fit = fit_logistic(terms, cases, firth=True)
    return axes @ fit.slopes[:count], axes @ fit.covariance[:count, :count] @ axes.T, float(lod)
