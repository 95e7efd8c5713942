"""Genotype calls whose absence depends on the trait.

If heterozygotes fail where the trait is high, the calls that remain are associated with it, and no
shuffle mends that. The missing calls of such a SNP are taken to be whichever genotype makes its
association weakest; they stay missing if that is weaker still.
"""

from collections.abc import Callable, Iterator

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices
from causeqtl.data.loci import MISSING_CALL, Values, as_calls, blocks

FALSE_DISCOVERY_RATE = 0.05
FEWEST_MISSING = 3


def cautious_fills(
    read: Callable[[Indices], Values], missing: Indices, residuals: Floats
) -> Iterator[Calls]:
    """Gives for each trait the call to put for each SNP's missing ones, or MISSING_CALL for none.

    `missing` counts each SNP's missing calls, and the traits' `residuals` are (traits, samples).
    """
    unfilled = np.full(len(missing), MISSING_CALL, np.int8)
    if not len(tested := np.flatnonzero(missing >= FEWEST_MISSING)):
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
    from scipy.special import ndtr

    traits, samples = residuals / residuals.std(axis=1, keepdims=True), residuals.shape[1]
    sums, counts = np.empty((len(traits), len(tested))), missing[tested]
    for block in blocks(len(tested), samples):
        sums[:, block] = traits @ ~(read(tested[block]) < MISSING_CALL).T
    for trait, sum_ in zip(traits, sums, strict=True):
        p_values = 2 * ndtr(-np.abs(sum_) / np.sqrt(counts * (1 - counts / samples)))
        ascending = np.sort(p_values)
        passing = ascending <= FALSE_DISCOVERY_RATE * np.arange(1, len(tested) + 1) / len(tested)
        suspect = tested[p_values <= ascending[passing].max(initial=-1)]
        fill = unfilled.copy() if len(suspect) else unfilled
        for block in blocks(len(suspect), samples):
            values = read(suspect[block])
            fill[suspect[block]] = _weakest(
                as_calls(np.where(values < MISSING_CALL, np.rint(values), np.nan)), trait
            )
        yield fill


def _weakest(calls: Calls, trait: Floats) -> Indices:
    """Picks for each of (SNPs, samples) the fill that leaves least variance between genotypes."""
    counts = np.array([(calls == call).sum(axis=1) for call in range(4)])
    sums = np.array([((calls == call) * trait).sum(axis=1) for call in range(4)])
    scatters = []
    for fill in range(4):
        gains = (np.arange(3) == fill)[:, np.newaxis]
        sizes, totals = (part[:3] + gains * part[MISSING_CALL] for part in (counts, sums))
        between = (totals**2 / np.maximum(sizes, 1)).sum(axis=0)
        scatters.append(between - totals.sum(axis=0) ** 2 / sizes.sum(axis=0))
    return np.asarray(np.argmin(scatters, axis=0))
