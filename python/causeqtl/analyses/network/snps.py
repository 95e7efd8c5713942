"""Which SNPs a network holds in memory, and which is each gene's local variant."""

import math
from collections.abc import Callable

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.placement import Placement
from causeqtl.data.loci import blocks
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.stats.design import unit_rows
from causeqtl.stats.peaks import Genome

ALL_HELD = 20_000  # more SNPs than this are screened
EQTLS_PER_GENE = 3
NO_SNP = -1
_NEIGHBOURS = 512

Reader = Callable[[Indices], Floats]  # these of the prepared SNPs, adjusted and standardised


def most_held(genes: int, snps: int) -> int:
    return snps if snps <= ALL_HELD else min(snps, (EQTLS_PER_GENE + 1) * genes)


def local_variants(genes: Floats, placement: Placement, genome: Genome, read: Reader) -> Indices:
    """The likeliest eQTL within each gene's reach; without a sign of one, the nearest SNP."""
    samples, reach = genes.shape[1], placement.reach
    best, found = np.full(len(genes), -np.inf), np.full(len(genes), NO_SNP)
    if not placement.places_any:
        return found
    for code, name in enumerate(genome.chromosomes.categories):
        loci = genome.order[genome.chromosomes.codes[genome.order] == code]
        loci, own = loci[~np.isnan(genome.positions[loci])], placement.chromosomes == name
        for first in range(0, len(loci), _NEIGHBOURS):
            places = genome.positions[some := loci[first : first + _NEIGHBOURS]]
            near = (placement.starts <= places[-1] + reach) & (placement.ends >= places[0] - reach)
            if not len(near := np.flatnonzero(own & near)):
                continue
            with one_blas_thread():
                left = np.maximum(1 - (genes[near] @ read(some).T / samples) ** 2, 1e-12)
            distances = placement.distances(near, places)
            scores = np.logaddexp(0, -samples / 2 * np.log(left) - math.log(samples) / 2)
            scores = np.where(distances > reach, -np.inf, scores - distances / placement.scale)
            highest, which = scores.round(6).max(axis=1), scores.round(6).argmax(axis=1)
            better = highest > best[near]
            best[near[better]], found[near[better]] = highest[better], some[which[better]]
    return found


def screened(genes: Floats, ranges: Indices, count: int, read: Reader, runtime: Runtime) -> Indices:
    """Each gene's best few of `count` SNPs, by forward selection: a pass over all for each."""
    residuals, found = unit_rows(genes), []
    with runtime.stage("Screening SNPs") as stage:
        parts = list(blocks(count, genes.shape[1]))
        for number in range(EQTLS_PER_GENE):
            best, snps = np.zeros(len(genes)), np.full(len(genes), NO_SNP)
            for done, part in enumerate(parts, number * len(parts)):
                job = stage.job(done, EQTLS_PER_GENE * len(parts))
                values = read(np.arange(part.start, part.stop))
                own, sizes = _core.best_partners(residuals, values, ranges - part.start, job)
                better = sizes > best
                best[better], snps[better] = sizes[better], own[better] + part.start
            held, rows = np.unique(snps[has := snps != NO_SNP], return_inverse=True)
            chosen = unit_rows(read(held))[rows]
            residuals[has] -= chosen * np.einsum("gn,gn->g", chosen, residuals[has])[:, np.newaxis]
            found.append(held)
    return np.unique(np.concatenate(found))
