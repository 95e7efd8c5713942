"""Read genotypes from a table of allele counts, dosages or letters."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.data.loci import Loci, compact
from causeqtl.formats.genotypes.letters import letter_genotypes
from causeqtl.formats.tables.grid import Grid
from causeqtl.formats.tables.plink import PLINK_MISSING


def table_genotypes(grid: Grid, notes: list[str]) -> Loci:
    """Convert a Grid of (samples, SNPs) to loci, refusing dosages outside 0 to 2."""
    variants = pd.DataFrame(index=grid.columns) if grid.annotation is None else grid.annotation
    # A stray word among numbers is a mistake, not a table of letters.
    if grid.words and grid.word_cells().sum() > np.isfinite(grid.numbers).sum():
        return letter_genotypes(grid, variants, notes)
    numbers = grid.only_numbers()
    if np.fmin.reduce(numbers, axis=None) < 0:
        numbers = np.where(numbers == PLINK_MISSING, np.nan, numbers)
    wrong = (numbers < 0) | (numbers > 2)
    if wrong.any():
        cell, place = grid.place(wrong)
        raise InputError(
            f"{grid.source}: the genotype of {place} is {numbers[cell]:g}. Genotypes count "
            "alleles: 0, 1, 2, a dosage between, or NA for missing."
        )
    if _are_halved_counts(numbers):
        notes.append("read 0, 0.5 and 1 as 0, 1 and 2 alleles")
        numbers = 2 * numbers
    return Loci(variants, compact(numbers.T).__getitem__)


def _are_halved_counts(numbers: Floats) -> bool:
    """Say whether genotypes are coded 0, 0.5 and 1.

    True dosages would go beyond 1, and would more often lie between those three values.
    """
    if np.fmax.reduce(numbers, axis=None) > 1 or not (numbers == 0.5).any():
        return False
    return bool(np.isin(numbers, (0, 0.5, 1)).sum() > 0.9 * np.isfinite(numbers).sum())
