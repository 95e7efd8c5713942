"""The hidden Markov model of a chromosome in a cross of two parents (Lander and Green 1987).

Crossovers do not interfere, so Haldane's function turns distances into recombination fractions.
"""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Calls, Floats
from causeqtl.data.loci import MISSING_CALL

ERROR_RATE = 1e-4  # of a call; the default of R/qtl and qtl2
NOT_ZERO, NOT_TWO = MISSING_CALL + 1, MISSING_CALL + 2  # the calls of a dominant marker
_STEPS_UNSCALED = 16  # so many errors in a row do not underflow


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
        one = np.array([1 - self.share, self.share])
        return one if self.gametes == 1 else np.convolve(one, one)

    def correlations(self, centimorgans: Floats) -> Floats:
        """Gives the correlation of the genotypes at two places so far apart."""
        unmixed = np.exp(-centimorgans / 50)
        return np.asarray(unmixed / (1 + self.expansion * (1 - unmixed) / 2))

    def centimorgans(self, correlations: Floats) -> Floats:
        """Gives the distance at which genotypes correlate so."""
        fractions = (1 - correlations) / (2 + self.expansion * correlations)
        return np.asarray(-50 * np.log1p(-2 * fractions))

    def transitions(self, centimorgans: Floats) -> Floats:
        """Gives the probabilities of (gaps, genotype before, genotype after)."""
        kept = self.correlations(centimorgans)[:, np.newaxis, np.newaxis]
        one = kept * np.eye(2) + (1 - kept) * [1 - self.share, self.share]
        if self.gametes == 1:
            return np.asarray(one)
        first, second = one[:, [0, 0, 1]], one[:, [0, 1, 1]]
        neither, both = (first * second).transpose(2, 0, 1)
        return np.stack([neither, (first * second[..., ::-1]).sum(axis=2), both], axis=2)

    def emissions(self) -> Floats:
        """Gives the likelihoods of (calls, genotypes). A call that none can give says nothing."""
        table, wrong = np.ones((NOT_TWO + 1, len(self.dosages))), ERROR_RATE / self.gametes
        for state, dosage in enumerate(self.dosages):
            table[dosage] = wrong
            table[dosage, state] = 1 - ERROR_RATE
            if dosage != 1:
                partial = NOT_TWO if dosage else NOT_ZERO
                table[partial] = 1 - wrong
                table[partial, state] = ERROR_RATE
        return table


def genotype_probabilities(chain: Chain, calls: Calls, gaps: Floats) -> Floats:
    """Gives the probabilities of (places, genotypes, samples), from all calls on a chromosome.

    `calls` is (places, samples), and `gaps` has the centimorgans between successive places.
    """
    emissions = chain.emissions().T.take(calls, axis=1).swapaxes(0, 1)
    steps = chain.transitions(gaps).swapaxes(1, 2)
    # The chain is reversible, so the backward pass is the forward pass from the other end.
    seen, steps = (np.stack([own, own[::-1]], axis=1) for own in (emissions, steps))
    before = np.empty_like(seen)  # the genotype's probabilities, given the calls on one side
    before[0] = prior = chain.prior[:, np.newaxis]
    for place, step in enumerate(steps):
        np.matmul(step, before[place] * seen[place], out=before[place + 1])
        if (place + 1) % _STEPS_UNSCALED == 0:
            before[place + 1] /= before[place + 1].sum(axis=1, keepdims=True)
    joint = before[:, 0] * before[::-1, 1] * emissions / prior
    return np.asarray(joint / joint.sum(axis=1, keepdims=True))
