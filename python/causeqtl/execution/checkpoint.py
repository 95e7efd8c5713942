"""The state of a run in progress, kept so that the same run can resume."""

import dataclasses
import hashlib
import io
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from causeqtl.base.errors import InputError
from causeqtl.base.files import written_whole

# Writing waits until the work since the last write is this many times what that write took.
WORK_PER_WRITE = 20
_DIGEST_SIZE = hashlib.sha256().digest_size

State = TypeVar("State")


class Checkpoint(Generic[State]):
    """A state is a frozen dataclass of arrays, numbers, such dataclasses, and dicts of them by int.

    Each change replaces it in one step, so Ctrl-C is safe. Without a path it is only in memory.
    The file's checksum covers `run` too, so that neither damage nor another run's file goes unseen.
    """

    def __init__(self, start: State, path: Path | None = None, run: str = "") -> None:
        self.state, self._path, self._run, self._due = start, path, run, 0.0
        if path and path.exists():
            stored = path.read_bytes()
            if stored[:_DIGEST_SIZE] != self._digest(stored[_DIGEST_SIZE:]):
                raise InputError(
                    f"{path} is damaged, or another run's. Delete it to redo its work."
                )
            with np.load(io.BytesIO(stored[_DIGEST_SIZE:])) as arrays:
                self.state = _rebuilt(type(start), "state", arrays)

    def update(self, state: State, at_once: bool = False) -> None:
        self.state = state
        if self._path and (at_once or time.monotonic() >= self._due):
            started, archive = time.monotonic(), io.BytesIO()
            np.savez(archive, **dict(_flattened(state, "state")))
            with written_whole(self._path) as partial:
                partial.write_bytes(self._digest(archive.getvalue()) + archive.getvalue())
            self._due = time.monotonic() + WORK_PER_WRITE * (time.monotonic() - started)

    def _digest(self, archive: bytes) -> bytes:
        return hashlib.sha256(self._run.encode() + archive).digest()


def _flattened(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield name, np.array(list(value), dtype=int)
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        yield name, value
        return
    for key, part in value.items():
        yield from _flattened(part, f"{name}.{key}")


def _rebuilt(kind: Any, name: str, arrays: Mapping[str, np.ndarray]) -> Any:
    if get_origin(kind) is dict:
        keys = arrays[name].tolist()
        return {key: _rebuilt(get_args(kind)[1], f"{name}.{key}", arrays) for key in keys}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = get_type_hints(kind).items()
        return kind(**{key: _rebuilt(part, f"{name}.{key}", arrays) for key, part in fields})
    return kind(arrays[name]) if kind in (bool, int, float) else arrays[name]
