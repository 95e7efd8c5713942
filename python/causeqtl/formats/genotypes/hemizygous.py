"""Put dosages on X from 0 to 2 for the sex with one copy, where only its stated sex can show that.

A table, or a VCF with dosages alone, does not say who is haploid. But if males never exceed 1 along
most of X, while females do, their dosages count one chromosome.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices, Mask
from causeqtl.base.errors import counted
from causeqtl.data.covariates import SEX_COLUMN
from causeqtl.data.loci import MISSING_CALL, Loci, Reader, Values, as_dosages, blocks
from causeqtl.formats.crosses.design import design_levels, is_male
from causeqtl.formats.genotypes.ploidy import ROUNDING

LEVEL = 1e-6  # that a stretch on the scale of 0 to 2 looks as if it stopped at 1
# One sex lacks dosages above 1 if it has at most this part of the other's share of them. It is
# above zero to allow for samples whose sex is stated wrongly.
MOST_OF_USUAL_SHARE = 0.2
# Even with as many of each sex, it takes this many samples above 1 to reach LEVEL.
FEWEST_ABOVE_ONE = 10


def with_one_copy_doubled(
    loci: Loci, markers: pd.DataFrame, statements: list[pd.DataFrame], notes: list[str]
) -> Loci:
    """Double the males' dosages on X, or the females' on Z, wherever they run from 0 to 1.

    The first of the `statements`, tables by sample, that has a column of sex tells who is male.
    """
    if loci.coding.by_founder or "chromosome" not in markers:
        return loci
    sexes = _sexes(statements)
    if sexes is None:
        return loci
    males, females = sexes
    for chromosome, single, double in (("X", males, females), ("Z", females, males)):
        snps = _along(markers, chromosome)
        halved, samples = _halved(loci, snps, single, double)
        # The pseudo-autosomal regions are a small part of a sex chromosome.
        if len(halved) and 2 * len(halved) >= len(snps):
            loci = _doubled(loci, halved, samples)
            notes.append(
                f"genotypes: at {counted(len(halved), 'SNP')} on {chromosome}, put the haploid "
                f"dosages of {counted(int(samples.sum()), 'sample')} on the scale of 0 to 2"
            )
    return loci


def _sexes(statements: list[pd.DataFrame]) -> tuple[Mask, Mask] | None:
    """Mark the males and the females, if a table states both in words or in the usual codes."""
    for table in statements:
        for name in filter(SEX_COLUMN.fullmatch, table):
            sex = design_levels(table[name])
            if (sex == "2").any():  # PLINK's codes
                sex = sex.map({"1": "male", "2": "female"})
            male = is_male(sex)
            if male is not None and sex.nunique() == 2:
                is_stated = sex.notna().to_numpy()
                return male & is_stated, ~male & is_stated
    return None


def _along(markers: pd.DataFrame, chromosome: str) -> Indices:
    """List a chromosome's SNPs by position or, without one, in the order of their file."""
    snps = np.flatnonzero(markers["chromosome"] == chromosome)
    if "position" not in markers:
        return snps
    return snps[np.argsort(markers["position"].to_numpy(float)[snps], kind="stable")]


def _above_one(loci: Loci, snps: Indices) -> Mask:
    """Mark the dosages of (SNPs, samples) that one chromosome could not give."""
    in_file_order, places = np.unique(snps, return_inverse=True)
    return np.asarray(as_dosages(loci.read(in_file_order)) > 1 + ROUNDING)[places]


def _halved(loci: Loci, snps: Indices, single: Mask, double: Mask) -> tuple[Indices, Mask]:
    """Give the SNPs at which the `single` sex stops at 1, and mark its samples that do.

    A rare allele shows nothing by itself. So each stretch is judged as a whole, between the SNPs at
    which that sex does exceed 1.
    """
    single_counts = np.zeros(len(snps), np.intp)
    double_counts = np.zeros(len(snps), np.intp)
    for block in blocks(len(snps), len(single)):
        above_one = _above_one(loci, snps[block])
        single_counts[block] = above_one[:, single].sum(axis=1)
        double_counts[block] = above_one[:, double].sum(axis=1)
    usual_counts = double_counts * single.sum() / double.sum()
    reaches_two = single_counts > np.maximum(MOST_OF_USUAL_SHARE * usual_counts, 1)

    halved = [snps[:0]]
    samples = single.copy()
    stretches = np.split(np.arange(len(snps)), np.flatnonzero(np.diff(reaches_two)) + 1)
    for stretch in stretches:
        if reaches_two[stretch].any() or double_counts[stretch].sum() < FEWEST_ABOVE_ONE:
            continue
        exceeds_one = np.zeros(len(single), bool)
        for block in blocks(len(stretch), len(single)):
            exceeds_one |= _above_one(loci, snps[stretch[block]]).any(axis=0)
        if _only_one_sex_exceeds(exceeds_one, single, double):
            halved.append(snps[stretch])
            samples &= ~exceeds_one
    return np.concatenate(halved), samples


def _only_one_sex_exceeds(exceeds_one: Mask, single: Mask, double: Mask) -> bool:
    """Say whether the samples that exceed 1 are all but only of the `double` sex, beyond chance."""
    from scipy.special import bdtr

    if exceeds_one[single].mean() > MOST_OF_USUAL_SHARE * exceeds_one[double].mean():
        return False
    is_stated = single | double
    exceeding = int(exceeds_one[is_stated].sum())
    return bool(bdtr(exceeds_one[single].sum(), exceeding, single[is_stated].mean()) < LEVEL)


def _doubled(loci: Loci, snps: Indices, samples: Mask) -> Loci:
    """Give loci that double these samples' values at these SNPs, as they are read."""
    is_halved = np.zeros(len(loci.variants), bool)
    is_halved[snps] = True

    def doubling(read: Reader) -> Reader:
        def read_doubled(rows: Indices) -> Values:
            values = read(rows)
            if not is_halved[rows].any():
                return values
            is_doubled = is_halved[rows, np.newaxis] & samples & (values != MISSING_CALL)
            return np.where(is_doubled, np.minimum(2 * values, 2), values)

        return read_doubled

    read_calls = doubling(loci.read_calls) if loci.read_calls else None
    return replace(loci, read=doubling(loci.read), read_calls=read_calls)
