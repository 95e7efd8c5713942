"""What the calls of a chromosome's markers say of each other. They come as (markers, samples)."""

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.data.loci import MISSING_CALL

# A marker that is typed in fewer samples may have been typed only in the recombinants.
WELL_TYPED = 0.25
CLEAR = 4  # standard errors; chance reaches that at one marker in 30,000
FARTHEST_GUIDE = 8  # the markers before one that may show which parent its alleles are from


def correlations(calls: Calls, lag: int) -> tuple[Floats, Floats]:
    """Correlates each marker with the one `lag` after it, and counts the samples that have both."""
    both = (calls[lag:] < MISSING_CALL) & (calls[:-lag] < MISSING_CALL)
    first, second = calls[:-lag] * both, calls[lag:] * both
    count, a, b, aa, bb, ab = (
        own.sum(axis=1, dtype=np.int32) * 1.0
        for own in (both, first, second, first * first, second * second, first * second)
    )
    spread = np.sqrt((count * aa - a * a) * (count * bb - b * b))
    return (count * ab - a * b) / np.maximum(spread, 1), count


def strays(calls: Calls) -> Mask:
    """Marks the markers that are out of place: their neighbours are far closer to each other."""
    (near, count), across = correlations(calls, 1), np.abs(correlations(calls, 2)[0])
    near, count = np.maximum(np.abs(near[1:]), np.abs(near[:-1])), np.minimum(count[1:], count[:-1])
    stray = np.zeros(len(calls), bool)
    stray[1:-1] = (across - near) * np.sqrt(count) > CLEAR
    return stray


def flipped(calls: Calls) -> Mask:
    """Marks the markers that count the other parent's allele than most of their chromosome."""

    def evidence(lag: int) -> Floats:
        correlation, count = correlations(calls, lag)
        return np.concatenate([np.zeros(min(lag, len(calls))), correlation * np.sqrt(count)])

    flips, scores = np.zeros(len(calls), bool), [evidence(1)]
    if (np.abs(scores[0][1:]) < CLEAR).any():
        scores += [evidence(lag) for lag in range(2, FARTHEST_GUIDE + 1)]
    if np.min(scores) > -CLEAR:
        return flips
    for marker, lag in enumerate(np.abs(scores).argmax(axis=0)[1:], 1):
        flips[marker] = flips[marker - lag - 1] ^ (scores[lag][marker] < 0)
    return flips if flips.mean() <= 0.5 else ~flips


def shares(calls: Calls) -> tuple[Floats, Indices]:
    """Gives the shares of the calls 0, 1 and 2 as (3, markers), and counts each one's calls."""
    counts = np.array([(calls == call).sum(axis=1) for call in range(MISSING_CALL)])
    return counts / np.maximum(counts.sum(axis=0), 1), counts.sum(axis=0)
