"""Read a qtl2 cross from a zip, JSON or YAML file, or take a cross object from R."""

import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import yaml

from causeqtl.base import checks
from causeqtl.base.errors import InputError, examples, reading
from causeqtl.data.covariates import SEX_COLUMN
from causeqtl.formats.tables.delimited import DelimitedFile, read_lines

CONTROL_SUFFIXES = (".json", ".yaml", ".yml")
# The copies of the second parent's allele that qtl2's codes 1, 2 and 3 stand for.
_COPIES = {
    **dict.fromkeys(("f2", "ail", "bc", "bcsft"), (0, 1, 2)),
    **dict.fromkeys(("riself", "risib", "dh", "haploid"), (0, 2, 2)),
}
MAP_UNITS = {"pmap": "Mb", "gmap": "cM"}


@dataclass(frozen=True)
class Cross:
    """A Cross holds the tables of an experimental cross, and serves as any input that it has.

    `codes` is (samples, markers). `markers` is indexed by marker ID, and the rest by sample ID.
    """

    kind: str  # qtl2's crosstype
    codes: pd.DataFrame  # 1, 2 or 3 at each marker; anything else is missing
    markers: pd.DataFrame  # chromosome; and Mb, cM or both
    phenotypes: pd.DataFrame | None = None
    covariates: pd.DataFrame | None = None
    sex: pd.Series | None = None
    alleles: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def genotypes(self, source: str) -> pd.DataFrame:
        """Return the counts of the second parent's allele as (samples, markers)."""
        if self.kind not in _COPIES:
            raise InputError(
                f"{source} is a cross of type {self.kind!r}, whose markers do not tell its "
                "parents apart. Compute the founder probabilities in R, and give that file as the "
                "genotypes and this one as the markers and phenotypes: cross <- qtl2::read_cross2("
                "file); saveRDS(qtl2::genoprob_to_alleleprob(qtl2::calc_genoprob(cross)), "
                "'probabilities.rds')"
            )
        codes = self.codes.to_numpy(dtype=float, na_value=np.nan)
        copies = np.select([codes == 1, codes == 2, codes == 3], _COPIES[self.kind], np.nan)
        return pd.DataFrame(copies, self.codes.index, self.codes.columns)

    def table(self, role: str, source: str, notes: list[str]) -> pd.DataFrame:
        if role == "genotypes":
            return self.genotypes(source)
        if role == "covariates" and self.covariates is not None:
            usable = self.usable_covariates()
            if len(others := self.covariates.columns.difference(usable.columns)):
                notes.append(
                    f"not taken as covariates, being incomplete or IDs: {examples(others)}"
                )
            return usable
        tables = {
            "markers": self.markers,
            "phenotypes": self.phenotypes,
            "expression": self.phenotypes,
        }
        if (table := tables.get(role)) is None:
            raise InputError(f"{source} is a cross, and holds no {role}.")
        return table

    def usable_covariates(self) -> pd.DataFrame:
        """Return the covariates that have no missing values and do not look like IDs.

        qtl2 keeps every remark on a sample among its covariates, and those would cost samples.
        """
        table = pd.DataFrame() if self.covariates is None else self.covariates
        labels = [
            name
            for name, column in table.items()
            if not _is_numeric(column) and 2 * column.nunique() > len(table)
        ]
        return table.drop(columns=labels).dropna(axis=1)


def _is_numeric(column: pd.Series) -> bool:
    return bool(pd.to_numeric(column.dropna(), errors="coerce").notna().all())


def from_rqtl(
    kind: str, codes: pd.DataFrame, markers: pd.DataFrame, traits: pd.DataFrame, on_x: list[str]
) -> Cross:
    """Make a Cross from the parts of an R/qtl cross object, whose `codes` is (samples, markers).

    For the markers `on_x`, R/qtl codes a sample's two possible genotypes as 1 and 2, so those are
    recoded by sex and cross direction.
    """
    named = {str(name).lower(): name for name in traits}
    ids = traits.pop(named["id"]) if "id" in named else pd.Series(range(1, len(traits) + 1))
    samples = pd.Index(checks.names(ids), dtype=object, name="sample")
    codes, traits = codes.astype(float).set_axis(samples), traits.set_axis(samples)
    stated = next(filter(SEX_COLUMN.fullmatch, traits), None)
    sex = None if stated is None else traits[stated].astype(object).map(checks.identifier)
    if on_x and kind in ("f2", "bc", "bcsft"):
        male = reverse = np.zeros((len(samples), 1), dtype=bool)
        if sex is not None:
            male = sex.str.lower().isin(["1", "m", "male"]).to_numpy()[:, np.newaxis]
        if "pgm" in named and kind != "bc":
            reverse = (traits[named["pgm"]].astype(float) == 1).to_numpy()[:, np.newaxis]
        own = codes[on_x].to_numpy()
        codes[on_x] = np.where(np.where(male, own == 2, reverse & (own == 1)), 3, own)
    return Cross(kind, codes, markers, traits if traits.shape[1] else None, None, sex)


def read_cross(path: Path, source: str, notes: list[str]) -> Cross:
    with reading(source):
        if path.suffix.lower() != ".zip":
            files = [path]

            def beside(name: str) -> Path:
                files.append(path.parent / name)
                return files[-1]

            control = _control(path.name, path.read_bytes(), source)
            return _read(control, beside, files, source, notes)
        with zipfile.ZipFile(path) as archive:
            names = [PurePosixPath(name) for name in archive.namelist()]
            visible = [name for name in names if not name.name.startswith(".")]
            controls = [name for name in visible if name.suffix.lower() in CONTROL_SUFFIXES]
            if len(controls) != 1:
                raise InputError(
                    f"{source} is a zip file with {len(controls)} JSON or YAML files. A qtl2 cross "
                    "has one; unpack any other archive."
                )
            (own,) = controls

            def within(name: str) -> zipfile.Path:
                return zipfile.Path(archive, str(own.parent / name))

            control = _control(own.name, archive.read(str(own)), source)
            return _read(control, within, [path], source, notes)


def _control(name: str, text: bytes, source: str) -> dict[str, Any]:
    # As plain text: YAML would otherwise take a genotype called N or Y for a boolean.
    is_json = name.lower().endswith(".json")
    control = json.loads(text) if is_json else yaml.load(text, yaml.BaseLoader)
    if not isinstance(control, dict) or not {"crosstype", "geno"} <= control.keys():
        raise InputError(f"{source} is no qtl2 control file: it lacks crosstype or geno.")
    return control


def _read(
    control: Mapping[str, Any],
    locate: Callable[[str], Path | zipfile.Path],
    files: list[Path],
    source: str,
    notes: list[str],
) -> Cross:
    def table(key: str, names: object = None, axis: int = 1) -> pd.DataFrame | None:
        if (names := names or control.get(key)) is None:
            return None
        parts = [
            _table(locate(name), control, f"{source}, in {name}", notes)
            for name in checks.names(names)
        ]
        turned = str(control.get(f"{key}_transposed")).lower() in ("true", "yes")
        return pd.concat([part.T if turned else part for part in parts], axis=axis)

    written, covariates = table("geno"), table("covar")
    assert written is not None
    meanings = {word: float(code) for word, code in control.get("genotypes", {}).items()}
    meanings = meanings or {str(code): float(code) for code in range(6)}
    numbers, words = pd.factorize(written.to_numpy().ravel())
    if unknown := [word for word in words if word not in meanings]:
        raise InputError(
            f"{source} has the genotypes {examples(unknown)}, "
            "which its control file does not define."
        )
    codes = np.array([*map(meanings.get, words), np.nan])[numbers].reshape(written.shape)

    markers = pd.DataFrame(index=written.columns.unique().rename("marker"))
    for key, unit in MAP_UNITS.items():
        if (places := table(key, axis=0)) is not None:
            known = places.reindex(markers.index)
            markers["chromosome"] = known.iloc[:, 0].fillna(markers.get("chromosome", np.nan))
            markers[unit] = known.iloc[:, 1]
    if "x_chr" in control and "chromosome" in markers:
        markers["chromosome"] = markers["chromosome"].replace(str(control["x_chr"]), "X")

    described, sex = control.get("sex"), None
    if isinstance(described, str) or (isinstance(described, dict) and "file" in described):
        own = table("sex", described if isinstance(described, str) else described["file"])
        sex = None if own is None else own.iloc[:, 0]
    elif isinstance(described, dict) and covariates is not None:
        sex = covariates.get(described.get("covar"))
    genotypes = pd.DataFrame(codes, written.index, written.columns)
    alleles = checks.names(control.get("alleles", []))
    return Cross(
        control["crosstype"], genotypes, markers, table("pheno"), covariates, sex, alleles, files
    )


def _table(
    path: Path | zipfile.Path, control: Mapping[str, Any], source: str, notes: list[str]
) -> pd.DataFrame:
    """Read one file of a cross as text indexed by its first column, skipping comment lines."""
    if not path.exists():
        raise InputError(f"{source}: there is no such file.")
    comment, lines = str(control.get("comment.char", "#")), read_lines(path, source)
    kept = [line for line in lines if not (comment and line[1].startswith(comment))]
    file = DelimitedFile(kept, source, notes)
    rows = file.frame().to_numpy(object)
    labels = (pd.Index(own, dtype=object) for own in (rows[:, 0], file.header[1:]))
    cells = pd.DataFrame(rows[:, 1:], *labels, dtype=object)
    if cells.empty:
        raise InputError(f"{source}: it holds no values.")
    return cells.mask(cells.isin(["", *checks.names(control.get("na.strings", ["NA", "-"]))]))
