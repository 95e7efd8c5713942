"""Every SNP of a block against every gene, in the samples' own order or in shuffled ones."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.placement import Placement
from causeqtl.cohort.preparation import Prepared
from causeqtl.data import positions
from causeqtl.data.loci import Values, as_matrices, blocks
from causeqtl.execution.engine import NewJob
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.design import unit_rows
from causeqtl.stats.mixed_model import HERITABILITIES
from causeqtl.stats.scan import Adjustment
from causeqtl.stats.shuffles import choose_strata, shuffled_orders

# Targets are counted at each of these LODs: many weak ones make a hotspot, and so do a few strong.
LEVELS = np.array([3, 4, 5, 7, 10])
FAR = {"bp": 5e6, "cM": 50.0}  # nearer than this, a signal may be an echo of the gene's local eQTL


@dataclass(frozen=True)
class Associations:
    """Of one block and one order of the samples, as squared correlations."""

    best: Floats  # by kind (local, distant) and gene; 0 if there is none
    snps: Indices  # which of the block those are
    counts: Indices  # by SNP, its distant targets at each of LEVELS


@dataclass(frozen=True)
class Transcriptome:
    """All that a scan's tasks share."""

    genes: Floats  # adjusted, with unit length
    adjustment: Adjustment  # for SNPs
    placement: Placement
    far: float
    strata: Indices
    seed: int

    @classmethod
    def of(cls, prepared: Prepared, placement: Placement, seed: int) -> "Transcriptome":
        cohort, genes = prepared.cohort, np.empty_like(prepared.values)
        model, deviances = (
            prepared.kinship.model() if prepared.kinship else None,
            0 * HERITABILITIES,
        )
        for block in blocks(*genes.shape):
            rows = np.nan_to_num(cohort.residuals(prepared.values[block]))
            if model:
                deviances, rows = deviances + model.deviances(rows).sum(0), model.decorrelated(rows)
            genes[block] = unit_rows(rows)
        # Each gene is whitened at its own heritability, so the tests hold whichever SNPs get.
        adjustment = Adjustment(cohort.design, model, HERITABILITIES[deviances.argmin()], genes[:0])
        spread = np.sqrt(np.einsum("gn,gn->n", genes, genes))
        strata, used = choose_strata(prepared.strata, cohort.categories, spread)
        if used:
            cohort.adjustments.append(f"Shuffles stay within {', '.join(used)}.")
        unit = positions.unit_of(cohort.study.markers) or ""
        far = max(FAR.get(unit, np.inf), placement.reach)
        return cls(genes, adjustment, placement, far, strata, seed)

    @cached_property
    def table(self) -> _core.GeneTable:
        return _core.GeneTable(self.genes)

    def spans(self, chromosome: str) -> Floats:
        """Each gene's start and end; infinite if it does not lie on this chromosome."""
        placement = self.placement
        own = (placement.chromosomes == chromosome) & ~np.isnan(placement.starts)
        return np.where(own, [placement.starts, placement.ends], np.inf)

    def associate(
        self, snps: Floats, places: Floats, spans: Floats, job: _core.Job | None = None
    ) -> Associations:
        """Without a job, on the caller's thread."""
        limits = self.placement.reach, self.far, self.levels.tolist()
        best, where, counts = self.table.associate(snps, places, spans, *limits, job)
        return Associations(
            best.reshape(2, -1), where.reshape(2, -1), counts.reshape(len(snps), -1)
        )

    @property
    def levels(self) -> Floats:
        """As squared correlations."""
        return np.asarray(1 - 10 ** (-2 * LEVELS / self.genes.shape[1]))

    def shuffled(self, snps: Floats, number: int) -> Floats:
        """All SNPs move together, and no gene does: LD and co-expression stay."""
        (order,) = shuffled_orders(np.random.default_rng([self.seed, number]), self.strata, 1)
        return unit_rows(self.adjustment.design.projected(snps[:, order]))


def observe_block(
    shared: Transcriptome, values: Values, chromosome: str, places: Floats, new_job: NewJob
) -> Associations:
    with one_blas_thread():
        snps = shared.adjustment.bases(as_matrices(values))[:, 0]
    return shared.associate(snps, places, shared.spans(chromosome), new_job())


def shuffle_block(
    shared: Transcriptome,
    values: Values,
    chromosome: str,
    places: Floats,
    shuffles: int,
    new_job: NewJob,
) -> tuple[Floats, Indices]:
    """For each shuffle: `best`, and the most targets of any SNP at each level."""

    def scan(number: int) -> tuple[Floats, Indices]:
        found = shared.associate(shared.shuffled(snps, number), places, spans)
        return found.best.astype(np.float32), found.counts.max(axis=0)

    with one_blas_thread(), ThreadPoolExecutor(new_job().threads) as pool:
        snps = shared.adjustment.bases(as_matrices(values))[:, 0]
        spans = shared.spans(chromosome)
        best, counts = zip(*pool.map(scan, range(shuffles)), strict=True)
    return np.array(best), np.array(counts)
