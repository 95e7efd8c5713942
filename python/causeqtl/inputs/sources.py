"""One input, be it a path or a data frame: how to name it, read it and fingerprint it."""

import hashlib
import os
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from causeqtl.errors import InputError
from causeqtl.inputs.delimited import DelimitedFile
from causeqtl.inputs.frames import frame_grid, frame_records
from causeqtl.inputs.grid import Grid
from causeqtl.inputs.text import read_plain_grid

TableLike: TypeAlias = "pd.DataFrame | pd.Series | str | os.PathLike[str]"


class Source:
    def __init__(self, role: str, given: TableLike) -> None:
        self.role = role
        self.path: Path | None = None
        self.frame = pd.DataFrame()
        self.notes: list[str] = []
        if isinstance(given, str | os.PathLike):
            self.path = Path(given).expanduser()
            self.name = f"The {role} file {self.path}"
            if not self.path.is_file():
                problem = "is not a file" if self.path.exists() else "does not exist"
                raise InputError(f"{self.name} {problem}.")
            return
        self.name = f"The {role} table"
        if isinstance(given, pd.Series):
            given = given.to_frame(role.removesuffix("s") if given.name is None else given.name)
        if not isinstance(given, pd.DataFrame):
            lost = (
                " A bare matrix has no IDs; in R, pass as.data.frame(matrix)."
                if isinstance(given, np.ndarray)
                else ""
            )
            raise InputError(
                f"{self.name} must be a data frame with IDs or a path, not "
                f"{type(given).__name__}.{lost}"
            )
        self.frame = given

    def grid(self) -> Grid:
        if self.path is None:
            return frame_grid(self.frame, self.name)
        grid = read_plain_grid(DelimitedFile(self.path, self.name))
        self.notes += grid.notes
        return grid

    def records(self) -> pd.DataFrame:
        """The table as text, for annotation and lists of names."""
        if self.path is None:
            return frame_records(self.frame)
        file = DelimitedFile(self.path, self.name)
        self.notes += file.notes
        return pd.DataFrame(list(file.records()), columns=file.header, dtype=object)

    def provenance(self) -> dict[str, str]:
        """The name, without its folder, and a checksum."""
        digest = hashlib.sha256()
        if self.path is None:
            digest.update(repr((list(self.frame.index), list(self.frame.columns))).encode())
            cells = self.frame.to_numpy().ravel()
            digest.update(pd.util.hash_array(cells.astype(str) if cells.dtype == object else cells))
            return {"name": "data frame", "sha256": digest.hexdigest()}
        with self.path.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        return {"name": self.path.name, "sha256": digest.hexdigest()}


def names_provenance(names: pd.Index) -> dict[str, str]:
    digest = hashlib.sha256(repr(sorted(names)).encode())
    return {"name": f"{len(names):,} names", "sha256": digest.hexdigest()}
