"""Every SNP of a block against every gene, in the samples' own order or in shuffled ones."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.events import ShufflesStratified
from causeqtl.cohort.placement import Placement
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import DOSAGE
from causeqtl.data.loci import Values, as_matrices, blocks
from causeqtl.execution.engine import NewJob
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import unit_rows
from causeqtl.stats.scan import Best, Scan
from causeqtl.stats.shuffles import choose_strata, shuffled_orders

# Targets are counted at each of these LODs: many weak ones make a hotspot, and so do a few strong.
LEVELS = (3, 4, 5, 7, 10)


@dataclass(frozen=True)
class Transcriptome:
    """A transcriptome is all that the scan's tasks share."""

    genes: Floats  # (genes, samples), adjusted and of unit length
    adjustment: Adjustment  # for SNPs
    ranges: Indices  # (2, genes, 2): the loci that are local to a gene, and those not distant
    strata: Indices
    seed: int

    @classmethod
    def of(cls, prepared: Prepared, placement: Placement, seed: int) -> "Transcriptome":
        cohort, genome = prepared.cohort, prepared.genome
        genes, model = (
            cohort.completed(prepared.genes.values),
            genome.kinship.model() if genome.kinship else None,
        )
        adjustment = Adjustment.fitted(cohort.design, model, genes)
        # Each gene is whitened at its own heritability, so the tests hold whichever SNPs get.
        for block in blocks(*genes.shape):
            genes[block] = unit_rows(model.decorrelated(genes[block]) if model else genes[block])
        spread = np.sqrt(np.einsum("gn,gn->n", genes, genes))
        strata, used = choose_strata(prepared.strata, cohort.categories, spread)
        if used:
            cohort.events.append(ShufflesStratified(False, 0, used))
        ranges = [
            genome.map.ranges(placement, window) for window in (placement.reach, placement.far)
        ]
        return cls(genes, adjustment, np.array(ranges), strata, seed)

    @cached_property
    def scan(self) -> Scan:
        return Scan(self.genes)


def observe_block(
    shared: Transcriptome, values: Values, first: int, new_job: NewJob
) -> tuple[Best, Best, Indices]:
    """Scans stored SNPs, which start at the locus `first`, for local and distant eQTLs."""
    with one_blas_thread():
        snps = shared.adjustment.bases(as_matrices(values), DOSAGE)
    return shared.scan.local_and_distant(snps, shared.ranges - first, LEVELS, new_job())


def shuffle_block(
    shared: Transcriptome, values: Values, first: int, shuffles: int, new_job: NewJob
) -> tuple[Floats, Indices]:
    """Scans stored SNPs in shuffled orders, which keep both LD and co-expression.

    It gives the best local and distant r² as (shuffles, 2, genes), and the most targets of any SNP
    as (shuffles, levels).
    """

    def scan(number: int) -> tuple[Floats, Indices]:
        (order,) = shuffled_orders(np.random.default_rng([shared.seed, number]), shared.strata, 1)
        moved = unit_rows(shared.adjustment.design.projected(snps[:, order]))
        local, distant, counts = shared.scan.local_and_distant(moved[:, np.newaxis], ranges, LEVELS)
        return np.array([local.explained, distant.explained], np.float32), counts.max(axis=0)

    with one_blas_thread(), ThreadPoolExecutor(new_job().threads) as pool:
        snps, ranges = shared.adjustment.unit(as_matrices(values)[:, 0]), shared.ranges - first
        best, counts = zip(*pool.map(scan, range(shuffles)), strict=True)
    return np.array(best), np.array(counts)
