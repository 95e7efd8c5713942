import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.npars import tasks
from causeqtl.analyses.npars.settings import STRUCTURES
from causeqtl.simulation.truth import labelled
from causeqtl.triplets import rounds as permutation
from studies import assert_same_tables, assert_saved, tangled, write_csvs

EVERYTHING = {"top": 10**6, "clump": False, "structures": STRUCTURES, "transform": "none"}
EVERYTHING |= {"stratify": False, "check_missing_calls": False}


def best_of_genes(frames):
    return cq.scan(cq.Study(**frames), **EVERYTHING).groupby("gene")["evidence"].max().to_numpy()


@pytest.mark.parametrize("rank_by", ["evidence", "phi"])
@pytest.mark.parametrize("options", [{}, {"covariates": True}, {"missing": 0.05}])
def test_error_rates_equal_those_of_scanning_shuffled_studies(options, rank_by):
    frames, rounds = tangled(2, **options), 8
    complete = frames["phenotypes"]["D"].notna()
    frames = {role: frame[complete] for role, frame in frames.items()}
    found = cq.scan(cq.Study(**frames), permutations=rounds, seed=5, rank_by=rank_by, **EVERYTHING)
    if "covariates" in frames:
        design = pd.get_dummies(frames["covariates"], dtype=float).to_numpy()
        for role in ("expression", "phenotypes"):
            frames[role] -= design @ np.linalg.lstsq(design, frames[role], rcond=None)[0]
    shuffled = []
    for number in range(rounds):
        orders = permutation.shuffle([5], number, np.zeros(complete.sum(), int))
        scans = [
            best_of_genes(frames | {role: frames[role].iloc[order].set_axis(frames[role].index)})
            for role, order in zip(("phenotypes", "genotypes", "expression"), orders, strict=True)
        ]
        shuffled.append(np.concatenate(scans))
    observed, levels = best_of_genes(frames), found["evidence"].to_numpy()
    beaten = [sum((scan >= level).any() for scan in shuffled) for level in levels]
    np.testing.assert_allclose(found["p_fwer"], (1 + np.array(beaten)) / (1 + rounds))
    rates = np.array(
        [
            (np.concatenate(shuffled) >= x).sum() / rounds / (observed >= x - 1e-7).sum()
            for x in levels
        ]
    )
    np.testing.assert_allclose(found["q_value"], [min(1, *rates[levels <= x]) for x in levels])
    assert 0 < found["q_value"].mean() < 1


def test_genes_that_track_the_trait_rarely_pass():
    passing = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        calls, trait = random.binomial(2, 0.4, (80, 60)), random.normal(size=(80, 1))
        study = cq.Study(
            *map(labelled, (calls, trait + random.normal(size=(80, 30)), trait), "LED")
        )
        passing += (cq.scan(study, permutations=19, seed=seed)["p_fwer"] <= 0.05).any()
    assert passing <= 6


def test_the_summary_and_the_networks_say_what_passed():
    result = cq.npars(cq.Study(**tangled(1, samples=120)))
    passed = result.triplets.set_index("rank")["p_fwer"] <= 0.05
    assert 0 < passed.sum() < len(passed)
    assert f"{passed.sum()} of the top {len(passed)} triplets pass" in result.summary()
    members = result.tables["network_triplets"]
    assert list(members["passed"]) == list(passed[members["rank"]])
    for network in result.networks.itertuples():
        own = members[members["network"] == network.rank]
        assert (network.triplets, network.triplets_passed) == (len(own), own["passed"].sum())
        assert set(result.graph(network.rank)[0]["node"]) <= {*own["snp"], *own["gene"], "D"}

    frames = tangled(1)
    frames["genotypes"] = frames["genotypes"].set_axis(frames["genotypes"].index[::-1])
    assert "No triplet passes" in cq.npars(cq.Study(**frames)).summary()
    skipped = cq.npars(cq.Study(**frames), permutations=0)
    assert skipped.triplets["p_fwer"].isna().all() and "may be chance" in skipped.summary()


def interrupt_at(round_number, monkeypatch, check=lambda: None):
    original = permutation.shuffle

    def shuffle(seed, number, *others):
        if number == round_number:
            check()
            raise KeyboardInterrupt
        return original(seed, number, *others)

    monkeypatch.setattr(permutation, "shuffle", shuffle)


def test_the_scan_is_saved_first_and_ctrl_c_keeps_finished_rounds(tmp_path, monkeypatch):
    study = cq.Study(**tangled(1))
    before, shorter = (cq.npars(study, permutations=rounds) for rounds in (0, 20))

    def check():
        assert_saved(tmp_path / "unfinished", before)
        with pytest.raises(cq.InputError, match="unfinished"):
            cq.load(tmp_path)

    interrupt_at(20, monkeypatch, check)
    with pytest.warns(RuntimeWarning, match="20 of 100 rounds"):
        result = cq.npars(study, output=tmp_path)
    assert_same_tables(result, shorter)
    assert "interrupted" in cq.load(tmp_path).summary()


def test_an_interrupted_run_does_not_replace_a_finished_one(tmp_path, monkeypatch):
    study = cq.Study(**tangled(1))
    finished = cq.npars(study, output=tmp_path)
    assert not (tmp_path / "unfinished").exists()
    interrupt_at(20, monkeypatch)
    with pytest.warns(RuntimeWarning):
        cq.npars(study, k1=5, output=tmp_path, force=True)
    assert_saved(tmp_path, finished)


def test_ctrl_c_on_the_command_line(tmp_path):
    options = [*write_csvs(tangled(1), tmp_path), "--permutations", 10**6, "-o", tmp_path / "out"]
    line = [sys.executable, "-m", "causeqtl", "npars", *map(str, options)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert any(b"should take" in said for said in process.stderr)
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=60)
    assert process.returncode == 130 and b"Traceback" not in said
    assert cq.load(tmp_path / "out").run["interrupted"]


def test_the_fitted_tail_recovers_a_known_exponential():
    random, levels = np.random.default_rng(0), []
    for _ in range(200):
        tally = permutation.Tally.start(np.array([9.0]), np.array([9.0]), fitted=True)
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
    planned = [permutation.Rounds.of("auto", 10**10, snps).count for snps in (10**6, 1000)]
    assert planned == [1, 5]
    monkeypatch.setattr(permutation, "FITTED_FROM", 1000)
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
