"""The scans of one block of SNPs: the unit that is checkpointed, and sent to a worker."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Calls, Floats, Indices, Rows
from causeqtl.execution.engine import NewJob
from causeqtl.stats import permutation
from causeqtl.stats.design import Design
from causeqtl.stats.triplet_data import TripletData

CALLS_PER_TASK = 1 << 23


def snp_blocks(data: TripletData, most: int = 2**62) -> list[range]:
    count = len(data.prepared.snps)
    size = max(min(CALLS_PER_TASK // len(data.prepared.cohort.rows), most), 1)
    return [range(first, min(first + size, count)) for first in range(0, count, size)]


@dataclass(frozen=True)
class Shared:
    """What every block is scanned against."""

    genes: Floats
    traits: Floats
    unadjusted: Rows | None  # only where structures are fitted
    design: Design
    strata: Indices
    windows: Indices

    @classmethod
    def of(cls, data: TripletData, fits_structures: bool) -> "Shared":
        prepared, count = data.prepared, len(data.prepared.genes)
        unadjusted = (data.values[:count], data.values[count:]) if fits_structures else None
        residuals = data.residuals[:count], data.residuals[count:]
        return cls(*residuals, unadjusted, prepared.cohort.design, prepared.strata, data.windows)

    def near(self, block: range) -> tuple["Shared", Indices]:
        """With only the genes whose window reaches into the block; and which those are."""
        if not len(self.windows):
            return self, np.arange(len(self.genes))
        windows = np.clip(self.windows - block.start, 0, len(block))
        genes = np.flatnonzero(windows[:, 0] < windows[:, 1])
        unadjusted = self.unadjusted and (self.unadjusted[0][genes], self.unadjusted[1])
        return replace(
            self, genes=self.genes[genes], unadjusted=unadjusted, windows=windows[genes]
        ), genes

    def each_trait(self, calls: _core.CallTable) -> Iterator[_core.NparsData]:
        assert self.unadjusted is not None
        for trait, unadjusted in zip(self.traits, self.unadjusted[1], strict=True):
            rows = (self.genes, trait[np.newaxis]), (self.unadjusted[0], unadjusted[np.newaxis])
            yield _core.NparsData(calls, *rows, self.design, self.windows)


def scan_block(
    shared: Shared, block: range, calls: Calls, phi_lambda: float | None, new_job: NewJob
) -> tuple[Floats, Floats, list[int]]:
    """By trait: each gene's best evidence and best key, and the number of connected triplets.

    The key is phi if `phi_lambda` is given, and else the evidence.
    """
    (near, genes), table = shared.near(block), _core.CallTable(calls)
    best, keys = np.full((2, len(shared.traits), len(shared.genes)), -np.inf)
    best[:, genes], connected = _core.best_evidence(
        table, (near.genes, near.traits), near.windows, True, new_job()
    )
    if phi_lambda is None:
        keys = best
    else:
        ranking = _core.Ranking(by_phi=True, phi_lambda=phi_lambda, clump=False, proxy_r2=1)
        keys[:, genes] = [
            _core.best_keys(data, ranking, new_job()) for data in near.each_trait(table)
        ]
    return best, keys, connected


def shuffle_block(
    shared: Shared, block: range, calls: Calls, rounds: range, seed: int, new_job: NewJob
) -> Floats:
    """Each gene's best evidence, by round, by which input was shuffled, and by trait."""
    (near, genes), table = shared.near(block), _core.CallTable(calls)
    best = np.full((len(rounds), 3, len(shared.traits), len(shared.genes)), -np.inf)

    def scan(table: _core.CallTable, *rows: Floats) -> Floats:
        return _core.best_evidence(table, (rows[0], rows[1]), near.windows, False, new_job())[0]

    def shuffled(rows: Floats, order: Indices) -> Floats:
        rows = rows.take(order, axis=1)
        if shared.design.terms:  # the observed residuals are free of the covariates too
            _core.remove_covariates(rows, shared.design, new_job())
        return rows

    orders = [permutation.shuffle(seed, n, shared.strata) for n in rounds]
    # Shuffled traits are just further traits, so all the rounds share their SNP-gene sums.
    traits = np.vstack([shuffled(near.traits, order[0]) for order in orders])
    of_traits = np.split(scan(table, near.genes, traits), len(rounds))
    for scans, of_trait, (_, of_calls, of_genes) in zip(best, of_traits, orders, strict=True):
        scans[..., genes] = (
            of_trait,
            scan(_core.CallTable(calls.take(of_calls, axis=1)), near.genes, near.traits),
            scan(table, shuffled(near.genes, of_genes), near.traits),
        )
    return best
