"""The scan: the regression of many responses on each of many loci.

Traits, their shuffles and genes are all responses. Once both sides are adjusted, a locus explains
the share r² of a response that lies in the span of its columns, and LOD = -(n/2) log10(1 - r²).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices


def lod(explained: Floats | float, samples: int) -> Floats:
    """Turns shares of variance into LOD scores, rounded so that equal loci tie exactly."""
    return np.asarray(-samples / 2 * np.log10(np.maximum(1 - explained, 1e-12))).round(9) + 0.0


class Best(NamedTuple):
    """Each response has a best locus, and the share of it that this explains: 0 if it has none."""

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
        # BLAS would make the last digits of a lone trait's LODs depend on the size of the block.
        products = np.einsum("vcn,rn->vcr", bases, self.responses, optimize=len(self.responses) > 1)
        return np.asarray((products**2).sum(axis=1))

    def lods(self, bases: Floats) -> Floats:
        """Gives each response's LOD at each locus, as (loci, responses)."""
        return lod(self.explained(bases), self.responses.shape[1])

    def best(
        self, bases: Floats, within: Indices | None = None, job: _core.Job | None = None
    ) -> Best:
        """Finds each response's best locus, `within` its own range if (responses, 2) are given."""
        (count, rank, samples), responses = bases.shape, self.responses
        within = np.tile([0, count], (len(responses), 1)) if within is None else within
        if rank == 1:
            return Best(*self._table.strongest(bases[:, 0], within, job))
        # Single precision finds the locus, and double precision scores it.
        rough = responses.astype(np.float32) @ bases.reshape(-1, samples).astype(np.float32).T
        inside = (within[:, :1] <= np.arange(count)) & (np.arange(count) < within[:, 1:])
        loci = ((rough**2).reshape(-1, count, rank).sum(axis=2) * inside).argmax(axis=1)
        explained = (np.einsum("rcn,rn->rc", bases[loci], responses) ** 2).sum(axis=1)
        return Best(explained * inside.any(axis=1), loci)

    def local_and_distant(
        self, bases: Floats, ranges: Indices, levels: Sequence[float], job: _core.Job | None = None
    ) -> tuple[Best, Best, Indices]:
        """Finds each response's best local and best distant SNP, and counts each SNP's targets.

        `ranges` is (2, responses, 2): the loci that are local to a response, and those that are
        not distant. The counts are (loci, levels), of the distant responses that reach each LOD.
        """
        shares = 1 - 10 ** (-2 * np.array(levels) / self.responses.shape[1])
        local, distant, counts = self._table.associate(
            bases[:, 0], ranges[0], ranges[1], shares.tolist(), job
        )
        return Best(*local), Best(*distant), counts.reshape(len(bases), -1)

    @cached_property
    def _table(self) -> _core.ResponseTable:
        return _core.ResponseTable(np.ascontiguousarray(self.responses))
