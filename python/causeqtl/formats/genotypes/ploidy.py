"""Put the dosages of a VCF's haploid samples, such as males on X, on the scale of 0 to 2."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Calls, Mask
from causeqtl.data.loci import MISSING_CALL
from causeqtl.formats.genotypes.spool import Spool

UNKNOWN, HAPLOID, DIPLOID = 0, 1, 2  # a sample's ploidy at one record
ROUNDING = 0.01


@dataclass
class _Chromosome:
    """A _Chromosome gathers what all of its records say. The masks are (samples,)."""

    haploid: Mask  # at some record
    diploid: Mask  # at some record where others are haploid, so outside the pseudo-autosomal region
    votes_for_two: int = 0  # records whose haploid dosages reach 2, less those that stop at 1

    def haploid_at(self, ploidy: Calls) -> Mask:
        """Mark the haploid samples of one record, also those whose GT is a lone dot."""
        usually = self.haploid | (~self.diploid & self.haploid.any())
        own = ploidy[usually]
        pseudo_autosomal = (own == DIPLOID).sum() > (own == HAPLOID).sum()
        return np.asarray(
            (ploidy == HAPLOID) | (usually & (ploidy == UNKNOWN) & ~np.bool_(pseudo_autosomal))
        )


class HaploidDosages:
    """HaploidDosages holds back the SNPs that may have haploid dosages, until the file is read.

    One record may not tell who is haploid, since a lone dot is written for diploids too. Nor may it
    tell the scale: most programs write a haploid's dosage from 0 to 1, but some from 0 to 2.
    """

    def __init__(self, samples: int) -> None:
        self._chromosomes: dict[str, _Chromosome] = defaultdict(
            lambda: _Chromosome(np.zeros(samples, bool), np.zeros(samples, bool))
        )
        self._held: list[tuple[int, _Chromosome]] = []
        self._dosages, self._states = Spool(samples), Spool(3 * samples)

    def observe(self, chromosome: str, ploidy: Calls) -> None:
        """Take note of one record's `ploidy`, which is (samples,)."""
        if (haploid := ploidy == HAPLOID).any():
            self._chromosomes[chromosome].haploid |= haploid
            self._chromosomes[chromosome].diploid |= ploidy == DIPLOID

    def hold(
        self,
        row: int,
        chromosome: str,
        called: Calls | None,
        dosages: np.ndarray,
        ploidy: Calls,
        in_doubt: Mask,
    ) -> None:
        """Keep one SNP. Each array is (samples,), and `in_doubt` marks the dosages to be scaled."""
        called = np.full(len(dosages), MISSING_CALL, np.int8) if called is None else called
        own, haploid = self._chromosomes[chromosome], in_doubt & (ploidy == HAPLOID)
        own.votes_for_two += _vote(dosages[haploid], called[haploid])
        self._dosages.append(len(self._held), dosages)
        self._states.append(
            len(self._held), np.concatenate([called, ploidy, in_doubt], dtype=np.int8)
        )
        self._held.append((row, own))

    def released(self) -> Iterator[tuple[int, Calls, np.ndarray]]:
        """Yield each SNP's row, its calls, and its dosages from 0 to 2."""
        numbers = np.arange(len(self._held))
        dosages_of, states_of = self._dosages.finish(numbers), self._states.finish(numbers)
        for number, (row, own) in zip(numbers[:, np.newaxis], self._held, strict=True):
            dosages = dosages_of(number)[0]
            called, ploidy, in_doubt = states_of(number).astype(np.int8).reshape(3, -1)
            haploid = own.haploid_at(ploidy) & (in_doubt == 1)
            if (_vote(dosages[haploid], called[haploid]) or own.votes_for_two) <= 0:
                dosages = np.where(haploid, np.minimum(2 * dosages, 2), dosages)
            yield row, called, dosages


def _vote(dosages: np.ndarray, called: Calls) -> int:
    """Say whether haploid dosages go up to 2 (1), stop at 1 (-1), or leave that open (0)."""
    return 1 if (dosages > 1 + ROUNDING).any() else -int((called == 2).any())
