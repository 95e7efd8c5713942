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
from causeqtl.data.cross import PartialCalls
from causeqtl.formats.crosses.design import is_male, is_reverse
from causeqtl.formats.tables.delimited import DelimitedFile, read_lines

CONTROL_SUFFIXES = (".json", ".yaml", ".yml")
# The copies of the second parent's allele that qtl2's codes 1, 2 and 3 stand for.
_COPIES = {
    **dict.fromkeys(("f2", "ail", "bc", "bcsft"), (0, 1, 2)),
    **dict.fromkeys(("riself", "risib", "dh", "haploid"), (0, 2, 2)),
}
_USUAL_CODES = "012345", "-AHBDC"  # if the control file lists none
_NOT_BB, _NOT_AA = 4, 5  # the codes of dominant markers
# The column of cross_info that holds the direction. Other crosses list generations or founders.
_DIRECTION_COLUMN = {"f2": 0, "bcsft": 0, "risib": 0, "ail": 1}
MAP_UNITS = {"pmap": "Mb", "gmap": "cM"}


@dataclass(frozen=True)
class Cross:
    """A Cross holds the tables of an experimental cross, and serves as any input that it has.

    `codes` is (samples, markers). `markers` is indexed by marker ID, and the rest by sample ID.
    """

    kind: str  # qtl2's crosstype
    codes: (
        pd.DataFrame
    )  # 1, 2 or 3 at each marker, or 4 or 5 if it is dominant; anything else is missing
    markers: pd.DataFrame  # chromosome; and Mb, cM or both
    phenotypes: pd.DataFrame | None = None
    covariates: pd.DataFrame | None = None
    sex: pd.Series | None = None
    alleles: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    info: pd.DataFrame | None = None  # qtl2's cross_info

    def stated(self) -> dict[str, pd.Series]:
        """Return the samples' `sex` and direction `pgm`, as declared or else as the covariates say.

        qtl2 makes all samples female and forward if it was told nothing, so a column of the
        covariates also goes before a declaration that does not vary.
        """
        stated = {} if self.sex is None else {"sex": self.sex}
        if (direction := self._info(_DIRECTION_COLUMN.get(self.kind))) is not None:
            stated["pgm"] = direction
        for name, column in () if self.covariates is None else self.covariates.items():
            if (key := design_role(name)) and (key not in stated or stated[key].nunique() < 2):
                stated[key] = column
        return stated

    def generations(self) -> pd.Series | None:
        return self._info(0) if self.kind == "ail" else None

    def _info(self, position: int | None) -> pd.Series | None:
        if self.info is None or position is None or position >= self.info.shape[1]:
            return None
        return self.info.iloc[:, position]

    def other_covariates(self) -> list[str]:
        """List the covariates that are neither the sex nor the direction."""
        stated = self.stated()
        return [
            name
            for name, column in (() if self.covariates is None else self.covariates.items())
            if not design_role(name)
            and not any(_same_groups(column, own) for own in stated.values())
        ]

    def partial_calls(self, markers: pd.Index, samples: pd.Index) -> PartialCalls:
        if _COPIES[self.kind] != (0, 1, 2):  # in inbred lines, such a code is no call
            return PartialCalls()
        codes = self.codes.loc[samples, markers].to_numpy(dtype=float, na_value=np.nan).T
        return PartialCalls.of(codes == _NOT_AA, codes == _NOT_BB)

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

    def table(self, role: str, source: str, chosen: bool = False) -> pd.DataFrame:
        """Return the table for one role. Covariates that are `chosen` by name may be traits too."""
        if role == "genotypes":
            return self.genotypes(source)
        held = [own for own in (self.covariates, self.phenotypes) if own is not None]
        if role == "covariates" and chosen and held:
            both = pd.concat(held, axis=1)
            return both.loc[:, ~both.columns.duplicated()]
        if role == "covariates" and self.covariates is not None:
            return self.usable_covariates()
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


def design_role(column: str) -> str | None:
    """Say whether a column of this name holds the "sex", the direction "pgm", or neither."""
    return "sex" if SEX_COLUMN.fullmatch(column) else "pgm" if column.lower() == "pgm" else None


def _same_groups(one: pd.Series, other: pd.Series) -> bool:
    return np.array_equal(pd.factorize(one)[0], pd.factorize(other.reindex(one.index))[0])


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
    male = is_male(traits[named["sex"]]) if "sex" in named else None
    reverse = is_reverse(traits[named["pgm"]]) if "pgm" in named and kind != "bc" else None
    if on_x and kind in ("f2", "bc", "bcsft"):
        own = codes[on_x].to_numpy().T
        turned = (own == 1) & (False if reverse is None else reverse)
        codes[on_x] = np.where(
            np.where(False if male is None else male, own == 2, turned), 3, own
        ).T
    stated = next(filter(SEX_COLUMN.fullmatch, traits), None)
    sex = None if stated is None else traits[stated].astype(object).map(checks.identifier)
    info = None if reverse is None else pd.DataFrame({"pgm": reverse * 1.0}, samples)
    return Cross(kind, codes, markers, traits if traits.shape[1] else None, None, sex, info=info)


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
    meanings = meanings or {
        word: float(code) for own in _USUAL_CODES for code, word in enumerate(own)
    }
    numbers, words = pd.factorize(written.to_numpy().ravel())
    codes = np.array([*(meanings.get(word, np.nan) for word in words), np.nan])[numbers]
    if unknown := [word for word in words if word not in meanings]:
        lacking = f"the genotypes {examples(unknown)}, which its control file does not define"
        if 2 * np.isfinite(codes).sum() < (numbers >= 0).sum():
            raise InputError(f"{source} mostly has {lacking}. List them there, under genotypes.")
        notes.append(f"read as missing, as qtl2 does, {lacking}")
    codes = codes.reshape(written.shape)

    markers = pd.DataFrame(index=written.columns.unique().rename("marker"))
    for key, unit in MAP_UNITS.items():
        if (places := table(key, axis=0)) is not None:
            known = places.reindex(markers.index)
            markers["chromosome"] = known.iloc[:, 0].fillna(markers.get("chromosome", np.nan))
            markers[unit] = known.iloc[:, 1]
    if "x_chr" in control and "chromosome" in markers:
        markers["chromosome"] = markers["chromosome"].replace(str(control["x_chr"]), "X")

    def declared(key: str) -> pd.DataFrame | None:
        """Read sex or cross_info, from a file of its own or from columns of the covariates."""
        entry = control.get(key) or {}
        entry = dict(entry) if isinstance(entry, dict) else {"file": entry}
        file, columns = entry.pop("file", None), checks.names(entry.pop("covar", []))
        if file is not None:
            return _decoded(table(key, file), entry, f"{source}: its {key}")
        if lacking := [name for name in columns if covariates is None or name not in covariates]:
            raise InputError(
                f"{source} takes its {key} from {examples(lacking)}, which its covar file lacks."
            )
        if covariates is None or not columns:
            return None
        return _decoded(covariates[columns], entry, f"{source}: its {key}")

    sex = declared("sex")
    return Cross(
        control["crosstype"],
        pd.DataFrame(codes, written.index, written.columns),
        markers,
        table("pheno"),
        covariates,
        None if sex is None else sex.iloc[:, 0],
        checks.names(control.get("alleles", [])),
        files,
        declared("cross_info"),
    )


def _decoded(
    written: pd.DataFrame | None, codes: Mapping[str, object], what: str
) -> pd.DataFrame | None:
    """Translate a table by the codes that the control file gives for it, if it gives any."""
    if written is None or not codes:
        return written
    if unknown := [
        w for w in pd.unique(written.to_numpy().ravel()) if pd.notna(w) and w not in codes
    ]:
        raise InputError(f"{what} has {examples(unknown)}, which the control file does not define.")
    return written.map(lambda word: checks.identifier(codes[word]), na_action="ignore")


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
