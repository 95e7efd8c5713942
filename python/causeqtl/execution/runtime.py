"""Threads and progress for calls into the core."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any

from causeqtl import _core
from causeqtl.base.errors import InputError, counted

Map = Callable[..., Iterator[Any]]
MOST_SWEEPS = 10_000  # an iterative fit gives up after these, and counts as unconverged
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE")


def default_threads() -> int:
    """Counts the processors this process may use, or fewer if OMP_NUM_THREADS or SLURM says so."""
    limits = [_processors()]
    for variable in _THREAD_VARIABLES:
        # OMP_NUM_THREADS may list a number for each level of nesting.
        outermost = os.environ.get(variable, "").split(",")[0].strip()
        if outermost.isdecimal() and int(outermost) > 0:
            limits.append(int(outermost))
    return min(limits)


def _processors() -> int:
    from joblib import cpu_count

    if not _core.openmp_places():
        return int(cpu_count())
    with ThreadPoolExecutor(1, initializer=_unpin) as pool:
        return int(pool.submit(cpu_count).result())


def _unpin() -> None:
    """Lets a new thread use all processors.

    Under OMP_PROC_BIND, OpenMP pins the first thread to one as it loads, and others inherit that.
    """
    places = _core.openmp_places()
    if places and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, places)


def vector_path() -> str:
    """Names the fastest instruction set here, unless CAUSEQTL_VECTOR_PATH names another."""
    available = _core.vector_paths()
    path = os.environ.get("CAUSEQTL_VECTOR_PATH") or available[0]
    if path not in available:
        raise InputError(f"CAUSEQTL_VECTOR_PATH is {path!r}; here it can be one of {available}.")
    return path


class _OneBlasThread:
    """Limits BLAS to one thread while any thread is inside this context.

    The first to enter sets the limit, and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @cached_property
    def _pools(self) -> Any:
        import scipy.special  # noqa: F401  # SciPy has its own BLAS, which is found only once loaded
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = self._pools.limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_ONE_BLAS_THREAD = _OneBlasThread()
_THIS_THREAD = threading.local()


def one_blas_thread() -> AbstractContextManager[None]:
    """Limits BLAS to one thread, since the last digits of its results vary with the threads."""
    return _ONE_BLAS_THREAD


@contextmanager
def threaded(threads: int) -> Iterator[Map]:
    """Gives a `map` that works on this many threads, with BLAS limited to one within each."""
    with one_blas_thread():
        if threads == 1:
            yield map
        else:
            with ThreadPoolExecutor(threads, initializer=_join_pool) as pool:
                yield pool.map


def _join_pool() -> None:
    _THIS_THREAD.is_in_pool = True
    _unpin()


def duration(seconds: float) -> str:
    """Words a length of time in the largest unit that it fills at least twice."""
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1), "second")


class Runtime:
    """A runtime says how one analysis runs. Nothing here can change its result."""

    def __init__(self, threads: int | None = None, progress: bool | None = None) -> None:
        self.threads = threads or default_threads()
        self.asked_threads = threads
        self.progress = _on_terminal() if progress is None else progress
        self.seconds: dict[str, float] = {}
        self._last_job: _core.Job | None = None
        self._unconverged = 0
        _core.use_vector_path(vector_path())

    def __reduce__(self) -> tuple[type, tuple[int, bool]]:
        """Makes a runtime arrive in another process as a quiet one with one thread."""
        return Runtime, (1, False)

    @property
    def unconverged(self) -> int:
        """Counts the fits that gave up before they converged."""
        return self._unconverged + (self._last_job.unconverged if self._last_job else 0)

    def count_unconverged(self, fits: int) -> None:
        self._unconverged += fits

    def say(self, message: str) -> None:
        if self.progress:
            print(message, file=sys.stderr, flush=True)

    def job(self, report: Callable[[float], object] = lambda done: None) -> _core.Job:
        self._unconverged = self.unconverged
        # The threads of a pool already share the processors.
        threads = 1 if hasattr(_THIS_THREAD, "is_in_pool") else self.threads
        job = _core.Job(threads, report, MOST_SWEEPS)
        self._last_job = job
        return job

    @contextmanager
    def stage(self, name: str) -> Iterator["Stage"]:
        """Times a step, and shows a bar for it on a terminal or a line elsewhere."""
        started = time.perf_counter()
        if self.progress and _on_terminal():
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), transient=True) as bar:
                task = bar.add_task(name, total=1.0)
                yield Stage(self, lambda done: bar.update(task, completed=done))
        else:
            yield Stage(self, _TenthsPrinter(self, name))
        elapsed = time.perf_counter() - started
        self.seconds[name] = self.seconds.get(name, 0.0) + elapsed
        self.say(f"{name}: {elapsed:.2f} s")


class Stage:
    """A stage is a timed step of an analysis. `report` takes the share of it that is done."""

    def __init__(self, runtime: Runtime, report: Callable[[float], None]) -> None:
        self._runtime = runtime
        self.report = report

    def job(self, part: int = 0, parts: int = 1) -> _core.Job:
        """Gives the job for a core call that makes up one of the stage's equal parts."""
        self.report(part / parts)
        return self._runtime.job(lambda done: self.report((part + done) / parts))


class _TenthsPrinter:
    """Prints progress for logs and R consoles: a line at each new tenth, over two seconds apart."""

    def __init__(self, runtime: Runtime, name: str) -> None:
        self._runtime = runtime
        self._name = name
        self._tenths_shown = 0
        self._shown_at = time.monotonic()

    def __call__(self, done: float) -> None:
        tenths = int(done * 10)
        if tenths > self._tenths_shown and time.monotonic() - self._shown_at > 2:
            self._tenths_shown = tenths
            self._shown_at = time.monotonic()
            self._runtime.say(f"{self._name}: {done:.0%}")


def _on_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())
