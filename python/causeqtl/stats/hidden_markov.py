"""The hidden Markov model of a chromosome in a cross of two parents (Lander and Green 1987).

Crossovers do not interfere, so Haldane's function turns distances into recombination fractions.
"""

from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Calls, Floats
from causeqtl.data.loci import MISSING_CALL

ERROR_RATE = 1e-4  # of a call; the default of R/qtl and qtl2
# A dominant marker's call rules out one homozygote.
NOT_ZERO = MISSING_CALL + 1
NOT_TWO = MISSING_CALL + 2


class Chain(NamedTuple):
    """A chain gives the genotypes that a sample can have, and how they change along the genome.

    Two genotypes come from one gamete, and three from two. At a recombination fraction r they
    correlate by (1 - 2r) / (1 + expansion × r), as Haldane and Waddington (1931) found for lines.
    """

    dosages: tuple[int, ...]
    expansion: int = 0
    share: float = 0.5  # of the gametes that carry the counted allele

    @property
    def gametes(self) -> int:
        return len(self.dosages) - 1

    @property
    def prior(self) -> Floats:
        gamete = np.array([1 - self.share, self.share])
        return gamete if self.gametes == 1 else np.convolve(gamete, gamete)

    def correlations(self, centimorgans: Floats) -> Floats:
        """Gives the correlation of the genotypes at two places so far apart."""
        unmixed = np.exp(-centimorgans / 50)
        return np.asarray(unmixed / (1 + self.expansion * (1 - unmixed) / 2))

    def centimorgans(self, correlations: Floats) -> Floats:
        """Gives the distance at which genotypes have these correlations."""
        fractions = (1 - correlations) / (2 + self.expansion * correlations)
        return np.asarray(-50 * np.log1p(-2 * fractions))

    def transitions(self, centimorgans: Floats) -> Floats:
        """Gives the probabilities of (gaps, genotype before, genotype after)."""
        kept = self.correlations(centimorgans)[:, np.newaxis, np.newaxis]
        gamete = kept * np.eye(2) + (1 - kept) * np.array([1 - self.share, self.share])
        if self.gametes == 1:
            return np.asarray(gamete)
        # The three genotypes start from the alleles (0, 0), (0, 1) and (1, 1).
        first = gamete[:, [0, 0, 1]]
        second = gamete[:, [0, 1, 1]]
        no_copy = first[..., 0] * second[..., 0]
        one_copy = first[..., 0] * second[..., 1] + first[..., 1] * second[..., 0]
        two_copies = first[..., 1] * second[..., 1]
        return np.stack([no_copy, one_copy, two_copies], axis=2)

    def emissions(self) -> Floats:
        """Gives the likelihoods of (calls, genotypes). An impossible call counts as missing."""
        table = np.ones((NOT_TWO + 1, len(self.dosages)))
        wrong = ERROR_RATE / self.gametes
        for state, dosage in enumerate(self.dosages):
            table[dosage] = wrong
            table[dosage, state] = 1 - ERROR_RATE
            if dosage != 1:
                ruling_out = NOT_TWO if dosage else NOT_ZERO
                table[ruling_out] = 1 - wrong
                table[ruling_out, state] = ERROR_RATE
        return table


def genotype_probabilities(chain: Chain, calls: Calls, gaps: Floats) -> Floats:
    """Gives the probabilities of (places, genotypes, samples), from all calls on a chromosome.

    `calls` is (places, samples), and `gaps` has the centimorgans between successive places.
    """
    transitions = chain.transitions(gaps).reshape(len(gaps), len(chain.dosages) ** 2)
    return _core.genotype_probabilities(chain.prior, chain.emissions().T, transitions, calls)
