"""Each sample's sex, which an X-linked SNP would otherwise stand in for."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.panel import Panel, common_rows, draw_panel, standardised
from causeqtl.data.covariates import SEX_COLUMN
from causeqtl.study import Study

SEX_CHROMOSOMES = ("X", "Z")
PANEL_SIZE = 500
# Above zero, for genotyping errors and the pseudo-autosomal regions.
MOST_OF_USUAL_SHARE = 0.2
MOST_MISTAKEN = 0.01  # the chance that two X chromosomes look like one
CLEAR_DEFICIT = 0.2  # of heterozygotes, against Hardy and Weinberg


@dataclass(frozen=True)
class Sex:
    """This is what is known of the samples' sex, and what is to be done about it."""

    columns: dict[str, pd.Series] = field(default_factory=dict)  # to adjust for
    from_genotypes: bool = False
    # SNPs that reflect a sex which could not be told.
    confounded: Indices = field(default_factory=lambda: np.empty(0, np.intp))


def find_sex(study: Study, rows: Indices, covariates: pd.DataFrame, panel: Panel) -> Sex:
    """Takes the sex of these `rows` from the files or else from X, unless it is a covariate."""
    chromosomes = study.markers.get("chromosome", pd.Series())
    on_x = np.flatnonzero(chromosomes.isin(SEX_CHROMOSOMES))
    stated = study.stated_sex.iloc[rows]
    # In a cross, the paternal grandmother decides which X genotypes a female can have.
    columns = {"pgm": stated["pgm"].fillna("unknown")} if "pgm" in stated and len(on_x) else {}
    if any(SEX_COLUMN.fullmatch(name) for name in covariates):
        return Sex(columns)

    sex = stated.get("sex", pd.Series(index=stated.index, dtype=object))
    sex = sex if sex.nunique() == 2 else sex.mask(sex.notna())
    if sex.notna().all():
        return Sex({"sex": sex} | columns)
    linked = np.rint(draw_panel(study, rows, PANEL_SIZE, on_x).dosages) if len(on_x) else None
    single = _unlabelled_single_x(np.rint(panel.dosages)) if linked is None else _single_x(linked)
    if single is not None:
        guessed = pd.Series(np.where(single, "one X", "two X"), sex.index, dtype=object)
        return Sex({"sex": sex.fillna(guessed)} | columns, sex.isna().all())

    if sex.notna().any():
        columns = {"sex": sex.fillna("unknown")} | columns
    if linked is None or sex.isna().mean() < 0.05 or not _mixes_sexes(linked, panel, covariates):
        return Sex(columns)
    return Sex(columns, confounded=on_x)


def _single_x(calls: Floats) -> Mask | None:
    """Marks the samples with one X, if the X-linked (SNPs, samples) show that clearly.

    They lack heterozygotes if one copy is written as 2; and they lack 2s if it is written as 1.
    """
    if len(calls) < 2:
        return None
    called = (calls >= 0).sum(axis=0)
    for absent in (1, 2):
        shares = (calls == absent).sum(axis=0) / np.maximum(called, 1)
        usual = (shares**2).sum() / max(shares.sum(), 1e-9)  # among those that have any
        single = (shares <= MOST_OF_USUAL_SHARE * usual) & (called > 0)
        if min(single.sum(), (~single).sum()) < max(3, 0.02 * len(single)):
            continue
        if (1 - usual) ** _independent_snps(calls[:, ~single]) < MOST_MISTAKEN:
            return np.asarray(single)
    return None


def _unlabelled_single_x(calls: Floats) -> Mask | None:
    """Where no chromosome is called X, its SNPs stand out by their lack of heterozygotes."""
    deficits = _deficits(calls)
    suspect = (deficits > max(CLEAR_DEFICIT, 3 / np.sqrt(calls.shape[1]))) & (deficits < 0.95)
    if (single := _single_x(calls[suspect])) is None:
        return None
    # Inbreeding would show in the other samples, or in the other SNPs too.
    rest = [calls[suspect][:, ~single], calls[~suspect][:, single]]
    outbred = all(np.median(_deficits(part)) < CLEAR_DEFICIT for part in rest if len(part))
    return single if outbred else None


def _mixes_sexes(calls: Floats, panel: Panel, covariates: pd.DataFrame) -> bool:
    """Says whether X has some heterozygotes but too few, in a way that no covariate explains."""
    heterozygous = (calls == 1).sum(axis=0)
    if not heterozygous.any():
        return False
    for _, column in covariates.select_dtypes(exclude=float).items():
        means = pd.Series(heterozygous).groupby(column.to_numpy()).mean()
        if len(means) == 2 and means.min() <= MOST_OF_USUAL_SHARE * means.max():
            return False
    inbred = len(panel.dosages) and np.median(_deficits(np.rint(panel.dosages))) > 0.8
    return not inbred and bool(np.median(_deficits(calls)) > CLEAR_DEFICIT)


def _deficits(calls: Floats) -> Floats:
    """Gives each of (SNPs, samples) its deficit of heterozygotes, the inbreeding coefficient F."""
    called = np.maximum((calls >= 0).sum(axis=1), 1)
    frequency = np.nansum(calls, axis=1) / (2 * called)
    expected = 2 * frequency * (1 - frequency) * called
    return np.asarray(1 - (calls == 1).sum(axis=1) / np.maximum(expected, 1e-9))


def _independent_snps(calls: Floats) -> float:
    """Gives the effective number of independent SNPs among (SNPs, samples)."""
    rows = standardised(calls[common_rows(calls)])
    count, samples = rows.shape
    squares = ((rows @ rows.T / samples) ** 2).sum() - count * (count - 1) / samples
    return float(count**2 / max(squares, count, 1))
