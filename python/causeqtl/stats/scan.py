"""The scan: the regression of many responses on each of many loci.

Traits, their shuffles and genes are all responses. Once both sides are adjusted, a locus explains
the share r² of a response that lies in the span of its columns, and LOD = -(n/2) log10(1 - r²).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices, Mask

PER_LOD = 2 * np.log(10)  # the χ² that one LOD stands for
LOCI_AT_ONCE = 32  # with several columns each, whose products with all responses are kept


def lod(explained: Floats | float, samples: Indices | int) -> Floats:
    """Turns shares of variance into LOD scores, rounded so that equal loci tie exactly."""
    unexplained = np.maximum(1 - explained, 1e-12)  # so that a perfect fit has a finite LOD
    billionths = np.rint(-samples / 2 * 1e9 * np.log10(unexplained))
    return np.asarray(billionths / 1e9 + 0.0)  # adding zero turns -0.0 into 0.0


def log_pointwise_p(lods: Floats, samples: int, spare: int, rank: int) -> Floats:
    """Gives the natural logarithms of the p-values of LODs, by the F test.

    There are `spare` degrees of freedom before the locus is fitted.
    """
    from scipy.special import betainc, betaln

    half_left = max(spare - rank, 1) / 2
    half_rank = rank / 2
    unexplained = 10 ** (-2 * lods / samples)
    p_values = betainc(half_left, half_rank, unexplained)
    underflows = p_values == 0
    log_p_values = np.log(p_values, out=np.empty_like(p_values), where=~underflows)
    # So far out in the tail, the leading term of the incomplete beta function is close enough.
    log_p_values[underflows] = (
        half_left * np.log(unexplained[underflows])
        + (half_rank - 1) * np.log1p(-unexplained[underflows])
        - np.log(half_left)
        - betaln(half_left, half_rank)
    )
    return np.asarray(log_p_values)


def lod_of_p_value(p_value: float, samples: int, degrees_of_freedom: int, rank: int) -> float:
    """Gives the LOD that has this p-value by the F test."""
    from scipy.special import betaincinv

    left = betaincinv(max(degrees_of_freedom - rank, 1) / 2, rank / 2, p_value)
    return float(-samples / 2 * np.log10(left))


def equally_rare(level: float, rank: int) -> float:
    """Gives the LOD that chance reaches at a locus of this rank as often as `level` at a SNP."""
    if rank == 1:
        return level
    from scipy.special import chdtrc, chdtri

    p_value = chdtrc(1, level * PER_LOD)
    return round(float(chdtri(rank, p_value) / PER_LOD), 1)


class Best(NamedTuple):
    """Each response's best locus, and the share of its variance explained (0 without a locus)."""

    explained: Floats
    loci: Indices

    def joined(self, other: "Best", offset: int) -> "Best":
        """Adds a further block, whose loci start at `offset`. Of equal loci the first is kept."""
        loci = other.loci + offset
        tied = (other.explained == self.explained) & (loci < self.loci)
        better = (other.explained > self.explained) | tied
        return Best(np.maximum(self.explained, other.explained), np.where(better, loci, self.loci))

    @classmethod
    def of_nothing(cls, responses: int) -> "Best":
        return cls(np.zeros(responses), np.zeros(responses, np.intp))


@dataclass(frozen=True)
class Scan:
    """A scan holds adjusted responses of unit length, as (responses, samples).

    Its methods take loci as `Adjustment.bases` gives them: (loci, rank, samples). A range of loci
    is its first and one past its last. Without a job, the core works on the caller's thread.
    """

    responses: Floats

    def explained(self, bases: Floats) -> Floats:
        """Gives the share of each response that each locus explains, as (loci, responses)."""
        return _core.explained(bases, self.responses)

    def lods(self, bases: Floats) -> Floats:
        """Gives each response's LOD at each locus, as (loci, responses)."""
        return lod(self.explained(bases), self.responses.shape[1])

    def best(
        self, bases: Floats, within: Indices | None = None, job: _core.Job | None = None
    ) -> Best:
        """Finds each response's best locus, `within` its own range if (responses, 2) are given."""
        count, rank, samples = bases.shape
        responses = self.responses
        if within is None:
            within = np.tile([0, count], (len(responses), 1))
        if rank == 1:
            return Best(*self._table.strongest(bases[:, 0], within, job))
        # Single precision finds the locus, and double precision scores it.
        rough = bases.reshape(-1, samples).astype(np.float32) @ self._rough_responses.T
        rough = rough.reshape(count, rank, -1)
        rough_shares = np.einsum("lcr,lcr->lr", rough, rough).T
        inside = (within[:, :1] <= np.arange(count)) & (np.arange(count) < within[:, 1:])
        loci = np.where(inside, rough_shares, 0).argmax(axis=1)
        explained = (np.einsum("rcn,rn->rc", bases[loci], responses) ** 2).sum(axis=1)
        return Best(np.where(inside.any(axis=1), explained, 0), loci)

    def local_and_distant(
        self, bases: Floats, ranges: Indices, levels: Sequence[float], job: _core.Job | None = None
    ) -> tuple[Best, Best, Indices]:
        """Finds each response's best local and best distant locus, and counts targets.

        `ranges` is (2, responses, 2): the loci that are local to a response, and those that are
        not distant. The counts are (loci, levels), of the distant responses that reach each LOD.
        """
        shares = 1 - 10 ** (-2 * np.array(levels) / self.responses.shape[1])
        if bases.shape[1] > 1:
            return self._with_several_columns(bases, ranges, shares)
        local, distant, counts = self._table.associate(
            bases[:, 0], ranges[0], ranges[1], shares.tolist(), job
        )
        return Best(*local), Best(*distant), counts.reshape(len(bases), -1)

    def _with_several_columns(
        self, bases: Floats, ranges: Indices, shares: Floats
    ) -> tuple[Best, Best, Indices]:
        """Does the work of `local_and_distant`, with its levels as shares of variance."""
        best_local = Best.of_nothing(len(self.responses))
        best_distant = Best.of_nothing(len(self.responses))
        counts = []
        for first in range(0, len(bases), LOCI_AT_ONCE):
            # Rounded as in the core, so that equal loci tie.
            explained = self.explained(bases[first : first + LOCI_AT_ONCE]).round(12)
            loci = first + np.arange(len(explained))
            is_local = _in_range(loci, ranges[0])
            is_target = ~_in_range(loci, ranges[1]) & (explained >= shares[0])
            local = np.where(is_local, explained, 0)
            distant = np.where(is_target, explained, 0)
            best_local = best_local.joined(_best_of(local), first)
            best_distant = best_distant.joined(_best_of(distant), first)
            counts.append(np.column_stack([(distant >= share).sum(axis=1) for share in shares]))
        return best_local, best_distant, np.vstack(counts)

    @cached_property
    def _rough_responses(self) -> NDArray[np.float32]:
        return self.responses.astype(np.float32)

    @cached_property
    def _table(self) -> _core.ResponseTable:
        return _core.ResponseTable(np.ascontiguousarray(self.responses))


def _in_range(loci: Indices, ranges: Indices) -> Mask:
    """Marks the loci that lie in each of (responses, 2) ranges, as (loci, responses)."""
    column = loci[:, np.newaxis]
    return (ranges[:, 0] <= column) & (column < ranges[:, 1])


def _best_of(explained: Floats) -> Best:
    """Picks each response's best locus from shares of variance, which are (loci, responses)."""
    return Best(explained.max(axis=0), explained.argmax(axis=0))
