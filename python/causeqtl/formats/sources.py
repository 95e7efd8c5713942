"""One input, be it a path or a data frame: how to name it, read it and fingerprint it."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.formats import containers, cross, layouts
from causeqtl.formats.delimited import DelimitedFile
from causeqtl.formats.frames import frame_records
from causeqtl.formats.genotypes.plink import PlinkFiles, plink_files
from causeqtl.formats.genotypes.vcf import VCF_SUFFIXES, VcfFile
from causeqtl.formats.grid import Grid

TableLike: TypeAlias = pd.DataFrame | pd.Series | str | os.PathLike[str]

_TO_CONVERT = {
    ".xls": "Save it as .xlsx or CSV.",
    ".ods": "Save it as .xlsx or CSV.",
    ".ped": "Convert it with plink --make-bed.",
    ".bgen": "Convert it with plink2 --make-pgen.",
    ".rds": "Read it in R, and use the R package.",
    ".rdata": "Read it in R, and use the R package.",
}


class Source:
    def __init__(self, role: str, given: TableLike) -> None:
        self.role = role
        self.notes: list[str] = []
        self.traits: Grid | None = None  # that came with the genotypes of an R/qtl cross
        self._files: list[Path] = []
        self._anndata: Grid | None = None  # what was read of one
        if isinstance(given, str | os.PathLike):
            self._find_files(Path(given).expanduser())
            return
        self.name = f"The {role} table"
        if isinstance(given, pd.Series):
            given = given.to_frame(role.removesuffix("s") if given.name is None else given.name)
        if not isinstance(given, pd.DataFrame) and not containers.is_anndata(given):
            lost = (
                " A bare matrix has no IDs; in R, pass as.data.frame(matrix)."
                if isinstance(given, np.ndarray)
                else ""
            )
            raise InputError(
                f"{self.name} must be a data frame with IDs or a path, not "
                f"{type(given).__name__}.{lost}"
            )
        self._object = given

    def _find_files(self, path: Path) -> None:
        self.name = f"The {self.role} file {path}"
        self._files = (plink_files(path) if self.role == "genotypes" else []) or [path]
        for file in self._files:
            if not file.is_file():
                problem = "is not a file" if file.exists() else "does not exist"
                companion = "" if file == path else f" needs {file.name}, which"
                raise InputError(f"{self.name}{companion} {problem}.")
        if remedy := _TO_CONVERT.get(path.suffix.lower()):
            raise InputError(f"{self.name} is in a format that causeqtl does not read. {remedy}")

    def _is(self, *suffixes: str) -> bool:
        return bool(self._files) and self._files[0].name.lower().endswith(suffixes)

    def genotype_file(self) -> PlinkFiles | VcfFile | None:
        """Nothing if the genotypes are a table."""
        if len(self._files) > 1:
            return PlinkFiles(self._files, self.name, self.notes)
        return VcfFile(self._files[0], self.name) if self._is(*VCF_SUFFIXES) else None

    def grid(self, samples: pd.Index | None = None) -> Grid:
        """Traits and covariates come with the study's `samples`, which show where the IDs are."""
        if self._is(".h5ad") or (not self._files and containers.is_anndata(self._object)):
            given = self._files[0] if self._files else self._object
            grid = containers.anndata_table(given, samples is not None, self.name)
            self._anndata = grid
            return grid
        if self._is(".gct", ".gct.gz"):
            return layouts.gct_table(self._files[0], self.name, self.notes)
        if (frame := self._frame()) is not None:
            return layouts.frame_table(frame, self.name, self.notes)
        file = self._text()
        if cross.is_cross(file):
            return self._cross_grid(file)
        if samples is not None:
            file = layouts.with_sample_ids_first(file, samples)
        return layouts.text_table(file)

    def _cross_grid(self, file: DelimitedFile) -> Grid:
        traits = cross.cross_traits(file, as_genes=self.role == "expression")
        if self.role == "genotypes":
            self.traits = traits
            return cross.cross_genotypes(self._text())
        if traits is None:
            raise InputError(
                f"{self.name} looks like an R/qtl cross without traits, as the first cell below "
                "its header is empty. Give every row an ID."
            )
        return traits

    def records(self) -> pd.DataFrame:
        """The table as text, for annotation and lists of names."""
        if (frame := self._frame()) is not None:
            return frame_records(frame)
        file = self._text()
        return pd.DataFrame(list(file.records()), columns=file.header, dtype=object)

    def _frame(self) -> pd.DataFrame | None:
        if self._is(".parquet", ".pq"):
            return containers.parquet_frame(self._files[0], self.name)
        if self._files:
            return None
        return self._object.var if containers.is_anndata(self._object) else self._object

    def _text(self) -> DelimitedFile:
        if self._is(".xlsx", ".xlsm"):
            return containers.workbook_sheet(self._files[0], self.role, self.name, self.notes)
        header = layouts.FAM_COLUMNS if self._is(".fam") else None
        return DelimitedFile.open(self._files[0], self.name, header, self.notes)

    @property
    def label(self) -> str:
        """The name, without its folder."""
        return self._files[0].name if self._files else "data frame"

    def _frames(self) -> list[pd.DataFrame]:
        if not containers.is_anndata(self._object):
            return [self._object]
        frames = [self._object.obs, self._object.var]
        return frames + ([] if self._anndata is None else [pd.DataFrame(self._anndata.numbers)])

    def provenance(self) -> dict[str, str]:
        digest = hashlib.sha256()
        for frame in [] if self._files else self._frames():
            # The types matter: 1, 2, 3 may be numbers or categories.
            kinds = [
                pd.api.types.infer_dtype(frame.iloc[:, i]) if dtype.kind == "O" else dtype.kind
                for i, dtype in enumerate(frame.dtypes)
            ]
            labels = frame.index, frame.columns
            digest.update(
                repr((kinds, [(type(x).__name__, x.name, list(x)) for x in labels])).encode()
            )
            cells = frame.to_numpy().ravel()
            digest.update(pd.util.hash_array(cells.astype(str) if cells.dtype == object else cells))
        for path in self._files:
            with path.open("rb") as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
        return {"name": self.label, "sha256": digest.hexdigest()}


@dataclass
class Provenance:
    """What a run read, for run.json: each input's name and checksum, and the readers' notes."""

    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, source: Source) -> None:
        self.inputs[source.role] = source.provenance()
        self.notes += [f"{source.role}: {note}" for note in dict.fromkeys(source.notes)]

    def add_names(self, role: str, names: pd.Index) -> None:
        digest = hashlib.sha256(repr(sorted(names)).encode())
        self.inputs[role] = {"name": f"{len(names):,} names", "sha256": digest.hexdigest()}
