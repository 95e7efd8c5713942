"""However the work is shared or interrupted, the tables are those of a plain run."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import distributed
import pytest

import causeqtl as cq
from causeqtl.analyses.network import likelihood
from causeqtl.analyses.npars import scanning, tasks
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import Runtime
from causeqtl.results import folder
from causeqtl.triplets import rounds
from support.assertions import assert_same_tables, assert_saved
from support.studies import tangled, write_csvs

FRAMES = tangled(1, samples=101, missing=0.04, covariates=True)
STUDY = cq.Study(**FRAMES)


@pytest.fixture(scope="module")
def plain():
    return cq.npars(STUDY)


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

    def shuffle_block(shared, block, calls, genes, rounds, seed, new_job):
        done.append((block, rounds))
        if len(done) == 7:
            raise SystemExit
        return original(shared, block, calls, genes, rounds, seed, new_job)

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
    original, victims = rounds.Tally.with_round, list(client.run(os.getpid).values())[:1]

    def with_round(tally, best):
        if tally.rounds == 30:
            os.kill(victims.pop(), 9)
        return original(tally, best)

    monkeypatch.setattr(rounds.Tally, "with_round", with_round)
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
