"""The scan and the permutation rounds, block by block, resuming from checkpoints."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from causeqtl.analyses.npars import tasks
from causeqtl.analyses.npars.settings import Selecting
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import counted
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import duration
from causeqtl.results.workspace import Workspace
from causeqtl.stats.permutation import Tally
from causeqtl.stats.triplet_data import TripletData

ROUNDS_PER_TASK = 5


@dataclass(frozen=True)
class Scanned:
    """What tasks.scan_block gives, over the finished blocks."""

    blocks: Indices
    best: Floats
    keys: Floats  # for each stretch
    connected: Indices
    seconds: float


@dataclass(frozen=True)
class Batch:
    """What tasks.shuffle_block gives for some rounds, over the finished blocks."""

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
        self, data: TripletData, settings: Selecting, engine: Engine, workspace: Workspace
    ) -> None:
        self._data, self._engine, self._blocks = data, engine, tasks.snp_blocks(data)
        self._settings, self._shared = settings, tasks.Shared.of(data)
        traits, owner = len(data.prepared.traits), data.prepared.traits[0].name
        nothing = np.full((traits, len(data.prepared.genes)), -np.inf)
        keys = np.array([nothing] * len(data.prepared.stretches))
        start = Scanned(np.empty(0, np.intp), nothing, keys, np.zeros(traits, np.intp), 0.0)
        self._scanned = workspace.checkpoint("scan", start, owner)
        self._shuffled = workspace.checkpoint("rounds", Shuffled(), owner)

    @property
    def scanned(self) -> Scanned:
        return self._scanned.state

    @property
    def rounds(self) -> int:
        return self._shuffled.state.rounds

    def _arguments(self, block: int) -> tuple[object, ...]:
        snps = self._blocks[block].loci
        return self._blocks[block], self._data.calls.read(snps.start, len(snps))

    def scan(self) -> Scanned:
        runtime, total = self._engine.runtime, len(self._blocks)
        left = [block for block in range(total) if block not in self.scanned.blocks]
        if len(left) < total:
            runtime.say(f"Resuming: {len(left):,} of {total:,} blocks are left to scan.")
        phi_lambda = self._settings.phi_lambda if self._settings.rank_by == "phi" else None
        work = ((block, (*self._arguments(block), phi_lambda)) for block in left)
        started = time.perf_counter() - self.scanned.seconds
        with runtime.stage("Scanning") as stage:
            done = self._engine.run(tasks.scan_block, self._shared, work, stage, len(left))
            for block, (best, keys, connected) in done:
                so_far, first = self.scanned, self._blocks[block].loci.start
                own = np.array([first in loci for loci, _ in self._data.prepared.stretches])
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
        """Of the finished rounds, for triplets with this evidence."""
        tallies = self._shuffled.state.tallies
        return tallies.get(trait) or Tally.start(self.scanned.best[trait], evidence)

    def permute(self, evidence: list[Floats], rounds: int) -> None:
        """Until the rounds are done, or no triplet of any trait can still pass."""
        if not self._count_finished(evidence, rounds):
            return
        saved, blocks, left = self._shuffled, range(len(self._blocks)), rounds - self.rounds
        self._engine.runtime.say(
            f"{counted(left, 'permutation round')} should take up to "
            f"{duration(3 * left * self.scanned.seconds)}. Ctrl-C keeps those that have finished."
        )
        starts, seed = range(self.rounds, rounds, ROUNDS_PER_TASK), self._settings.seed
        work = (
            (
                (first, block),
                (*self._arguments(block), range(rounds)[first:][:ROUNDS_PER_TASK], seed),
            )
            for first in starts
            for block in blocks
            if first >= self.rounds
            and block not in saved.state.batches.get(first, _UNSTARTED).blocks
        )
        count = len(starts) * len(blocks)
        try:
            with self._engine.runtime.stage("Permuting") as stage:
                done = self._engine.run(tasks.shuffle_block, self._shared, work, stage, count)
                for (first, block), best in done:
                    batch = saved.state.batches.get(first, _UNSTARTED)
                    batch = Batch(np.append(batch.blocks, block), np.maximum(batch.best, best))
                    saved.update(replace(saved.state, batches=saved.state.batches | {first: batch}))
                    if not self._count_finished(evidence, rounds):
                        break
        finally:
            saved.update(saved.state, at_once=True)

    def _count_finished(self, evidence: list[Floats], rounds: int) -> bool:
        """Counts whole rounds strictly in order, however they finished. Says if more are needed."""
        while self.rounds < rounds:
            state, undecided = self._shuffled.state, {}
            for trait, levels in enumerate(evidence):
                tally = self.tally(trait, levels)
                if len(levels) and not (tally.rounds and tally.is_hopeless(levels, rounds)):
                    undecided[trait] = tally
            batch = state.batches.get(state.rounds, _UNSTARTED)
            if not undecided or len(batch.blocks) < len(self._blocks):
                return bool(undecided)
            for best in batch.best:
                undecided = {t: tally.with_round(best[:, t]) for t, tally in undecided.items()}
            later = {first: other for first, other in state.batches.items() if other is not batch}
            self._shuffled.update(
                Shuffled(state.rounds + len(batch.best), state.tallies | undecided, later)
            )
        return False
