"""Whether the two alleles of a row of a GWAS are those of a SNP, and in which order."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causeqtl.base.arrays import Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.formats.summaries.statistics import Statistics

_COMPLEMENT = str.maketrans("ACGT", "TGCA")
# Spellings are compared as numbers. Some programs write the longer of two alleles as I, for an
# insertion, and the shorter as D, so those two words come first.
_INSERTION = 0
_DELETION = 1
_UNKNOWN_WORD = -1  # a word of the GWAS that spells no allele of the study
_NO_SPELLING = -2  # equals no word of the GWAS, not even an unknown one
# Of the ways to spell an allele: as written, complemented, reverse-complemented, and as I or D.
_COMPLEMENTED = slice(1, 3)


class Orientation(NamedTuple):
    """Marks the pairs whose effect allele may be the counted one, and may be the other.

    Both marks are set for an A/T or C/G variant of unknown strand.
    """

    may_be_same: Mask
    may_be_swapped: Mask
    needs_other_strand: Mask  # its alleles fit only as their complements

    @classmethod
    def as_they_are(cls, count: int) -> "Orientation":
        """Leaves so many pairs unturned, where there are no alleles to compare."""
        return cls(np.ones(count, bool), np.zeros(count, bool), np.zeros(count, bool))


class Alleles:
    """The ways in which a GWAS may spell each SNP's counted allele and its other allele."""

    def __init__(self, markers: pd.DataFrame, is_forward: bool) -> None:
        """With `is_forward`, the GWAS and the study are said to be on the same strand."""
        self._is_forward = is_forward
        if not {"counted_allele", "other_allele"} <= set(markers):
            raise InputError(
                "Summary statistics can be matched only to genotypes whose alleles are known. Give "
                "them as VCF or PLINK files, or give `markers` the columns counted_allele and "
                "other_allele."
            )
        counted_alleles, counted_codes = _coded(markers["counted_allele"])
        other_alleles, other_codes = _coded(markers["other_allele"])
        alleles = counted_alleles + other_alleles
        # Each SNP's counted and other allele, as (2, SNPs) of indices into `alleles`.
        self._codes = np.array([counted_codes, other_codes + len(counted_alleles)], np.int32)
        self._lengths = np.array([len(allele) for allele in alleles])

        complements = [allele.translate(_COMPLEMENT) for allele in alleles]
        reverse_complements = [complement[::-1] for complement in complements]
        spellings = np.array(["I", "D", *alleles, *complements, *reverse_complements], object)
        word_numbers, words = pd.factorize(spellings)
        self._words = pa.array(words, pa.string())
        # The word for each allele as written, complemented and reverse-complemented: (3, alleles).
        self._spellings = word_numbers[2:].reshape(3, -1)

    def orient(self, batch: Statistics, rows: Indices, snps: Indices) -> Orientation:
        """Compares the alleles of each pair: one of the batch's `rows`, with one of the `snps`.

        If a row names no other allele, its effect allele alone must fit.
        """
        lacks_other = np.asarray(pc.equal(batch.other_alleles.take(rows), ""))
        effect_words = self._word_numbers(batch.effect_alleles.take(rows))
        other_words = self._word_numbers(batch.other_alleles.take(rows))

        codes = self._codes[:, snps]
        extra_length = self._lengths[codes] - self._lengths[codes[::-1]]
        as_indel = np.select(
            [extra_length > 0, extra_length < 0], [_INSERTION, _DELETION], _NO_SPELLING
        )
        spellings = np.array([*self._spellings[:, codes], as_indel])  # (ways, 2, pairs)
        # One base of an indel is not complemented, since it would then fit any SNP there.
        spellings[_COMPLEMENTED, :, lacks_other & (extra_length[0] != 0)] = _NO_SPELLING

        as_effect = spellings == effect_words
        as_other = (spellings == other_words) | lacks_other
        # Both alleles must fit, and be spelt in the same way. These are (ways, pairs).
        is_same = as_effect[:, 0] & as_other[:, 1]
        is_swapped = as_effect[:, 1] & as_other[:, 0]
        fits = is_same | is_swapped
        fits_as_written = np.delete(fits, _COMPLEMENTED, axis=0).any(axis=0)
        if self._is_forward:
            is_same[_COMPLEMENTED, fits_as_written] = False
            is_swapped[_COMPLEMENTED, fits_as_written] = False
        return Orientation(
            may_be_same=is_same.any(axis=0),
            may_be_swapped=is_swapped.any(axis=0),
            needs_other_strand=fits.any(axis=0) & ~fits_as_written,
        )

    def _word_numbers(self, alleles: pa.Array) -> np.ndarray:
        numbers = np.asarray(pc.index_in(alleles, self._words).fill_null(_UNKNOWN_WORD))
        return np.where(np.asarray(pc.equal(alleles, "")), _UNKNOWN_WORD, numbers)


def _coded(column: pd.Series) -> tuple[list[str], np.ndarray]:
    """Lists a column's distinct alleles, with "" last for a missing one, and each row's index."""
    categorical = pd.Categorical(column)
    alleles = [str(allele).upper() for allele in categorical.categories]
    codes = categorical.codes.astype(np.int32)
    codes[codes < 0] = len(alleles)
    return [*alleles, ""], codes
