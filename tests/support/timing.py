"""Time, measure and print for the benchmarks."""

import platform
import subprocess
import sys
import time
from collections.abc import Callable

import pandas as pd

from causeqtl import _core

THREADS = 2


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    time.sleep(0.3)  # lets a peer's idle threads stop spinning
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_megabytes(*arguments: object, python: str = sys.executable) -> float:
    """The peak resident memory of a Python process run with these arguments (Linux)."""
    # A direct child would inherit this process's own peak.
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=sys.stderr);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [python, "-c", launcher, *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return int(done.stdout) / 1024


def run_r(code: str, *arguments: object, rscript: str = "Rscript") -> list[float]:
    """The numbers on the last line that the R code prints."""
    done = subprocess.run(
        [rscript, "-e", code, *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return [float(word) for word in done.stdout.splitlines()[-1].split()]


def show(title: str, rows: list[dict[str, object]] | pd.DataFrame) -> None:
    print(
        f"\n{title}\n{pd.DataFrame(rows).to_string(index=False, float_format='{:.3g}'.format)}",
        flush=True,
    )


def show_machine() -> None:
    print(f"{platform.machine()}, {_core.vector_paths()[0]}, {THREADS} threads")
