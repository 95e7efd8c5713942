"""A study's genotypes. A locus is a matrix of columns by samples; a SNP has one column.

Hard calls, at one byte each, are the fast special case.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl.base.arrays import Calls, Floats, Indices
from causeqtl.base.limits import require_memory
from causeqtl.data.coding import DOSAGE, Coding
from causeqtl.data.cross import PartialCalls

MISSING_CALL = 3
AS_SNP = " (SNP)"  # after the name of a marker that is called after a gene
# In a study without genotypes, this column of the markers has the GWAS's allele frequencies.
GWAS_FREQUENCY = "gwas_frequency"
CALLS_PER_BLOCK = 1 << 22
_ASSUMED_SAMPLES = 1 << 12  # sets the size of a block where the number of samples is not at hand

Values: TypeAlias = Calls | NDArray[np.float32]  # hard calls, or dosages with NaN for missing
Reader: TypeAlias = Callable[[Indices], Values]  # these loci, on all of the study's samples


@dataclass(frozen=True)
class Loci:
    """Loci describe a study's variants, and read their genotypes on request."""

    variants: pd.DataFrame  # by ID: whatever the input says of positions and alleles
    read: Reader
    dropped: Mapping[str, list[str]] = field(default_factory=dict)  # IDs, by reason
    read_calls: Reader | None = None  # if the input has calls as well as dosages
    coding: Coding = DOSAGE
    partial: PartialCalls = field(default_factory=PartialCalls)  # of a table of letters

    @classmethod
    def without_samples(cls, variants: pd.DataFrame) -> "Loci":
        """Gives variants of which nobody's genotypes are known."""
        return cls(variants, np.empty((len(variants), 0), np.int8).__getitem__)

    def __getstate__(self) -> dict[str, object]:
        """Sends the genotypes themselves, since a worker may have no access to their files."""
        rows = np.arange(len(self.variants))
        parts = [self.read(rows[block]) for block in blocks(len(rows), _ASSUMED_SAMPLES)]
        parts = parts or [self.read(rows)]  # a study of summary statistics has no variants yet
        if len({part.dtype for part in parts}) > 1:
            parts = [as_dosages(part) for part in parts]
        return vars(self) | {"read": np.concatenate(parts).__getitem__, "read_calls": None}

    def calls(self, snps: Indices, samples: Indices) -> Calls:
        """Reads hard calls as (SNPs, samples), rounding the dosages if the input has no calls."""
        read = self.read_calls or self.read
        calls = _allocate(len(snps), len(samples), np.int8)
        for block in blocks(len(snps), len(samples)):
            calls[block] = as_calls(_on(samples, read(snps[block])))
        return calls

    def dosages(self, loci: Indices, samples: Indices) -> Floats:
        """Reads an array (loci × columns, samples), with NaN for missing values."""
        dosages = _allocate(len(loci) * self.coding.width, len(samples), np.float64)
        by_locus = dosages.reshape(len(loci), self.coding.width, len(samples))
        for block in blocks(len(loci), len(samples) * self.coding.width):
            by_locus[block] = as_matrices(self.stored(loci[block], samples))
        return dosages

    def stored(self, loci: Indices, samples: Indices) -> Values:
        """Reads these loci in their most compact form, which `as_matrices` unfolds."""
        return _on(samples, self.read(loci))

    def repeated(self, genotypes: Indices) -> "Loci":
        """Gives the loci of samples that share genotypes, as the mice of a strain do.

        `genotypes` gives, for each new sample, the position of its genotype among the present ones.
        """

        def for_samples(read: Reader) -> Reader:
            return lambda loci: _on(genotypes, read(loci))

        return replace(
            self,
            read=for_samples(self.read),
            read_calls=for_samples(self.read_calls) if self.read_calls else None,
            partial=self.partial.repeated(genotypes),
        )


def _on(samples: Indices, values: Values) -> Values:
    """Takes these samples from the last axis, as a contiguous array."""
    count = values.shape[-1]
    if len(samples) == count and (samples == np.arange(count)).all():
        return values if values.flags.c_contiguous else values.copy()
    return values.take(samples, axis=-1)


def blocks(snps: int, samples: int) -> Iterator[slice]:
    """Divides the SNPs into blocks of about CALLS_PER_BLOCK genotypes."""
    size = max(CALLS_PER_BLOCK // max(samples, 1), 1)
    return (slice(first, min(first + size, snps)) for first in range(0, snps, size))


def compact(dosages: NDArray[np.floating]) -> Values:
    """Stores dosages as hard calls if all are whole numbers, and else in single precision."""
    filled = np.where(np.isnan(dosages), MISSING_CALL, dosages)
    calls = filled.astype(np.int8, order="C")
    return calls if (calls == filled).all() else dosages.astype(np.float32, order="C")


def as_calls(values: Values) -> Calls:
    """Rounds each dosage to the nearest whole number. One that lies halfway becomes missing."""
    if values.dtype != np.int8:
        nearest = np.rint(values)
        values = np.where(np.abs(values - nearest) < 0.5, nearest, MISSING_CALL)
    return values.astype(np.int8, copy=False)


def as_dosages(values: Values) -> NDArray[np.float32]:
    return np.where(values == MISSING_CALL, np.nan, values).astype(np.float32)


def as_matrices(values: Values) -> Floats:
    """Unfolds stored genotypes to (loci, columns, samples), with NaN for missing values."""
    width = math.prod(values.shape[1:-1])  # 1 for SNPs, which are stored without that axis
    matrices = values.astype(float).reshape(len(values), width, values.shape[-1])
    if values.dtype == np.int8 and values.max(initial=0) == MISSING_CALL:
        matrices[matrices == MISSING_CALL] = np.nan
    return matrices


def _allocate(snps: int, samples: int, dtype: type) -> np.ndarray:
    require_memory(
        snps * samples * np.dtype(dtype).itemsize,
        f"A table of {snps:,} SNPs and {samples:,} samples",
        "Choose fewer SNPs.",
    )
    return np.empty((snps, samples), dtype)
