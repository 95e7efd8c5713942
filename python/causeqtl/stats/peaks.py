"""Forward selection of loci: take the highest peak, hold it fixed, and search again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.stats.error_rates import FWER_LEVEL

MOST_PEAKS = 50
CONTENDERS = 4000  # columns of genotypes that are tried again between scans of the whole genome
_TIED = 1e-7  # strengths that differ by less are equal


class Signals(NamedTuple):
    """Signals are loci with their evidence. Each array is (responses, loci)."""

    loci: Indices
    strengths: Floats
    p_fwer: Floats

    def take(self, columns: Indices) -> "Signals":
        """Keeps for each response the signals in its row of `columns`."""
        return Signals._make(np.take_along_axis(np.asarray(part), columns, 1) for part in self)

    def followed_by(self, others: "Signals") -> "Signals":
        return Signals._make(np.hstack(parts) for parts in zip(self, others, strict=True))


# A search tests the loci given second, or all if that is None, with the leads given first held
# fixed. Both arrays are (responses, loci).
Search = Callable[[Indices, Indices | None], Signals]


def find_peaks(
    search: Search, responses: int, ranks: Indices, most: int, contenders: int
) -> Signals:
    """Finds up to `most` peaks of each response, while any passes the genome-wide level.

    `ranks` orders the loci along the genome. After a peak, only the strongest `contenders` are
    tested again until none of them passes; with 0, all loci are. A response that has run out of
    peaks before the others gets ones that do not pass.
    """
    nothing = np.empty((responses, 0))
    peaks = Signals(nothing.astype(np.intp), nothing, nothing)
    among = None
    all_contend = True
    while peaks.loci.shape[1] < most:
        signals = search(peaks.loci, among)
        passes = signals.p_fwer <= FWER_LEVEL
        if not passes.any():
            if among is None or all_contend:
                break
            among = None
            continue
        if among is None and contenders:
            strongest = np.argsort(-signals.strengths, kind="stable")[:, :contenders]
            among = signals.take(np.sort(strongest)).loci
            all_contend = among.shape == signals.loci.shape
        best = highest(np.where(passes, signals.strengths, -1), ranks[signals.loci])
        peaks = peaks.followed_by(signals.take(best))
    return peaks


def highest(strengths: Floats, ranks: Indices) -> Indices:
    """Picks the highest of each row of (responses, loci), and the middle one by rank among equals.

    The columns picked come as (responses, 1).
    """
    is_highest = strengths >= strengths.max(axis=1, keepdims=True) - _TIED
    highest_by_rank = np.argsort(np.where(is_highest, ranks, np.inf), kind="stable")
    middle = (is_highest.sum(axis=1, keepdims=True) - 1) // 2
    return np.take_along_axis(highest_by_rank, middle, axis=1)
