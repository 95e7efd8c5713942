"""Error rates from shuffled scans.

A triplet is false if any one of its nodes is unconnected, so each round scans three times: with the
phenotype, the genotypes and the expression shuffled.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.stats.shuffles import shuffled_orders

FWER_LEVEL = 0.05
FDR_LEVEL = 0.1
FEWEST_USEFUL_ROUNDS = 19  # with fewer, no p_fwer can reach FWER_LEVEL
MOST_ROUNDS = 1_000_000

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
    """What the finished rounds say about each level of evidence."""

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
        """`best` holds each gene's best evidence in each of a round's scans."""
        ordered = np.sort(best, axis=None)
        counts = self.shuffled_genes + _at_or_above(ordered, self.levels)
        tally = replace(
            self, shuffled_genes=counts, maxima=np.append(self.maxima, best.max(initial=0))
        )
        if not self.fitted:
            return tally
        # One round may hold all of the highest.
        own = ordered[-TAIL_PER_ROUND * MOST_FITTED_ROUNDS - 1 :]
        return replace(tally, highest=np.append(self.highest, own))

    @cached_property
    def tail(self) -> Tail | None:
        return Tail.of(self.highest, self.rounds) if self.fitted and self.rounds else None

    @property
    def passing_level(self) -> float | None:
        return self.tail.passing_level if self.tail else passing_level(self.maxima)

    def expected_genes(self, rounds: float) -> Floats:
        """That reach each of the levels in one round."""
        counted = self.shuffled_genes / rounds
        if (tail := self.tail) is None:
            return counted
        return np.where(self.levels > tail.start, tail.genes(self.levels), counted)

    def is_hopeless(self, evidence: Floats, planned: int) -> bool:
        """Whether no triplet could pass either level, even if no further shuffle beat it."""
        if self.fitted:
            return False
        passing = (self._p_fwer(evidence, planned) <= FWER_LEVEL) | (
            self._q_value(evidence, planned) <= FDR_LEVEL
        )
        return not passing.any()

    def p_fwer(self, evidence: Floats) -> Floats:
        if self.tail:
            return np.asarray(-np.expm1(-self.tail.genes(evidence)))
        return self._p_fwer(evidence, self.rounds or np.nan)

    def q_value(self, evidence: Floats) -> Floats:
        """The lowest estimated false discovery rate of any list of genes that reaches this far."""
        return self._q_value(evidence, self.rounds or np.nan)

    def _p_fwer(self, evidence: Floats, rounds: float) -> Floats:
        return (1 + _at_or_above(np.sort(self.maxima), evidence)) / (1 + rounds)

    def _q_value(self, evidence: Floats, rounds: float) -> Floats:
        rates = self.expected_genes(rounds) / _at_or_above(self.observed, self.levels)
        lowest = np.minimum.accumulate(np.minimum(rates, 1))
        return lowest[np.searchsorted(self.levels, evidence)]


def _at_or_above(ascending: Floats, levels: Floats) -> Indices:
    return len(ascending) - np.searchsorted(ascending, levels)


def passing_level(maxima: Floats) -> float | None:
    """Evidence above this has p_fwer at FWER_LEVEL or less; nothing if the rounds are too few."""
    allowed = int(FWER_LEVEL * (1 + len(maxima)) + 1e-9)
    return float(np.sort(maxima)[-allowed]) if allowed else None


def shuffle(seed: Sequence[int], number: int, strata: Indices) -> list[Indices]:
    """The orders of the phenotype, the genotypes and the expression in one round, within strata."""
    return list(
        np.ascontiguousarray(shuffled_orders(np.random.default_rng([*seed, number]), strata, 3))
    )
