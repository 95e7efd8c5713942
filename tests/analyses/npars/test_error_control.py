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
from support.assertions import assert_same_tables, assert_saved
from support.studies import tangled, write_csvs

EVERYTHING = {"top": 10**6, "clump": False, "structures": STRUCTURES, "transform": "none"}
EVERYTHING |= {"stratify": False, "check_missing_calls": False}


def best_of_genes(frames):
    return cq.scan(cq.Study(**frames), **EVERYTHING).groupby("gene")["evidence"].max().to_numpy()


@pytest.mark.parametrize("rank_by", ["evidence", "phi"])
@pytest.mark.parametrize("options", [{}, {"covariates": True}, {"missing": 0.05}])
def test_error_rates_equal_those_of_scanning_shuffled_studies(options, rank_by):
    frames, shuffles = tangled(2, **options), 8
    complete = frames["phenotypes"]["D"].notna()
    frames = {role: frame[complete] for role, frame in frames.items()}
    found = cq.scan(
        cq.Study(**frames), permutations=shuffles, seed=5, rank_by=rank_by, **EVERYTHING
    )
    if "covariates" in frames:
        design = pd.get_dummies(frames["covariates"], dtype=float).to_numpy()
        for role in ("expression", "phenotypes"):
            frames[role] -= design @ np.linalg.lstsq(design, frames[role], rcond=None)[0]
    shuffled = []
    for number in range(shuffles):
        orders = tasks.shuffle([5], number, np.zeros(complete.sum(), int))
        scans = [
            best_of_genes(frames | {role: frames[role].iloc[order].set_axis(frames[role].index)})
            for role, order in zip(("phenotypes", "genotypes", "expression"), orders, strict=True)
        ]
        shuffled.append(np.concatenate(scans))
    observed, levels = best_of_genes(frames), found["evidence"].to_numpy()
    beaten = [sum((scan >= level).any() for scan in shuffled) for level in levels]
    np.testing.assert_allclose(found["p_fwer"], (1 + np.array(beaten)) / (1 + shuffles))
    rates = np.array(
        [
            (np.concatenate(shuffled) >= x).sum() / shuffles / (observed >= x - 1e-7).sum()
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
    original = tasks.shuffle

    def shuffle(seed, number, *others):
        if number == round_number:
            check()
            raise KeyboardInterrupt
        return original(seed, number, *others)

    monkeypatch.setattr(tasks, "shuffle", shuffle)


def test_the_scan_is_saved_first_and_ctrl_c_keeps_finished_rounds(tmp_path, monkeypatch):
    study = cq.Study(**tangled(1))
    before, shorter = (cq.npars(study, permutations=shuffles) for shuffles in (0, 20))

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
