"""Hold an experimental cross in qtl2's coding, whether it came from qtl2's files or from R."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.errors import InputError
from causeqtl.data.covariates import SEX_COLUMN
from causeqtl.data.cross import PartialCalls
from causeqtl.formats.crosses.design import is_male, is_reverse

# The copies of the second parent's allele that qtl2's codes 1, 2 and 3 stand for.
_COPIES = {
    **dict.fromkeys(("f2", "ail", "bc", "bcsft"), (0, 1, 2)),
    **dict.fromkeys(("riself", "risib", "dh", "haploid"), (0, 2, 2)),
}
# The codes of dominant markers.
_NOT_BB = 4
_NOT_AA = 5
# The column of cross_info that holds the direction. Other crosses list generations or founders.
_DIRECTION_COLUMN = {"f2": 0, "bcsft": 0, "risib": 0, "ail": 1}


@dataclass(frozen=True)
class Cross:
    """A Cross holds the tables of an experimental cross, and serves as any input that it has.

    `codes` is (samples, markers). `markers` is indexed by marker ID, and the rest by sample ID.
    """

    kind: str  # qtl2's crosstype
    codes: pd.DataFrame  # 1, 2 or 3, or 4 or 5 at a dominant marker; anything else is missing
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
        direction = self._info(_DIRECTION_COLUMN.get(self.kind))
        if direction is not None:
            stated["pgm"] = direction
        if self.covariates is not None:
            for name, column in self.covariates.items():
                role = design_role(name)
                if role and (role not in stated or stated[role].nunique() < 2):
                    stated[role] = column
        return stated

    def generations(self) -> pd.Series | None:
        """Return each sample's generation, if the cross is an advanced intercross."""
        return self._info(0) if self.kind == "ail" else None

    def _info(self, position: int | None) -> pd.Series | None:
        if self.info is None or position is None or position >= self.info.shape[1]:
            return None
        return self.info.iloc[:, position]

    def other_covariates(self) -> list[str]:
        """List the covariates that are neither the sex nor the direction."""
        if self.covariates is None:
            return []
        design = self.stated().values()
        others = []
        for name, column in self.covariates.items():
            if not design_role(name) and not any(_same_groups(column, stated) for stated in design):
                others.append(name)
        return others

    def partial_calls(self, markers: pd.Index, samples: pd.Index) -> PartialCalls:
        """List the calls of dominant markers, among these markers and samples."""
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
        held = [table for table in (self.covariates, self.phenotypes) if table is not None]
        if role == "covariates" and chosen and held:
            joined = pd.concat(held, axis=1)
            return joined.loc[:, ~joined.columns.duplicated()]
        if role == "covariates" and self.covariates is not None:
            return self.usable_covariates()
        tables = {
            "markers": self.markers,
            "phenotypes": self.phenotypes,
            "expression": self.phenotypes,
        }
        table = tables.get(role)
        if table is None:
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
    if SEX_COLUMN.fullmatch(column):
        return "sex"
    return "pgm" if column.lower() == "pgm" else None


def _same_groups(one: pd.Series, other: pd.Series) -> bool:
    """Say whether two columns divide the samples in the same way, whatever their labels."""
    return np.array_equal(pd.factorize(one)[0], pd.factorize(other.reindex(one.index))[0])


def _is_numeric(column: pd.Series) -> bool:
    return bool(pd.to_numeric(column.dropna(), errors="coerce").notna().all())


def from_rqtl(
    kind: str, codes: pd.DataFrame, markers: pd.DataFrame, traits: pd.DataFrame, on_x: list[str]
) -> Cross:
    """Make a Cross from the parts of an R/qtl cross object, whose `codes` is (samples, markers).

    `on_x` lists the markers on the X chromosome.
    """
    named = {str(name).lower(): name for name in traits}
    ids = traits.pop(named["id"]) if "id" in named else pd.Series(range(1, len(traits) + 1))
    samples = pd.Index(checks.names(ids), dtype=object, name="sample")
    codes = codes.astype(float).set_axis(samples)
    traits = traits.set_axis(samples)
    male = is_male(traits[named["sex"]]) if "sex" in named else None
    reverse = is_reverse(traits[named["pgm"]]) if "pgm" in named and kind != "bc" else None
    if on_x and kind in ("f2", "bc", "bcsft"):
        codes[on_x] = _recoded_x(codes[on_x].to_numpy(), male, reverse)
    sex_column = next(filter(SEX_COLUMN.fullmatch, traits), None)
    sex = None if sex_column is None else traits[sex_column].astype(object).map(checks.identifier)
    info = None if reverse is None else pd.DataFrame({"pgm": reverse.astype(float)}, samples)
    phenotypes = traits if traits.shape[1] else None
    return Cross(kind, codes, markers, phenotypes, sex=sex, info=info)


def _recoded_x(codes: Floats, male: Mask | None, reverse: Mask | None) -> Floats:
    """Recode R/qtl's genotypes on X, (samples, markers), as qtl2's 1 (AA), 2 (AB) and 3 (BB).

    R/qtl writes a sample's two possible genotypes as 1 and 2. A male's 2 is BY, and the 1 of a
    female of the reverse direction is BB.
    """
    code_of_bb = np.full(len(codes), np.nan)  # a female of the forward direction is never BB
    if reverse is not None:
        code_of_bb[reverse] = 1
    if male is not None:
        code_of_bb[male] = 2
    return np.where(codes == code_of_bb[:, np.newaxis], 3, codes)
