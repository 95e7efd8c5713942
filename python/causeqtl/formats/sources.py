"""Locate one input, whether a path or an object, name it for messages and take its checksum."""

import glob
import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.base.text import natural_order
from causeqtl.formats.crosses.qtl2 import CONTROL_SUFFIXES, Cross, read_cross
from causeqtl.formats.genotypes.haplotypes import Haplotypes, read_rds
from causeqtl.formats.genotypes.plink import PlinkFiles, plink_files
from causeqtl.formats.genotypes.several import GenotypeFile, SeveralFiles
from causeqtl.formats.genotypes.vcf import VCF_SUFFIXES, VcfFile
from causeqtl.formats.tables import containers
from causeqtl.formats.tables.declared import Table
from causeqtl.formats.tables.grid import Grid

TableLike: TypeAlias = pd.DataFrame | pd.Series | Table | str | os.PathLike[str]

_COMPANIONS = (".tbi", ".csi", ".log", ".nosex", ".zst")  # that a pattern may match too
_TO_CONVERT = {
    ".xls": "Save it as .xlsx or CSV.",
    ".ods": "Save it as .xlsx or CSV.",
    ".ped": "It is PLINK's ped: convert it with plink --make-bed.",
    ".bgen": "Convert it with plink2 --make-pgen.",
    **dict.fromkeys((".gen", ".haps"), "It is Oxford's: convert it with plink2 --make-pgen."),
    ".gds": "It is GDS: convert it with SeqArray's seqGDS2VCF.",
    ".idat": "It is Illumina's raw IDAT: export a table of values, with minfi or GenomeStudio.",
    ".cel": "It is Affymetrix's raw CEL: normalise the arrays, and give their table.",
    ".mzml": "It holds spectra: quantify them, with MaxQuant or DIA-NN.",
    **dict.fromkeys(
        (".h5", ".loom", ".mtx"), "It is a matrix of cells: sum them by sample, and save as .h5ad."
    ),
    **dict.fromkeys((".sav", ".dta", ".sas7bdat"), "It is of SPSS, Stata or SAS: save it as CSV."),
    **dict.fromkeys(
        (".bz2", ".xz", ".7z", ".tar", ".tgz"), "Unpack it; only gzip is read as it is."
    ),
    ".rds": "Read it in R, and use the R package.",
    ".rdata": "Read it in R, and use the R package.",
}


class Source:
    """A Source is one input as the user gave it: its role, and its files or its object.

    It checks that the files exist, holds the options of the user's `Table` as `choices`, and
    collects the readers' notes. The functions of `readers` parse it, or else `genotype_file` opens
    it.
    """

    def __init__(self, role: str, given: Any, layer: str | None = None) -> None:
        self.role, self.title = role, layer or role  # by the title, messages tell inputs apart
        self.name = f"The {self.title} table"
        self.choices = given if isinstance(given, Table) else Table(given)
        self.given = given = self.choices.path
        self.notes: list[str] = []
        self.traits: Grid | None = None  # that came with the genotypes of an R/qtl cross
        self.cross: Cross | None = None
        self._files: list[Path] = []
        self._parts: list[Source] = []  # if the genotypes are in several files
        self.anndata: Grid | None = None  # what was read of one
        paths = _several_paths(given) if role == "genotypes" else []
        if len(paths) > 1:
            self._parts = [Source(role, path) for path in paths]
            self._files = [file for part in self._parts for file in part._files]
            self.name = f"{self._parts[0].name}, with {len(paths) - 1} more,"
        elif paths or isinstance(given, str | os.PathLike):
            self._find_files(Path(paths[0] if paths else given).expanduser())
        else:
            self._take_object(given)
        if self.choices.sheet is not None and not self.has_suffix(*containers.WORKBOOKS):
            raise InputError(f"{self.name} is no workbook, so it has no sheet.")

    def _take_object(self, given: Any) -> None:
        if isinstance(given, pd.Series):
            name = self.role.removesuffix("s") if given.name is None else given.name
            given = given.to_frame(name)
        if isinstance(given, Cross):
            self.name = f"The cross given as {self.role}"
            self.cross, self._files = given, given.files
        elif isinstance(given, Haplotypes) and self.role == "genotypes":
            self.name = "The haplotypes"
        elif not isinstance(given, pd.DataFrame) and not containers.is_anndata(given):
            lost = " A bare matrix has no IDs; in R, pass as.data.frame(matrix)."
            raise InputError(
                f"{self.name} must be a data frame with IDs or a path, not "
                f"{type(given).__name__}.{lost * isinstance(given, np.ndarray)}"
            )
        self.given = given

    def _find_files(self, path: Path) -> None:
        self.name = f"The {self.title} file {path}"
        self._files = (plink_files(path) if self.role == "genotypes" else []) or [path]
        if self.role == "kinship" and (gcta := re.fullmatch(r"(.+\.grm)(\.bin|\.id)?", str(path))):
            self._files = (
                [Path(f"{gcta[1]}.bin"), Path(f"{gcta[1]}.id")]
                if gcta[2] or not path.exists()
                else [path]
            )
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

    @property
    def path(self) -> Path | None:
        return self._files[0] if self._files else None

    def has_suffix(self, *suffixes: str) -> bool:
        return bool(self._files) and self._files[0].name.lower().endswith(suffixes)

    def genotype_file(self) -> GenotypeFile | None:
        """Open PLINK files, VCF or founder probabilities, or return None for a table."""
        file = self._genotype_file()
        if file is not None and self.choices.choices:
            raise InputError(
                f"{self.name} is no table. Give it plainly; choose its SNPs with snps=."
            )
        return file

    def _genotype_file(self) -> GenotypeFile | None:
        if self._parts:
            return self._several_files()
        if self.has_suffix(".bed", ".pgen"):
            return PlinkFiles(self._files, self.name, self.notes)
        if self.has_suffix(".rds"):
            return read_rds(self._files[0], self.name)
        if not self._files and isinstance(self.given, Haplotypes):
            return self.given
        return VcfFile(self._files[0], self.name) if self.has_suffix(*VCF_SUFFIXES) else None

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

    @property
    def label(self) -> str:
        """Return the file's name without its folder, or "data frame" for an object."""
        more = f" and {len(self._parts) - 1} more" * bool(self._parts)
        return self._files[0].name + more if self._files else "data frame"

    def _frames(self) -> list[pd.DataFrame]:
        if self.cross is not None:
            chosen = self.choices.columns is not None
            frames = [
                self.cross.table(self.role, self.name, chosen),
                pd.DataFrame(self.cross.stated()),
            ]
            return frames + [self.cross.codes] * (self.role == "genotypes")
        if isinstance(own := self.given, Haplotypes):
            names = pd.DataFrame(index=own.samples.append(own.founders))
            return [own.markers, names]
        if not containers.is_anndata(self.given):
            return [self.given]
        frames = [self.given.obs, self.given.var]
        return frames + ([] if self.anndata is None else [pd.DataFrame(self.anndata.numbers)])

    def provenance(self) -> dict[str, str]:
        """Return the input's label, and a SHA-256 checksum of its content and reading options."""
        choices = self.choices.choices
        digest = hashlib.sha256(repr(choices).encode() * bool(choices))
        for frame in [] if self._files else self._frames():
            # The types matter: 1, 2, 3 may be numbers or categories.
            kinds = [
                pd.api.types.infer_dtype(frame.iloc[:, i]) if dtype.kind == "O" else dtype.kind
                for i, dtype in enumerate(frame.dtypes)
            ]
            labels = [(type(axis).__name__, axis.name, list(axis)) for axis in frame.axes]
            digest.update(repr((kinds, labels)).encode())
            cells = frame.to_numpy().ravel()
            digest.update(pd.util.hash_array(cells.astype(str) if cells.dtype == object else cells))
        if isinstance(self.given, Haplotypes) and not self._files:
            digest.update(self.given.dosages.data)
        for path in self._files:
            with path.open("rb") as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
        return {"name": self.label, "sha256": digest.hexdigest()}


def _several_paths(given: object) -> list[Path]:
    """Expand a list, or a pattern such as chr*.vcf.gz, into the paths of genotype files.

    A pattern gives one path for each set of PLINK files. Anything else gives an empty list.
    """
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
    """A Provenance records, for run.json, each input's name and checksum and the readers' notes."""

    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, source: Source) -> None:
        self.inputs[source.title] = source.provenance()
        self.notes += [f"{source.title}: {note}" for note in dict.fromkeys(source.notes)]

    def add_names(self, role: str, names: pd.Index) -> None:
        digest = hashlib.sha256(repr(sorted(names)).encode())
        self.inputs[role] = {"name": f"{len(names):,} names", "sha256": digest.hexdigest()}
