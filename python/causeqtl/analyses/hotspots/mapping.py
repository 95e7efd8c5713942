"""The scans of the whole genome, a chromosome at a time, and the error rates that they give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.analyses.hotspots.scan import LEVELS, Transcriptome, observe_block, shuffle_block
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.limits import require_memory
from causeqtl.cohort.genome import Genome
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import Stage
from causeqtl.results.workspace import Workspace
from causeqtl.stats import error_rates
from causeqtl.stats.scan import Best, lod

KINDS = ("local", "distant", "unplaced")
FEWEST_TARGETS = 5
SNPS_PER_TASK = 4096
_STEPS_PER_LOD, _STEPS = 100, 5000  # of the grid on which the shuffles' eQTLs are counted


@dataclass(frozen=True)
class EqtlScans:
    """These scans run over a genome whose loci are numbered in their order along it."""

    genome: Genome
    shared: Transcriptome
    engine: Engine

    @property
    def _kinds(self) -> Indices:
        """Numbers the kind of each gene's best local locus and of its best other, as (2, genes)."""
        return np.where(self.shared.placed, [[0], [1]], KINDS.index("unplaced"))

    @property
    def _levels(self) -> int:
        """Counts the levels of all versions of the genes."""
        return len(LEVELS) * len(self.shared.versions)

    def _run(
        self, task: Callable[..., Any], loci: Indices, whole: Stage
    ) -> Iterator[tuple[int, Any]]:
        """Runs a task on each block of one chromosome, and gives its first locus and its result."""
        starts, end = range(loci[0], loci[-1] + 1, SNPS_PER_TASK), loci[-1] + 1
        tasks = (
            (at, (self.genome.stored(slice(at, min(at + SNPS_PER_TASK, end))), at)) for at in starts
        )
        stage = Stage(
            self.engine.runtime,
            lambda done: whole.report((loci[0] + done * len(loci)) / len(self.genome)),
        )
        return self.engine.run(task, self.shared, tasks, stage, len(starts))

    def observe(self) -> tuple[pd.DataFrame, Indices]:
        """Lists each gene's best SNP of each kind on each chromosome, and counts targets.

        The counts are (SNPs, levels).
        """
        (genes, samples), tables = self.shared.genes.shape, []
        counts = np.zeros((len(self.genome), self._levels), np.intp)
        with self.engine.runtime.stage("Mapping eQTLs") as stage:
            for loci in self.genome.map.by_chromosome().values():
                best = [Best.of_nothing(genes)] * 2
                for first, (*found, own) in self._run(observe_block, loci, stage):
                    counts[first : first + len(own)] = own
                    best = [old.joined(new, first) for old, new in zip(best, found, strict=True)]
                for kinds, (explained, snps) in zip(self._kinds, best, strict=True):
                    rows = np.flatnonzero(explained)
                    columns = {
                        "snp": snps[rows],
                        "gene": rows,
                        "kind": kinds[rows],
                        "lod_tested": lod(explained[rows], samples),
                    }
                    tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True), counts

    def shuffle(self, workspace: Workspace) -> "Shuffles":
        """Repeats the scan on shuffled genotypes, resuming after the last finished chromosome."""
        (genes, samples), count = self.shared.genes.shape, len(self.shared.orders)
        require_memory(32 * count * genes, f"Shuffling {count:,} times", "Use fewer permutations.")
        start = Shuffles(
            0, np.zeros((len(KINDS), _STEPS), np.intp), np.zeros((count, self._levels), np.intp)
        )
        saved = workspace.checkpoint("shuffles", start)
        with self.engine.runtime.stage("Shuffling") as stage:
            for loci in list(self.genome.map.by_chromosome().values())[saved.state.chromosomes :]:
                before, best = saved.state, np.zeros((count, 2, genes), np.float32)
                most = before.most_targets
                for _, found in self._run(shuffle_block, loci, stage):
                    best, most = np.maximum(best, found[0]), np.maximum(most, found[1])
                places = np.flatnonzero(best > 0)
                kinds, steps = self._kinds.take(places % (2 * genes)), np.zeros_like(before.eqtls)
                np.add.at(steps, (kinds, _step(lod(best.take(places).astype(float), samples))), 1)
                saved.update(Shuffles(before.chromosomes + 1, before.eqtls + steps, most))
        return saved.state


@dataclass(frozen=True)
class Shuffles:
    """The shuffles give the eQTLs and the hotspots that chance makes."""

    chromosomes: int  # how many are done
    eqtls: Indices  # (kinds, steps of LOD), summed over the shuffles
    most_targets: Indices  # (shuffles, levels), of any SNP

    def q_values(self, kind: int, lods: Floats) -> Floats:
        """Gives the q-values of all the observed eQTLs of one kind."""
        expected = (self.eqtls[kind][::-1].cumsum()[::-1] + 1) / len(self.most_targets)
        observed = error_rates.reaching(_step(lods), np.arange(_STEPS))
        return error_rates.q_values(expected, observed)[_step(lods)]

    def p_fwer(self, counts: Indices, highest: Indices) -> Floats:
        """Tests the targets of (SNPs, levels), in a study whose `highest` counts are by level.

        A SNP is judged at its most surprising level, and so is each shuffle's best.
        """
        maxima = np.vstack([self.most_targets, highest]).T

        def surprise(own: Indices) -> Indices:
            levels = np.where(own < FEWEST_TARGETS, 0, own).T
            return np.asarray(-np.min(list(map(error_rates.reaching, maxima, levels)), axis=0))

        return error_rates.p_fwer(surprise(self.most_targets), surprise(counts))


def _step(lods: Floats) -> Indices:
    return np.minimum(lods * _STEPS_PER_LOD, _STEPS - 1).astype(np.intp)
