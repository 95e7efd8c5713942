"""The scan and the permutation rounds, block by block, resuming from a checkpoint."""

from dataclasses import replace

import numpy as np

from causeqtl.arrays import Columns, Floats
from causeqtl.engine import Engine
from causeqtl.results.checkpoint import Checkpoint
from causeqtl.triplets import tasks
from causeqtl.triplets.permutation import Tally
from causeqtl.triplets.prepare import Prepared
from causeqtl.triplets.settings import Settings

ROUNDS_PER_TASK = 5


class Scans:
    """All progress is in the checkpoint, and each change to it is one step, so Ctrl-C is safe."""

    def __init__(
        self,
        prepared: Prepared,
        settings: Settings,
        seed: int,
        engine: Engine,
        checkpoint: Checkpoint,
    ) -> None:
        self._prepared, self._engine, self._saved = prepared, engine, checkpoint
        self._shared = tasks.Shared.of(prepared, settings, seed, settings.rank_by == "phi")
        self._blocks = tasks.snp_blocks(prepared)

    def _arguments(self, block: int) -> tuple[object, ...]:
        snps = self._blocks[block]
        return snps, self._prepared.calls.read(snps.start, len(snps))

    def observed(self) -> Columns:
        """What tasks.scan_block gives, over all blocks."""
        saved, runtime = self._saved, self._engine.runtime
        left = [i for i in range(len(self._blocks)) if i not in saved.get("scanned", [])]
        if len(left) < len(self._blocks):
            runtime.say(
                f"Resuming: {len(left):,} of {len(self._blocks):,} blocks are left to scan."
            )
        before = runtime.seconds.get("Scanning", 0.0)
        with runtime.stage("Scanning") as stage:
            work = ((i, self._arguments(i)) for i in left)
            for i, found in self._engine.run(
                tasks.scan_block, self._shared, work, stage, len(left)
            ):
                saved.update(
                    {
                        name: np.maximum(saved.get(name, -np.inf), found[name])
                        for name in ("best", "keys")
                    }
                    | {"connected": saved.get("connected", 0) + found["connected"]}
                    | {"scanned": np.append(saved.get("scanned", []), i)}
                )
        if left:
            whole = (runtime.seconds["Scanning"] - before) * len(self._blocks) / len(left)
            saved.update({"seconds": np.array(whole)}, at_once=True)
        return {name: saved.get(name, 0) for name in ("best", "keys", "connected", "seconds")}

    def tally(self, trait: int, evidence: Floats) -> Tally:
        """Of the finished rounds, for triplets with this evidence."""
        start = Tally.start(self._saved.get("best", 0)[trait], evidence)
        counts = self._saved.get(f"counts {trait}", start.shuffled_genes)
        return replace(
            start, shuffled_genes=counts, maxima=list(self._saved.get(f"maxima {trait}", []))
        )

    def permute(self, evidence: list[Floats], rounds: int) -> None:
        """Until the rounds are done, or no triplet of any trait can still pass."""
        saved, blocks = self._saved, range(len(self._blocks))
        if not self._count_finished(evidence, rounds):
            return
        starts = range(int(saved.get("rounds", 0)), rounds, ROUNDS_PER_TASK)
        work = (
            ((first, i), (*self._arguments(i), range(first, min(first + ROUNDS_PER_TASK, rounds))))
            for first in starts
            for i in blocks
            if first >= saved.get("rounds", 0) and i not in saved.get(f"blocks {first}", [])
        )
        shared = replace(self._shared, unadjusted=None)
        with self._engine.runtime.stage("Permuting") as stage:
            done = self._engine.run(
                tasks.shuffle_block, shared, work, stage, len(starts) * len(blocks)
            )
            for (first, i), best in done:
                saved.update(
                    {f"shuffled {first}": np.maximum(saved.get(f"shuffled {first}", -np.inf), best)}
                    | {f"blocks {first}": np.append(saved.get(f"blocks {first}", []), i)}
                )
                if not self._count_finished(evidence, rounds):
                    break

    def _count_finished(self, evidence: list[Floats], rounds: int) -> bool:
        """Counts whole rounds strictly in order, however they finished. Says if more are needed."""
        saved = self._saved
        while True:
            first = int(saved.get("rounds", 0))
            tallies = [self.tally(trait, levels) for trait, levels in enumerate(evidence)]
            open_ = [
                len(levels) > 0 and (not tally.rounds or not tally.is_hopeless(levels, rounds))
                for tally, levels in zip(tallies, evidence, strict=True)
            ]
            if first == rounds or not any(open_):
                return False
            if len(saved.get(f"blocks {first}", [])) < len(self._blocks):
                return True
            shuffled = saved.get(f"shuffled {first}", 0)
            changes: dict[str, np.ndarray | None] = {"rounds": np.array(first + len(shuffled))}
            for trait in np.flatnonzero(open_):
                tally = tallies[trait]
                for best in shuffled[:, :, trait]:
                    tally = tally.with_round(best)
                changes |= {
                    f"counts {trait}": tally.shuffled_genes,
                    f"maxima {trait}": np.array(tally.maxima),
                }
            saved.update(changes | {f"shuffled {first}": None, f"blocks {first}": None})
