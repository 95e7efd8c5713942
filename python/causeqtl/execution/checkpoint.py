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

# After a write, the next one waits for this many times as long as that write took.
WORK_PER_WRITE = 20
_DIGEST_SIZE = hashlib.sha256().digest_size

State = TypeVar("State")


class Checkpoint(Generic[State]):
    """A checkpoint holds the state of a run in memory and, given a path, in a file.

    A state is a frozen dataclass whose fields are arrays, numbers, other such dataclasses, or
    dictionaries of these with integer keys. Each update replaces it in one step, so Ctrl-C is safe.
    The file's checksum covers `run` too, so it reveals both damage and another run's file.
    """

    def __init__(self, start: State, path: Path | None = None, run: str = "") -> None:
        self.state = start
        self._path = path
        self._run = run
        self._next_write_at = 0.0
        if path and path.exists():
            self.state = self._read(path, type(start))

    def update(self, state: State, at_once: bool = False) -> None:
        """Replaces the state, and writes it if a write is due or `at_once` is set."""
        self.state = state
        if self._path and (at_once or time.monotonic() >= self._next_write_at):
            started = time.monotonic()
            self._write(self._path)
            finished = time.monotonic()
            self._next_write_at = finished + WORK_PER_WRITE * (finished - started)

    def _read(self, path: Path, state_class: type) -> Any:
        with path.open("rb") as stream:
            digest = stream.read(_DIGEST_SIZE)
            archive = stream.read()
        if digest != self._digest(archive):
            raise InputError(f"{path} is damaged, or another run's. Delete it to redo its work.")
        with np.load(io.BytesIO(archive)) as arrays:
            return _rebuilt(state_class, "state", arrays)

    def _write(self, path: Path) -> None:
        archive = io.BytesIO()
        np.savez(archive, **dict(_flattened(self.state, "state")))
        with written_whole(path) as partial:
            partial.write_bytes(self._digest(archive.getvalue()) + archive.getvalue())

    def _digest(self, archive: bytes) -> bytes:
        return hashlib.sha256(self._run.encode() + archive).digest()


def _flattened(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Lists the arrays and numbers within a value, under dotted names such as state.tally.rounds.

    The keys of a dictionary are stored under the dictionary's name.
    """
    if isinstance(value, dict):
        yield name, np.array(list(value), dtype=int)
        for key, entry in value.items():
            yield from _flattened(entry, f"{name}.{key}")
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _flattened(getattr(value, field.name), f"{name}.{field.name}")
    else:
        yield name, value


def _rebuilt(value_type: Any, name: str, arrays: Mapping[str, np.ndarray]) -> Any:
    """Undoes `_flattened`, guided by the type that the value is declared to have."""
    if get_origin(value_type) is dict:
        entry_type = get_args(value_type)[1]
        return {key: _rebuilt(entry_type, f"{name}.{key}", arrays) for key in arrays[name].tolist()}
    if isinstance(value_type, type) and dataclasses.is_dataclass(value_type):
        fields = {
            field_name: _rebuilt(field_type, f"{name}.{field_name}", arrays)
            for field_name, field_type in get_type_hints(value_type).items()
        }
        return value_type(**fields)
    if value_type in (bool, int, float):
        return value_type(arrays[name])
    return arrays[name]
