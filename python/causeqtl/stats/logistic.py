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


class _Evaluation(NamedTuple):
    """The model at one set of slopes."""

    objective: float  # the log likelihood, plus any penalty
    log_likelihood: float
    risks: Floats
    information: Floats


def fit_logistic(terms: Floats, cases: Floats, firth: bool = False) -> Fit:
    """Fits 0 or 1 for each sample on linearly independent (terms, samples), by Newton's method.

    Firth's penalty keeps the slopes finite when a term separates cases from controls.
    """
    slopes = np.zeros(len(terms))
    current = _evaluate(slopes, terms, cases, firth)
    for _ in range(MOST_STEPS):
        step = _newton_step(current, terms, cases, firth)
        tried = _evaluate(slopes + step, terms, cases, firth)
        while tried.objective < current.objective - 1e-9:
            step /= 2
            tried = _evaluate(slopes + step, terms, cases, firth)
        gain = tried.objective - current.objective
        slopes = slopes + step
        current = tried
        if gain < 1e-11:
            break
    covariance = np.asarray(np.linalg.inv(current.information), float)
    return Fit(slopes, covariance, current.log_likelihood)


def _evaluate(slopes: Floats, terms: Floats, cases: Floats, firth: bool) -> _Evaluation:
    from scipy.special import expit

    log_odds = slopes @ terms
    risks = expit(log_odds)
    log_likelihood = float(cases @ log_odds - np.logaddexp(0, log_odds).sum())
    # The ridge keeps the matrix invertible when every risk is 0 or 1.
    information = (terms * risks * (1 - risks)) @ terms.T + 1e-12 * np.eye(len(terms))
    objective = log_likelihood
    if firth:
        _, log_determinant = np.linalg.slogdet(information)
        objective += log_determinant / 2
    return _Evaluation(objective, log_likelihood, risks, information)


def _newton_step(current: _Evaluation, terms: Floats, cases: Floats, firth: bool) -> Floats:
    risks = current.risks
    residuals = cases - risks
    if firth:
        log_odds_variances = (terms * np.linalg.solve(current.information, terms)).sum(axis=0)
        leverages = log_odds_variances * risks * (1 - risks)
        residuals = residuals + leverages * (0.5 - risks)
    return np.asarray(np.linalg.solve(current.information, terms @ residuals), float)


def logistic_effects(fixed: Floats, columns: Floats, cases: Floats) -> tuple[Floats, Floats, float]:
    """Gives the log odds of a locus's (columns, samples), their covariance and their LOD.

    The `fixed` (terms, samples) are in the model too, and need not be independent.
    """
    _, fixed_sizes, directions = np.linalg.svd(fixed, full_matrices=False)
    basis = directions[fixed_sizes > 1e-8 * fixed_sizes[0]] * np.sqrt(len(cases))
    # The locus enters as the independent combinations of what the fixed terms leave of it.
    free = columns - columns @ basis.T @ basis / len(cases)
    axes, free_sizes, _ = np.linalg.svd(free, full_matrices=False)
    axes = axes[:, free_sizes > 1e-5 * np.linalg.norm(columns)]
    rank = axes.shape[1]
    terms = np.vstack([axes.T @ free, basis])

    fit = fit_logistic(terms, cases)
    null_fit = fit_logistic(basis, cases)
    lod = max(fit.log_likelihood - null_fit.log_likelihood, 0) / np.log(10)
    if np.ptp(axes @ fit.slopes[:rank] @ columns) > SEPARATED:
        fit = fit_logistic(terms, cases, firth=True)
    effects = axes @ fit.slopes[:rank]
    covariance = axes @ fit.covariance[:rank, :rank] @ axes.T
    return effects, covariance, float(lod)
