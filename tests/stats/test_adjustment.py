"""Groups of samples may differ in their means and in their spread."""

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.execution.runtime import Runtime
from causeqtl.stats.design import Design
from causeqtl.stats.shuffles import equalise_spreads
from causeqtl.triplets.rounds import Tally
from support import cohorts
from support.cohorts import make


def test_family_means_equal_a_regression_on_indicators():
    random, families = np.random.default_rng(0), np.arange(60) // 3
    values, age = random.normal(size=(5, 60)), random.normal(size=60)
    values[random.random(values.shape) < 0.2] = np.nan
    values[0, :3] = np.nan
    found = Design.of_means(60, families).extended(age).residuals(values, Runtime().job())
    terms = np.c_[np.eye(20)[families], age]
    for row, residuals in zip(values, found, strict=True):
        seen = ~np.isnan(row)
        fitted = terms @ np.linalg.lstsq(terms[seen], row[seen], rcond=None)[0]
        np.testing.assert_allclose(residuals, row - fitted, atol=1e-10)


def test_groups_of_unequal_spread_do_not_raise_the_threshold(monkeypatch):
    monkeypatch.setattr(Tally, "is_hopeless", lambda *_: False)

    def threshold(study):
        return cq.npars(study, k1=3, bootstraps=0).run["counts"]["evidence_threshold"]

    plain = threshold(cohorts.study(*cohorts.unrelated(np.random.default_rng(0))))
    assert threshold(make("ancestry a covariate, 2-fold spread")) < plain + 2


def test_only_rows_whose_strata_differ_in_spread_are_scaled():
    random, strata = np.random.default_rng(0), np.arange(600) % 3
    rows = random.normal(size=(200, 600)) + strata
    rows[0] = (rows[0] - strata) * (1 + strata) + strata
    rows[0, :9], rows[1] = np.nan, 0
    before = rows.copy()
    changed = equalise_spreads(rows, strata)
    assert changed[0] and not changed[1] and changed.sum() <= 8
    np.testing.assert_array_equal(rows[~changed], before[~changed])
    now, then = (pd.Series(values[0]).groupby(strata) for values in (rows, before))
    assert now.std().max() < 1.1 * now.std().min()
    np.testing.assert_allclose(now.mean(), then.mean())
