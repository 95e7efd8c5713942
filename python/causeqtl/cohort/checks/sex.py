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
BEYOND_DOUBT = 1e-6  # the same, with room for the error of that estimate in a cross
CLEAR_DEFICIT = 0.2  # of heterozygotes, against Hardy and Weinberg
INBRED = 0.8  # a deficit beyond which the heterozygotes may be miscalls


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
    if len(on_x) and chromosomes.isin(["IX", "XI"]).any():  # X is then a Roman ten, as in yeast
        on_x = on_x[:0]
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
    others = ~np.isin(panel.rows, on_x)
    autosomes = np.rint(panel.dosages[others])
    if linked is None:
        single = _unlabelled_single_x(autosomes)
    else:
        single = _single_x(linked, autosomes, panel.chromosomes[others])
    if single is not None:
        guessed = pd.Series(np.where(single, "one X", "two X"), sex.index, dtype=object)
        return Sex({"sex": sex.fillna(guessed)} | columns, sex.isna().all())

    if sex.notna().any():
        columns = {"sex": sex.fillna("unknown")} | columns
    if linked is None or sex.isna().mean() < 0.05:
        return Sex(columns)
    # A cross keeps markers that only some samples were typed for, so those count here.
    typed = np.rint(draw_panel(study, rows, PANEL_SIZE, on_x, most_missing=0.9).dosages)
    mixed = len(typed) and _mixes_sexes(typed, autosomes, covariates)
    return Sex(columns, confounded=on_x) if mixed else Sex(columns)


def _single_x(calls: Floats, autosomes: Floats, chromosomes: Indices) -> Mask | None:
    """Marks the samples with one X, if the X-linked (SNPs, samples) show that clearly.

    They lack heterozygotes if one copy is written as 2; and they lack 2s if it is written as 1.
    Their `autosomes`, which lie on these `chromosomes`, must show no such lack.
    """
    if len(calls) < 2:
        return None
    for absent in (1, 2):
        single, usual = _lacking(calls, absent)
        if min(single.sum(), (~single).sum()) < _fewest(len(single)):
            continue
        # Two X chromosomes pair as autosomes do, except in inbred lines, haploids and crosses.
        double = calls[:, ~single]
        gap = _usual_deficit(double) - max(_usual_deficit(autosomes[:, ~single]), 0)
        diploid = _usual_deficit(double) < INBRED and abs(gap) < CLEAR_DEFICIT
        if not diploid or _lack_it_too(single, autosomes, absent):
            continue
        mistaken = (1 - usual) ** _independent_snps(double)
        by_chance = [
            _lacking(autosomes[chromosomes == own], absent)[0].mean()
            for own in np.unique(chromosomes)
        ]
        unusual = single.mean() > 2 * np.median(by_chance or [0])
        if mistaken < (MOST_MISTAKEN if unusual else BEYOND_DOUBT):
            return _widened(single, _shares(calls, absent))
    return None


def _widened(single: Mask, shares: Floats) -> Mask:
    """Adds the samples that lie nearer to the marked ones, in each group's median deviations.

    With uncertain genotypes, one X seems to have some heterozygotes.
    """
    lower = single | (shares < np.median(shares[~single]) / 2)
    if 2 * single.sum() < lower.sum() or lower.all():
        return single
    distances = [np.abs(shares - np.median(shares[group])) for group in (lower, ~lower)]
    low, high = np.median(distances[0][lower]), np.median(distances[1][~lower])
    return np.asarray(single | (lower & (distances[0] * high < distances[1] * low)))


def _lacking(calls: Floats, absent: int) -> tuple[Mask, float]:
    """Marks the samples of (SNPs, samples) that all but lack a call, and gives its usual share."""
    shares = _shares(calls, absent)
    usual = (shares**2).sum() / max(shares.sum(), 1e-9)  # among those that have any
    return (shares <= MOST_OF_USUAL_SHARE * usual) & (calls >= 0).any(axis=0), float(usual)


def _lack_it_too(marked: Mask, autosomes: Floats, absent: int) -> bool:
    """Says whether the marked samples have under half the others' share of a call."""
    shares = _shares(autosomes, absent)
    return bool(2 * shares[marked].mean() < shares[~marked].mean())


def _shares(calls: Floats, call: int) -> Floats:
    return np.asarray((calls == call).sum(axis=0) / np.maximum((calls >= 0).sum(axis=0), 1))


def _fewest(samples: int) -> float:
    """Gives the number of samples that it takes to show a sex."""
    return max(3, 0.02 * samples)


def _clear_deficit(samples: int) -> float:
    """Gives the deficit of heterozygotes that is three standard errors, and matters."""
    return float(max(CLEAR_DEFICIT, 3 / np.sqrt(samples)))


def _unlabelled_single_x(calls: Floats) -> Mask | None:
    """Where no chromosome is called X, its SNPs stand out by their lack of heterozygotes."""
    deficits = _deficits(calls)
    suspect = (deficits > _clear_deficit(calls.shape[1])) & (deficits < 0.95)
    rest = calls[~suspect]
    if (single := _single_x(calls[suspect], rest, np.zeros(len(rest), np.intp))) is None:
        return None
    # Inbreeding would show in the other samples, or in the other SNPs too.
    parts = calls[suspect][:, ~single], rest[:, single]
    return single if max(map(_usual_deficit, parts)) < CLEAR_DEFICIT else None


def _mixes_sexes(calls: Floats, autosomes: Floats, covariates: pd.DataFrame) -> bool:
    """Says whether X shows two sexes, in a way that neither autosomes nor covariates explain."""
    heterozygous, samples = (calls == 1).sum(axis=0), int(np.median((calls >= 0).sum(axis=1)))
    deficit, inbreeding = _usual_deficit(calls), max(_usual_deficit(autosomes), 0)
    females = (heterozygous >= 3) & (_shares(calls, 1) > 0.25)
    if inbreeding > INBRED:
        return False
    if deficit > INBRED and females.sum() < _fewest(samples):
        return False
    for _, column in covariates.select_dtypes(exclude=float).items():
        means = pd.Series(heterozygous).groupby(column.to_numpy()).mean()
        if len(means) == 2 and means.min() <= MOST_OF_USUAL_SHARE * means.max():
            return False
    return deficit - inbreeding > _clear_deficit(samples) or _has_sons(calls, autosomes)


def _has_sons(calls: Floats, autosomes: Floats) -> bool:
    """Says whether only samples without heterozygous calls have X's rarer homozygotes.

    So it is in a cross with a few males, whose females all got one allele from their father.
    """
    typed = (calls >= 0).any(axis=0)
    calls, autosomes = calls[:, typed], autosomes[:, typed]
    single = _lacking(calls, 1)[0]
    if single.all() or not single.any() or _lack_it_too(single, autosomes, 1):
        return False
    rarer = 2 * (np.nanmean(calls, axis=1, keepdims=True) < 1)
    rare, common = ((calls == call).mean(axis=0) > 0.25 for call in (rarer, 2 - rarer))
    if rare.sum() < _fewest(len(rare)) or not common.any():
        return False
    usual = (~single)[common].mean()
    unlikely = (1 - usual) ** (rare & single).sum() < MOST_MISTAKEN
    return bool(unlikely and (~single)[rare].mean() <= MOST_OF_USUAL_SHARE * usual)


def _usual_deficit(calls: Floats) -> float:
    return float(np.median(_deficits(calls))) if len(calls) else 0.0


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
