"""The scans of one block of SNPs: the unit that is checkpointed, and sent to a worker."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Calls, Floats, Indices, Mask, Rows
from causeqtl.cohort.genome import Stretch
from causeqtl.execution.engine import NewJob
from causeqtl.stats.design import Design
from causeqtl.triplets.data import Measurements, TripletData
from causeqtl.triplets.rounds import SCANS_PER_ROUND, shuffle

CALLS_PER_TASK = 1 << 23
# For a fitted tail, each block has its own shuffles, as a lucky one lifts many genes at once.
FEWEST_FRESH_BLOCKS = 8
MOST_FRESH_BLOCKS = 24  # unless they would be too large
TRIPLETS_PER_FRESH_BLOCK = 6 * 10**6
CALLS_PER_FRESH_BLOCK = 1 << 23


def snp_blocks(data: TripletData, most: int | None = None) -> list[Stretch]:
    """Cuts the SNPs into the blocks of a scan's tasks, each of at `most` so many if given."""
    size = CALLS_PER_TASK // len(data.prepared.cohort.rows)
    if most is not None:
        size = min(size, most)
    return data.prepared.genome.blocks(max(size, 1))


def fresh_blocks(data: TripletData) -> list[Stretch]:
    """Cuts the SNPs into blocks with shuffles of their own, by the data's size alone."""
    genome = data.prepared.genome
    wanted = math.ceil(data.triplets / TRIPLETS_PER_FRESH_BLOCK)
    count = min(max(wanted, FEWEST_FRESH_BLOCKS), MOST_FRESH_BLOCKS)
    most_snps = max(CALLS_PER_FRESH_BLOCK // len(data.prepared.cohort.rows), 1)
    return genome.blocks(min(math.ceil(len(genome) / count), most_snps))


@dataclass(frozen=True)
class Shared:
    """Every block is scanned against these genes and traits."""

    measurements: Measurements
    strata: Indices
    windows: Indices
    _last: dict[int, "Near"] = field(default_factory=dict)  # without windows, blocks share theirs

    @classmethod
    def of(cls, data: TripletData) -> "Shared":
        return cls(data.measurements, data.prepared.strata, data.windows)

    @property
    def genes(self) -> int:
        return len(self.measurements.values[0])

    def near(self, block: Stretch, job: _core.Job, chosen: Mask | None = None) -> "Near":
        """Gives the genes that are paired with a block's SNPs, adjusted for its kinship.

        They are among the `chosen` genes, if that is given.
        """
        snps, left_out = block
        is_paired = np.ones(self.genes, bool) if chosen is None else chosen
        windows = np.clip(self.windows - snps.start, 0, len(snps))
        if len(windows):
            is_paired = is_paired & (windows[:, 0] < windows[:, 1])
        has_all_triplets = is_paired.all() and not len(windows)
        if has_all_triplets and left_out in self._last:
            return self._last[left_out]
        values, residuals = self.measurements.decorrelated(left_out, job)
        gene_values, trait_values = values
        gene_residuals, trait_residuals = residuals
        # A slice takes all of the genes, and copies none.
        paired = slice(None) if has_all_triplets else np.flatnonzero(is_paired)
        genes = gene_residuals[paired]
        if len(windows):
            windows = windows[paired]
        near = Near(
            rows=np.arange(self.genes)[paired],
            genes=genes,
            traits=trait_residuals,
            unadjusted=(gene_values[paired], trait_values),
            design=self.measurements.design,
            windows=windows,
            altered=self.measurements.altered,
            scanner=_core.Scanner(genes, windows, job),
        )
        self._last.clear()
        if has_all_triplets:
            self._last[left_out] = near
        return near


@dataclass(frozen=True)
class Near:
    """A block is scanned with the traits, and the genes whose window reaches into it."""

    rows: Indices  # among all genes
    genes: Floats
    traits: Floats
    unadjusted: Rows
    design: Design
    windows: Indices
    altered: bool
    scanner: _core.Scanner

    def shuffled(self, rows: Floats, order: Indices, job: _core.Job) -> Floats:
        """Puts the samples of (rows, samples) in this order."""
        shuffled = rows.take(order, axis=1)
        if self.design.terms:  # the observed residuals are free of the covariates too
            _core.remove_covariates(shuffled, self.design, job)
        return shuffled

    def each_trait(self, calls: _core.CallTable) -> Iterator[_core.NparsData]:
        """Gives the core these genes and a block's calls, with one trait at a time."""
        gene_values, trait_values = self.unadjusted
        for trait, unadjusted in zip(self.traits, trait_values, strict=True):
            residuals = self.genes, trait[np.newaxis]
            values = gene_values, unadjusted[np.newaxis]
            yield _core.NparsData(calls, residuals, values, self.design, self.windows, self.altered)


class BlockScan(NamedTuple):
    """The scan of one block gives these, to be merged with the other blocks'."""

    best: Floats  # (traits, genes): the highest evidence
    keys: Floats  # (traits, genes): the highest value by which triplets are ranked
    connected: Indices  # the counts of connected triplets, and of the SNPs that were counted


def scan_block(
    shared: Shared,
    block: Stretch,
    calls: Calls,
    phi_lambda: float | None,
    count_every: int,
    new_job: NewJob,
) -> BlockScan:
    """Scans a block's triplets. They rank by phi if `phi_lambda` is given, and else by evidence."""
    near = shared.near(block, new_job())
    table = _core.CallTable(calls)
    best = np.full((len(near.traits), shared.genes), -np.inf)
    best[:, near.rows], connected = near.scanner.best_evidence(
        table, near.traits, count_every, new_job()
    )
    if phi_lambda is None:
        return BlockScan(best, best, connected)
    ranking = _core.Ranking(by_phi=True, phi_lambda=phi_lambda, clump=False, proxy_r2=1)
    keys = np.full_like(best, -np.inf)
    keys[:, near.rows] = [
        _core.best_keys(data, ranking, new_job()) for data in near.each_trait(table)
    ]
    return BlockScan(best, keys, connected)


def shuffle_block(
    shared: Shared,
    block: Stretch,
    calls: Calls,
    genes: Mask,
    rounds: range,
    seed: Sequence[int],
    new_job: NewJob,
) -> Floats:
    """Gives the best evidence as (rounds, shuffled inputs, traits, genes), of those marked."""
    near = shared.near(block, new_job(), genes)
    table = _core.CallTable(calls)

    def scan(scanner: _core.Scanner, snps: _core.CallTable, traits: Floats) -> Floats:
        evidence, _ = scanner.best_evidence(snps, traits, 0, new_job())
        return evidence

    def with_calls_shuffled(order: Indices) -> Floats:
        return scan(near.scanner, _core.CallTable(calls.take(order, axis=1)), near.traits)

    def with_genes_shuffled(order: Indices) -> Floats:
        if near.design.terms:
            genes = near.shuffled(near.genes, order, new_job())
            return scan(_core.Scanner(genes, near.windows, new_job()), table, near.traits)
        back = np.argsort(order)  # moving the others back is the same, and keeps the genes' layout
        moved_calls = _core.CallTable(calls.take(back, axis=1))
        return scan(near.scanner, moved_calls, near.traits.take(back, axis=1))

    orders = [shuffle(seed, number, shared.strata) for number in rounds]
    # Shuffled traits are just further traits, so all the rounds share their SNP-gene sums.
    shuffled_traits = np.vstack(
        [near.shuffled(near.traits, trait_order, new_job()) for trait_order, _, _ in orders]
    )
    with_traits_shuffled = np.split(scan(near.scanner, table, shuffled_traits), len(rounds))
    best = np.full((len(rounds), SCANS_PER_ROUND, len(near.traits), shared.genes), -np.inf)
    for number, (_, call_order, gene_order) in enumerate(orders):
        best[number][..., near.rows] = (
            with_traits_shuffled[number],
            with_calls_shuffled(call_order),
            with_genes_shuffled(gene_order),
        )
    return best
