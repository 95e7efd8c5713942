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
# Fewer targets than this make no hotspot, however rarely shuffles give as many.
FEWEST_TARGETS = 5
SNPS_PER_TASK = 4096
# The shuffles' eQTLs are counted on a grid of LODs. Its last step takes all higher ones too.
_STEPS_PER_LOD = 100
_STEPS = 5000


@dataclass(frozen=True)
class Shuffles:
    """The eQTLs and the hotspots that chance makes, as shuffled genotypes show them."""

    chromosomes: int  # how many are done
    eqtls: Indices  # (kinds, steps of LOD), summed over the shuffles
    most_targets: Indices  # (shuffles, levels), of any SNP

    def q_values(self, kind: int, lods: Floats) -> Floats:
        """Gives the q-values of all the observed eQTLs of one kind."""
        shuffled_at_or_above = self.eqtls[kind][::-1].cumsum()[::-1]
        expected = (shuffled_at_or_above + 1) / len(self.most_targets)
        steps = _step(lods)
        observed = error_rates.reaching(steps, np.arange(_STEPS))
        return error_rates.q_values(expected, observed)[steps]

    def p_fwer(self, counts: Indices, highest: Indices) -> Floats:
        """Tests the targets of (SNPs, levels), in a study whose `highest` counts are by level.

        A SNP is judged at its most surprising level, and so is each shuffle's best.
        """
        maxima = np.vstack([self.most_targets, highest])
        return error_rates.p_fwer(_surprise(self.most_targets, maxima), _surprise(counts, maxima))


def _surprise(counts: Indices, maxima: Indices) -> Indices:
    """Scores each row of target counts by the level at which the fewest `maxima` reach it.

    Both are (rows, levels). The score is minus that number, so that a higher one is rarer.
    """
    sufficient_counts = np.where(counts < FEWEST_TARGETS, 0, counts)
    reached_by = [
        error_rates.reaching(maxima[:, level], sufficient_counts[:, level])
        for level in range(maxima.shape[1])
    ]
    return np.asarray(-np.min(reached_by, axis=0))


def _step(lods: Floats) -> Indices:
    """Gives each LOD's step on the grid."""
    return np.minimum(lods * _STEPS_PER_LOD, _STEPS - 1).astype(np.intp)


@dataclass(frozen=True)
class EqtlScans:
    """The scans of all genes, over a genome whose loci are numbered in their order along it."""

    genome: Genome
    shared: Transcriptome
    engine: Engine

    def observe(self) -> tuple[pd.DataFrame, Indices]:
        """Lists each gene's best SNP of each kind on each chromosome, and counts targets.

        The counts are (SNPs, levels).
        """
        gene_count = len(self.shared.genes)
        local_kinds, distant_kinds = self._kinds
        counts = np.zeros((len(self.genome), self._level_count), np.intp)
        tables = []
        with self.engine.runtime.stage("Mapping eQTLs") as stage:
            for loci in self.genome.map.by_chromosome().values():
                local = Best.of_nothing(gene_count)
                distant = Best.of_nothing(gene_count)
                for first, block in self._run(observe_block, loci, stage):
                    counts[first : first + len(block.targets)] = block.targets
                    local = local.joined(block.local, first)
                    distant = distant.joined(block.distant, first)
                tables.append(self._eqtl_table(local, local_kinds))
                tables.append(self._eqtl_table(distant, distant_kinds))
        return pd.concat(tables, ignore_index=True), counts

    def shuffle(self, workspace: Workspace) -> Shuffles:
        """Repeats the scan on shuffled genotypes, resuming after the last finished chromosome."""
        shuffle_count = len(self.shared.orders)
        require_memory(
            32 * shuffle_count * len(self.shared.genes),
            f"Shuffling {shuffle_count:,} times",
            "Use fewer permutations.",
        )
        start = Shuffles(
            chromosomes=0,
            eqtls=np.zeros((len(KINDS), _STEPS), np.intp),
            most_targets=np.zeros((shuffle_count, self._level_count), np.intp),
        )
        checkpoint = workspace.checkpoint("shuffles", start)
        chromosomes = list(self.genome.map.by_chromosome().values())
        with self.engine.runtime.stage("Shuffling") as stage:
            for loci in chromosomes[checkpoint.state.chromosomes :]:
                checkpoint.update(self._with_chromosome(checkpoint.state, loci, stage))
        return checkpoint.state

    @property
    def _kinds(self) -> Indices:
        """Numbers the kind of each gene's best local locus and of its best other, as (2, genes)."""
        if_placed = [[KINDS.index("local")], [KINDS.index("distant")]]
        return np.where(self.shared.placed, if_placed, KINDS.index("unplaced"))

    @property
    def _level_count(self) -> int:
        """Counts the levels of all versions of the genes."""
        return len(LEVELS) * len(self.shared.versions)

    def _run(
        self, task: Callable[..., Any], loci: Indices, genome_stage: Stage
    ) -> Iterator[tuple[int, Any]]:
        """Runs a task on each block of one chromosome, and gives its first locus and its result."""
        end = loci[-1] + 1
        starts = range(loci[0], end, SNPS_PER_TASK)

        def tasks() -> Iterator[tuple[int, tuple[Any, ...]]]:
            for first in starts:
                values = self.genome.stored(slice(first, min(first + SNPS_PER_TASK, end)))
                yield first, (values, first)

        def report(share_of_chromosome: float) -> None:
            genome_stage.report((loci[0] + share_of_chromosome * len(loci)) / len(self.genome))

        stage = Stage(self.engine.runtime, report)
        return self.engine.run(task, self.shared, tasks(), stage, len(starts))

    def _eqtl_table(self, best: Best, kinds: Indices) -> pd.DataFrame:
        """Gives a row for each gene that has a best locus."""
        genes = np.flatnonzero(best.explained)
        columns = {
            "snp": best.loci[genes],
            "gene": genes,
            "kind": kinds[genes],
            "lod_tested": lod(best.explained[genes], self.shared.genes.shape[1]),
        }
        return pd.DataFrame(columns)

    def _with_chromosome(self, before: Shuffles, loci: Indices, stage: Stage) -> Shuffles:
        """Scans one more chromosome in every shuffle, and adds it to those `before`."""
        gene_count, samples = self.shared.genes.shape
        explained = np.zeros((len(self.shared.orders), 2, gene_count), np.float32)
        most_targets = before.most_targets
        for _, block in self._run(shuffle_block, loci, stage):
            explained = np.maximum(explained, block.explained)
            most_targets = np.maximum(most_targets, block.most_targets)

        entries = np.flatnonzero(explained > 0)
        kinds = self._kinds.take(entries % (2 * gene_count))
        lods = lod(explained.take(entries).astype(float), samples)
        eqtls = before.eqtls.copy()
        np.add.at(eqtls, (kinds, _step(lods)), 1)
        return Shuffles(before.chromosomes + 1, eqtls, most_targets)
