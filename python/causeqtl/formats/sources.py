"""One input, be it a path or a data frame: how to name it, read it and fingerprint it."""

import glob
import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.base.text import natural_order
from causeqtl.formats import containers, cross, layouts
from causeqtl.formats.delimited import DelimitedFile
from causeqtl.formats.frames import frame_grid, frame_records
from causeqtl.formats.genotypes.haplotypes import Haplotypes, read_rds
from causeqtl.formats.genotypes.plink import PlinkFiles, plink_files
from causeqtl.formats.genotypes.several import GenotypeFile, SeveralFiles
from causeqtl.formats.genotypes.vcf import VCF_SUFFIXES, VcfFile
from causeqtl.formats.grid import Grid
from causeqtl.formats.qtl2 import CONTROL_SUFFIXES, MAP_UNITS, Cross, read_cross

TableLike: TypeAlias = pd.DataFrame | pd.Series | str | os.PathLike[str]

_COMPANIONS = (".tbi", ".csi", ".log", ".nosex", ".zst")  # that a pattern may match too
_TO_CONVERT = {
    ".xls": "Save it as .xlsx or CSV.",
    ".ods": "Save it as .xlsx or CSV.",
    ".ped": "Convert it with plink --make-bed.",
    ".bgen": "Convert it with plink2 --make-pgen.",
    ".rds": "Read it in R, and use the R package.",
    ".rdata": "Read it in R, and use the R package.",
}


class Source:
    def __init__(self, role: str, given: Any) -> None:
        self.role, self.name = role, f"The {role} table"
        self.notes: list[str] = []
        self.traits: Grid | None = None  # that came with the genotypes of an R/qtl cross
        self.cross: Cross | None = None
        self._files: list[Path] = []
        self._parts: list[Source] = []  # if the genotypes are in several files
        self._anndata: Grid | None = None  # what was read of one
        paths = _several_paths(given) if role == "genotypes" else []
        if len(paths) > 1:
            self._parts = [Source(role, path) for path in paths]
            self._files = [file for part in self._parts for file in part._files]
            self.name = f"{self._parts[0].name}, with {len(paths) - 1} more,"
        elif paths or isinstance(given, str | os.PathLike):
            self._find_files(Path(paths[0] if paths else given).expanduser())
        else:
            self._take_object(given)

    def _take_object(self, given: Any) -> None:
        if isinstance(given, pd.Series):
            given = given.to_frame(
                self.role.removesuffix("s") if given.name is None else given.name
            )
        if isinstance(given, Cross):
            self.name, self.cross, self._files = (
                f"The cross given as {self.role}",
                given,
                given.files,
            )
        elif isinstance(given, Haplotypes) and self.role == "genotypes":
            self.name = "The haplotypes"
        elif not isinstance(given, pd.DataFrame) and not containers.is_anndata(given):
            lost = " A bare matrix has no IDs; in R, pass as.data.frame(matrix)."
            raise InputError(
                f"{self.name} must be a data frame with IDs or a path, not "
                f"{type(given).__name__}.{lost * isinstance(given, np.ndarray)}"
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
        suffix = path.suffix.lower()
        if suffix in (".zip", *CONTROL_SUFFIXES):
            self.cross = read_cross(path, self.name, self.notes)
            self._files = self.cross.files
        elif (remedy := _TO_CONVERT.get(suffix)) and (self.role, suffix) != ("genotypes", ".rds"):
            raise InputError(f"{self.name} is in a format that causeqtl does not read. {remedy}")

    def _is(self, *suffixes: str) -> bool:
        return bool(self._files) and self._files[0].name.lower().endswith(suffixes)

    def genotype_file(self) -> GenotypeFile | None:
        """Nothing if the genotypes are a table."""
        if self._parts:
            return self._several_files()
        if self._is(".bed", ".pgen"):
            return PlinkFiles(self._files, self.name, self.notes)
        if self._is(".rds"):
            return read_rds(self._files[0], self.name)
        if not self._files and isinstance(self._object, Haplotypes):
            return self._object
        return VcfFile(self._files[0], self.name) if self._is(*VCF_SUFFIXES) else None

    def _several_files(self) -> SeveralFiles:
        files = []
        for part in self._parts:
            part.notes = self.notes
            if (file := part.genotype_file()) is None:
                raise InputError(
                    f"{part.name} is a table. Only PLINK files and VCF can come as several."
                )
            files.append(file)
        return SeveralFiles(files, [part.name for part in self._parts])

    def grid(self, samples: pd.Index | None = None) -> Grid:
        """Traits and covariates come with the study's `samples`, which show where the IDs are."""
        if self.cross is not None:
            return self._grid_of_cross(self.cross)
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

    def _grid_of_cross(self, whole: Cross) -> Grid:
        table = whole.table(self.role, self.name, self.notes)
        # Its numbers are text, which is no sign that they are categories.
        grid = replace(frame_grid(table, self.name), categorical=frozenset())
        if self.role != "genotypes":
            return grid
        alleles = dict(zip(("other_allele", "counted_allele"), whole.alleles, strict=False))
        return replace(grid, sex=whole.sex, annotation=pd.DataFrame(alleles, grid.columns))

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
        # qtl2 leaves a map's unit to the name of its file.
        units = [unit for kind, unit in MAP_UNITS.items() if kind in self.label.lower()]
        header = [units[0] if name == "pos" and len(units) == 1 else name for name in file.header]
        return pd.DataFrame(list(file.records()), columns=header, dtype=object)

    def _frame(self) -> pd.DataFrame | None:
        if self.cross is not None:
            return self.cross.table(self.role, self.name, self.notes)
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
        more = f" and {len(self._parts) - 1} more" * bool(self._parts)
        return self._files[0].name + more if self._files else "data frame"

    def _frames(self) -> list[pd.DataFrame]:
        if self.cross is not None:
            return [
                self.cross.table(self.role, self.name, []),
                pd.DataFrame({"sex": self.cross.sex}, self.cross.codes.index),
            ]
        if isinstance(own := self._object, Haplotypes):
            names = pd.DataFrame(index=own.samples.append(own.founders))
            return [own.markers, names, pd.DataFrame(own.dosages.reshape(len(own.dosages), -1).T)]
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


def _several_paths(given: object) -> list[Path]:
    """Those of a list, or of a pattern such as chr*.vcf.gz; one for each set of PLINK files."""
    if isinstance(given, list | tuple):
        if not given or not all(isinstance(item, str | os.PathLike) for item in given):
            raise InputError("A list of genotypes must hold one or more paths.")
        return [path for item in given for path in _several_paths(item) or [Path(item)]]
    if not isinstance(given, str | os.PathLike):
        return []
    pattern = Path(given).expanduser()
    if (plink_files(pattern) or [pattern])[0].exists() or not re.search(r"[*?\[]", str(pattern)):
        return []
    matches = map(Path, glob.glob(str(pattern)))  # noqa: PTH207
    found = {(plink_files(path) or [path])[0] for path in matches if path.suffix not in _COMPANIONS}
    if not found:
        raise InputError(f"No file of genotypes matches {pattern}.")
    return sorted(found, key=lambda path: natural_order(str(path)))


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
