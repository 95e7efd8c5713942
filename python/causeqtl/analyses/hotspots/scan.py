"""Every SNP of a block against every gene, in the samples' own order or in shuffled ones."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causeqtl import _core
from causeqtl.analyses.hotspots.local import Neighbourhoods, hold_local_eqtls
from causeqtl.analyses.hotspots.settings import HotspotSettings
from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.events import ShufflesStratified
from causeqtl.cohort.placement import Placement
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import Coding
from causeqtl.data.loci import Values, as_matrices, blocks
from causeqtl.execution.engine import NewJob
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import unit_rows
from causeqtl.stats.scan import Best, Scan, equally_rare
from causeqtl.stats.shuffles import choose_strata, shuffled_orders

# Targets are counted at each of these LODs: many weak ones make a hotspot, and so do a few strong.
LEVELS = (3, 4, 5, 7, 10)
TASKS_PER_THREAD = 8  # a task for each shuffle would cost a tenth of a small study's time


@dataclass(frozen=True)
class Transcriptome:
    """A transcriptome is all that the scan's tasks share."""

    genes: Floats  # (genes, samples), adjusted and of unit length
    residuals: Floats  # the same, beyond each gene's local eQTLs
    placed: Mask
    adjustment: Adjustment  # for SNPs
    coding: Coding
    ranges: Indices  # (2, genes, 2): the loci that are local to a gene, and those linked to it
    orders: Indices  # (shuffles, samples)

    @classmethod
    def of(
        cls, prepared: Prepared, placement: Placement, settings: HotspotSettings
    ) -> "Transcriptome":
        cohort, genome = prepared.cohort, prepared.genome
        values = cohort.completed(prepared.genes.values)
        model = genome.kinship.model() if genome.kinship else None
        adjustment, genes = Adjustment.fitted(cohort.design, model, values), np.empty_like(values)
        # Each gene is whitened at its own heritability, so the tests hold whichever SNPs get.
        for block in blocks(*genes.shape):
            genes[block] = unit_rows(model.decorrelated(values[block]) if model else values[block])
        around = Neighbourhoods.of(genome, adjustment, placement, settings.cis_window is not None)
        residuals, linked = hold_local_eqtls(genome, adjustment, values, genes, around)
        spread = np.sqrt(np.einsum("gn,gn->n", residuals, residuals))
        strata, used = choose_strata(prepared.strata, cohort.categories, spread)
        if used:
            cohort.events.append(ShufflesStratified(False, 0, used))
        ranges, placed = np.array([around.local, linked]), placement.placed
        orders = np.vstack(
            [
                shuffled_orders(np.random.default_rng([settings.seed, number]), strata, 1)
                for number in range(settings.permutations)
            ]
        )
        return cls(genes, residuals, placed, adjustment, genome.coding, ranges, orders)

    @cached_property
    def levels(self) -> list[float]:
        return [equally_rare(level, self.coding.rank) for level in LEVELS]

    def beyond(self, held: Floats) -> "Transcriptome":
        """Also holds fixed these adjusted and orthonormal (rows, samples)."""
        return replace(self, residuals=unit_rows(self.residuals - self.residuals @ held.T @ held))

    def scan(
        self, bases: Floats, ranges: Indices, job: _core.Job | None = None
    ) -> tuple[Best, Best, Indices]:
        """Scans the residuals as `Scan.local_and_distant` does.

        A gene without a place has its best locus among the distant ones, but is no one's target.
        """
        if self.placed.all():
            return self._scans[0][1].local_and_distant(bases, ranges, self.levels, job)
        explained, loci = np.zeros((2, len(self.placed))), np.zeros((2, len(self.placed)), np.intp)
        for genes, scan in self._scans:
            *found, counts = scan.local_and_distant(bases, ranges.take(genes, 1), self.levels, job)
            explained[:, genes], loci[:, genes] = zip(*found, strict=True)
        return Best(explained[0], loci[0]), Best(explained[1], loci[1]), counts

    @cached_property
    def _scans(self) -> list[tuple[Indices, Scan]]:
        """Lists any genes without a place, and last those with one, each with their scan."""
        groups = map(np.flatnonzero, (~self.placed, self.placed))
        return [(genes, Scan(self.residuals[genes])) for genes in groups if len(genes)]


def observe_block(
    shared: Transcriptome, values: Values, first: int, new_job: NewJob
) -> tuple[Best, Best, Indices]:
    """Scans stored SNPs, which start at the locus `first`, for local and distant eQTLs."""
    ranges, local = shared.ranges - first, Best.of_nothing(len(shared.genes))
    with one_blas_thread():
        snps = shared.adjustment.bases(as_matrices(values), shared.coding)
        if len(near := np.flatnonzero(np.diff(ranges[0].clip(0, len(snps))))):
            found = Scan(shared.genes[near]).best(snps, ranges[0, near], new_job())
            local.explained[near], local.loci[near] = found
        return local, *shared.scan(snps, ranges, new_job())[1:]


def shuffle_block(
    shared: Transcriptome, values: Values, first: int, new_job: NewJob
) -> tuple[Floats, Indices]:
    """Scans stored SNPs in shuffled orders, which keep both LD and co-expression.

    It gives the best local and distant r² as (shuffles, 2, genes), and the most targets of any SNP
    as (shuffles, levels). The residuals serve for both: they are the genes without a local eQTL.
    """

    def scan(numbers: Indices) -> None:
        for number in numbers:
            moved = snps.take(shared.orders[number], axis=2)
            if plain.design.terms:  # without covariates, a shuffle leaves them adjusted
                moved = plain.bases(moved, shared.coding)
            local, distant, counts = shared.scan(moved, ranges)
            best[number, 0], best[number, 1] = local.explained, distant.explained
            most[number] = counts.max(axis=0)

    plain, ranges = Adjustment(shared.adjustment.design), shared.ranges - first
    shuffles, threads = len(shared.orders), new_job().threads
    best: Floats = np.empty((shuffles, 2, len(shared.genes)), np.float32)
    most = np.empty((shuffles, len(LEVELS)), np.intp)
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        snps = shared.adjustment.bases(as_matrices(values), shared.coding)
        list(pool.map(scan, np.array_split(np.arange(shuffles), TASKS_PER_THREAD * threads)))
    return best, most
