"""Genotype calls whose absence depends on the trait.

If heterozygotes fail where the trait is high, the calls that remain are associated with it, and no
shuffle mends that. The missing calls of such a SNP are taken to be whichever genotype makes its
association weakest; they stay missing if that is weaker still.
"""

from collections.abc import Callable, Iterator

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.data.loci import MISSING_CALL, Values, as_calls, blocks

FALSE_DISCOVERY_RATE = 0.05
FEWEST_MISSING = 3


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
        suspects = tested[_discoveries(p_values)]
        # All traits without a suspect SNP share one array.
        fills = unfilled.copy() if len(suspects) else unfilled
        for block in blocks(len(suspects), sample_count):
            values = read(suspects[block])
            calls = as_calls(np.where(values < MISSING_CALL, np.rint(values), np.nan))
            fills[suspects[block]] = _weakest_fills(calls, trait)
        yield fills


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
