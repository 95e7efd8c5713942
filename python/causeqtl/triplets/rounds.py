"""The error rates of triplets, from rounds of shuffled scans.

A triplet is false if any one of its nodes is unconnected, so each round scans three times: with the
phenotype, the genotypes and the expression shuffled. In a large study a round scans only a sample
of the triplets: the genes form groups, which take turns along the genome.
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

SCANS_PER_ROUND = 3  # with the trait, the calls and the genes shuffled in turn
EXACT_ROUNDS = 100
FITTED_FROM = 2 * 10**7  # from so many triplets on, "auto" fits a tail to fewer rounds
AMPLE_ROUNDS = 20
AMPLE_TRIPLETS = 2 * 10**8  # for all the rounds of a fitted tail together
# A smaller sample would save little beside the scan, and the tail would have to reach further.
MOST_GROUPS = 8
MOST_FITTED_ROUNDS = 50
# The rounds together should shuffle this many SNPs. A SNP that matches the trait by luck lifts all
# genes at once, so many genes do not make up for few SNPs.
SHUFFLED_SNPS = 5000
SAMPLES_THAT_ORDER = 16  # enough to tell all genes apart
TAIL_PER_ROUND = 30  # the highest values, to which the tail is fitted
# The fitted scale is shrunk towards the usual one, since a few rounds alone would leave the
# threshold a unit astray.
USUAL_SCALE = 1.1  # a Bayes factor's tail has a scale of just over 1
USUAL_WEIGHT = 300  # the usual scale counts as so many values


@dataclass(frozen=True)
class Rounds:
    """A plan of rounds says how many to shuffle, and whether a tail is fitted to them."""

    count: int
    fitted: bool
    groups: int = 1  # of genes; each block of SNPs is scanned with one of them

    @classmethod
    def of(cls, permutations: int | str, triplets: int, snps: int) -> "Rounds":
        """Plans the rounds. A larger study needs fewer, since each block is shuffled afresh."""
        if isinstance(permutations, int):
            return cls(permutations, False)
        if permutations == "auto" and triplets < FITTED_FROM:
            return cls(EXACT_ROUNDS, False)
        affordable = max(AMPLE_TRIPLETS // triplets, 4)
        by_triplets = 1 if triplets >= 10**9 else min(affordable, AMPLE_ROUNDS)
        by_snps = min(math.ceil(SHUFFLED_SNPS / snps), MOST_FITTED_ROUNDS)
        count = max(by_triplets, by_snps)
        groups = min(max(count * triplets // AMPLE_TRIPLETS, 1), MOST_GROUPS)
        return cls(count, True, groups)


@dataclass(frozen=True)
class Tail:
    """An exponential tail of the genes' best evidence under shuffling.

    In an average round, `count` genes reach `start`. That number falls by a factor of e with each
    further `scale` of evidence.
    """

    start: float
    count: float
    scale: float

    @classmethod
    def of(cls, highest: Floats, rounds: int, groups: int) -> "Tail":
        """Fits a tail to the highest evidence of some rounds, each on one in `groups` triplets."""
        descending = np.sort(highest[highest > 0])[::-1]
        # The tail starts at the first value that it leaves out, or at 0 if it needs them all.
        values = np.append(descending, 0)[: TAIL_PER_ROUND * rounds + 1]
        start = values[-1]
        excess = (values - start).sum()
        count = max(len(values) - 1, 1)
        scale = (excess + USUAL_WEIGHT * USUAL_SCALE) / (count + USUAL_WEIGHT)
        return cls(start, groups * count / rounds, scale)

    def genes(self, levels: Floats) -> Floats:
        """Gives the number of genes that are expected to reach each level in one round."""
        exponents = np.minimum((self.start - levels) / self.scale, 50)  # so that none overflows
        return np.asarray(self.count * np.exp(exponents))

    @property
    def passing_level(self) -> float:
        """Gives the level that some gene reaches in a share FWER_LEVEL of rounds."""
        expected_genes = -math.log1p(-FWER_LEVEL)  # since their number is Poisson distributed
        return float(self.start + self.scale * math.log(self.count / expected_genes))


@dataclass(frozen=True)
class Tally:
    """A tally holds what the finished rounds say about each level of evidence."""

    observed: Floats  # each connected gene's best evidence, sorted
    levels: Floats  # those, and the evidence of every reported triplet; sorted
    shuffled_genes: Indices  # at or above each level, summed over all scans
    maxima: Floats  # of each round
    highest: Floats  # of all genes and rounds, if a tail is fitted
    fitted: bool
    groups: int  # a round scans one in so many triplets

    @classmethod
    def start(
        cls, best_of_gene: Floats, evidence: Floats, fitted: bool = False, groups: int = 1
    ) -> "Tally":
        observed = np.sort(best_of_gene[best_of_gene > 0])
        levels = np.union1d(observed, evidence)
        return cls(
            observed=observed,
            levels=levels,
            shuffled_genes=np.zeros(len(levels), dtype=np.intp),
            maxima=np.empty(0),
            highest=np.empty(0),
            fitted=fitted,
            groups=groups,
        )

    @property
    def rounds(self) -> int:
        return len(self.maxima)

    def with_round(self, best: Floats) -> "Tally":
        """Counts one more round, from the best evidence in its three scans as (3, genes)."""
        counts = self.shuffled_genes + reaching(best.ravel(), self.levels)
        maxima = np.append(self.maxima, best.max(initial=0))
        tally = replace(self, shuffled_genes=counts, maxima=maxima)
        if not self.fitted:
            return tally
        # One round may hold all the values that the tail of the longest run is fitted to.
        needed = TAIL_PER_ROUND * MOST_FITTED_ROUNDS + 1
        highest_of_round = np.sort(best, axis=None)[-needed:]
        return replace(tally, highest=np.append(self.highest, highest_of_round))

    @cached_property
    def tail(self) -> Tail | None:
        if not self.fitted or not self.rounds:
            return None
        return Tail.of(self.highest, self.rounds, self.groups)

    @property
    def passing_level(self) -> float | None:
        return self.tail.passing_level if self.tail else passing_level(self.maxima)

    def expected_genes(self, rounds: float) -> Floats:
        """Gives the number of genes that reach each of the levels in an average round."""
        # A gene that would reach a level in two parts of the genome counts twice, which is safe.
        counted = self.groups * self.shuffled_genes / rounds
        tail = self.tail
        if tail is None:
            return counted
        return np.where(self.levels > tail.start, tail.genes(self.levels), counted)

    def is_hopeless(self, evidence: Floats, planned: int) -> bool:
        """Says whether no triplet could pass either level, even if no further shuffle beat it."""
        if self.fitted:
            return False
        could_pass_fwer = p_fwer(self.maxima, evidence, planned) <= FWER_LEVEL
        could_pass_fdr = self.q_value(evidence, planned) <= FDR_LEVEL
        return not (could_pass_fwer | could_pass_fdr).any()

    def p_fwer(self, evidence: Floats) -> Floats:
        if self.tail:
            return np.asarray(-np.expm1(-self.tail.genes(evidence)))
        return p_fwer(self.maxima, evidence)

    def q_value(self, evidence: Floats, rounds: int | None = None) -> Floats:
        """Gives the lowest false discovery rate of any list of genes that reaches this evidence."""
        rounds = rounds or self.rounds
        if rounds == 0:  # without shuffles, nothing is known about chance
            return np.full(np.shape(evidence), np.nan)
        by_level = q_values(self.expected_genes(rounds), reaching(self.observed, self.levels))
        return by_level[self.levels.searchsorted(evidence)]


def gene_groups(genes: Floats, groups: int) -> Indices:
    """Deals (genes, samples) into equal groups, by their values and not by name or place."""
    order = np.lexsort(genes[:, :SAMPLES_THAT_ORDER].T)
    return np.argsort(order) % groups


def shuffle(seed: Sequence[int], number: int, strata: Indices) -> list[Indices]:
    """Draws one round's orders of the phenotype, the genotypes and the expression."""
    random = np.random.default_rng([*seed, number])
    return list(np.ascontiguousarray(shuffled_orders(random, strata, SCANS_PER_ROUND)))
