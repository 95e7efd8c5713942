"""A fitted tail stands in for many shuffles of a large study."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.npars import tasks
from causeqtl.triplets import rounds
from support import cohorts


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


def test_a_sample_of_the_triplets_gives_the_threshold_of_all(monkeypatch):
    planned = [rounds.Rounds.of("auto", 10**power, 10**5) for power in (7, 8, 9, 10)]
    assert [own.groups for own in planned] == [1, 2, 5, 8]

    random = np.random.default_rng(0)
    calls = random.binomial(2, 0.4, (100, 800))
    study = cohorts.study(calls, random.normal(size=(100, 800)), random.normal(size=100))
    monkeypatch.setattr(rounds.Tally, "is_hopeless", lambda *_: False)

    def threshold(groups, **options):
        planned = rounds.Rounds(10, fitted=True, groups=groups)
        monkeypatch.setattr(rounds.Rounds, "of", lambda *_: planned)
        result = cq.npars(study, bootstraps=0, **options)
        assert ("one in 8" in " ".join(result.methods().sentences)) == (groups == 8)
        return result.run["counts"]["evidence_threshold"]

    # Counts that were not scaled up would leave it lower by 1.1 × ln 8, which is 2.3.
    assert threshold(8, threads=1) == pytest.approx(threshold(1), abs=0.6)
    assert threshold(8, threads=1) == threshold(8, threads=3)


def test_the_groups_of_genes_are_equal_and_do_not_depend_on_the_order():
    genes = np.random.default_rng(0).normal(size=(80, 30))
    groups = rounds.gene_groups(genes, 8)
    assert set(np.bincount(groups)) == {10}
    np.testing.assert_array_equal(rounds.gene_groups(genes[::-1], 8), groups[::-1])
