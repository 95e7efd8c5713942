"""Put the dosages of a VCF's haploid samples, such as males on X, on the scale of 0 to 2."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Calls, Mask
from causeqtl.data.loci import MISSING_CALL
from causeqtl.formats.genotypes.spool import Spool

# A sample's ploidy at one record.
UNKNOWN = 0
HAPLOID = 1
DIPLOID = 2
ROUNDING = 0.01  # by how much a written dosage may exceed its limit, for each allele


@dataclass
class _Chromosome:
    """A _Chromosome gathers what all of its records say. The masks are (samples,)."""

    haploid: Mask  # at some record
    diploid: Mask  # at some record where others are haploid, so outside the pseudo-autosomal region
    votes_for_two: int = 0  # records whose haploid dosages reach 2, less those that stop at 1

    def haploid_at(self, ploidy: Calls) -> Mask:
        """Mark the haploid samples of one record, also those whose GT is a lone dot."""
        usually_haploid = self.haploid | (~self.diploid & self.haploid.any())
        their_ploidy = ploidy[usually_haploid]
        is_pseudo_autosomal = (their_ploidy == DIPLOID).sum() > (their_ploidy == HAPLOID).sum()
        haploid = ploidy == HAPLOID
        if not is_pseudo_autosomal:
            haploid |= usually_haploid & (ploidy == UNKNOWN)
        return np.asarray(haploid)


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
        self._dosages = Spool(samples)
        self._states = Spool(3 * samples)  # the calls, the ploidy, and which are in doubt

    def observe(self, chromosome: str, ploidy: Calls) -> None:
        """Take note of one record's `ploidy`, which is (samples,)."""
        haploid = ploidy == HAPLOID
        if haploid.any():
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
        if called is None:
            called = np.full(len(dosages), MISSING_CALL, np.int8)
        evidence = self._chromosomes[chromosome]
        haploid = in_doubt & (ploidy == HAPLOID)
        evidence.votes_for_two += _vote(dosages[haploid], called[haploid])
        number = len(self._held)
        self._dosages.append(number, dosages)
        self._states.append(number, np.concatenate([called, ploidy, in_doubt], dtype=np.int8))
        self._held.append((row, evidence))

    def released(self) -> Iterator[tuple[int, Calls, np.ndarray]]:
        """Yield each SNP's row, its calls, and its dosages from 0 to 2."""
        numbers = np.arange(len(self._held))
        read_dosages = self._dosages.finish(numbers)
        read_states = self._states.finish(numbers)
        for number, (row, evidence) in enumerate(self._held):
            snp = np.array([number])
            dosages = read_dosages(snp)[0]
            called, ploidy, in_doubt = read_states(snp).astype(np.int8).reshape(3, -1)
            haploid = evidence.haploid_at(ploidy) & (in_doubt == 1)
            votes_for_two = _vote(dosages[haploid], called[haploid])
            if votes_for_two == 0:  # the record leaves its scale open, so its chromosome decides
                votes_for_two = evidence.votes_for_two
            if votes_for_two <= 0:
                dosages = np.where(haploid, np.minimum(2 * dosages, 2), dosages)
            yield row, called, dosages


def _vote(dosages: np.ndarray, called: Calls) -> int:
    """Say whether haploid dosages go up to 2 (1), stop at 1 (-1), or leave that open (0)."""
    if (dosages > 1 + ROUNDING).any():
        return 1
    if (called == 2).any():  # a carrier of the allele has a dosage of at most 1
        return -1
    return 0
