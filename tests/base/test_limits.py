"""A run stays within its job's memory and processors."""

import os
import subprocess
import sys

import pytest

import causeqtl as cq
from causeqtl.base import limits
from causeqtl.execution.runtime import default_threads


def test_the_memory_guard_heeds_cgroups_and_slurm(tmp_path, monkeypatch):
    for group, limit in (("job", 10**9), ("job/step", "max")):
        (tmp_path / group).mkdir()
        (tmp_path / group / "memory.max").write_text(f"{limit}\n")
        (tmp_path / group / "memory.stat").write_text("anon 300000000\nfile 600000000\n")
    (tmp_path / "own").write_text("0::/job/step\n")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
        patch.setattr(limits, "CGROUP_ROOT", tmp_path)
        assert limits.available_memory() == 7e8
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "2")
    with pytest.raises(cq.InputError, match=r"needs about 0\.3 GB"):
        limits.require_memory(3e8, "This", "")


def python(code, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"} | variables
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def test_the_memory_guard_heeds_ulimit():
    code = "import resource as r, causeqtl.base.limits as l"
    code += "; r.setrlimit(r.RLIMIT_AS, [4 << 30] * 2)"
    assert 0 < float(python(f"{code}; print(l.available_memory())")) < 4 << 30


def test_threads_heed_slurm_but_not_binding(monkeypatch):
    code = "from causeqtl.execution.runtime import default_threads; print(default_threads())"
    assert python(code, OMP_PROC_BIND="true") == python(code)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert default_threads() == 1


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")
def test_threads_of_a_pool_are_not_bound_to_the_first_processor():
    code = "import os; from causeqtl.execution.runtime import threaded\n"
    code += "with threaded(2) as each: print(*each(os.sched_getaffinity, [0]))"
    assert python(code, OMP_PROC_BIND="true") == python(code)
