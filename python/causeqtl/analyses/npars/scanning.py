"""The scan and the permutation rounds, block by block, resuming from checkpoints."""

import time
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from causeqtl.analyses.npars import tasks
from causeqtl.analyses.npars.settings import ScanSettings, Selecting
from causeqtl.base.arrays import Calls, Floats, Indices
from causeqtl.base.errors import counted
from causeqtl.cohort.genome import Stretch
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import duration
from causeqtl.results.workspace import Workspace
from causeqtl.triplets.data import TripletData
from causeqtl.triplets.rounds import SCANS_PER_ROUND, Rounds, Tally, gene_groups

ROUNDS_PER_TASK = 5
SAMPLED_FROM = 10**6  # triplets; in a larger study, connected ones are counted in a sample
SAMPLED_SNPS = 16  # that sample is one SNP in so many
FEWEST_SAMPLED = 64  # SNPs


@dataclass(frozen=True)
class Scanned:
    """The checkpoint of the scan joins what `tasks.scan_block` gave for the finished blocks."""

    blocks: Indices
    best: Floats  # (traits, genes): the highest evidence
    keys: Floats  # (stretches, traits, genes): the highest value by which triplets are ranked
    connected: Indices  # the triplets, then the SNPs counted; by trait, weak SNPs and then strong
    seconds: float

    @classmethod
    def of_nothing(cls, data: TripletData) -> "Scanned":
        traits = len(data.prepared.traits)
        best = np.full((traits, len(data.prepared.genes)), -np.inf)
        keys = np.array([best] * len(data.prepared.genome.stretches))
        return cls(np.empty(0, np.intp), best, keys, np.zeros((2, 2 * traits), np.intp), 0.0)

    def with_block(
        self, block: int, stretch: int, scan: tasks.BlockScan, seconds: float
    ) -> "Scanned":
        """Adds a block, which lies in the stretch with this number."""
        keys = self.keys.copy()
        keys[stretch] = np.maximum(keys[stretch], scan.keys)
        best = np.maximum(self.best, scan.best)
        connected = self.connected + scan.connected
        return Scanned(np.append(self.blocks, block), best, keys, connected, seconds)


@dataclass(frozen=True)
class Batch:
    """A batch joins what `tasks.shuffle_block` gave for some rounds, over the finished blocks."""

    blocks: Indices
    best: Floats


@dataclass(frozen=True)
class Shuffled:
    """A killed run resumes its permutation rounds from here."""

    rounds: int = 0  # that are in the tallies
    tallies: dict[int, Tally] = field(default_factory=dict)  # by trait
    batches: dict[int, Batch] = field(default_factory=dict)  # not counted yet; by first round


_UNSTARTED = Batch(np.empty(0, np.intp), np.array(-np.inf))


class Scans:
    """Scans all triplets of some traits, and then those of their shuffles."""

    def __init__(
        self,
        data: TripletData,
        settings: Selecting,
        permutations: int | str,
        engine: Engine,
        workspace: Workspace,
    ) -> None:
        self._data = data
        self._settings = settings
        self._engine = engine
        self._blocks = tasks.snp_blocks(data)
        self._shared = tasks.Shared.of(data)
        self._along_genome = data.along_genome()
        self.planned = Rounds.of(permutations, data.triplets, len(data.prepared.genome))
        first_trait = data.prepared.traits[0].name
        self._scanned = workspace.checkpoint("scan", Scanned.of_nothing(data), first_trait)
        self._shuffled = workspace.checkpoint("rounds", Shuffled(), first_trait)

    @property
    def scanned(self) -> Scanned:
        return self._scanned.state

    @property
    def rounds(self) -> int:
        return self._shuffled.state.rounds

    @property
    def count_every(self) -> int:
        """Counting connected triplets slows the scan by a third, so a large one takes a sample.

        `cq.scan` does not report their number, so it counts none.
        """
        if isinstance(self._settings, ScanSettings):
            return 0
        data = self._data
        has_many_snps = len(data.prepared.genome) >= FEWEST_SAMPLED * SAMPLED_SNPS
        is_large = data.triplets >= SAMPLED_FROM and has_many_snps
        return SAMPLED_SNPS if is_large and not len(data.windows) else 1

    def connected(self, trait: int) -> int:
        """Estimates a trait's connected triplets. Of its weak SNPs, only some may be counted."""
        triplets, snps = self.scanned.connected[:, 2 * trait : 2 * trait + 2]
        of_weak_snps, of_strong_snps = triplets
        weak_snps, strong_snps = snps
        share_counted = weak_snps / max(len(self._data.prepared.genome) - strong_snps, 1)
        of_all_weak_snps = round(of_weak_snps / share_counted) if share_counted else 0
        genes_with_one = int((self.scanned.best[trait] > 0).sum())
        return max(int(of_strong_snps + of_all_weak_snps), genes_with_one)

    def _calls(self, block: Stretch) -> Calls:
        return self._data.calls.take(self._along_genome[block.loci.start : block.loci.stop])

    def scan(self) -> Scanned:
        """Scans the blocks that are not finished yet."""
        runtime = self._engine.runtime
        blocks = self._blocks
        left = [number for number in range(len(blocks)) if number not in self.scanned.blocks]
        if len(left) < len(blocks):
            runtime.say(f"Resuming: {len(left):,} of {len(blocks):,} blocks are left to scan.")
        phi_lambda = self._settings.phi_lambda if self._settings.rank_by == "phi" else None
        work = (
            (number, (blocks[number], self._calls(blocks[number]), phi_lambda, self.count_every))
            for number in left
        )
        stretch_ends = [stretch.loci.stop for stretch in self._data.prepared.genome.stretches]
        started = time.perf_counter() - self.scanned.seconds
        with runtime.stage("Scanning") as stage:
            finished = self._engine.run(tasks.scan_block, self._shared, work, stage, len(left))
            for number, scan in finished:
                stretch = bisect_right(stretch_ends, blocks[number].loci.start)
                seconds = time.perf_counter() - started
                so_far = self.scanned.with_block(number, stretch, scan, seconds)
                self._scanned.update(so_far, at_once=len(so_far.blocks) == len(blocks))
        return self.scanned

    def tally(self, trait: int, evidence: Floats) -> Tally:
        """Gives the tally of the finished rounds, for triplets with this evidence."""
        if trait in self._shuffled.state.tallies:
            return self._shuffled.state.tallies[trait]
        planned = self.planned
        return Tally.start(self.scanned.best[trait], evidence, planned.fitted, planned.groups)

    def permute(self, evidence: list[Floats]) -> None:
        """Shuffles until the rounds are done, or no triplet of any trait can still pass."""
        blocks = tasks.fresh_blocks(self._data) if self.planned.fitted else self._blocks
        if not self._count_finished(evidence, len(blocks)):
            return
        runtime = self._engine.runtime
        rounds_left = self.planned.count - self.rounds
        scans_left = SCANS_PER_ROUND * rounds_left / self.planned.groups
        runtime.say(
            f"{counted(rounds_left, 'permutation round')} should take up to "
            f"{duration(scans_left * self.scanned.seconds)}. "
            "Ctrl-C keeps those that have finished."
        )
        first_rounds = range(self.rounds, self.planned.count, ROUNDS_PER_TASK)
        work = self._shuffling_tasks(first_rounds, blocks)
        task_count = len(first_rounds) * len(blocks)
        try:
            with runtime.stage("Permuting") as stage:
                done = self._engine.run(tasks.shuffle_block, self._shared, work, stage, task_count)
                for (first_round, block), best in done:
                    self._add_to_batch(first_round, block, best)
                    if not self._count_finished(evidence, len(blocks)):
                        break
        finally:
            self._shuffled.update(self._shuffled.state, at_once=True)

    def _shuffling_tasks(
        self, first_rounds: range, blocks: list[Stretch]
    ) -> Iterator[tuple[tuple[int, int], tuple[object, ...]]]:
        """Gives the unfinished tasks, each keyed by its first round and its block."""
        gene_values, _ = self._data.measurements.values
        groups = gene_groups(gene_values, self.planned.groups)
        for first_round in first_rounds:
            rounds = range(first_round, min(first_round + ROUNDS_PER_TASK, self.planned.count))
            for number, block in enumerate(blocks):
                if first_round < self.rounds or number in self._batch(first_round).blocks:
                    continue
                seed = [self._settings.seed]
                if self.planned.fitted:  # each block has shuffles of its own
                    seed += [1, number]
                turn = (number + first_round // ROUNDS_PER_TASK) % self.planned.groups
                genes = groups == turn
                yield (first_round, number), (block, self._calls(block), genes, rounds, seed)

    def _batch(self, first_round: int) -> Batch:
        return self._shuffled.state.batches.get(first_round, _UNSTARTED)

    def _add_to_batch(self, first_round: int, block: int, best: Floats) -> None:
        earlier = self._batch(first_round)
        batch = Batch(np.append(earlier.blocks, block), np.maximum(earlier.best, best))
        state = self._shuffled.state
        self._shuffled.update(replace(state, batches=state.batches | {first_round: batch}))

    def _count_finished(self, evidence: list[Floats], blocks: int) -> bool:
        """Counts whole rounds strictly in order, however they finished. Says if more are needed."""
        while self.rounds < self.planned.count:
            undecided = self._undecided(evidence)
            batch = self._batch(self.rounds)
            if not undecided or len(batch.blocks) < blocks:
                return bool(undecided)
            for best in batch.best:
                for trait, tally in undecided.items():
                    inflated = best[:, trait] * self._data.inflations[trait]
                    undecided[trait] = tally.with_round(inflated)
            state = self._shuffled.state
            later_batches = dict(state.batches)
            del later_batches[state.rounds]
            self._shuffled.update(
                Shuffled(state.rounds + len(batch.best), state.tallies | undecided, later_batches)
            )
        return False

    def _undecided(self, evidence: list[Floats]) -> dict[int, Tally]:
        """Gives the tallies of the traits that have a triplet which may still pass."""
        undecided = {}
        for trait, levels in enumerate(evidence):
            if not len(levels):
                continue
            tally = self.tally(trait, levels)
            if not (tally.rounds and tally.is_hopeless(levels, self.planned.count)):
                undecided[trait] = tally
        return undecided
