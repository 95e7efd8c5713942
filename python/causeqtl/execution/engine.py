"""Where independent tasks run: in this process, in others beside it, or on a Dask cluster."""

import pickle
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from causeqtl import _core
from causeqtl.base.errors import InputError, optional_library
from causeqtl.base.version import VERSION
from causeqtl.execution.runtime import Runtime, Stage
from causeqtl.execution.settings import Distributed

FEWEST_REMOTE_PARTS = 32
IDLE_SECONDS = 600  # after these, the processes of a run that was killed end too

Key = TypeVar("Key")
NewJob = Callable[[], _core.Job]


class Engine:
    """A task is function(shared, *arguments, new_job). Where it runs changes no result."""

    def __init__(self, runtime: Runtime, client: Any = None, pool: Executor | None = None) -> None:
        self.runtime, self._client, self._pool = runtime, client, pool

    @classmethod
    @contextmanager
    def open(cls, settings: Distributed) -> Iterator["Engine"]:
        runtime, client = Runtime(settings.threads, settings.progress), settings.client
        if not isinstance(client, str):
            if client is not None and not hasattr(client, "submit"):
                raise InputError(f"client must be a Dask Client or an address, not {client!r}.")
            yield cls(runtime, client)
            return
        distributed = optional_library("distributed", "A scheduler")
        try:
            distributed.comm.get_address_host_port(client)  # Client would hang on a bad one
            connected = distributed.Client(client, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {client}: {error}") from None
        with connected:
            yield cls(runtime, connected)

    def quiet(self) -> "Engine":
        return Engine(Runtime(self.runtime.asked_threads, progress=False), self._client)

    @contextmanager
    def in_processes(self, shared: object, most: int) -> Iterator["Engine"]:
        """Gives an engine for tasks that are mostly Python, whose threads would take turns.

        Its tasks must all have this `shared`, which each process gets once, through a pipe.
        """
        if self._client is not None or (count := min(most, self.runtime.threads)) < 2:
            yield self
            return
        from joblib.externals.loky import ProcessPoolExecutor

        # As bytes, so that each process has read them all before it spends a second on imports.
        held = pickle.dumps(_Held(shared), 5)
        pool = ProcessPoolExecutor(
            count, timeout=IDLE_SECONDS, initializer=pickle.loads, initargs=(held,)
        )
        try:
            yield Engine(self.runtime, pool=pool)
        finally:
            pool.shutdown(kill_workers=True)

    @property
    def is_local(self) -> bool:
        return self._client is None

    @property
    def slots(self) -> int:
        """Says how many tasks can run at once now."""
        return 1 if self._client is None else max(sum(self._client.nthreads().values()), 1)

    def parts(self, items: int) -> int:
        """Says into how many tasks to divide work that costs more in pieces."""
        return 1 if self._client is None else min(max(self.slots, FEWEST_REMOTE_PARTS), items)

    def run(
        self,
        function: Callable[..., Any],
        shared: object,
        tasks: Iterable[tuple[Key, tuple[object, ...]]],
        stage: Stage,
        count: int,
    ) -> Iterator[tuple[Key, Any]]:
        """Gives each task's key and result, in any order. `count` is for the progress bar."""
        if self._client is None and self._pool is None:
            for done, (key, arguments) in enumerate(tasks):
                yield key, function(shared, *arguments, lambda done=done: stage.job(done, count))
            return
        if self._pool is None:
            outcomes = self._remote(function, shared, iter(tasks))
        else:
            keys = {self._pool.submit(_on_held, function, own): key for key, own in tasks}
            outcomes = ((keys.pop(own), own.result()) for own in as_completed(keys))
        for done, (key, (result, unconverged)) in enumerate(outcomes, 1):
            self.runtime.count_unconverged(unconverged)
            stage.report(done / count)
            yield key, result

    def _remote(
        self,
        function: Callable[..., Any],
        shared: object,
        tasks: Iterator[tuple[Key, tuple[object, ...]]],
    ) -> Iterator[tuple[Key, Any]]:
        # Submitted, not scattered, so that the scheduler can restore it if workers are lost.
        held, entry = self._submit(np.frombuffer, pickle.dumps(shared, 5), "u1"), _entry()
        keys: dict[Any, Key] = {}
        running = optional_library("distributed", "A cluster").as_completed(loop=self._client.loop)
        try:
            while True:
                # Only a few wait at a time, so that the genotypes are never all in memory.
                for key, arguments in islice(tasks, max(2 * self.slots - len(keys), 0)):
                    task = function, arguments, self.runtime.asked_threads or 1
                    future = self._submit(entry, VERSION, held, pickle.dumps(task, 5))
                    keys[future] = key
                    running.add(future)
                if not keys:
                    return
                future = next(running)
                if isinstance(outcome := future.result(), str):
                    raise InputError(f"A Dask worker {outcome}. Install causeqtl {VERSION} on all.")
                yield keys.pop(future), outcome
        finally:
            self._client.cancel([*keys, held])

    def _submit(self, *call: object) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, pure=False)


def _entry() -> Callable[..., Any]:
    """Gives the function that a worker calls, which says why if it cannot do the task.

    Dask restarts a worker that cannot unpickle a task, for ever. So the work travels as bytes, and
    this function, being local, as its code.
    """

    def enter(version: str, shared: np.ndarray, task: bytes) -> Any:
        from importlib import import_module

        try:
            found = import_module("causeqtl").__version__
        except ImportError as error:
            return f"cannot import causeqtl ({error})"
        if found != version:
            return f"has causeqtl {found}"
        return import_module("causeqtl.execution.engine").work(shared, task)

    return enter


_unpickled: dict[int, object] = {}  # on a worker, for as long as it holds the bytes


def work(shared: np.ndarray, task: bytes) -> tuple[Any, int]:
    if id(shared) not in _unpickled:
        _unpickled[id(shared)] = pickle.loads(shared.data)
        weakref.finalize(shared, _unpickled.pop, id(shared), None)
    return _done(_unpickled[id(shared)], *pickle.loads(task))


def _done(
    shared: object, function: Callable[..., Any], arguments: Iterable[object], threads: int
) -> tuple[Any, int]:
    runtime = Runtime(threads, progress=False)
    return function(shared, *arguments, runtime.job), runtime.unconverged


class _Held:
    """Unpickling this gives a process of a pool what all of its tasks share."""

    shared: object

    def __init__(self, shared: object) -> None:
        self.shared = shared

    def __reduce__(self) -> tuple[Callable[..., None], tuple[object, ...]]:
        return _hold, (self.shared,)


def _hold(shared: object) -> None:
    from joblib.externals.loky import process_executor

    # It would take what the tasks keep for a leak, and restart the process.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    _Held.shared = shared


def _on_held(function: Callable[..., Any], arguments: Iterable[object]) -> tuple[Any, int]:
    return _done(_Held.shared, function, arguments, 1)
