"""How many pairs of distinct samples would pass for duplicates by chance."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.cohort.checks.pairs import LEVEL, Genotypes, in_runs, most_runs
from causeqtl.cohort.panel import evenly

# Duplicates may always differ at this share of what two typical samples do, and never at more than
# the second share. Siblings are near 0.7.
USUAL_DIFFERENCE = 0.2
MOST_DIFFERENCE = 0.35
# Between those two, they may differ by as much as 3% of miscalls in each sample can give.
MISCALLED = 0.06
HIDDEN_LINKAGE = 3  # halves that seem unlinked may match so many times more often; 200 cM give 2
UNLINKED = 0.15  # the correlation of two halves' differences; 200 cM of a backcross give 0.16
FEWEST_SNPS = 10  # to say what chance gives, without a map
RANDOM_PAIRS = 2000


class Chance(NamedTuple):
    """Says how alike distinct samples are."""

    # How many of their pairs should have up to 0, 1, 2... scattered differences; inf if unknown.
    expected_pairs: Floats
    most_differences: int  # that duplicates may have
    typical_share: float  # of the SNPs, at which two samples differ


def just_beyond(limits: Indices) -> Indices:
    """Gives for each limit on the differences the end of the gap that should follow it.

    The closest two of many siblings can stand out from the rest, but not by a factor of two.
    """
    return 2 * limits + 1


def chance_matches(genotypes: Genotypes) -> Chance:
    """Learns from random pairs of samples how many would pass for duplicates by chance."""
    sample_count, snp_count = genotypes.calls.shape
    pair_count = sample_count * (sample_count - 1) / 2
    first, second = _random_pairs(genotypes.calls)
    differ = genotypes.differ(first, second)
    differing_shares = differ.mean(axis=1)
    # Of a normal distribution, these two quantiles lie one standard deviation apart.
    low_share, typical_share = np.quantile(differing_shares, [0.16, 0.5])
    most = _most_differences(snp_count, typical_share)
    limits = np.arange(just_beyond(np.array([most]))[0] + 1)
    expected = np.full(len(limits), np.inf)
    if not 0 < typical_share < 1:
        return Chance(expected, most, typical_share)

    if genotypes.chromosome_count > 1:
        placed = genotypes.chromosomes >= 0  # a SNP without a chromosome may be linked to any other
        chromosomes = genotypes.chromosomes[placed]
        expected = pair_count * _match_rates(differ[:, placed], chromosomes, limits, snp_count)
    elif snp_count >= FEWEST_SNPS:
        # Haplotypes match far more often than independent SNPs do, so this rough estimate counts
        # only where it rules out chance.
        rough = pair_count * _rates_if_independent(most, snp_count, typical_share, low_share)
        expected[: most + 1] = np.where(rough < LEVEL, rough, np.inf)
        are_distinct = differing_shares * snp_count > most
        half = genotypes.first_half
        if genotypes.chromosome_count == 0 and _are_unlinked(differ[are_distinct], half):
            by_halves = pair_count * _match_rates(differ, half.astype(np.intp), limits, snp_count)
            # The pairs that were drawn miss the rarest matches in a half, so one is added.
            expected = np.minimum(expected, HIDDEN_LINKAGE * by_halves + 1)
        else:
            # Siblings share both of their haplotypes half as often as they share one.
            share_one = _share_a_haplotype(genotypes.calls[first], genotypes.calls[second])
            expected += pair_count / 2 * np.mean(share_one & are_distinct)
    return Chance(expected, most, typical_share)


def _random_pairs(calls: Calls) -> tuple[Indices, Indices]:
    """Draws the first and the second samples of pairs, from (samples, SNPs)."""
    sample_count = len(calls)
    random = np.random.default_rng(0)
    firsts = random.integers(sample_count, size=RANDOM_PAIRS)
    seconds = (firsts + random.integers(1, sample_count, RANDOM_PAIRS)) % sample_count
    # Samples are ordered by their calls, so that the pairs do not depend on their names.
    order = np.lexsort(evenly(calls.T, 64))
    return order[firsts], order[seconds]


def _most_differences(snp_count: int, typical_share: float) -> int:
    """Gives the number of SNPs at which miscalls may make two duplicates differ."""
    from scipy.special import bdtrik

    miscalled_share = np.ceil(bdtrik(1 - LEVEL, snp_count, MISCALLED)) / snp_count
    lowest = USUAL_DIFFERENCE * typical_share
    highest = MOST_DIFFERENCE * typical_share
    return int(snp_count * np.clip(miscalled_share, lowest, highest))


def _rates_if_independent(
    most_differences: int, snp_count: int, typical_share: float, low_share: float
) -> Floats:
    """Gives the binomial probability of up to 0, 1, 2... differences.

    It takes as many independent SNPs as would give the spread between the two shares.
    """
    from scipy.special import betainc

    variance = max(typical_share - low_share, 1e-6) ** 2
    independent = min(typical_share * (1 - typical_share) / variance, snp_count)
    shares = np.arange(most_differences + 1) / snp_count
    return np.asarray(
        betainc(independent * (1 - shares), independent * shares + 1, 1 - typical_share)
    )


def _match_rates(differ: Mask, parts: Indices, limits: Indices, snp_count: int) -> Floats:
    """Bounds the probability that a pair has scattered differences, up to each limit.

    `differ` is (random pairs, SNPs), and the SNPs' `parts` of the genome must be unlinked.
    """
    few_differences = _cumulative(differ, parts).take(limits, mode="clip")
    allowed_runs = most_runs(limits, snp_count)
    few_runs = _cumulative(in_runs(differ), parts[1:]).take(allowed_runs, mode="clip")
    return np.minimum(few_differences, few_runs)


def _cumulative(marks: Mask, parts: Indices) -> Floats:
    """Gives the probability of up to 0, 1, 2... marks in a row of (pairs, SNPs).

    The parts are independent, so their distributions are convolved. That reaches far rarer totals
    than the pairs themselves show.
    """
    density = np.ones(1)
    for part in np.unique(parts):
        histogram = np.bincount(marks[:, parts == part].sum(axis=1))
        density = np.convolve(density, histogram) / len(marks)
    return density.cumsum()


def _share_a_haplotype(first: Calls, second: Calls) -> Mask:
    """Marks the pairs that are opposite homozygotes far too seldom to be unrelated.

    Each pair has a row in both of the (pairs, SNPs) calls.
    """
    from scipy.special import pdtr

    opposite = ((first + second == 2) & (first != second)).sum(axis=1)
    usual = np.median(opposite)
    return np.asarray((opposite <= MISCALLED * usual) & (pdtr(opposite, usual) < LEVEL**2))


def _are_unlinked(differ: Mask, first_half: Mask) -> bool:
    """Says whether the rows of (pairs, SNPs) that differ more in one half do not in the other."""
    covariances = np.cov(differ[:, first_half].sum(axis=1), differ[:, ~first_half].sum(axis=1))
    return bool(covariances[0, 1] < UNLINKED * np.sqrt(covariances[0, 0] * covariances[1, 1]))
