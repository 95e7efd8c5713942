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
# A sample lacks a genotype if it has at most this part of the usual share. It is above zero to
# allow for genotyping errors and the pseudo-autosomal regions.
MOST_OF_USUAL_SHARE = 0.2
MOST_MISTAKEN = 0.01  # the chance that two X chromosomes look like one
BEYOND_DOUBT = 1e-6  # the same, with room for the error of that estimate in a cross
LEVEL = 0.001  # that chance makes so many samples look as if they had one
CLEAR_DEFICIT = 0.2  # of heterozygotes, against Hardy and Weinberg
INBRED = 0.8  # a deficit beyond which the heterozygotes may be miscalls


@dataclass(frozen=True)
class Sex:
    """Says what to adjust for on account of the samples' sex, and which SNPs to leave out."""

    columns: dict[str, pd.Series] = field(default_factory=dict)  # to adjust for
    from_genotypes: bool = False
    # The SNPs that reflect a sex which could not be told.
    confounded: Indices = field(default_factory=lambda: np.empty(0, np.intp))


def find_sex(study: Study, rows: Indices, covariates: pd.DataFrame, panel: Panel) -> Sex:
    """Takes the sex of these `rows` from the files or else from X, unless it is a covariate."""
    x_snps = _snps_on_x(study)
    stated = study.stated_sex.iloc[rows]
    direction = {}
    if "pgm" in stated and len(x_snps):
        # In a cross, the paternal grandmother decides which X genotypes a female can have.
        direction["pgm"] = stated["pgm"].fillna("unknown")
    if any(SEX_COLUMN.fullmatch(name) for name in covariates):
        return Sex(direction)

    sex = stated.get("sex", pd.Series(index=stated.index, dtype=object))
    if sex.nunique() != 2:  # unless the files name two sexes, all count as unknown
        sex = sex.mask(sex.notna())
    if sex.notna().all():
        return Sex({"sex": sex} | direction)

    is_autosomal = ~np.isin(panel.rows, x_snps)
    autosomes = np.rint(panel.dosages[is_autosomal])
    if len(x_snps):
        x_calls = np.rint(draw_panel(study, rows, PANEL_SIZE, x_snps).dosages)
        has_one_x = _single_x(x_calls, autosomes, panel.chromosomes[is_autosomal])
    else:
        has_one_x = _unlabelled_single_x(autosomes)
    if has_one_x is not None:
        inferred = pd.Series(np.where(has_one_x, "one X", "two X"), sex.index, dtype=object)
        return Sex({"sex": sex.fillna(inferred)} | direction, from_genotypes=sex.isna().all())

    columns = direction
    if sex.notna().any():
        columns = {"sex": sex.fillna("unknown")} | direction
    if not len(x_snps) or sex.isna().mean() < 0.05:
        return Sex(columns)
    # A cross keeps markers that only some samples were typed for, so those count here.
    sparse_calls = np.rint(draw_panel(study, rows, PANEL_SIZE, x_snps, most_missing=0.9).dosages)
    if len(sparse_calls) and _mixes_sexes(sparse_calls, autosomes, covariates):
        return Sex(columns, confounded=x_snps)
    return Sex(columns)


def _snps_on_x(study: Study) -> Indices:
    """Lists the SNPs on X or Z. There are none if X is a Roman ten, as in yeast."""
    chromosomes = study.markers.get("chromosome", pd.Series())
    x_snps = np.flatnonzero(chromosomes.isin(SEX_CHROMOSOMES))
    if len(x_snps) and chromosomes.isin(["IX", "XI"]).any():
        return x_snps[:0]
    return x_snps


def _single_x(calls: Floats, autosomes: Floats, chromosomes: Indices) -> Mask | None:
    """Marks the samples with one X, if the X-linked (SNPs, samples) show that clearly.

    They lack heterozygotes if one copy is written as 2; and they lack 2s if it is written as 1.
    Their `autosomes`, which lie on these `chromosomes`, must show no such lack.
    """
    if len(calls) < 2:
        return None
    for absent_call in (1, 2):
        has_one_x, usual_share = _lacking(calls, absent_call)
        has_two_x = ~has_one_x
        if min(has_one_x.sum(), has_two_x.sum()) < _fewest_of_a_sex(len(has_one_x)):
            continue
        two_x_calls = calls[:, has_two_x]
        if not _pairs_like_autosomes(two_x_calls, autosomes[:, has_two_x]):
            continue
        if _lack_it_on_autosomes(has_one_x, autosomes, absent_call):
            continue
        # Unless far fewer samples lack the call on every autosome, the proof must be stronger.
        is_unusual = _outnumber_autosomes(has_one_x, autosomes, chromosomes, absent_call)
        level = MOST_MISTAKEN if is_unusual else BEYOND_DOUBT
        if _is_unlikely_to_miss(usual_share, _independent_snps(two_x_calls), level):
            return _widened(has_one_x, _call_shares(calls, absent_call))
    return None


def _is_unlikely_to_miss(chance: float, trials: float, level: float) -> bool:
    """Says whether missing an event of this `chance` in all trials is less likely than `level`."""
    if trials == 0:
        return False
    if chance >= 1:
        return True
    return bool(trials * np.log1p(-chance) < np.log(level))


def _pairs_like_autosomes(x_calls: Floats, autosomes: Floats) -> bool:
    """Says whether X is as heterozygous as the autosomes, as two X chromosomes should be.

    Inbred lines, haploids and crosses fail this.
    """
    x_deficit = _usual_deficit(x_calls)
    inbreeding = max(_usual_deficit(autosomes), 0)
    return x_deficit < INBRED and abs(x_deficit - inbreeding) < CLEAR_DEFICIT


def _outnumber_autosomes(
    has_one_x: Mask, autosomes: Floats, chromosomes: Indices, absent_call: int
) -> bool:
    """Says whether the marked samples are clearly over twice those that lack a call on an autosome.

    Among relatives or with few markers, any chromosome can look as if some samples had one copy.
    """
    from scipy.special import bdtrc

    shares = [MOST_MISTAKEN]
    for chromosome in np.unique(chromosomes):
        lacking, _ = _lacking(autosomes[chromosomes == chromosome], absent_call)
        shares.append(lacking.mean())
    by_chance = min(2 * max(shares), 1)
    return bool(bdtrc(has_one_x.sum() - 1, len(has_one_x), by_chance) < LEVEL)


def _widened(has_one_x: Mask, shares: Floats) -> Mask:
    """Adds the samples whose share of the absent call is nearer to those with one X than two.

    With uncertain genotypes, one X seems to have some heterozygotes. Each distance is measured in
    its group's median deviations.
    """
    is_low = has_one_x | (shares < np.median(shares[~has_one_x]) / 2)
    if 2 * has_one_x.sum() < is_low.sum() or is_low.all():
        return has_one_x
    from_low = np.abs(shares - np.median(shares[is_low]))
    from_high = np.abs(shares - np.median(shares[~is_low]))
    low_deviation = np.median(from_low[is_low])
    high_deviation = np.median(from_high[~is_low])
    # The two ratios are compared without dividing, since either deviation may be 0.
    nearer_to_low = from_low * high_deviation < from_high * low_deviation
    return np.asarray(has_one_x | (is_low & nearer_to_low))


def _lacking(calls: Floats, absent_call: int) -> tuple[Mask, float]:
    """Marks the samples of (SNPs, samples) that all but lack a call, and gives its usual share."""
    shares = _call_shares(calls, absent_call)
    # Each sample is weighted by its share, so that those without the call do not count.
    usual_share = (shares**2).sum() / shares.sum() if shares.any() else 0.0
    is_typed = (calls >= 0).any(axis=0)
    return (shares <= MOST_OF_USUAL_SHARE * usual_share) & is_typed, float(usual_share)


def _lack_it_on_autosomes(marked: Mask, autosomes: Floats, absent_call: int) -> bool:
    """Says whether the marked samples have under half the others' share of a call."""
    shares = _call_shares(autosomes, absent_call)
    return bool(2 * shares[marked].mean() < shares[~marked].mean())


def _call_shares(calls: Floats, call: int) -> Floats:
    """Gives the share that one call has among each sample's calls."""
    return np.asarray((calls == call).sum(axis=0) / np.maximum((calls >= 0).sum(axis=0), 1))


def _fewest_of_a_sex(sample_count: int) -> float:
    """Gives the number of samples that it takes to show a sex."""
    return max(3, 0.02 * sample_count)


def _clear_deficit(sample_count: int) -> float:
    """Gives the deficit of heterozygotes that is three standard errors, and not negligible."""
    return float(max(CLEAR_DEFICIT, 3 / np.sqrt(sample_count)))


def _unlabelled_single_x(calls: Floats) -> Mask | None:
    """Marks the samples with one X where no chromosome has that name.

    The SNPs of X then stand out by their deficit of heterozygotes.
    """
    deficits = _deficits(calls)
    looks_x_linked = (deficits > _clear_deficit(calls.shape[1])) & (deficits < 0.95)
    x_calls = calls[looks_x_linked]
    autosomes = calls[~looks_x_linked]
    has_one_x = _single_x(x_calls, autosomes, np.zeros(len(autosomes), np.intp))
    if has_one_x is None:
        return None
    # Inbreeding would show in the other samples, or in the other SNPs too.
    of_other_samples = _usual_deficit(x_calls[:, ~has_one_x])
    of_other_snps = _usual_deficit(autosomes[:, has_one_x])
    return has_one_x if max(of_other_samples, of_other_snps) < CLEAR_DEFICIT else None


def _mixes_sexes(calls: Floats, autosomes: Floats, covariates: pd.DataFrame) -> bool:
    """Says whether X shows two sexes, in a way that neither autosomes nor covariates explain."""
    inbreeding = max(_usual_deficit(autosomes), 0)
    if inbreeding > INBRED:
        return False
    deficit = _usual_deficit(calls)
    sample_count = int(np.median((calls >= 0).sum(axis=1)))
    heterozygous_counts = (calls == 1).sum(axis=0)
    is_female = (heterozygous_counts >= 3) & (_call_shares(calls, 1) > 0.25)
    if deficit > INBRED and is_female.sum() < _fewest_of_a_sex(sample_count):
        return False
    for _, column in covariates.select_dtypes(exclude=float).items():
        means = pd.Series(heterozygous_counts).groupby(column.to_numpy()).mean()
        if len(means) == 2 and means.min() <= MOST_OF_USUAL_SHARE * means.max():
            return False  # this covariate is the sex under another name
    return deficit - inbreeding > _clear_deficit(sample_count) or _has_sons(calls, autosomes)


def _has_sons(calls: Floats, autosomes: Floats) -> bool:
    """Says whether only samples without heterozygous calls have X's rarer homozygotes.

    That is so in a cross with a few males, whose females all got one allele from their father.
    """
    is_typed = (calls >= 0).any(axis=0)
    x_calls = calls[:, is_typed]
    homozygous, _ = _lacking(x_calls, 1)
    if homozygous.all() or not homozygous.any():
        return False
    if _lack_it_on_autosomes(homozygous, autosomes[:, is_typed], 1):
        return False
    rarer_calls = np.where(np.nanmean(x_calls, axis=1, keepdims=True) < 1, 2, 0)
    has_rarer = (x_calls == rarer_calls).mean(axis=0) > 0.25
    has_commoner = (x_calls == 2 - rarer_calls).mean(axis=0) > 0.25
    if has_rarer.sum() < _fewest_of_a_sex(len(has_rarer)) or not has_commoner.any():
        return False
    heterozygous = ~homozygous
    usual_share = heterozygous[has_commoner].mean()
    if not _is_unlikely_to_miss(usual_share, (has_rarer & homozygous).sum(), MOST_MISTAKEN):
        return False
    return bool(heterozygous[has_rarer].mean() <= MOST_OF_USUAL_SHARE * usual_share)


def _usual_deficit(calls: Floats) -> float:
    return float(np.median(_deficits(calls))) if len(calls) else 0.0


def _deficits(calls: Floats) -> Floats:
    """Gives each row of (SNPs, samples) its deficit of heterozygotes, the inbreeding coefficient F.

    A monomorphic SNP has no heterozygotes to expect, and gets 1.
    """
    called = np.maximum((calls >= 0).sum(axis=1), 1)
    frequency = np.nansum(calls, axis=1) / (2 * called)
    expected = 2 * frequency * (1 - frequency) * called
    observed = (calls == 1).sum(axis=1)
    ratios = np.divide(observed, expected, out=np.zeros(len(calls)), where=expected > 0)
    return np.asarray(1 - ratios)


def _independent_snps(calls: Floats) -> float:
    """Gives the effective number of independent SNPs among (SNPs, samples)."""
    snps = standardised(calls[common_rows(calls)])
    snp_count, sample_count = snps.shape
    correlations = snps @ snps.T / sample_count
    by_chance = snp_count * (snp_count - 1) / sample_count
    sum_of_r2 = (correlations**2).sum() - by_chance
    return float(snp_count**2 / max(sum_of_r2, snp_count, 1))
