"""Genotypes in memory: a row for each SNP, one byte a call."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl.arrays import Calls, Floats, Indices
from causeqtl.errors import InputError
from causeqtl.inputs.grid import Grid

MISSING_CALL = 3
PLINK_MISSING = -9


@dataclass(frozen=True)
class Genotypes:
    snps: pd.Index
    values: Calls | NDArray[np.float32]  # hard calls, or dosages with NaN for missing

    @classmethod
    def from_grid(cls, grid: Grid) -> "Genotypes":
        """From a table with samples in rows."""
        numbers = grid.only_numbers()
        numbers = np.where(numbers == PLINK_MISSING, np.nan, numbers)
        if (wrong := (numbers < 0) | (numbers > 2)).any():
            cell, place = grid.place(wrong)
            raise InputError(
                f"{grid.source}: the genotype of {place} is {numbers[cell]:g}. Genotypes count "
                "alleles: 0, 1, 2, a dosage between, or NA for missing."
            )
        return cls(grid.columns, compact(numbers.T))

    def calls(self, snps: Indices | slice, samples: Indices) -> Calls:
        """A dosage becomes the nearest whole number, or missing if it lies halfway."""
        values = self.values[snps].take(samples, axis=1)
        if values.dtype == np.int8:
            return values.view(np.int8)
        nearest = np.rint(values)
        return np.where(np.abs(values - nearest) < 0.5, nearest, MISSING_CALL).astype(np.int8)

    def dosages(self, snps: Indices | slice, samples: Indices) -> Floats:
        values = self.values[snps].take(samples, axis=1)
        return np.where(values == MISSING_CALL, np.nan, values.astype(float))


def compact(dosages: NDArray[np.floating]) -> Calls | NDArray[np.float32]:
    filled = np.where(np.isnan(dosages), MISSING_CALL, dosages)
    calls = filled.astype(np.int8, order="C")
    return calls if (calls == filled).all() else dosages.astype(np.float32, order="C")
