"""Where independent tasks run: in this process, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from causeqtl import _core
from causeqtl.base.errors import InputError, optional_library
from causeqtl.execution.runtime import Runtime, Stage
from causeqtl.execution.settings import Distributed

Key = TypeVar("Key")
NewJob = Callable[[], _core.Job]


class Engine:
    """A task is function(shared, *arguments, new_job). Where it runs changes no result."""

    def __init__(self, runtime: Runtime, client: Any = None) -> None:
        self.runtime, self._client = runtime, client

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

    @property
    def slots(self) -> int:
        """How many tasks can run at once."""
        return 1 if self._client is None else max(sum(self._client.nthreads().values()), 1)

    def run(
        self,
        function: Callable[..., Any],
        shared: object,
        tasks: Iterable[tuple[Key, tuple[object, ...]]],
        stage: Stage,
        count: int,
    ) -> Iterator[tuple[Key, Any]]:
        """Each task's key and result, in any order. `count` is for the progress bar."""
        if self._client is None:
            for done, (key, arguments) in enumerate(tasks):
                yield key, function(shared, *arguments, lambda done=done: stage.job(done, count))
            return
        for done, (key, (result, unconverged)) in enumerate(
            self._remote(function, shared, iter(tasks)), 1
        ):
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
        held = self._submit(_unboxed, _Box(shared))
        keys: dict[Any, Key] = {}
        running = optional_library("distributed", "A cluster").as_completed(loop=self._client.loop)
        try:
            while True:
                # Only a few wait at a time, so that the genotypes are never all in memory.
                for key, arguments in islice(tasks, max(2 * self.slots - len(keys), 0)):
                    future = self._submit(
                        _on_worker, function, held, _Box(arguments), self.runtime.asked_threads or 1
                    )
                    keys[future] = key
                    running.add(future)
                if not keys:
                    return
                future = next(running)
                yield keys.pop(future), future.result()
        finally:
            self._client.cancel([*keys, held])

    def _submit(self, *call: object) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, pure=False)


class _Box:
    """Keeps Dask from looking for tasks and keys inside a value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unboxed(box: _Box) -> Any:
    return box.value


def _on_worker(
    function: Callable[..., Any], shared: object, arguments: _Box, threads: int
) -> tuple[Any, int]:
    runtime = Runtime(threads, progress=False)
    return function(shared, *arguments.value, runtime.job), runtime.unconverged
