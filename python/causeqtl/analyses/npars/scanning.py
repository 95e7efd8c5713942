"""The scan and the permutation rounds, block by block, resuming from checkpoints."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from causeqtl.analyses.npars import tasks
from causeqtl.analyses.npars.settings import Selecting
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import counted
from causeqtl.cohort.genome import Stretch
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import duration
from causeqtl.results.workspace import Workspace
from causeqtl.triplets.data import TripletData
from causeqtl.triplets.rounds import Rounds, Tally

ROUNDS_PER_TASK = 5
SAMPLED_FROM, SAMPLED_SNPS = 10**6, 16  # triplets; one SNP in so many


@dataclass(frozen=True)
class Scanned:
    """This is what tasks.scan_block gave, over the finished blocks."""

    blocks: Indices
    best: Floats
    keys: Floats  # for each stretch
    connected: Indices  # the triplets, then the SNPs counted; by trait, weak SNPs and then strong
    seconds: float


@dataclass(frozen=True)
class Batch:
    """A batch is what tasks.shuffle_block gave for some rounds, over the finished blocks."""

    blocks: Indices
    best: Floats


@dataclass(frozen=True)
class Shuffled:
    rounds: int = 0  # that are in the tallies
    tallies: dict[int, Tally] = field(default_factory=dict)  # by trait
    batches: dict[int, Batch] = field(default_factory=dict)  # not counted yet; by first round


_UNSTARTED = Batch(np.empty(0, np.intp), np.array(-np.inf))


class Scans:
    def __init__(
        self,
        data: TripletData,
        settings: Selecting,
        permutations: int | str,
        engine: Engine,
        workspace: Workspace,
    ) -> None:
        self._data, self._engine, self._blocks = data, engine, tasks.snp_blocks(data)
        self._settings, self._shared = settings, tasks.Shared.of(data)
        self.planned = Rounds.of(permutations, data.triplets, len(data.prepared.genome))
        self._order = data.along_genome()
        traits, owner = len(data.prepared.traits), data.prepared.traits[0].name
        nothing = np.full((traits, len(data.prepared.genes)), -np.inf)
        keys = np.array([nothing] * len(data.prepared.genome.stretches))
        start = Scanned(
            np.empty(0, np.intp), nothing, keys, np.zeros((2, 2 * traits), np.intp), 0.0
        )
        self._scanned = workspace.checkpoint("scan", start, owner)
        self._shuffled = workspace.checkpoint("rounds", Shuffled(), owner)

    @property
    def scanned(self) -> Scanned:
        return self._scanned.state

    @property
    def rounds(self) -> int:
        return self._shuffled.state.rounds

    @property
    def count_every(self) -> int:
        """Counting connected triplets slows the scan by a third, so a large one takes a sample."""
        data = self._data
        large = data.triplets >= SAMPLED_FROM and len(data.prepared.genome) >= 64 * SAMPLED_SNPS
        return SAMPLED_SNPS if large and not len(data.windows) else 1

    def connected(self, trait: int) -> int:
        (of_weak, of_strong), (weak, strong) = self.scanned.connected[:, 2 * trait : 2 * trait + 2]
        share = weak / max(len(self._data.prepared.genome) - strong, 1)
        estimate = int(of_strong + (round(of_weak / share) if share else 0))
        return max(estimate, int((self.scanned.best[trait] > 0).sum()))

    def _arguments(self, block: Stretch) -> tuple[object, ...]:
        return block, self._data.calls.take(self._order[block.loci.start : block.loci.stop])

    def scan(self) -> Scanned:
        runtime, total = self._engine.runtime, len(self._blocks)
        left = [block for block in range(total) if block not in self.scanned.blocks]
        if len(left) < total:
            runtime.say(f"Resuming: {len(left):,} of {total:,} blocks are left to scan.")
        phi_lambda = self._settings.phi_lambda if self._settings.rank_by == "phi" else None
        work = (
            (block, (*self._arguments(self._blocks[block]), phi_lambda, self.count_every))
            for block in left
        )
        started = time.perf_counter() - self.scanned.seconds
        with runtime.stage("Scanning") as stage:
            done = self._engine.run(tasks.scan_block, self._shared, work, stage, len(left))
            for block, (best, keys, connected) in done:
                so_far, first = self.scanned, self._blocks[block].loci.start
                own = np.array([first in loci for loci, _ in self._data.prepared.genome.stretches])
                so_far = Scanned(
                    np.append(so_far.blocks, block),
                    np.maximum(so_far.best, best),
                    np.where(
                        own[:, np.newaxis, np.newaxis], np.maximum(so_far.keys, keys), so_far.keys
                    ),
                    so_far.connected + connected,
                    time.perf_counter() - started,
                )
                self._scanned.update(so_far, at_once=len(so_far.blocks) == total)
        return self.scanned

    def tally(self, trait: int, evidence: Floats) -> Tally:
        """Gives the tally of the finished rounds, for triplets with this evidence."""
        tallies = self._shuffled.state.tallies
        return tallies.get(trait) or Tally.start(
            self.scanned.best[trait], evidence, self.planned.fitted
        )

    def permute(self, evidence: list[Floats]) -> None:
        """Shuffles until the rounds are done, or no triplet of any trait can still pass."""
        rounds, fitted, saved = self.planned.count, self.planned.fitted, self._shuffled
        blocks = tasks.fresh_blocks(self._data) if fitted else self._blocks
        if not self._count_finished(evidence, len(blocks)):
            return
        left = rounds - self.rounds
        self._engine.runtime.say(
            f"{counted(left, 'permutation round')} should take up to "
            f"{duration(3 * left * self.scanned.seconds)}. Ctrl-C keeps those that have finished."
        )
        starts, seed = range(self.rounds, rounds, ROUNDS_PER_TASK), self._settings.seed
        work = (
            (
                (first, number),
                (
                    *self._arguments(block),
                    range(rounds)[first:][:ROUNDS_PER_TASK],
                    [seed, 1, number] if fitted else [seed],
                ),
            )
            for first in starts
            for number, block in enumerate(blocks)
            if first >= self.rounds
            and number not in saved.state.batches.get(first, _UNSTARTED).blocks
        )
        count = len(starts) * len(blocks)
        try:
            with self._engine.runtime.stage("Permuting") as stage:
                done = self._engine.run(tasks.shuffle_block, self._shared, work, stage, count)
                for (first, block), best in done:
                    batch = saved.state.batches.get(first, _UNSTARTED)
                    batch = Batch(np.append(batch.blocks, block), np.maximum(batch.best, best))
                    saved.update(replace(saved.state, batches=saved.state.batches | {first: batch}))
                    if not self._count_finished(evidence, len(blocks)):
                        break
        finally:
            saved.update(saved.state, at_once=True)

    def _count_finished(self, evidence: list[Floats], blocks: int) -> bool:
        """Counts whole rounds strictly in order, however they finished. Says if more are needed."""
        while self.rounds < (rounds := self.planned.count):
            state, undecided = self._shuffled.state, {}
            for trait, levels in enumerate(evidence):
                tally = self.tally(trait, levels)
                if len(levels) and not (tally.rounds and tally.is_hopeless(levels, rounds)):
                    undecided[trait] = tally
            batch = state.batches.get(state.rounds, _UNSTARTED)
            if not undecided or len(batch.blocks) < blocks:
                return bool(undecided)
            for best in batch.best:
                undecided = {t: tally.with_round(best[:, t]) for t, tally in undecided.items()}
            later = {first: other for first, other in state.batches.items() if other is not batch}
            self._shuffled.update(
                Shuffled(state.rounds + len(batch.best), state.tallies | undecided, later)
            )
        return False
