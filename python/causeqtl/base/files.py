"""Files that a kill cannot leave half written, or leave behind."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from causeqtl.base.errors import InputError, examples


def require_new(folder: Path, paths: Iterable[Path], force: bool) -> None:
    """Refuses to replace any of these files of a folder, unless `force` allows that."""
    taken = [path.name for path in paths if path.exists()]
    if taken and not force:
        raise InputError(
            f"{folder} already has {examples(taken)}. Choose a new folder, or use --force "
            "(force=True)."
        )


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Waits until the file is on the disk."""
    with path.open("ab") as stream:
        os.fsync(stream)


class TemporaryFile:
    """A temporary file has no name, so that not even a kill leaves genotypes behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.size = 0

    def append(self, data: bytes) -> None:
        self.size += self._file.write(data)

    def fileno(self) -> int:
        self._file.flush()
        return self._file.fileno()
