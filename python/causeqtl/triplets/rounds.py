"""The error rates of triplets, from rounds of shuffled scans.

A triplet is false if any one of its nodes is unconnected, so each round scans three times: with the
phenotype, the genotypes and the expression shuffled.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.stats.error_rates import (
    FDR_LEVEL,
    FWER_LEVEL,
    p_fwer,
    passing_level,
    q_values,
    reaching,
)
from causeqtl.stats.shuffles import shuffled_orders

EXACT_ROUNDS = 100
FITTED_FROM = 2 * 10**7  # triplets
AMPLE_ROUNDS, MOST_FITTED_ROUNDS = 20, 50
# Over all rounds. A SNP that matches the trait by luck lifts all genes, so many genes do not help.
SHUFFLED_SNPS = 5000
TAIL_PER_ROUND = 30  # the highest values, to which the tail is fitted
# A Bayes factor's tail has a scale of just over 1. That counts for so many values, as a few rounds
# alone would leave the threshold a unit astray.
USUAL_SCALE, USUAL_WEIGHT = 1.1, 300


@dataclass(frozen=True)
class Rounds:
    """A plan of rounds says how many to shuffle, and whether a tail is fitted to them."""

    count: int
    fitted: bool

    @classmethod
    def of(cls, permutations: int | str, triplets: int, snps: int) -> "Rounds":
        """A larger study has more blocks, each shuffled afresh, so it needs fewer rounds."""
        if isinstance(permutations, int):
            return cls(permutations, False)
        if permutations == "auto" and triplets < FITTED_FROM:
            return cls(EXACT_ROUNDS, False)
        by_size = 1 if triplets >= 10**9 else min(max(2 * 10**8 // triplets, 4), AMPLE_ROUNDS)
        return cls(max(by_size, min(math.ceil(SHUFFLED_SNPS / snps), MOST_FITTED_ROUNDS)), True)


@dataclass(frozen=True)
class Tail:
    """In a round, `count` genes reach `start`, and e times fewer each further `scale`."""

    start: float
    count: float
    scale: float

    @classmethod
    def of(cls, highest: Floats, rounds: int) -> "Tail":
        values = np.r_[np.sort(highest[highest > 0])[::-1], 0][: TAIL_PER_ROUND * rounds + 1]
        excess, count = (values - values[-1]).sum(), max(len(values) - 1, 1)
        scale = (excess + USUAL_WEIGHT * USUAL_SCALE) / (count + USUAL_WEIGHT)
        return cls(values[-1], count / rounds, scale)

    def genes(self, levels: Floats) -> Floats:
        return np.asarray(self.count * np.exp(np.minimum((self.start - levels) / self.scale, 50)))

    @property
    def passing_level(self) -> float:
        return float(self.start + self.scale * math.log(self.count / -math.log1p(-FWER_LEVEL)))


@dataclass(frozen=True)
class Tally:
    """A tally holds what the finished rounds say about each level of evidence."""

    observed: Floats  # each connected gene's best evidence, sorted
    levels: Floats  # those, and the evidence of every reported triplet; sorted
    shuffled_genes: Indices  # at or above each level, summed over all scans
    maxima: Floats  # of each round
    highest: Floats  # of all genes and rounds, if a tail is fitted
    fitted: bool

    @classmethod
    def start(cls, best_of_gene: Floats, evidence: Floats, fitted: bool = False) -> "Tally":
        observed = np.sort(best_of_gene[best_of_gene > 0])
        levels = np.union1d(observed, evidence)
        return cls(
            observed, levels, np.zeros(len(levels), dtype=np.intp), np.empty(0), np.empty(0), fitted
        )

    @property
    def rounds(self) -> int:
        return len(self.maxima)

    def with_round(self, best: Floats) -> "Tally":
        """Counts one more round, from the best evidence in its three scans as (3, genes)."""
        counts = self.shuffled_genes + reaching(best.ravel(), self.levels)
        tally = replace(
            self, shuffled_genes=counts, maxima=np.append(self.maxima, best.max(initial=0))
        )
        if not self.fitted:
            return tally
        # One round may hold all of the highest.
        own = np.sort(best, axis=None)[-TAIL_PER_ROUND * MOST_FITTED_ROUNDS - 1 :]
        return replace(tally, highest=np.append(self.highest, own))

    @cached_property
    def tail(self) -> Tail | None:
        return Tail.of(self.highest, self.rounds) if self.fitted and self.rounds else None

    @property
    def passing_level(self) -> float | None:
        return self.tail.passing_level if self.tail else passing_level(self.maxima)

    def expected_genes(self, rounds: float) -> Floats:
        """Gives the number of genes that reach each of the levels in an average round."""
        counted = self.shuffled_genes / rounds
        if (tail := self.tail) is None:
            return counted
        return np.where(self.levels > tail.start, tail.genes(self.levels), counted)

    def is_hopeless(self, evidence: Floats, planned: int) -> bool:
        """Says whether no triplet could pass either level, even if no further shuffle beat it."""
        if self.fitted:
            return False
        passing = p_fwer(self.maxima, evidence, planned) <= FWER_LEVEL
        return not (passing | (self.q_value(evidence, planned) <= FDR_LEVEL)).any()

    def p_fwer(self, evidence: Floats) -> Floats:
        if self.tail:
            return np.asarray(-np.expm1(-self.tail.genes(evidence)))
        return p_fwer(self.maxima, evidence)

    def q_value(self, evidence: Floats, rounds: int | None = None) -> Floats:
        """Gives the lowest false discovery rate of any list of genes that reaches this evidence."""
        expected = self.expected_genes(rounds or self.rounds or np.nan)
        return q_values(expected, reaching(self.observed, self.levels))[
            self.levels.searchsorted(evidence)
        ]


def shuffle(seed: Sequence[int], number: int, strata: Indices) -> list[Indices]:
    """Draws one round's orders of the phenotype, the genotypes and the expression."""
    random = np.random.default_rng([*seed, number])
    return list(np.ascontiguousarray(shuffled_orders(random, strata, 3)))
