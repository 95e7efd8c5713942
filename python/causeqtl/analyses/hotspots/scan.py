"""Every SNP of a block against every gene, in the samples' own order or in shuffled ones."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.data import positions
from causeqtl.data.loci import Values, as_matrices, blocks
from causeqtl.execution.engine import NewJob
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.association import Adjustment
from causeqtl.stats.design import unit_rows
from causeqtl.stats.mixed_model import HERITABILITIES
from causeqtl.stats.placement import Placement
from causeqtl.stats.preparation import Prepared
from causeqtl.stats.strata import choose_strata, shuffled_orders

# Targets are counted at each of these LODs: many weak ones make a hotspot, and so do a few strong.
LEVELS = np.array([3, 4, 5, 7, 10])
FAR = {"bp": 5e6, "cM": 50.0}  # nearer than this, a signal may be an echo of the gene's local eQTL
_SNPS_AT_ONCE, _GENES_AT_ONCE = 256, 512  # their products stay in a processor's cache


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
    def quick(self) -> Floats:
        return self.genes.astype(np.float32)

    @property
    def levels(self) -> Floats:
        """As squared correlations."""
        return np.asarray(1 - 10 ** (-2 * LEVELS / self.genes.shape[1]))

    def shuffled(self, snps: Floats, number: int) -> Floats:
        """All SNPs move together, and no gene does: LD and co-expression stay."""
        (order,) = shuffled_orders(np.random.default_rng([self.seed, number]), self.strata, 1)
        return unit_rows(self.adjustment.design.projected(snps[:, order])).astype(np.float32)


@dataclass(frozen=True)
class Pairs:
    """Which SNPs of a block are local to which genes, and which are distant."""

    places: Floats
    starts: Floats
    ends: Floats
    far: float
    near_genes: Indices
    is_local: Mask  # by SNP and near gene

    @classmethod
    def of(cls, shared: Transcriptome, chromosome: str, places: Floats) -> "Pairs":
        placement, reach = shared.placement, shared.placement.reach
        own = (placement.chromosomes == chromosome) & ~np.isnan(placement.starts)
        starts, ends = np.where(own, placement.starts, np.inf), np.where(own, placement.ends, 0)
        near = np.flatnonzero((starts <= places.max() + reach) & (ends >= places.min() - reach))
        is_local = reach >= placement.distances(near, places).T
        return cls(places, starts, ends, shared.far, near, is_local)

    def are_distant(self, snps: Indices, genes: Indices) -> Mask:
        places = self.places[snps]
        return np.maximum(self.starts[genes] - places, places - self.ends[genes]) >= self.far


@dataclass(frozen=True)
class Associations:
    """Of one block and one order of the samples, as squared correlations."""

    best: Floats  # by kind (local, distant) and gene; 0 if there is none
    snps: Indices  # which of the block those are
    counts: Indices  # by SNP, its distant targets at each of LEVELS


def associate(snps: Floats, genes: Floats, pairs: Pairs, levels: Floats) -> Associations:
    best, where = np.zeros((2, len(genes))), np.zeros((2, len(genes)), np.intp)
    local = ((snps @ genes[pairs.near_genes].T) ** 2 * pairs.is_local).round(12)
    best[0, pairs.near_genes], where[0, pairs.near_genes] = local.max(axis=0), local.argmax(axis=0)

    rows, columns, squared = _strong_pairs(snps, genes, float(levels[0]))
    distant = pairs.are_distant(rows, columns)
    rows, columns, squared = rows[distant], columns[distant], squared[distant].round(12)
    np.maximum.at(best[1], columns, squared)
    tops = np.flatnonzero(squared == best[1, columns])
    where[1] = len(snps) - 1
    np.minimum.at(where[1], columns[tops], rows[tops])
    counts = [np.bincount(rows[squared >= level], minlength=len(snps)) for level in levels]
    return Associations(best, where, np.transpose(counts))


def _strong_pairs(snps: Floats, genes: Floats, floor: float) -> tuple[Indices, Indices, Floats]:
    found = []
    for first_snp in range(0, len(snps), _SNPS_AT_ONCE):
        for first_gene in range(0, len(genes), _GENES_AT_ONCE):
            some = genes[first_gene : first_gene + _GENES_AT_ONCE]
            squared = (snps[first_snp : first_snp + _SNPS_AT_ONCE] @ some.T).ravel()
            cells = np.flatnonzero(np.square(squared, out=squared) >= floor)
            rows, columns = np.divmod(cells, len(some))
            found.append((rows + first_snp, columns + first_gene, squared[cells].astype(float)))
    rows, columns, squared = map(np.concatenate, zip(*found, strict=True))
    return rows, columns, squared


def observe_block(
    shared: Transcriptome, values: Values, chromosome: str, places: Floats, new_job: NewJob
) -> Associations:
    new_job()  # reports the progress
    with one_blas_thread():
        snps = shared.adjustment.bases(as_matrices(values))[:, 0]
        return associate(snps, shared.genes, Pairs.of(shared, chromosome, places), shared.levels)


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
        found = associate(shared.shuffled(snps, number), genes, pairs, shared.levels)
        return found.best.astype(np.float32), found.counts.max(axis=0)

    with one_blas_thread(), ThreadPoolExecutor(new_job().threads) as pool:
        snps = shared.adjustment.bases(as_matrices(values))[:, 0]
        genes, pairs = shared.quick, Pairs.of(shared, chromosome, places)
        best, counts = zip(*pool.map(scan, range(shuffles)), strict=True)
    return np.array(best), np.array(counts)
