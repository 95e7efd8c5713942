"""Every SNP of a block against every gene, in the samples' own order or in shuffled ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.analyses.hotspots.local import Neighbourhoods, hold_local_eqtls
from causeqtl.analyses.hotspots.settings import HotspotSettings
from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.events import FactorsRemoved, ShufflesStratified
from causeqtl.cohort.placement import Placement
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import Coding
from causeqtl.data.loci import Values, as_matrices, blocks
from causeqtl.execution.engine import NewJob
from causeqtl.execution.runtime import one_blas_thread, threaded
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.components import hidden_factors
from causeqtl.stats.design import unit_rows
from causeqtl.stats.scan import Best, Scan, equally_rare
from causeqtl.stats.shuffles import choose_strata, shuffled_orders

# Targets are counted at each of these LODs: many weak ones make a hotspot, and so do a few strong.
LEVELS = (3, 4, 5, 7, 10)
# Hidden factors are held fixed if they explain this share of the genes' variance. Removing so much
# makes a LOD a third higher.
NOTABLE = 0.25
# The level of the tests of whether the hidden factors follow a locus, together or singly.
FOLLOWED = 0.001
# The shuffles are split into so many tasks for each thread. A task for each shuffle would cost a
# tenth of a small study's time.
TASKS_PER_THREAD = 8


class BlockScan(NamedTuple):
    """Each gene's best local and best distant locus in a block, and each locus's targets."""

    local: Best
    distant: Best
    targets: Indices  # (loci, levels): how many distant genes reach each LOD


class ShuffledBlock(NamedTuple):
    """The highest values that each shuffle reaches in a block of loci."""

    explained: Floats  # (shuffles, 2, genes): the best local and the best distant r²
    most_targets: Indices  # (shuffles, levels), of any SNP


@dataclass(frozen=True)
class Transcriptome:
    """The adjusted genes, with all else that the scan's tasks share."""

    genes: Floats  # (genes, samples), adjusted and of unit length
    residuals: Floats  # the same, beyond each gene's local eQTLs
    placed: Mask
    adjustment: Adjustment  # for SNPs
    coding: Coding
    ranges: Indices  # (2, genes, 2): the loci that are local to a gene, and those linked to it
    orders: Indices  # (shuffles, samples)
    # The genes with their hidden factors held fixed, which shows weaker eQTLs. A hotspot may itself
    # be such a factor, so both versions are scanned, in the shuffles too.
    cleaned: "Transcriptome | None" = None
    factors: Floats | None = None  # (factors, samples), only in the cleaned version

    @classmethod
    def of(
        cls, prepared: Prepared, placement: Placement, settings: HotspotSettings
    ) -> "Transcriptome":
        """Adjusts the genes, draws the shuffles, and adds a cleaned version if that is of use."""
        cohort = prepared.cohort
        genome = prepared.genome
        expression = cohort.completed(prepared.genes.values)
        model = genome.kinship.model() if genome.kinship else None
        adjustment = cohort.adjustment.with_kinship(model, expression)
        around = Neighbourhoods.of(genome, adjustment, placement, settings.cis_window is not None)

        def version(adjustment: Adjustment) -> "Transcriptome":
            values = replace(adjustment, model=None).rows(expression)
            genes = np.empty_like(expression)
            for block in blocks(len(genes), genes.shape[1]):
                # Each gene is whitened at its own heritability. Its tests then hold, whichever
                # heritability the SNPs are whitened at.
                whitened = model.decorrelated(values[block]) if model else values[block]
                genes[block] = unit_rows(whitened)
            residuals, linked = hold_local_eqtls(genome, adjustment, values, genes, around)
            return cls(
                genes=genes,
                residuals=residuals,
                placed=placement.placed,
                adjustment=adjustment,
                coding=genome.coding,
                ranges=np.array([around.local, linked]),
                orders=np.empty((0, genes.shape[1]), np.intp),
            )

        plain = version(adjustment)
        plain = replace(plain, orders=_shuffled_orders(prepared, plain.residuals, settings))
        if not settings.hidden_factors:
            return plain
        factors = hidden_factors(plain.residuals, adjustment.degrees_of_freedom)
        factors_share = float(((plain.residuals @ factors.T) ** 2).sum() / len(expression))
        if factors_share < NOTABLE:
            return plain

        cohort.events.append(FactorsRemoved(len(factors), factors_share))
        design = adjustment.design._replace(basis=np.vstack([adjustment.design.basis, factors]))
        cleaned = version(replace(cohort.adjustment, design=design).with_kinship(model, expression))
        return replace(plain, cleaned=replace(cleaned, factors=factors))

    @property
    def versions(self) -> list["Transcriptome"]:
        """Lists the plain genes and, if there are any, the cleaned ones."""
        return [self, self.cleaned] if self.cleaned else [self]

    @cached_property
    def levels(self) -> list[float]:
        """Gives the LODs that are as rare at these loci as the LEVELS are at a SNP."""
        return [equally_rare(level, self.coding.rank) for level in LEVELS]

    def bases(self, matrices: Floats, held: Floats | None = None) -> Floats:
        """Adjusts (loci, columns, samples), beyond any `held` loci of the same form.

        A locus that the hidden factors follow becomes zero: with them held fixed, it would seem to
        change every gene that they do.
        """
        adjustment = self.adjustment if held is None else self.adjustment.holding(held, self.coding)
        bases = adjustment.bases(matrices, self.coding)
        if self.factors is None:
            return bases
        is_free = self._is_free_of(self.factors, matrices)
        return np.where(is_free[:, np.newaxis, np.newaxis], bases, 0)

    def counts_beyond(self, matrices: Floats, loci: Indices, held: Floats) -> Indices:
        """Counts the targets of these ascending loci in every version, with others held fixed."""
        counts = []
        for version in self.versions:
            held_basis = version.adjustment.holding(held, self.coding).held
            residuals = version.residuals - version.residuals @ held_basis.T @ held_basis
            beyond_held = replace(version, residuals=unit_rows(residuals))
            ranges = loci.searchsorted(version.ranges)
            counts.append(beyond_held.scan(version.bases(matrices, held), ranges).targets)
        return np.hstack(counts)

    def scan(self, bases: Floats, ranges: Indices, job: _core.Job | None = None) -> BlockScan:
        """Scans the residuals as `Scan.local_and_distant` does.

        A gene without a place has its best locus among the distant ones, but is no one's target.
        """
        if self.placed.all():
            ((_, scan),) = self._scans
            local, distant, targets = scan.local_and_distant(bases, ranges, self.levels, job)
            return BlockScan(local, distant, targets)

        local = Best.of_nothing(len(self.placed))
        distant = Best.of_nothing(len(self.placed))
        # The genes with a place come last, so theirs are the targets that are returned.
        for genes, scan in self._scans:
            group_local, group_distant, targets = scan.local_and_distant(
                bases, ranges.take(genes, axis=1), self.levels, job
            )
            _copy_into(local, genes, group_local)
            _copy_into(distant, genes, group_distant)
        return BlockScan(local, distant, targets)

    @cached_property
    def _scans(self) -> list[tuple[Indices, Scan]]:
        """Lists any genes without a place, and last those with one, each group with its scan."""
        groups = [np.flatnonzero(~self.placed), np.flatnonzero(self.placed)]
        return [(genes, Scan(self.residuals[genes])) for genes in groups if len(genes)]

    def _is_free_of(self, factors: Floats, matrices: Floats) -> Mask:
        """Marks the loci that the hidden factors do not follow, either together or singly."""
        from scipy.special import betaincinv

        design = self.adjustment.design
        design_without_factors = design._replace(basis=design.basis[: -len(factors)])
        plain = replace(self.adjustment, design=design_without_factors)
        rank = self.coding.rank
        shares = Scan(factors).explained(plain.bases(matrices, self.coding)) / rank

        def critical_share(tested_factors: int) -> float:
            # The level is divided among the tests, by Bonferroni's bound.
            level = FOLLOWED * tested_factors / len(factors)
            residual_degrees = plain.degrees_of_freedom - tested_factors
            return float(
                betaincinv(rank * tested_factors / 2, rank * residual_degrees / 2, 1 - level)
            )

        is_free_of_all = shares.sum(axis=1) < critical_share(len(factors))
        is_free_of_each = shares.max(axis=1) < critical_share(1)
        return np.asarray(is_free_of_all & is_free_of_each)


def _shuffled_orders(prepared: Prepared, residuals: Floats, settings: HotspotSettings) -> Indices:
    """Draws (shuffles, samples), within any groups of samples that differ in their spread."""
    cohort = prepared.cohort
    sample_spreads = np.sqrt(np.einsum("gn,gn->n", residuals, residuals))
    strata, stratified_by = choose_strata(prepared.strata, cohort.categories, sample_spreads)
    if stratified_by:
        cohort.events.append(ShufflesStratified(False, 0, stratified_by))
    orders = []
    for number in range(settings.permutations):
        random = np.random.default_rng([settings.seed, number])
        orders.append(shuffled_orders(random, strata, 1))
    return np.vstack(orders)


def _copy_into(best: Best, genes: Indices, best_of_genes: Best) -> None:
    """Writes the best loci of some genes into those of all."""
    best.explained[genes] = best_of_genes.explained
    best.loci[genes] = best_of_genes.loci


def observe_block(shared: Transcriptome, values: Values, first: int, new_job: NewJob) -> BlockScan:
    """Scans stored SNPs, which start at the locus `first`, for local and distant eQTLs.

    The targets of the versions stand side by side, and the best loci are those of any version.
    """
    matrices = as_matrices(values)
    local = Best.of_nothing(len(shared.genes))
    distant = Best.of_nothing(len(shared.genes))
    targets = []
    with one_blas_thread():
        for version in shared.versions:
            bases = version.bases(matrices)
            ranges = version.ranges - first
            # The residuals lack the local eQTLs, so those are sought in the genes themselves.
            local = local.joined(_best_local(version.genes, bases, ranges[0], new_job), 0)
            of_residuals = version.scan(bases, ranges, new_job())
            distant = distant.joined(of_residuals.distant, 0)
            targets.append(of_residuals.targets)
    return BlockScan(local, distant, np.hstack(targets))


def _best_local(genes: Floats, bases: Floats, ranges: Indices, new_job: NewJob) -> Best:
    """Finds each gene's best locus within its range, scanning only those that reach the block."""
    best = Best.of_nothing(len(genes))
    first, end = ranges.clip(0, len(bases)).T
    nearby = np.flatnonzero(first != end)
    if len(nearby):
        _copy_into(best, nearby, Scan(genes[nearby]).best(bases, ranges[nearby], new_job()))
    return best


def shuffle_block(
    shared: Transcriptome, values: Values, first: int, new_job: NewJob
) -> ShuffledBlock:
    """Scans stored SNPs in shuffled orders, which keep both LD and co-expression.

    The residuals serve for local and distant eQTLs alike: they are the genes without a local eQTL.
    """
    versions = shared.versions
    shuffle_count = len(shared.orders)
    ranges = [version.ranges - first for version in versions]
    with one_blas_thread():
        bases = [
            version.adjustment.bases(as_matrices(values), shared.coding) for version in versions
        ]
    explained: Floats = np.zeros((shuffle_count, 2, len(shared.genes)), np.float32)
    most_targets = np.empty((shuffle_count, len(versions), len(LEVELS)), np.intp)

    def scan_shuffles(shuffles: Indices) -> None:
        for shuffle in shuffles:
            for number, version in enumerate(versions):
                shuffled = _shuffled_bases(version, bases[number], shared.orders[shuffle])
                local, distant, targets = version.scan(shuffled, ranges[number])
                explained[shuffle] = np.maximum(
                    explained[shuffle], [local.explained, distant.explained]
                )
                most_targets[shuffle, number] = targets.max(axis=0)

    threads = new_job().threads
    tasks = np.array_split(np.arange(shuffle_count), TASKS_PER_THREAD * threads)
    with threaded(threads) as threaded_map:
        list(threaded_map(scan_shuffles, tasks))
    return ShuffledBlock(explained, most_targets.reshape(shuffle_count, -1))


def _shuffled_bases(version: Transcriptome, bases: Floats, order: Indices) -> Floats:
    """Puts the samples of adjusted loci in this order, and removes the covariates again."""
    shuffled = bases.take(order, axis=2)
    adjustment = version.adjustment
    # Without covariates or weights, a shuffle leaves the loci adjusted.
    if not adjustment.design.terms and adjustment.scales is None:
        return shuffled
    return Adjustment(adjustment.design).bases(shuffled, version.coding)
