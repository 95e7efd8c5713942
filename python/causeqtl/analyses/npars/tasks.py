"""The scans of one block of SNPs: the unit that is checkpointed, and sent to a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Calls, Floats, Indices, Rows
from causeqtl.cohort.genome import Stretch
from causeqtl.execution.engine import NewJob
from causeqtl.stats.design import Design
from causeqtl.triplets.data import Measurements, TripletData
from causeqtl.triplets.rounds import shuffle

CALLS_PER_TASK = 1 << 23
# For a fitted tail, each block has its own shuffles, as a lucky one lifts many genes at once.
FRESH_BLOCKS = 8, 24  # at least, and as a rule at most
TRIPLETS_PER_FRESH_BLOCK, CALLS_PER_FRESH_BLOCK = 6 * 10**6, 1 << 23


def snp_blocks(data: TripletData, most: int = 2**62) -> list[Stretch]:
    return data.prepared.genome.blocks(
        max(min(CALLS_PER_TASK // len(data.prepared.cohort.rows), most), 1)
    )


def fresh_blocks(data: TripletData) -> list[Stretch]:
    """Cuts the SNPs into blocks with shuffles of their own, by the data's size alone."""
    count = int(np.clip(-(-data.triplets // TRIPLETS_PER_FRESH_BLOCK), *FRESH_BLOCKS))
    most = max(CALLS_PER_FRESH_BLOCK // len(data.prepared.cohort.rows), 1)
    return data.prepared.genome.blocks(min(-(-len(data.prepared.genome) // count), most))


@dataclass(frozen=True)
class Shared:
    """This is what every block is scanned against."""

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

    def near(self, block: Stretch, job: _core.Job) -> "Near":
        (snps, left_out), count = block, self.genes
        if left_out in self._last:
            return self._last[left_out]
        both = self.measurements.decorrelated(left_out, job)
        windows = np.clip(self.windows - snps.start, 0, len(snps))
        genes = np.flatnonzero(windows[:, 0] < windows[:, 1]) if len(windows) else slice(count)
        values, residuals = ((own[genes], traits) for own, traits in both)
        rows = np.arange(count)[genes]
        near = Near(
            rows,
            *residuals,
            values,
            self.measurements.design,
            windows[genes],
            self.measurements.altered,
            _core.Scanner(residuals[0], windows[genes], job),
        )
        self._last.clear()
        if not len(windows):
            self._last[left_out] = near
        return near


@dataclass(frozen=True)
class Near:
    """These are the genes whose window reaches into one block, with the traits."""

    rows: Indices  # among all genes
    genes: Floats
    traits: Floats
    unadjusted: Rows
    design: Design
    windows: Indices
    altered: bool
    scanner: _core.Scanner

    def shuffled(self, rows: Floats, order: Indices, job: _core.Job) -> Floats:
        rows = rows.take(order, axis=1)
        if self.design.terms:  # the observed residuals are free of the covariates too
            _core.remove_covariates(rows, self.design, job)
        return rows

    def each_trait(self, calls: _core.CallTable) -> Iterator[_core.NparsData]:
        for trait, unadjusted in zip(self.traits, self.unadjusted[1], strict=True):
            rows = (self.genes, trait[np.newaxis]), (self.unadjusted[0], unadjusted[np.newaxis])
            yield _core.NparsData(calls, *rows, self.design, self.windows, self.altered)


def scan_block(
    shared: Shared,
    block: Stretch,
    calls: Calls,
    phi_lambda: float | None,
    count_every: int,
    new_job: NewJob,
) -> tuple[Floats, Floats, Indices]:
    """Gives the best evidence and key as (traits, genes), and counts connected triplets.

    The key is phi if `phi_lambda` is given, and else the evidence.
    """
    near, table = shared.near(block, new_job()), _core.CallTable(calls)
    best, keys = np.full((2, len(near.traits), shared.genes), -np.inf)
    best[:, near.rows], connected = near.scanner.best_evidence(
        table, near.traits, count_every, new_job()
    )
    if phi_lambda is None:
        keys = best
    else:
        ranking = _core.Ranking(by_phi=True, phi_lambda=phi_lambda, clump=False, proxy_r2=1)
        keys[:, near.rows] = [
            _core.best_keys(data, ranking, new_job()) for data in near.each_trait(table)
        ]
    return best, keys, connected


def shuffle_block(
    shared: Shared,
    block: Stretch,
    calls: Calls,
    rounds: range,
    seed: Sequence[int],
    new_job: NewJob,
) -> Floats:
    """Gives the best evidence as (rounds, shuffled inputs, traits, genes)."""
    near, table = shared.near(block, new_job()), _core.CallTable(calls)
    best = np.full((len(rounds), 3, len(near.traits), shared.genes), -np.inf)

    def scan(scanner: _core.Scanner, table: _core.CallTable, traits: Floats) -> Floats:
        return scanner.best_evidence(table, traits, 0, new_job())[0]

    def with_genes_shuffled(order: Indices) -> Floats:
        if near.design.terms:
            genes = near.shuffled(near.genes, order, new_job())
            return scan(_core.Scanner(genes, near.windows, new_job()), table, near.traits)
        back = np.argsort(order)  # moving the others back is the same, and keeps the genes' layout
        return scan(
            near.scanner, _core.CallTable(calls.take(back, axis=1)), near.traits.take(back, axis=1)
        )

    orders = [shuffle(seed, n, shared.strata) for n in rounds]
    # Shuffled traits are just further traits, so all the rounds share their SNP-gene sums.
    traits = np.vstack([near.shuffled(near.traits, order[0], new_job()) for order in orders])
    of_traits = np.split(scan(near.scanner, table, traits), len(rounds))
    for scans, of_trait, (_, of_calls, of_genes) in zip(best, of_traits, orders, strict=True):
        scans[..., near.rows] = (
            of_trait,
            scan(near.scanner, _core.CallTable(calls.take(of_calls, axis=1)), near.traits),
            with_genes_shuffled(of_genes),
        )
    return best
