"""The pairs of samples whose calls nearly agree, and how their differences lie along the genome."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.cohort.panel import Panel
from causeqtl.data.loci import MISSING_CALL, as_calls, blocks

LEVEL = 0.001  # of each test against chance
LEVEL_AMONG_RELATIVES = 0.1  # of the test that differences are scattered
# Siblings share a whole chromosome with a probability near 0.01, so they may share this many.
FEW_CHROMOSOMES = 4


@dataclass(frozen=True)
class Genotypes:
    """Holds a panel's calls in the form in which pairs of samples are compared."""

    calls: Calls  # (samples, SNPs), with linked SNPs side by side
    chromosomes: Indices  # by SNP; -1 if unknown
    first_half: Mask  # by SNP; the halves meet between two chromosomes, if there are several

    @classmethod
    def of(cls, panel: Panel) -> "Genotypes":
        # A marker has a row for each founder. One founder's rows are linked, so they go together.
        founders = pd.Series(panel.rows).groupby(panel.rows).cumcount().to_numpy()
        order = np.lexsort((founders, panel.chromosomes))
        calls = np.ascontiguousarray(as_calls(panel.dosages[order].astype(np.float32)).T)
        chromosomes = panel.chromosomes[order]
        starts = np.flatnonzero(np.diff(chromosomes.clip(0))) + 1
        middle = min(starts, key=lambda start: abs(2 * start - len(order)), default=len(order) / 2)
        return cls(calls, chromosomes, order < middle)

    @property
    def snp_count(self) -> int:
        return len(self.chromosomes)

    @property
    def chromosome_count(self) -> int:
        return len(np.unique(self.chromosomes[self.chromosomes >= 0]))

    def differ(self, first: Indices, second: Indices) -> Mask:
        """Marks where both samples of a pair are called, and differently, as (pairs, SNPs)."""
        first_calls = self.calls[first]
        second_calls = self.calls[second]
        both_called = np.maximum(first_calls, second_calls) < MISSING_CALL
        return np.asarray((first_calls != second_calls) & both_called)


class Pairs(NamedTuple):
    """Some pairs of samples, with an entry for each pair in every array."""

    first: Indices
    second: Indices
    differences: Indices  # the number of SNPs at which they differ, as if all were called
    in_closer_half: Floats  # the same, as if the panel were twice the half in which they agree more

    @classmethod
    def none(cls) -> "Pairs":
        no_indices = np.empty(0, np.intp)
        return cls(no_indices, no_indices, no_indices, np.empty(0))

    def take(self, kept: Mask) -> "Pairs":
        return Pairs._make(column[kept] for column in self)


def close_pairs(genotypes: Genotypes, samples: Indices, most_differences: int) -> Pairs:
    """Lists the pairs of these samples with at most so many differences.

    With few chromosomes it is enough that they are so close in one half of the genome.
    """
    snp_count = genotypes.snp_count
    calls = genotypes.calls[samples]
    halves = [calls[:, genotypes.first_half], calls[:, ~genotypes.first_half]]
    is_called = [(half < MISSING_CALL).astype(np.float32) for half in halves]
    has_call = [
        np.hstack([half == call for call in range(3)]).astype(np.float32) for half in halves
    ]
    fewest_shared = np.clip(100, snp_count / 4, snp_count / 2)

    by_block = [Pairs.none()]
    for block in blocks(len(samples), max(len(samples), 1)):
        shared_by_half = _matches(is_called, block)
        equal_by_half = _matches(has_call, block)
        shared = shared_by_half.sum(axis=0)
        differences = np.rint(snp_count * (1 - equal_by_half.sum(axis=0) / np.maximum(shared, 1)))
        unequal_shares = 1 - equal_by_half / np.maximum(shared_by_half, 1)
        in_closer_half = snp_count * unequal_shares.min(axis=0)
        distances = differences if genotypes.chromosome_count > FEW_CHROMOSOMES else in_closer_half
        is_close = (shared > fewest_shared) & (distances <= most_differences)
        rows, columns = np.nonzero(np.triu(is_close, 1))
        by_block.append(
            Pairs(
                first=samples[block.start + rows],
                second=samples[block.start + columns],
                differences=differences[rows, columns].astype(np.intp),
                in_closer_half=in_closer_half[rows, columns],
            )
        )
    return Pairs._make(map(np.concatenate, zip(*by_block, strict=True)))


def _matches(indicators: list[NDArray[np.float32]], block: slice) -> NDArray[np.float32]:
    """Counts the indicators that two samples share, as (halves, block, block and later)."""
    return np.array([half[block] @ half[block.start :].T for half in indicators])


def in_runs(differ: Mask) -> Mask:
    """Marks the neighbouring SNPs at both of which a pair differs, as (pairs, SNPs - 1)."""
    return differ[:, 1:] & differ[:, :-1]


def most_runs(differences: Indices, snp_count: int) -> Indices:
    """Gives the most neighbours that so many differences have, if they fall at random."""
    from scipy.special import pdtrik

    # Poisson's quantile needs a mean above 0.
    expected = np.maximum(differences * (differences - 1) / snp_count, 1e-9)
    return np.asarray(np.ceil(pdtrik(1 - LEVEL, expected)), np.intp)


def are_scattered(genotypes: Genotypes, pairs: Pairs, most_differences: int) -> Mask:
    """Marks the pairs whose differences are neither neighbours nor crowded, beyond chance."""
    allowed_runs = most_runs(np.arange(pairs.differences.max() + 1), genotypes.snp_count)
    by_block = []
    for block in blocks(len(pairs.first), genotypes.snp_count):
        differ = genotypes.differ(pairs.first[block], pairs.second[block])
        has_few_runs = in_runs(differ).sum(axis=1) <= allowed_runs[differ.sum(axis=1)]
        by_block.append(np.where(has_few_runs, _evenness(differ), 0))
    p_values = np.concatenate(by_block)

    # Where most close pairs are plainly relatives, a doubtful pair is likelier to be so too.
    testable = (pairs.differences > 1) & (pairs.differences <= most_differences)
    mostly_relatives = 2 * (p_values[testable] <= LEVEL).sum() > testable.sum()
    return p_values > (LEVEL_AMONG_RELATIVES if mostly_relatives else LEVEL)


def _evenness(differ: Mask) -> Floats:
    """Gives the p-value that each row of (pairs, SNPs) has its marks at random, not in clusters.

    The gaps between random marks on a circle are exponential, which Bartlett's test checks.
    """
    from scipy.special import chdtrc

    pair_count, snp_count = differ.shape
    pair_of_mark, places = np.nonzero(differ)
    counts = differ.sum(axis=1)
    gaps = np.diff(places, append=0)
    # Each pair's last gap goes round the circle to its first mark.
    last_marks = counts.cumsum()[counts > 0] - 1
    first_marks = last_marks + 1 - counts[counts > 0]
    gaps[last_marks] = snp_count - places[last_marks] + places[first_marks]

    log_relative_gaps = np.log(gaps * counts[pair_of_mark] / snp_count)
    statistics = -2 * np.bincount(pair_of_mark, log_relative_gaps, pair_count)
    corrections = 1 + (counts + 1) / (6 * np.maximum(counts, 1))
    return np.asarray(chdtrc(np.maximum(counts - 1, 1), np.maximum(statistics / corrections, 0)))
