"""The arrays of a run in progress, kept so that the same run can resume."""

import time
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from causeqtl.errors import InputError
from causeqtl.results.folder import written_whole

# Writing waits until the work since the last write is this many times what that write took.
WORK_PER_WRITE = 20


class Checkpoint:
    """Without a path, it is only in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._due = path, 0.0
        self._arrays: dict[str, np.ndarray] = {}
        if path and path.exists():
            try:
                with path.open("rb") as stream, np.load(stream) as stored:
                    self._arrays = dict(stored)
            except (ValueError, EOFError, zipfile.BadZipFile) as error:
                raise InputError(
                    f"{path} is damaged ({error}). Delete it to start again."
                ) from None

    def get(self, name: str, default: object) -> Any:
        return self._arrays.get(name, default)

    def update(self, changes: Mapping[str, np.ndarray | None], at_once: bool = False) -> None:
        """None removes an array."""
        merged = {**self._arrays, **changes}
        self._arrays = {name: array for name, array in merged.items() if array is not None}
        if self._path and (at_once or time.monotonic() >= self._due):
            started = time.monotonic()
            with written_whole(self._path) as partial, partial.open("wb") as stream:
                np.savez(stream, **self._arrays)  # type: ignore[arg-type]
            self._due = time.monotonic() + WORK_PER_WRITE * (time.monotonic() - started)
