"""Genotype calls whose absence depends on both the trait and the genotype.

If heterozygotes fail where the trait is high, the calls that remain are associated with it, and no
shuffle mends that. The missing calls of such a SNP are taken to be whichever genotype makes its
association weakest; they stay missing if that is weaker still.

Calls also fail more at one end of a trait if the cases were typed on another array, or had poorer
DNA. That loses all genotypes alike, so it does no harm, and nothing is filled.
"""

from collections.abc import Callable, Iterator

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.data.loci import MISSING_CALL, Values, as_calls, blocks
from causeqtl.stats.adjustment import mean_filled

FALSE_DISCOVERY_RATE = 0.05
FEWEST_MISSING = 3
# The calls that remain must follow the trait by so many standard errors: p = 0.001 over two tests.
# A lone SNP at which failed calls could fake a locus is beyond that.
CLEAR = 3.5
# They must also shift by this much for each call that is missing. Losing only heterozygotes gives
# at least ½, and a difference in ancestry between batches far less.
LEAST_SHIFT = 0.2


def cautious_fills(
    read: Callable[[Indices], Values], missing: Indices, residuals: Floats
) -> Iterator[Calls]:
    """Yields for each trait the call that fills each SNP's missing ones, or MISSING_CALL for none.

    `missing` counts each SNP's missing calls, and the traits' `residuals` are (traits, samples).
    """
    unfilled = np.full(len(missing), MISSING_CALL, np.int8)
    tested = np.flatnonzero(missing >= FEWEST_MISSING)
    if not len(tested):
        yield from (unfilled for _ in residuals)
        return
    for block in blocks(len(residuals), len(tested) // 8 + 1):
        yield from _fills(read, missing, tested, residuals[block], unfilled)


def _fills(
    read: Callable[[Indices], Values],
    missing: Indices,
    tested: Indices,
    residuals: Floats,
    unfilled: Calls,
) -> Iterator[Calls]:
    """Tests whether each trait differs where the `tested` SNPs lack calls, and yields its fills."""
    from scipy.special import ndtr

    sample_count = residuals.shape[1]
    traits = residuals / residuals.std(axis=1, keepdims=True)
    sums_at_missing = np.empty((len(traits), len(tested)))
    for block in blocks(len(tested), sample_count):
        is_missing = ~(read(tested[block]) < MISSING_CALL)  # a missing dosage is NaN
        sums_at_missing[:, block] = traits @ is_missing.T
    missing_counts = missing[tested]
    standard_errors = np.sqrt(missing_counts * (1 - missing_counts / sample_count))

    for trait, sums in zip(traits, sums_at_missing, strict=True):
        p_values = 2 * ndtr(-np.abs(sums) / standard_errors)
        is_suspect = _discoveries(p_values)
        suspects = tested[is_suspect]
        if not _lose_one_genotype(read, suspects, sums[is_suspect], trait):
            yield unfilled  # all such traits share this one array
            continue
        fills = unfilled.copy()
        for block in blocks(len(suspects), sample_count):
            fills[suspects[block]] = _weakest_fills(_hard_calls(read(suspects[block])), trait)
        yield fills


def _hard_calls(values: Values) -> Calls:
    return as_calls(np.where(values < MISSING_CALL, np.rint(values), np.nan))


def _lose_one_genotype(
    read: Callable[[Indices], Values], suspects: Indices, sums_at_missing: Floats, trait: Floats
) -> bool:
    """Says whether heterozygotes, or rarer alleles, shift at the end of the trait that loses calls.

    The suspect SNPs are pooled within each sample, so LD between them does not add evidence.
    """
    if not len(suspects):
        return False
    excesses = np.zeros((2, len(trait)))  # each sample's, of heterozygotes and of rarer alleles
    for block in blocks(len(suspects), len(trait)):
        calls = _hard_calls(read(suspects[block]))
        dosages = mean_filled(np.where(calls == MISSING_CALL, np.nan, calls))
        heterozygous = mean_filled(np.where(calls == MISSING_CALL, np.nan, calls == 1))
        rarer_alleles = np.where(dosages.mean(axis=1, keepdims=True) > 1, 2 - dosages, dosages)
        shares = np.array([heterozygous, rarer_alleles])
        excesses += np.sign(sums_at_missing[block]) @ (shares - shares.mean(axis=2, keepdims=True))
    shifts = np.abs(excesses @ trait)
    is_clear = shifts > CLEAR * np.linalg.norm(excesses, axis=1)
    is_large = shifts > LEAST_SHIFT * np.abs(sums_at_missing).sum()
    return bool((is_clear & is_large).any())


def _discoveries(p_values: Floats) -> Mask:
    """Marks the p-values that pass Benjamini and Hochberg's procedure."""
    ascending = np.sort(p_values)
    ranks = np.arange(1, len(p_values) + 1)
    passing = ascending <= FALSE_DISCOVERY_RATE * ranks / len(p_values)
    return np.asarray(p_values <= ascending[passing].max(initial=-1))


def _weakest_fills(calls: Calls, trait: Floats) -> Indices:
    """Picks each SNP's fill that leaves the least of the trait's variance between genotypes."""
    possible_calls = range(MISSING_CALL + 1)
    counts = np.array([(calls == call).sum(axis=1) for call in possible_calls])
    sums = np.array([np.where(calls == call, trait, 0).sum(axis=1) for call in possible_calls])
    sums_of_squares = []
    for fill in possible_calls:
        genotype_counts = counts[:MISSING_CALL].copy()
        genotype_sums = sums[:MISSING_CALL].copy()
        if fill != MISSING_CALL:
            genotype_counts[fill] += counts[MISSING_CALL]
            genotype_sums[fill] += sums[MISSING_CALL]
        of_genotype_means = (genotype_sums**2 / np.maximum(genotype_counts, 1)).sum(axis=0)
        of_grand_mean = genotype_sums.sum(axis=0) ** 2 / genotype_counts.sum(axis=0)
        sums_of_squares.append(of_genotype_means - of_grand_mean)
    return np.asarray(np.argmin(sums_of_squares, axis=0))
