"""The scans of the whole genome, a chromosome at a time, and the error rates that they give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.analyses.hotspots.scan import LEVELS, Transcriptome, observe_block, shuffle_block
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.limits import require_memory
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import Runtime, Stage
from causeqtl.results.workspace import Workspace
from causeqtl.stats.peaks import Genome
from causeqtl.stats.scan import lod

KINDS = ("local", "distant")
FEWEST_TARGETS = 5
SNPS_PER_TASK = 4096
_STEPS_PER_LOD, _STEPS = 100, 5000  # of the grid on which the shuffles' eQTLs are counted


@dataclass(frozen=True)
class Chromosome:
    name: str
    loci: Indices  # in order of position

    def stage(self, whole: Stage, genome: Genome, runtime: Runtime) -> Stage:
        """Its part of a stage. The loci are in genome order."""
        first, count = self.loci[0], len(genome.positions)
        return Stage(runtime, lambda done: whole.report((first + done * len(self.loci)) / count))

    def tasks(self, genome: Genome, *more: object) -> Iterator[tuple[int, tuple[object, ...]]]:
        for first in range(0, len(self.loci), SNPS_PER_TASK):
            loci = self.loci[first : first + SNPS_PER_TASK]
            yield first, (genome.prepared.stored(loci), self.name, genome.positions[loci], *more)

    @property
    def task_count(self) -> int:
        return -(-len(self.loci) // SNPS_PER_TASK)


def chromosomes_of(genome: Genome) -> list[Chromosome]:
    parts = np.split(
        genome.order, np.flatnonzero(np.diff(genome.chromosomes.codes[genome.order])) + 1
    )
    return [Chromosome(genome.chromosomes[loci[0]], loci) for loci in parts]


def observe(genome: Genome, shared: Transcriptome, engine: Engine) -> tuple[pd.DataFrame, Indices]:
    """Each gene's best SNP of each kind on each chromosome; and each SNP's counts of targets."""
    (genes, samples), tables = shared.genes.shape, []
    counts = np.zeros((len(genome.positions), len(LEVELS)), np.intp)
    with engine.runtime.stage("Mapping eQTLs") as whole:
        for chromosome in chromosomes_of(genome):
            best, snps = np.zeros((2, genes)), np.zeros((2, genes), np.intp)
            tasks, count = chromosome.tasks(genome), chromosome.task_count
            stage = chromosome.stage(whole, genome, engine.runtime)
            for first, found in engine.run(observe_block, shared, tasks, stage, count):
                counts[chromosome.loci[first : first + SNPS_PER_TASK]] = found.counts
                own = found.snps + first
                better = (found.best > best) | ((found.best == best) & (own < snps))
                best[better], snps[better] = found.best[better], own[better]
            kinds, rows = np.nonzero(best)
            columns = {"snp": chromosome.loci[snps[kinds, rows]], "gene": rows, "kind": kinds}
            tables.append(pd.DataFrame(columns).assign(lod=lod(best[kinds, rows], samples)))
    return pd.concat(tables, ignore_index=True), counts


@dataclass(frozen=True)
class Shuffles:
    chromosomes: int  # how many are done
    eqtls: Indices  # by kind and step of LOD, summed over the shuffles
    most_targets: Indices  # by shuffle and level, of any SNP

    def q_values(self, kind: int, lods: Floats) -> Floats:
        """For each of the observed `lods`, the lowest share false of any list that holds it."""
        found = np.bincount(_step(lods), minlength=_STEPS)[::-1].cumsum()[::-1]
        chance = (self.eqtls[kind][::-1].cumsum()[::-1] + 1) / len(self.most_targets)
        rates = np.minimum(chance / np.maximum(found, 1), 1)
        return np.asarray(np.minimum.accumulate(rates)[_step(lods)])


def _step(lods: Floats) -> Indices:
    return np.minimum(lods * _STEPS_PER_LOD, _STEPS - 1).astype(np.intp)


def shuffle(
    genome: Genome, shared: Transcriptome, count: int, engine: Engine, workspace: Workspace
) -> Shuffles:
    genes, samples = shared.genes.shape
    require_memory(32 * count * genes, f"Shuffling {count:,} times", "Use fewer permutations.")
    start = Shuffles(0, np.zeros((2, _STEPS), np.intp), np.zeros((count, len(LEVELS)), np.intp))
    saved, chromosomes = workspace.checkpoint("shuffles", start), chromosomes_of(genome)
    with engine.runtime.stage("Shuffling") as whole:
        for chromosome in chromosomes[saved.state.chromosomes :]:
            before, best = saved.state, np.zeros((count, 2, genes), np.float32)
            most, tasks = before.most_targets, chromosome.tasks(genome, count)
            stage = chromosome.stage(whole, genome, engine.runtime)
            for _, found in engine.run(shuffle_block, shared, tasks, stage, chromosome.task_count):
                best, most = np.maximum(best, found[0]), np.maximum(most, found[1])
            lods = (lod(own[own > 0].astype(float), samples) for own in best.swapaxes(0, 1))
            steps = np.array([np.bincount(_step(own), minlength=_STEPS) for own in lods])
            saved.update(Shuffles(before.chromosomes + 1, before.eqtls + steps, most))
    return saved.state


@dataclass(frozen=True)
class HotspotTest:
    """A SNP is judged at its most surprising level, and so is each shuffle's best."""

    maxima: Indices  # by level, ascending: of the shuffles and of the study itself
    ranks: Indices  # of the shuffles

    @classmethod
    def of(cls, shuffles: Shuffles, counts: Indices) -> "HotspotTest":
        maxima = np.sort(np.vstack([shuffles.most_targets, counts.max(axis=0)]).T)
        return cls(maxima, np.sort(_rank(maxima, shuffles.most_targets)))

    def p_fwer(self, counts: Indices) -> Floats:
        as_good = np.searchsorted(self.ranks, _rank(self.maxima, counts), "right")
        return np.asarray((1 + as_good) / (1 + len(self.ranks)))


def _rank(maxima: Indices, counts: Indices) -> Indices:
    """How many of the maxima reach these counts, at the level where fewest do."""
    counts = np.where(counts < FEWEST_TARGETS, 0, counts)
    below = [np.searchsorted(own, column) for own, column in zip(maxima, counts.T, strict=True)]
    return np.asarray(maxima.shape[1] - np.max(below, axis=0))
