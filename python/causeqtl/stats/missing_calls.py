"""Genotype calls whose absence depends on the trait.

If heterozygotes fail where the trait is high, the calls that remain are associated with it, and no
shuffle mends that. The missing calls of such a SNP are taken to be whichever genotype makes its
association weakest; they stay missing if that is weaker still.
"""

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices
from causeqtl.data.loci import MISSING_CALL, blocks
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.cohort import Cohort

FALSE_DISCOVERY_RATE = 0.05
FEWEST_MISSING = 3


def cautious_fills(cohort: Cohort, snps: Indices, missing: Indices, residuals: Floats) -> Calls:
    """By trait and SNP, the call to put for the missing ones. `missing` counts them."""
    fills = np.full((len(residuals), len(snps)), MISSING_CALL, np.int8)
    tested, samples = np.flatnonzero(missing >= FEWEST_MISSING), len(cohort.rows)
    if not len(tested):
        return fills
    from scipy.special import ndtr

    traits = residuals / residuals.std(axis=1, keepdims=True)
    sums = np.empty((len(traits), len(tested)))
    with one_blas_thread():
        for block in blocks(len(tested), samples):
            absent = cohort.study.loci.calls(snps[tested[block]], cohort.rows) == MISSING_CALL
            sums[:, block] = [absent @ trait for trait in traits]
    counts = missing[tested]
    for fill, trait, sum_ in zip(fills, traits, sums, strict=True):
        p_values = 2 * ndtr(-np.abs(sum_) / np.sqrt(counts * (1 - counts / samples)))
        ascending = np.sort(p_values)
        passing = ascending <= FALSE_DISCOVERY_RATE * np.arange(1, len(tested) + 1) / len(tested)
        suspect = tested[p_values <= ascending[passing].max(initial=-1)]
        for block in blocks(len(suspect), samples):
            fill[suspect[block]] = _weakest(
                cohort.study.loci.calls(snps[suspect[block]], cohort.rows), trait
            )
    return fills


def _weakest(calls: Calls, trait: Floats) -> Indices:
    counts = np.array([(calls == call).sum(axis=1) for call in range(4)])
    sums = np.array([((calls == call) * trait).sum(axis=1) for call in range(4)])
    scatters = []
    for fill in range(4):
        gains = (np.arange(3) == fill)[:, np.newaxis]
        sizes, totals = (part[:3] + gains * part[MISSING_CALL] for part in (counts, sums))
        between = (totals**2 / np.maximum(sizes, 1)).sum(axis=0)
        scatters.append(between - totals.sum(axis=0) ** 2 / sizes.sum(axis=0))
    return np.asarray(np.argmin(scatters, axis=0))
