"""Where independent tasks run: in this process, or on a Dask cluster."""

import pickle
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from causeqtl import _core
from causeqtl.base.errors import InputError, optional_library
from causeqtl.base.version import VERSION
from causeqtl.execution.runtime import Runtime, Stage
from causeqtl.execution.settings import Distributed

FEWEST_REMOTE_PARTS = 32
_PICKLE_PROTOCOL = 5

Key = TypeVar("Key")
NewJob = Callable[[], _core.Job]


class _Outcome(NamedTuple):
    """What a task sends back from another process."""

    result: Any
    unconverged_fits: int


class _RemoteTask(NamedTuple):
    """What a Dask worker is sent for one task, besides the data that all tasks share."""

    function: Callable[..., Any]
    arguments: tuple[object, ...]
    threads: int
    shared_name: str  # the worker keeps the shared data under this name, once it has unpickled them


class Engine:
    """An engine runs tasks, each as function(shared, *arguments, new_job).

    Where a task runs does not change its result.
    """

    def __init__(self, runtime: Runtime, client: Any = None) -> None:
        self.runtime = runtime
        self._client = client

    @classmethod
    @contextmanager
    def open(cls, settings: Distributed) -> Iterator["Engine"]:
        runtime = Runtime(settings.threads, settings.progress)
        client = settings.client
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

    @property
    def is_local(self) -> bool:
        return self._client is None

    @property
    def slots(self) -> int:
        """Says how many tasks can run at once now."""
        return 1 if self._client is None else max(sum(self._client.nthreads().values()), 1)

    def parts(self, items: int) -> int:
        """Says into how many tasks to divide work that is cheapest when done in one piece."""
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
        if self._client is None:
            for done, (key, arguments) in enumerate(tasks):
                yield key, function(shared, *arguments, lambda done=done: stage.job(done, count))
            return
        outcomes = self._on_cluster(function, shared, iter(tasks))
        for done, (key, outcome) in enumerate(outcomes, 1):
            self.runtime.count_unconverged(outcome.unconverged_fits)
            stage.report(done / count)
            yield key, outcome.result

    def _on_cluster(
        self,
        function: Callable[..., Any],
        shared: object,
        tasks: Iterator[tuple[Key, tuple[object, ...]]],
    ) -> Iterator[tuple[Key, _Outcome]]:
        # Submitted, not scattered, so that the scheduler can restore it if workers are lost.
        shared_bytes = self._submit(np.frombuffer, pickle.dumps(shared, _PICKLE_PROTOCOL), "u1")
        shared_name = uuid.uuid4().hex
        entry = _worker_entry()
        threads = self.runtime.asked_threads or 1
        pending_keys: dict[Any, Key] = {}  # by each task's future
        running = optional_library("distributed", "A cluster").as_completed(loop=self._client.loop)
        try:
            while True:
                # Only a few wait at a time, so that the genotypes are never all in memory.
                vacancies = max(2 * self.slots - len(pending_keys), 0)
                for key, arguments in islice(tasks, vacancies):
                    task = _RemoteTask(function, arguments, threads, shared_name)
                    future = self._submit(
                        entry, VERSION, shared_bytes, pickle.dumps(task, _PICKLE_PROTOCOL)
                    )
                    pending_keys[future] = key
                    running.add(future)
                if not pending_keys:
                    return
                finished = next(running)
                outcome = finished.result()
                if isinstance(outcome, str):
                    raise InputError(f"A Dask worker {outcome}. Install causeqtl {VERSION} on all.")
                yield pending_keys.pop(finished), outcome
        finally:
            self._client.cancel([*pending_keys, shared_bytes])

    def _submit(self, *call: object) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, pure=False)


def _worker_entry() -> Callable[..., Any]:
    """Gives the function that a Dask worker calls. If it cannot do the task, it returns the reason.

    Dask restarts a worker that cannot unpickle a task, for ever. So the task is sent as bytes, and
    the function is a local one, which Dask sends as code that needs no causeqtl to unpickle.
    """

    def enter(version: str, shared_bytes: np.ndarray, task_bytes: bytes) -> Any:
        from importlib import import_module

        try:
            worker_version = import_module("causeqtl").__version__
        except ImportError as error:
            return f"cannot import causeqtl ({error})"
        if worker_version != version:
            return f"has causeqtl {worker_version}"
        return import_module("causeqtl.execution.engine").work(shared_bytes, task_bytes)

    return enter


# A Dask worker keeps the unpickled shared data for as long as it holds their bytes.
_shared_by_name: dict[str, object] = {}


def work(shared_bytes: np.ndarray, task_bytes: bytes) -> _Outcome:
    """Does one task on a Dask worker."""
    task: _RemoteTask = pickle.loads(task_bytes)
    shared = _shared_by_name.get(task.shared_name)
    if shared is None:
        shared = pickle.loads(shared_bytes.data)
        _shared_by_name[task.shared_name] = shared
        weakref.finalize(shared_bytes, _shared_by_name.pop, task.shared_name, None)
    runtime = Runtime(task.threads, progress=False)
    result = task.function(shared, *task.arguments, runtime.job)
    return _Outcome(result, runtime.unconverged)
