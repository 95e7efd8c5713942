"""Error rates from shuffled scans.

A triplet is false if any one of its nodes is unconnected, so each round scans three times: with the
phenotype, the genotypes and the expression shuffled.
"""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.stats.strata import shuffled_orders

FWER_LEVEL = 0.05
FDR_LEVEL = 0.1
FEWEST_USEFUL_ROUNDS = 19  # with fewer, no p_fwer can reach FWER_LEVEL
MOST_ROUNDS = 1_000_000


@dataclass(frozen=True)
class Tally:
    """What the finished rounds say about each level of evidence."""

    observed: Floats  # each connected gene's best evidence, sorted
    levels: Floats  # those, and the evidence of every reported triplet; sorted
    shuffled_genes: Indices  # at or above each level, summed over all scans
    maxima: Floats  # of each round

    @classmethod
    def start(cls, best_of_gene: Floats, evidence: Floats) -> "Tally":
        observed = np.sort(best_of_gene[best_of_gene > 0])
        levels = np.union1d(observed, evidence)
        return cls(observed, levels, np.zeros(len(levels), dtype=np.intp), np.empty(0))

    @property
    def rounds(self) -> int:
        return len(self.maxima)

    def with_round(self, best: Floats) -> "Tally":
        """`best` holds each gene's best evidence in each of a round's scans."""
        counts = self.shuffled_genes + _at_or_above(np.sort(best, axis=None), self.levels)
        return Tally(
            self.observed, self.levels, counts, np.append(self.maxima, best.max(initial=0))
        )

    def is_hopeless(self, evidence: Floats, planned: int) -> bool:
        """Whether no triplet could pass either level, even if no further shuffle beat it."""
        passing = (self._p_fwer(evidence, planned) <= FWER_LEVEL) | (
            self._q_value(evidence, planned) <= FDR_LEVEL
        )
        return not passing.any()

    def p_fwer(self, evidence: Floats) -> Floats:
        return self._p_fwer(evidence, self.rounds or np.nan)

    def q_value(self, evidence: Floats) -> Floats:
        """The lowest estimated false discovery rate of any list of genes that reaches this far."""
        return self._q_value(evidence, self.rounds or np.nan)

    def _p_fwer(self, evidence: Floats, rounds: float) -> Floats:
        return (1 + _at_or_above(np.sort(self.maxima), evidence)) / (1 + rounds)

    def _q_value(self, evidence: Floats, rounds: float) -> Floats:
        rates = self.shuffled_genes / rounds / _at_or_above(self.observed, self.levels)
        lowest = np.minimum.accumulate(np.minimum(rates, 1))
        return lowest[np.searchsorted(self.levels, evidence)]


def _at_or_above(ascending: Floats, levels: Floats) -> Indices:
    return len(ascending) - np.searchsorted(ascending, levels)


def passing_level(maxima: Floats) -> float | None:
    """Evidence above this has p_fwer at FWER_LEVEL or less; nothing if the rounds are too few."""
    allowed = int(FWER_LEVEL * (1 + len(maxima)) + 1e-9)
    return float(np.sort(maxima)[-allowed]) if allowed else None


def shuffle(seed: int, number: int, strata: Indices) -> list[Indices]:
    """The orders of the phenotype, the genotypes and the expression in one round, within strata."""
    return list(
        np.ascontiguousarray(shuffled_orders(np.random.default_rng([seed, number]), strata, 3))
    )
