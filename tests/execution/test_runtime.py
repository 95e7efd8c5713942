import ast
import multiprocessing
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from causeqtl import _core
from causeqtl.execution.runtime import Runtime, default_threads


def test_a_scan_releases_the_gil_and_stops_at_ctrl_c():
    random = np.random.default_rng(0)
    calls = np.tile(random.integers(0, 3, (1000, 200), dtype=np.int8), (300, 1))
    values = random.normal(size=(20_001, 200))
    scanner = _core.Scanner(values[:-1], np.empty((0, 2), int), Runtime(2).job())
    started, reports = threading.Event(), []

    def interrupt():
        started.wait()
        signal.raise_signal(signal.SIGINT)

    def report(done):
        reports.append(done)
        started.set()

    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        scanner.best_evidence(_core.CallTable(calls), values[-1:], 1, Runtime(2).job(report))
    thread.join()
    assert reports[-1] < 0.5


def test_default_threads_respect_omp_num_threads(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    available = default_threads()
    for asked, expected in (("1", 1), ("1,4", 1), ("4096", available), ("", available)):
        monkeypatch.setenv("OMP_NUM_THREADS", asked)
        assert default_threads() == expected


FORKING = """
import multiprocessing, causeqtl as cq
study = cq.simulate("two_path").study
def scan(_): return cq.scan(study, threads=2).to_csv()
expected = scan(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(scan, range(2)) == [expected] * 2
"""


def test_forked_workers_do_not_hang_after_a_threaded_run():
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("this system cannot fork")
    assert subprocess.run([sys.executable, "-c", FORKING], timeout=120).returncode == 0


def test_every_binding_names_its_arguments_as_the_stub_does():
    stub = ast.parse(Path(_core.__file__).with_name("compiled.pyi").read_text())
    checked = 0
    for node in stub.body:
        owner = getattr(_core, node.name) if isinstance(node, ast.ClassDef) else _core
        for function in (inner for inner in ast.walk(node) if isinstance(inner, ast.FunctionDef)):
            bound = getattr(owner, function.name).__doc__
            assert all(f"{argument.arg}: " in bound for argument in function.args.args), bound
            assert "arg0" not in bound
            checked += 1
    assert checked > 30


BLAS_THREADS = """
from causeqtl.execution.runtime import one_blas_thread
with one_blas_thread():
    import scipy.linalg, threadpoolctl
    pools = threadpoolctl.threadpool_info()
    print({own["num_threads"] for own in pools if own["user_api"] == "blas"})
"""


def test_the_limit_of_one_thread_holds_for_a_blas_that_is_first_used_later():
    assert subprocess.check_output([sys.executable, "-c", BLAS_THREADS], text=True) == "{1}\n"
