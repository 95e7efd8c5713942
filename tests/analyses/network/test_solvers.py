"""Each solver against its optimality conditions, and against scikit-learn."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import Lasso, Ridge

from causeqtl import _core
from causeqtl.execution import runtime
from causeqtl.execution.runtime import Runtime

GENE, FOLD = 2, 1
SHAPES = {"tall": (90, 8, 6), "more genes": (30, 50, 6), "more SNPs": (30, 8, 60)}


class Problem:
    def __init__(self, seed, samples, genes, snps, duplicates=False):
        random = np.random.default_rng(seed)
        calls = random.binomial(2, 0.4, (snps, samples)).astype(float)
        if duplicates:
            calls[1], calls[2], calls[5] = calls[0], 2 - calls[0], calls[3] - calls[4]
        mixing = np.eye(genes) + random.normal(size=(genes, genes)) * (
            random.random((genes, genes)) < 0.3
        )
        values = mixing @ (random.normal(size=(genes, samples)) + calls[np.arange(genes) % snps])
        stacked = np.vstack([values, calls])
        self.all = (stacked - stacked.mean(1, keepdims=True)) / stacked.std(1, keepdims=True)
        self.random, self.genes, self.snps = random, genes, snps
        folds = np.arange(samples) % 5
        self.splits = _core.Splits(self.all[:genes], self.all[genes:], folds, Runtime().job())
        self.x, self.test_x = self.all[:, folds != FOLD].T.copy(), self.all[:, folds == FOLD].T
        self.y, self.test_y = self.x[:, GENE].copy(), self.test_x[:, GENE]
        self.x[:, GENE] = 0

    def descent(self, coefficients):
        return self.x.T @ (self.y - self.x @ coefficients) / len(self.y)

    def test_error(self, coefficients):
        return np.mean((self.test_y - self.test_x @ coefficients) ** 2)


@pytest.fixture(params=[(shape, seed) for shape in SHAPES for seed in range(3)], ids=str)
def problem(request):
    return Problem(request.param[1], *SHAPES[request.param[0]])


def assert_lasso_optimal(descent, coefficients, limits, tolerance=1e-8):
    active = coefficients != 0
    assert (np.abs(descent) <= limits + tolerance)[~active].all()
    expected = limits[active] * np.sign(coefficients[active])
    np.testing.assert_allclose(descent[active], expected, rtol=0, atol=tolerance)


def sklearn_lasso(x, y, penalty):
    return Lasso(penalty, fit_intercept=False, tol=1e-14, max_iter=10**6).fit(x, y).coef_


def lasso_path(problem, weights, penalties):
    weights[GENE], job = np.inf, Runtime().job()
    path = _core.lasso_path(
        problem.splits, FOLD, GENE, range(problem.snps), weights, penalties, job
    )
    assert job.unconverged == 0
    return zip(penalties, np.array(path), strict=True)


@pytest.mark.parametrize("adaptive", [False, True])
def test_lasso_path(problem, adaptive, vector_path):
    weights = np.exp(problem.random.normal(size=len(problem.all)) * adaptive)
    for penalty, fit in lasso_path(problem, weights, np.geomspace(1, 0.01, 5)):
        assert_lasso_optimal(problem.descent(fit), fit, penalty * weights)
        theirs = sklearn_lasso(problem.x / weights, problem.y, penalty) / weights
        np.testing.assert_allclose(fit, theirs, rtol=0, atol=1e-6)
    assert np.count_nonzero(fit) > 2


@pytest.mark.parametrize("seed", range(20))
def test_lasso_is_optimal_with_duplicates_free_variables_and_a_tiny_penalty(seed):
    problem = Problem(seed, 25, 30, 30, duplicates=True)
    weights = problem.random.choice([0, 1, np.inf], 60, p=[0.05, 0.85, 0.1])
    for penalty, fit in lasso_path(problem, weights, np.array([0.3, 1e-5, 0.05])):
        assert_lasso_optimal(problem.descent(fit), fit, penalty * weights)


@pytest.mark.parametrize("penalty", [1e-3, 2.0])
def test_ridge_with_unpenalised_eqtls(problem, penalty, vector_path):
    fit, error = _core.ridge(problem.splits, FOLD, GENE, [0, 3], penalty, None, Runtime().job())
    fit, genes, free = np.array(fit), np.arange(problem.genes), problem.genes + np.array([0, 3])
    np.testing.assert_allclose(problem.descent(fit)[genes], penalty * fit[genes], atol=1e-9)
    np.testing.assert_allclose(problem.descent(fit)[free], 0, atol=1e-9)
    assert error == pytest.approx(problem.test_error(fit))

    snps = problem.x[:, free]
    rest = np.eye(len(snps)) - snps @ np.linalg.pinv(snps)
    peer = Ridge(penalty * len(snps), fit_intercept=False, solver="svd")
    theirs = peer.fit(rest @ problem.x[:, genes], rest @ problem.y).coef_
    np.testing.assert_allclose(fit[genes], theirs, rtol=0, atol=1e-6)


def test_ridge_with_two_penalties(problem):
    fit, error = _core.ridge(problem.splits, FOLD, GENE, [], 0.02, 0.7, Runtime().job())
    scales = np.repeat([0.02, 0.7], [problem.genes, problem.snps]) ** -0.5
    peer = Ridge(len(problem.y), fit_intercept=False, solver="svd")
    theirs = peer.fit(problem.x * scales, problem.y).coef_ * scales
    np.testing.assert_allclose(fit[: problem.genes], theirs[: problem.genes], rtol=0, atol=1e-6)
    assert error == pytest.approx(problem.test_error(theirs))


@pytest.mark.parametrize(("l2", "l1"), [(0.5, 0.01), (0.02, 0.001)])
def test_elastic_net(problem, l2, l1):
    fit, error = _core.elastic_net(problem.splits, FOLD, GENE, l2, l1, Runtime().job())
    (b, f), n = np.split(np.array(fit), [problem.genes]), len(problem.y)
    descent = problem.descent(np.array(fit))
    np.testing.assert_allclose(descent[: problem.genes], l2 * b, atol=1e-9)
    assert_lasso_optimal(descent[problem.genes :], f, np.full(len(f), l1))
    assert f.any()
    assert error == pytest.approx(problem.test_error(np.array(fit)))

    # For scikit-learn, the L2 penalty becomes extra rows, and the genes are projected out.
    x = np.vstack([problem.x, (n * l2) ** 0.5 * np.eye(problem.genes, len(fit))])
    y = np.r_[problem.y, np.zeros(problem.genes)]
    genes, snps = np.split(x, [problem.genes], axis=1)
    rest = np.eye(len(y)) - genes @ np.linalg.pinv(genes)
    theirs = sklearn_lasso(rest @ snps, rest @ y, l1 * n / len(y))
    np.testing.assert_allclose(f, theirs, rtol=0, atol=1e-6)


class SmlObjective:
    def __init__(self, problem, penalty):
        random, p = problem.random, problem.genes
        self.eqtls = [[i % problem.snps, (i + 1) % problem.snps][: i % 3] for i in range(p)]
        self.start = random.uniform(0.2, 1, (p, p)) * (1 - np.eye(p))
        self.variances = random.uniform(0.2, 1, p)
        self.limits = penalty / (self.start + np.eye(p)) + np.diag(np.full(p, 1e9))
        genes, n = problem.all[:p].T, problem.all.shape[1]
        self.grams = []
        for own, variance in zip(self.eqtls, self.variances, strict=True):
            snps = problem.all[p:][own].T
            rest = genes - snps @ np.linalg.lstsq(snps, genes, rcond=None)[0] if own else genes
            self.grams.append(rest.T @ rest / n / variance)

    def __call__(self, b):
        rows = np.eye(len(b)) - b
        fit = np.einsum("ij,ijk,ik", rows, self.grams, rows) / 2
        return np.linalg.slogdet(rows)[1] - fit - (self.limits * np.abs(b)).sum()

    def ascent(self, b):
        rows = np.eye(len(b)) - b
        return np.einsum("ij,ijk->ik", rows, self.grams) - np.linalg.inv(rows).T


def sml_history(problem, objective, penalty):
    job, arguments = Runtime().job(), (objective.eqtls, objective.start, objective.variances)
    return np.array(_core.sml_sweeps(problem.splits, *arguments, penalty, 12, job)), job


@pytest.mark.parametrize("penalty", [0.4, 0.1])
def test_sml_climbs_to_a_stationary_point(problem, penalty):
    objective = SmlObjective(problem, penalty)
    history, job = sml_history(problem, objective, penalty)
    values = [objective(b) for b in [np.zeros_like(history[0]), *history]]
    assert (np.diff(values) > -1e-10).all()
    assert values[-1] > values[0]
    assert job.unconverged == 0
    assert_lasso_optimal(objective.ascent(history[-1]), history[-1], objective.limits, 1e-5)


def test_a_general_optimiser_cannot_improve_sml():
    problem = Problem(0, *SHAPES["tall"])
    objective = SmlObjective(problem, 0.1)
    ours = sml_history(problem, objective, 0.1)[0][-1]
    active = ours != 0
    assert (active & active.T).any(), "the fit should have a feedback loop"

    def loss(values):
        b = np.zeros_like(ours)
        b[active] = values
        return -objective(b), (objective.limits * np.sign(b) - objective.ascent(b))[active]

    theirs = minimize(loss, 1.02 * ours[active], jac=True, method="BFGS", options={"gtol": 1e-10})
    np.testing.assert_allclose(ours[active], theirs.x, rtol=0, atol=1e-6)


def test_a_solver_that_gives_up_says_so(problem, monkeypatch):
    monkeypatch.setattr(runtime, "MOST_SWEEPS", 2)
    job = Runtime().job()
    _core.elastic_net(problem.splits, FOLD, GENE, 0.5, 1e-4, job)
    assert job.unconverged == 1
    assert sml_history(problem, SmlObjective(problem, 0.01), 0.01)[1].unconverged == 1
