"""A fitted tail stands in for many shuffles of a large study."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.npars import tasks
from causeqtl.triplets import rounds


def test_the_fitted_tail_recovers_a_known_exponential():
    random, levels = np.random.default_rng(0), []
    for _ in range(200):
        tally = rounds.Tally.start(np.array([9.0]), np.array([9.0]), fitted=True)
        for _ in range(4):
            tally = tally.with_round(random.exponential(1.1, (3, 1000)))
        levels.append(tally.passing_level)
    assert np.mean(levels) == pytest.approx(1.1 * np.log(3000 / -np.log(0.95)), abs=0.06)
    assert np.std(levels) < 0.25
    assert tally.p_fwer(np.array([levels[-1]])) == pytest.approx(0.05)
    assert tally.q_value(np.array([9.0])) == pytest.approx(-np.log1p(-tally.p_fwer(9.0)))


def test_a_large_study_gets_a_fitted_tail_and_says_so(monkeypatch, tmp_path):
    study = cq.simulate("two_loci", 200).study
    exact = cq.npars(study, bootstraps=0)
    planned = [rounds.Rounds.of("auto", 10**10, snps).count for snps in (10**6, 1000)]
    assert planned == [1, 5]
    monkeypatch.setattr(rounds, "FITTED_FROM", 1000)
    fitted = cq.npars(study, bootstraps=0, output=tmp_path, threads=1)
    counts = [result.run["counts"] for result in (exact, cq.load(tmp_path))]
    assert [(own["error_rates"], own["permutations"]) for own in counts] == [
        ("exact", 100),
        ("fitted", 20),
    ]
    assert counts[0]["evidence_threshold"] == pytest.approx(
        counts[1]["evidence_threshold"], abs=1.2
    )
    assert "tail fitted" in fitted.summary() and "tail fitted" not in exact.summary()
    assert "exponential tail" in " ".join(fitted.methods().sentences)
    assert (
        fitted.plot("shuffles").axes[1].lines[-1].get_xdata()[0] == counts[1]["evidence_threshold"]
    )
    monkeypatch.setattr(tasks, "CALLS_PER_TASK", 20_000)
    pd.testing.assert_frame_equal(
        cq.npars(study, permutations="fitted", bootstraps=0, threads=3).triplets, fitted.triplets
    )
    assert cq.npars(study, permutations=7, bootstraps=0).run["counts"]["error_rates"] == "exact"
