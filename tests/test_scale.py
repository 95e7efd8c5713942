"""However the work is split, stored, shared or interrupted, the tables are those of a plain run."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.network import likelihood
from causeqtl.analyses.npars import scanning, tasks
from causeqtl.analyses.npars.settings import STRUCTURES
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import Runtime
from causeqtl.results import folder
from causeqtl.simulation.truth import labelled
from causeqtl.triplets import data as triplet_data
from causeqtl.triplets import rounds as permutation
from genotype_files import write
from studies import assert_same_tables, assert_saved, tangled, write_csvs
from test_annotation import placed

FRAMES = tangled(1, samples=101, missing=0.04, covariates=True)
STUDY = cq.Study(**FRAMES)


@pytest.fixture(scope="module")
def plain():
    return cq.npars(STUDY)


@pytest.fixture
def small_blocks(monkeypatch):
    def shrink():
        monkeypatch.setattr(tasks, "CALLS_PER_TASK", 500)
        monkeypatch.setattr("causeqtl.formats.genotypes.variants.MANY_SNPS", 1)
        monkeypatch.setattr(triplet_data, "MOST_CALLS_IN_MEMORY", 0)

    return shrink


@pytest.mark.parametrize("options", [{}, {"as_published": True}, {"cis_window": 10**6}])
@pytest.mark.parametrize("form", ["bed", "pgen", "vcf"])
def test_streaming_equals_memory(form, options, small_blocks, tmp_path):
    frames = placed(3, samples=101)
    study = cq.Study(**frames | {"genotypes": write(frames["genotypes"], tmp_path, form)})
    expected = cq.npars(study, permutations=7, **options)
    small_blocks()
    study = cq.Study(**frames | {"genotypes": write(frames["genotypes"], tmp_path, form)})
    result = cq.npars(study, permutations=7, **options)
    assert_same_tables(result, expected)
    assert result.run["counts"] == expected.run["counts"] and len(result.triplets) > 1


@pytest.mark.parametrize("options", [{}, {"as_published": True}, {"kinship": True}])
def test_several_phenotypes_equal_one_at_a_time(options, vector_path, tmp_path):
    frames = tangled(2, snps=40, genes=100)
    frames["genotypes"].iloc[:3, ::2] = frames["expression"].iloc[:2, -3:] = np.nan
    noise = np.random.default_rng(0).normal(size=(70, 14))
    traits = labelled(frames["expression"].iloc[:, :14].to_numpy() + noise, "T/")
    traits.iloc[0, 1] = np.nan
    study, names = cq.Study(**frames | {"phenotypes": traits}), [*traits, "E5"]
    options = {"k1": 8, "permutations": 2, "bootstraps": 0, **options}
    results = cq.npars(study, names, output=tmp_path, **options)
    assert list(results) == names
    for name in ("T/1", "T/2", "T/5", "T/14", "E5"):
        alone = cq.npars(study, name, **options)
        assert_same_tables(results[name], alone)
        assert results[name].run["counts"] == alone.run["counts"]
    assert_saved(tmp_path / "2_T_2", results["T/2"])


def test_rounds_stop_early_only_if_nothing_could_pass(monkeypatch):
    frames = tangled(1)
    frames["genotypes"] = frames["genotypes"].set_axis(frames["genotypes"].index[::-1])
    study = cq.Study(**frames)
    stopped = cq.npars(study)
    assert stopped.run["counts"]["permutations"] < 50 and "none could" in stopped.summary()
    monkeypatch.setattr(permutation.Tally, "is_hopeless", lambda *_: False)
    for table in (stopped.triplets, cq.npars(study).triplets):
        assert (table["p_fwer"] > 0.05).all() and (table["q_value"] > 0.1).all()


def test_export_holds_every_triplet_above_the_level(small_blocks, tmp_path):
    expected = cq.scan(STUDY, top=10**6, clump=False, structures=STRUCTURES).query("evidence > 1")
    small_blocks()
    assert cq.export_triplets(STUDY, tmp_path / "a.parquet", min_evidence=1) == len(expected) > 5
    found = pd.read_parquet(tmp_path / "a.parquet")
    expected = expected.sort_values(["snp", "gene"], ignore_index=True)[found.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    with pytest.raises(cq.InputError, match="exists"):
        cq.export_triplets(STUDY, tmp_path / "a.parquet")


KILLED = """
import os, pathlib, random, signal, sys, time
import causeqtl as cq, scipy.special
from causeqtl.execution import checkpoint
from causeqtl.analyses.npars import tasks
tasks.CALLS_PER_TASK, checkpoint.WORK_PER_WRITE = 500, 0
study, random = cq.Study(*sys.argv[2:]), random.Random(0)
def progress():
    try:
        return {path.read_bytes() for path in pathlib.Path(sys.argv[1]).glob("*/*.checkpoint")}
    except FileNotFoundError:
        return set()
mid_run = 0
for _ in range(20):
    before = progress()
    if not (child := os.fork()):
        cq.npars(study, output=sys.argv[1], threads=1)
        os._exit(0)
    ended = os.WEXITED | os.WNOHANG | os.WNOWAIT
    while progress() <= before and not os.waitid(os.P_PID, child, ended):
        time.sleep(0.001)
    time.sleep(random.uniform(0, 0.004))
    os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    assert status in (0, signal.SIGKILL)
    try:
        assert cq.load(sys.argv[1]).run["counts"]["permutations"] == 100
    except cq.InputError as error:
        assert "no complete result" in str(error)
        mid_run += status == signal.SIGKILL and bool(progress() - before)
assert mid_run >= 5, f"only {mid_run} kills came between a checkpoint and the end"
cq.npars(study, output=sys.argv[1], threads=1)
"""


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="this system cannot fork")
def test_a_run_killed_twenty_times_resumes_to_the_same_tables(tmp_path):
    files = write_csvs(FRAMES, tmp_path)[1::2]
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out", *files], check=True)
    assert_saved(tmp_path / "out", cq.npars(cq.Study(*files)))
    assert not [path for path in (tmp_path / "out").iterdir() if path.is_dir()]


def test_a_resumed_run_repeats_no_work_and_a_changed_one_is_refused(
    plain, small_blocks, tmp_path, monkeypatch
):
    small_blocks()
    monkeypatch.setattr("causeqtl.execution.checkpoint.WORK_PER_WRITE", 0)
    original, done = tasks.shuffle_block, []

    def shuffle_block(shared, block, calls, rounds, seed, new_job):
        done.append((block, rounds))
        if len(done) == 7:
            raise SystemExit
        return original(shared, block, calls, rounds, seed, new_job)

    monkeypatch.setattr(tasks, "shuffle_block", shuffle_block)
    with pytest.raises(SystemExit):
        cq.npars(STUDY, output=tmp_path)
    other = cq.Study(**FRAMES | {"phenotypes": FRAMES["phenotypes"] + 1})
    for study, options in ((STUDY, {"seed": 1}), (STUDY, {"k1": 5}), (other, {})):
        with pytest.raises(cq.InputError, match="unfinished run"):
            cq.npars(study, output=tmp_path, **options)
    monkeypatch.setattr(tasks, "scan_block", None)
    assert_same_tables(cq.npars(STUDY, output=tmp_path), plain)
    assert len(done) == len(set(done)) + 1 > 100 // scanning.ROUNDS_PER_TASK


@pytest.mark.parametrize("step", range(0, 20, 3))
def test_a_failure_while_saving_leaves_one_whole_result(step, plain, tmp_path, monkeypatch):
    earlier = cq.search(FRAMES["expression"].iloc[:, :3])
    earlier.save(tmp_path)
    steps = iter(range(100))

    def failing(function):
        def call(*arguments):
            if next(steps) == step:
                raise OSError(errno.ENOSPC, "No space left on device")
            return function(*arguments)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(folder, "write_table", failing(folder.write_table))
        patch.setattr(Path, "replace", failing(Path.replace))
        with pytest.raises(OSError, match="No space"):
            plain.save(tmp_path, force=True)
    assert_saved(tmp_path, earlier if step < len(plain.tables) - 2 else plain)


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_two_workers_give_the_same_tables(client, plain, small_blocks, command, tmp_path):
    address = ["--scheduler", client.scheduler.address]
    options = write_csvs(FRAMES, tmp_path)
    assert command("npars", *options, *address, "-o", tmp_path / "out").returncode == 0
    assert_saved(tmp_path / "out", cq.npars(cq.Study(*options[1::2])))
    for method in ("posterior", "ial", "sml"):
        assert_same_tables(cq.network(STUDY, method, client=client), cq.network(STUDY, method))
    for options in ({}, {"kinship": True}):
        assert_same_tables(
            cq.mediate(STUDY, client=client, **options), cq.mediate(STUDY, **options)
        )
    small_blocks()
    assert_same_tables(cq.npars(STUDY, client=client), plain)
    assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 10


def test_losing_a_worker_changes_nothing(client, plain, small_blocks, monkeypatch):
    small_blocks()
    original, victims = permutation.Tally.with_round, list(client.run(os.getpid).values())[:1]

    def with_round(tally, best):
        if tally.rounds == 30:
            os.kill(victims.pop(), 9)
        return original(tally, best)

    monkeypatch.setattr(permutation.Tally, "with_round", with_round)
    assert_same_tables(cq.npars(STUDY, client=client), plain)
    assert not victims


@pytest.mark.parametrize("address", ["nonsense://127.0.0.1:1", "127.0.0.1", 5])
def test_a_malformed_scheduler_address_is_refused(address):
    with pytest.raises(cq.InputError, match="Dask"):
        cq.scan(STUDY, client=address)


def test_a_networks_bootstrap_resumes(tmp_path, monkeypatch):
    expected, original, fits = cq.network(STUDY, "likelihood", bootstraps=6), likelihood.search, []

    def search(*arguments):
        fits.append(None)
        if len(fits) == 5:
            raise SystemExit
        return original(*arguments)

    monkeypatch.setattr("causeqtl.execution.checkpoint.WORK_PER_WRITE", 0)
    monkeypatch.setattr(likelihood, "search", search)
    with pytest.raises(SystemExit):
        cq.network(STUDY, "likelihood", bootstraps=6, output=tmp_path)
    assert_same_tables(cq.network(STUDY, "likelihood", bootstraps=6, output=tmp_path), expected)
    assert len(fits) == 5 + 1 + 3


def test_a_worker_without_this_version_is_refused(client):
    def install(version):
        import causeqtl

        causeqtl.__version__ = version

    def hide(hidden):
        if hidden:
            sys.modules["hidden"], sys.modules["causeqtl"] = sys.modules["causeqtl"], None
        else:
            sys.modules["causeqtl"] = sys.modules.pop("hidden")

    client.wait_for_workers(2)
    for change, wrong, right, message in (
        (install, "9.9", cq.__version__, "has causeqtl 9.9"),
        (hide, True, False, "cannot import causeqtl"),
    ):
        client.run(change, wrong)
        try:
            with pytest.raises(cq.InputError, match=message):
                cq.scan(STUDY, client=client)
        finally:
            client.run(change, right)


def test_work_is_divided_before_any_worker_arrives():
    class Empty:
        def nthreads(self):
            return {}

    assert Engine(Runtime(), Empty()).parts(1000) >= 32
