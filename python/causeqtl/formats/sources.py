"""Locate one input, whether a path or an object, name it for messages and take its checksum."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.base.text import natural_order
from causeqtl.data.layers import EQTL_STATISTICS
from causeqtl.formats.crosses.qtl2 import Cross
from causeqtl.formats.crosses.qtl2_files import CONTROL_SUFFIXES, read_cross
from causeqtl.formats.genotypes.haplotypes import Haplotypes, read_rds
from causeqtl.formats.genotypes.plink import PlinkFiles, plink_files
from causeqtl.formats.genotypes.several import GenotypeFile, SeveralFiles
from causeqtl.formats.genotypes.vcf import VCF_SUFFIXES, VcfFile
from causeqtl.formats.tables import containers
from causeqtl.formats.tables.declared import Table
from causeqtl.formats.tables.grid import Grid

TableLike: TypeAlias = pd.DataFrame | pd.Series | Table | str | os.PathLike[str]

_BYTES_PER_READ = 1 << 20
_SAMPLED_BLOCKS = 64
_SUMMARIES = ("gwas", EQTL_STATISTICS)  # the roles whose inputs are summary statistics
# These files lie beside genotypes or a GWAS, so a pattern may match them too.
_COMPANIONS = (".tbi", ".csi", ".log", ".nosex", ".zst", ".id", ".ids", ".info", ".index", ".yaml")
# What to do about each format that is not read.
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
        self.role = role
        self.title = layer or role  # messages tell the inputs apart by their titles
        self.name = f"The {self.title} table"
        self.choices = given if isinstance(given, Table) else Table(given)
        self.given = self.choices.path
        self.notes: list[str] = []
        self.traits: Grid | None = None  # that came with the genotypes of an R/qtl cross
        self.cross: Cross | None = None
        self._files: list[Path] = []
        self._parts: list[Source] = []  # if the input is in several files
        self.anndata: Grid | None = None  # the values, once an AnnData has been read
        paths = _several_paths(self.given, role) if role in ("genotypes", *_SUMMARIES) else []
        if len(paths) > 1:
            self._parts = [Source(role, replace(self.choices, path=path)) for path in paths]
            for part in self._parts:
                part.notes = self.notes
            self._files = [file for part in self._parts for file in part._files]
            self.name = f"{self._parts[0].name}, with {len(paths) - 1} more,"
        elif paths:
            self._find_files(paths[0].expanduser())
        elif isinstance(self.given, str | os.PathLike):
            self._find_files(Path(self.given).expanduser())
        else:
            self._take_object(self.given)
        if self.choices.sheet is not None and not self.has_suffix(*containers.WORKBOOKS):
            raise InputError(f"{self.name} is no workbook, so it has no sheet.")
        if self.choices.strand is not None and role not in _SUMMARIES:
            raise InputError(f"{self.name} is no GWAS, so it takes no strand.")

    def _take_object(self, given: Any) -> None:
        if isinstance(given, pd.Series):
            name = self.role.removesuffix("s") if given.name is None else given.name
            given = given.to_frame(name)
        if isinstance(given, Cross):
            self.name = f"The cross given as {self.role}"
            self.cross = given
            self._files = given.files
        elif isinstance(given, Haplotypes) and self.role == "genotypes":
            self.name = "The haplotypes"
        elif not isinstance(given, pd.DataFrame) and not containers.is_anndata(given):
            message = (
                f"{self.name} must be a data frame with IDs or a path, not {type(given).__name__}."
            )
            if isinstance(given, np.ndarray):
                message += " A bare matrix has no IDs; in R, pass as.data.frame(matrix)."
            raise InputError(message)
        self.given = given

    def _find_files(self, path: Path) -> None:
        self.name = f"The {self.title} file {path}"
        if self.role == "genotypes":
            self._files = _genotype_files(path)
        elif self.role == "kinship":
            self._files = _kinship_files(path)
        else:
            self._files = [path]
        for file in self._files:
            if not file.is_file():
                problem = "is not a file" if file.exists() else "does not exist"
                companion = "" if file == path else f" needs {file.name}, which"
                raise InputError(f"{self.name}{companion} {problem}.")
        suffix = path.suffix.lower()
        if suffix in (".zip", *CONTROL_SUFFIXES):
            self.cross = read_cross(path, self.name, self.notes)
            self._files = self.cross.files
        elif suffix in _TO_CONVERT:
            is_founder_probabilities = self.role == "genotypes" and suffix == ".rds"
            if not is_founder_probabilities:
                raise InputError(
                    f"{self.name} is in a format that causeqtl does not read. {_TO_CONVERT[suffix]}"
                )

    @property
    def path(self) -> Path | None:
        return self._files[0] if self._files else None

    @property
    def parts(self) -> list["Source"]:
        """Return a Source for each of the input's files, or else the input alone."""
        return self._parts or [self]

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
            file = part.genotype_file()
            if file is None:
                raise InputError(
                    f"{part.name} is a table. Only PLINK files and VCF can come as several."
                )
            files.append(file)
        return SeveralFiles(files, [part.name for part in self._parts])

    @property
    def label(self) -> str:
        """Return the file's name without its folder, or "data frame" for an object."""
        if not self._files:
            return "data frame"
        if self._parts:
            return f"{self._files[0].name} and {len(self._parts) - 1} more"
        return self._files[0].name

    def _frames(self) -> list[pd.DataFrame]:
        """List the data frames that make up an input that is an object, for its checksum."""
        if self.cross is not None:
            table = self.cross.table(self.role, self.name, chosen=self.choices.columns is not None)
            frames = [table, pd.DataFrame(self.cross.stated())]
            if self.role == "genotypes":
                frames.append(self.cross.codes)
            return frames
        if isinstance(self.given, Haplotypes):
            names = pd.DataFrame(index=self.given.samples.append(self.given.founders))
            return [self.given.markers, names]
        if not containers.is_anndata(self.given):
            return [self.given]
        frames = [self.given.obs, self.given.var]
        if self.anndata is not None:
            frames.append(pd.DataFrame(self.anndata.numbers))
        return frames

    def provenance(self, is_indexed: bool = False) -> dict[str, str]:
        """Return the input's label, and a SHA-256 checksum of its content and reading options.

        Files that are read by an index may have 20 GB, so only a sample of their bytes counts.
        """
        digest = hashlib.sha256()
        if self.choices.choices:
            digest.update(repr(self.choices.choices).encode())
        if not self._files:
            for frame in self._frames():
                digest.update(_layout_of(frame).encode())
                digest.update(_hashed_cells(frame).data)
            if isinstance(self.given, Haplotypes):
                digest.update(self.given.dosages.data)
        for path in self._files:
            for block in _sampled_blocks(path) if is_indexed else _all_blocks(path):
                digest.update(block)
        return {"name": self.label, "sha256": digest.hexdigest()}


def _all_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while block := stream.read(_BYTES_PER_READ):
            yield block


def _sampled_blocks(path: Path) -> Iterator[bytes]:
    """Yield a file's size, and blocks from all along it.

    A change to a SQLite file shows in its header, and one to a compressed file moves what follows.
    """
    size = path.stat().st_size
    yield str(size).encode()
    with path.open("rb") as stream:
        for start in range(0, size, max(size // _SAMPLED_BLOCKS, _BYTES_PER_READ)):
            stream.seek(start)
            yield stream.read(_BYTES_PER_READ)


def _layout_of(frame: pd.DataFrame) -> str:
    """Describe a data frame's labels and types, since 1, 2, 3 may be numbers or categories."""
    kinds = []
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            kinds.append(pd.api.types.infer_dtype(frame.iloc[:, position]))
        else:
            kinds.append(dtype.kind)
    labels = [(type(axis).__name__, axis.name, list(axis)) for axis in frame.axes]
    return repr((kinds, labels))


def _hashed_cells(frame: pd.DataFrame) -> np.ndarray:
    """Hash the numbers apart from the text, since writing millions of them as text is slow."""
    numbers = frame.select_dtypes("number").to_numpy()
    texts = frame.select_dtypes(exclude="number").astype(str).to_numpy(object)
    return np.concatenate([pd.util.hash_array(cells.ravel()) for cells in (numbers, texts)])


def _genotype_files(path: Path) -> list[Path]:
    """Return the set of PLINK files that `path` stands for, or else the path alone."""
    return plink_files(path) or [path]


def _kinship_files(path: Path) -> list[Path]:
    """Return the two files of GCTA's GRM that `path` stands for, or else the path alone."""
    match = re.fullmatch(r"(.+\.grm)(\.bin|\.id)?", str(path))
    if match is None:
        return [path]
    prefix, suffix = match.groups()
    if suffix is None and path.exists():
        return [path]
    return [Path(f"{prefix}.bin"), Path(f"{prefix}.id")]


def _several_paths(given: object, role: str) -> list[Path]:
    """Expand a list, or a pattern such as chr*.vcf.gz, into the paths of an input's files.

    A pattern gives one path for each set of PLINK's genotypes. Anything else gives an empty list.
    """
    if isinstance(given, list | tuple):
        if not given or not all(isinstance(path, str | os.PathLike) for path in given):
            raise InputError(f"A list of {role} must hold one or more paths.")
        paths = []
        for path in given:
            paths += _several_paths(path, role) or [Path(path)]
        return paths
    if not isinstance(given, str | os.PathLike):
        return []

    def main_file(path: Path) -> Path:
        return _genotype_files(path)[0] if role == "genotypes" else path

    pattern = Path(given).expanduser()
    if main_file(pattern).exists() or not re.search(r"[*?\[]", str(pattern)):
        return []
    matches = map(Path, glob.glob(str(pattern)))  # noqa: PTH207
    main_files = {main_file(path) for path in matches if path.suffix not in _COMPANIONS}
    if not main_files:
        raise InputError(f"No file of {role} matches {pattern}.")
    return sorted(main_files, key=lambda path: natural_order(str(path)))


@dataclass
class Provenance:
    """A Provenance records, for run.json, each input's name and checksum and the readers' notes."""

    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, source: Source, is_indexed: bool = False) -> None:
        self.inputs[source.title] = source.provenance(is_indexed)
        self.notes += [f"{source.title}: {note}" for note in dict.fromkeys(source.notes)]

    def add_names(self, role: str, names: pd.Index) -> None:
        digest = hashlib.sha256(repr(sorted(names)).encode())
        self.inputs[role] = {"name": f"{len(names):,} names", "sha256": digest.hexdigest()}
