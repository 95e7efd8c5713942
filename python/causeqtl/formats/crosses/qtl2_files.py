"""Read a qtl2 cross from its control file in JSON or YAML, or from a zip file that holds one."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import yaml

from causeqtl.base import checks
from causeqtl.base.errors import InputError, examples, reading
from causeqtl.formats.crosses.qtl2 import Cross
from causeqtl.formats.tables.delimited import DelimitedFile, read_lines

CONTROL_SUFFIXES = (".json", ".yaml", ".yml")
MAP_UNITS = {"pmap": "Mb", "gmap": "cM"}
# qtl2's code for each genotype, if the control file lists none.
_USUAL_CODES = {
    **{str(code): float(code) for code in range(6)},
    **{"-": 0.0, "A": 1.0, "H": 2.0, "B": 3.0, "D": 4.0, "C": 5.0},
}


def read_cross(path: Path, source: str, notes: list[str]) -> Cross:
    """Read the cross that a control file describes, or the one in a zip file."""
    with reading(source):
        if path.suffix.lower() != ".zip":
            return _CrossReader(path, None, source, notes).cross()
        with zipfile.ZipFile(path) as archive:
            return _CrossReader(path, archive, source, notes).cross()


class _CrossReader:
    """A _CrossReader reads the tables that a control file names, from beside that file."""

    def __init__(
        self, path: Path, archive: zipfile.ZipFile | None, source: str, notes: list[str]
    ) -> None:
        self._archive = archive
        self._source = source
        self._notes = notes
        self._files = [path]  # all that have been opened, for the checksum
        if archive is None:
            self._control_path: Path | PurePosixPath = path
            text = path.read_bytes()
        else:
            self._control_path = _control_within(archive, source)
            text = archive.read(str(self._control_path))
        self._control = _parse_control(self._control_path.name, text, source)

    def cross(self) -> Cross:
        genotypes = self._table("geno")
        covariates = self._table("covar")
        assert genotypes is not None
        codes = self._codes(genotypes)
        markers = self._markers(genotypes.columns)
        sex = self._declared("sex", covariates)
        return Cross(
            kind=self._control["crosstype"],
            codes=codes,
            markers=markers,
            phenotypes=self._table("pheno"),
            covariates=covariates,
            sex=None if sex is None else sex.iloc[:, 0],
            alleles=checks.names(self._control.get("alleles", [])),
            files=self._files,
            info=self._declared("cross_info", covariates),
        )

    def _codes(self, genotypes: pd.DataFrame) -> pd.DataFrame:
        """Translate the genotypes as written into qtl2's codes, with NaN for any undefined."""
        defined = self._control.get("genotypes", {})
        meanings = {word: float(code) for word, code in defined.items()} or _USUAL_CODES
        word_of_cell, words = pd.factorize(genotypes.to_numpy().ravel())
        code_of_word = [meanings.get(word, np.nan) for word in words]
        codes = np.array([*code_of_word, np.nan])[word_of_cell]  # a missing cell's word is -1
        unknown = [word for word in words if word not in meanings]
        if unknown:
            lacking = f"the genotypes {examples(unknown)}, which its control file does not define"
            if 2 * np.isfinite(codes).sum() < (word_of_cell >= 0).sum():
                raise InputError(
                    f"{self._source} mostly has {lacking}. List them there, under genotypes."
                )
            self._notes.append(f"read as missing, as qtl2 does, {lacking}")
        return pd.DataFrame(codes.reshape(genotypes.shape), genotypes.index, genotypes.columns)

    def _markers(self, ids: pd.Index) -> pd.DataFrame:
        """Give the markers their chromosome and positions, from the physical and genetic maps."""
        markers = pd.DataFrame(index=ids.unique().rename("marker"))
        for key, unit in MAP_UNITS.items():
            places = self._table(key, axis=0)
            if places is not None:
                places = places.reindex(markers.index)
                markers["chromosome"] = places.iloc[:, 0].fillna(markers.get("chromosome", np.nan))
                markers[unit] = places.iloc[:, 1]
        if "x_chr" in self._control and "chromosome" in markers:
            markers["chromosome"] = markers["chromosome"].replace(str(self._control["x_chr"]), "X")
        return markers

    def _declared(self, key: str, covariates: pd.DataFrame | None) -> pd.DataFrame | None:
        """Read sex or cross_info, from a file of its own or from columns of the covariates."""
        entry = self._control.get(key) or {}
        # Apart from `file` and `covar`, the entry says what each word of that table stands for.
        meanings = dict(entry) if isinstance(entry, dict) else {"file": entry}
        file = meanings.pop("file", None)
        columns = checks.names(meanings.pop("covar", []))
        subject = f"{self._source}: its {key}"
        if file is not None:
            return _decoded(self._table(key, file), meanings, subject)
        lacking = [name for name in columns if covariates is None or name not in covariates]
        if lacking:
            raise InputError(
                f"{self._source} takes its {key} from {examples(lacking)}, which its covar file "
                "lacks."
            )
        if covariates is None or not columns:
            return None
        return _decoded(covariates[columns], meanings, subject)

    def _table(self, key: str, file_names: object = None, axis: int = 1) -> pd.DataFrame | None:
        """Join along `axis` the files that the control file lists under `key`, or those named."""
        file_names = file_names or self._control.get(key)
        if file_names is None:
            return None
        parts = [self._read_file(name) for name in checks.names(file_names)]
        if str(self._control.get(f"{key}_transposed")).lower() in ("true", "yes"):
            parts = [part.T for part in parts]
        return pd.concat(parts, axis=axis)

    def _read_file(self, name: str) -> pd.DataFrame:
        """Read one file as text indexed by its first column, skipping comment lines."""
        source = f"{self._source}, in {name}"
        path = self._locate(name)
        if not path.exists():
            raise InputError(f"{source}: there is no such file.")
        lines = read_lines(path, source)
        comment = str(self._control.get("comment.char", "#"))
        if comment:
            lines = [(number, text) for number, text in lines if not text.startswith(comment)]
        file = DelimitedFile(lines, source, self._notes)
        rows = file.frame().to_numpy(object)
        ids = pd.Index(rows[:, 0], dtype=object)
        columns = pd.Index(file.header[1:], dtype=object)
        cells = pd.DataFrame(rows[:, 1:], ids, columns, dtype=object)
        if cells.empty:
            raise InputError(f"{source}: it holds no values.")
        missing = ["", *checks.names(self._control.get("na.strings", ["NA", "-"]))]
        return cells.mask(cells.isin(missing))

    def _locate(self, name: str) -> Path | zipfile.Path:
        location = self._control_path.parent / name
        if self._archive is not None:
            return zipfile.Path(self._archive, str(location))
        self._files.append(Path(location))
        return Path(location)


def _control_within(archive: zipfile.ZipFile, source: str) -> PurePosixPath:
    """Find the one control file in a zip file, ignoring hidden files."""
    members = [PurePosixPath(name) for name in archive.namelist()]
    visible = [member for member in members if not member.name.startswith(".")]
    controls = [member for member in visible if member.suffix.lower() in CONTROL_SUFFIXES]
    if len(controls) != 1:
        raise InputError(
            f"{source} is a zip file with {len(controls)} JSON or YAML files. A qtl2 cross "
            "has one; unpack any other archive."
        )
    return controls[0]


def _parse_control(name: str, text: bytes, source: str) -> dict[str, Any]:
    # YAML is read as plain text, or it would take a genotype called N or Y for a Boolean.
    is_json = name.lower().endswith(".json")
    control = json.loads(text) if is_json else yaml.load(text, yaml.BaseLoader)
    if not isinstance(control, dict) or not {"crosstype", "geno"} <= control.keys():
        raise InputError(f"{source} is no qtl2 control file: it lacks crosstype or geno.")
    return control


def _decoded(
    table: pd.DataFrame | None, meanings: Mapping[str, object], subject: str
) -> pd.DataFrame | None:
    """Translate a table's words by the meanings that the control file gives, if it gives any."""
    if table is None or not meanings:
        return table
    words = pd.unique(table.to_numpy().ravel())
    unknown = [word for word in words if pd.notna(word) and word not in meanings]
    if unknown:
        raise InputError(
            f"{subject} has {examples(unknown)}, which the control file does not define."
        )
    return table.map(lambda word: checks.identifier(meanings[word]), na_action="ignore")
