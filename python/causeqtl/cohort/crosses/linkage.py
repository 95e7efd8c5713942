"""The linkage between a chromosome's markers, from their calls as (markers, samples)."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.data.loci import MISSING_CALL

# A marker that is typed in a smaller share of the samples may have been typed only in recombinants.
WELL_TYPED = 0.25
CLEAR = 4  # standard errors; chance reaches that at one marker in 30,000
FARTHEST_GUIDE = 8  # how many earlier markers may show which parent a marker's alleles are from


class Linkage(NamedTuple):
    """The linkage of some pairs of markers, with an entry for each pair."""

    correlations: Floats
    samples: Floats  # the number that have calls at both markers


def linkage_at(calls: Calls, lag: int) -> Linkage:
    """Correlates each marker with the one `lag` after it, over the samples that have both."""

    def total(values: Calls | Mask) -> Floats:
        return np.asarray(values.sum(axis=1, dtype=np.int32), float)

    both_called = (calls[lag:] < MISSING_CALL) & (calls[:-lag] < MISSING_CALL)
    # The mask zeroes the samples that lack either call, so they add nothing to the sums.
    earlier = calls[:-lag] * both_called
    later = calls[lag:] * both_called
    samples = total(both_called)
    earlier_sum = total(earlier)
    later_sum = total(later)
    earlier_scatter = samples * total(earlier * earlier) - earlier_sum * earlier_sum
    later_scatter = samples * total(later * later) - later_sum * later_sum
    shared_scatter = samples * total(earlier * later) - earlier_sum * later_sum
    # These are whole numbers, so a divisor below 1 is that of a constant marker, which gets 0.
    divisor = np.maximum(np.sqrt(earlier_scatter * later_scatter), 1)
    return Linkage(shared_scatter / divisor, samples)


def strays(calls: Calls) -> Mask:
    """Marks the markers that are out of place: their neighbours are far closer to each other."""
    adjacent = linkage_at(calls, 1)
    strengths = np.abs(adjacent.correlations)
    with_closer_neighbour = np.maximum(strengths[1:], strengths[:-1])
    between_neighbours = np.abs(linkage_at(calls, 2).correlations)
    samples = np.minimum(adjacent.samples[1:], adjacent.samples[:-1])
    is_stray = np.zeros(len(calls), bool)
    is_stray[1:-1] = (between_neighbours - with_closer_neighbour) * np.sqrt(samples) > CLEAR
    return is_stray


def flipped(calls: Calls) -> Mask:
    """Marks the markers that count the other parent's allele than most of their chromosome.

    Each marker is oriented by the earlier one with which it is most clearly linked.
    """

    def z_scores(lag: int) -> Floats:
        """Scores each marker's correlation with the one `lag` before it, or 0 without one."""
        correlations, samples = linkage_at(calls, lag)
        return np.concatenate([np.zeros(min(lag, len(calls))), correlations * np.sqrt(samples)])

    scores_by_lag = [z_scores(1)]
    if (np.abs(scores_by_lag[0][1:]) < CLEAR).any():
        scores_by_lag += [z_scores(lag) for lag in range(2, FARTHEST_GUIDE + 1)]
    flips = np.zeros(len(calls), bool)
    if np.min(scores_by_lag) > -CLEAR:
        return flips
    best_lags = np.abs(scores_by_lag).argmax(axis=0) + 1
    for marker, lag in enumerate(best_lags[1:], start=1):
        opposes_guide = scores_by_lag[lag - 1][marker] < 0
        flips[marker] = flips[marker - lag] ^ opposes_guide
    return flips if flips.mean() <= 0.5 else ~flips


class GenotypeShares(NamedTuple):
    """The shares of the calls 0, 1 and 2 at each of some markers."""

    zero: Floats
    one: Floats
    two: Floats
    called: Indices  # the number of samples with any of the three

    @property
    def rarer_homozygote(self) -> Floats:
        return np.minimum(self.zero, self.two)


def genotype_shares(calls: Calls) -> GenotypeShares:
    counts = np.array([(calls == call).sum(axis=1) for call in range(MISSING_CALL)])
    called = counts.sum(axis=0)
    zero, one, two = counts / np.maximum(called, 1)
    return GenotypeShares(zero, one, two, called)
