"""Which SNPs a network holds in memory, and which is each gene's local variant."""

import math
from collections.abc import Callable

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.placement import Placement
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.loci import blocks
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.stats.design import unit_rows
from causeqtl.stats.peaks import Signals, find_peaks
from causeqtl.stats.scan import Best, Scan

ALL_HELD = 20_000  # more SNPs than this are screened
EQTLS_PER_GENE = 3
NO_SNP = -1
_NEIGHBOURS = 512

Reader = Callable[[Indices], Floats]  # these of the prepared SNPs as a scan takes them


def most_held(genes: int, snps: int) -> int:
    return snps if snps <= ALL_HELD else min(snps, (EQTLS_PER_GENE + 1) * genes)


def local_variants(genes: Floats, placement: Placement, where: GenomeMap, read: Reader) -> Indices:
    """Picks for each of (genes, samples) the likeliest eQTL in reach, or else the nearest SNP."""
    genes, reach = unit_rows(genes), placement.reach
    best, found = np.full(len(genes), -np.inf), np.full(len(genes), NO_SNP)
    for chromosome, loci in where.by_chromosome().items():
        own = placement.on(chromosome)
        for some in np.split(loci, range(_NEIGHBOURS, len(loci), _NEIGHBOURS)):
            places = where.positions[some]
            near = (placement.starts <= places[-1] + reach) & (placement.ends >= places[0] - reach)
            if not len(near := np.flatnonzero(own & near)):
                continue
            with one_blas_thread():
                evidence = (
                    Scan(genes[near]).lods(read(some)) * math.log(10) - math.log(genes.shape[1]) / 2
                )
            distances = placement.take(near).distances(places[:, np.newaxis])
            scores = np.logaddexp(0, evidence) - distances / placement.scale
            scores = np.where(distances > reach, -np.inf, scores).round(6)
            better = scores.max(axis=0) > best[near]
            best[near[better]], found[near[better]] = (
                scores.max(axis=0)[better],
                some[scores.argmax(axis=0)[better]],
            )
    return found


def screened(
    genes: Floats, ranges: Indices, where: GenomeMap, read: Reader, runtime: Runtime
) -> Indices:
    """Lists the best few SNPs of each of (genes, samples), within its own of (genes, 2) ranges."""
    parts = list(blocks(len(where.rows), genes.shape[1]))

    def search(leads: Indices, among: Indices | None) -> Signals:
        residuals, best = genes, Best.of_nothing(len(genes))
        for own in leads.T:
            held, rows = np.unique(own, return_inverse=True)
            chosen = read(held)[rows, 0]
            residuals = residuals - chosen * np.einsum("gn,gn->g", chosen, residuals)[:, np.newaxis]
        scan = Scan(unit_rows(residuals))
        for done, part in enumerate(parts, leads.shape[1] * len(parts)):
            job = stage.job(done, EQTLS_PER_GENE * len(parts))
            snps = read(np.arange(part.start, part.stop))
            best = best.joined(scan.best(snps, ranges - part.start, job), part.start)
        # Any association passes: this only chooses what the network's own model may then weigh.
        strengths = best.explained[:, np.newaxis]
        return Signals(best.loci[:, np.newaxis], strengths, np.where(strengths > 0, 0.0, 1.0))

    with runtime.stage("Screening SNPs") as stage:
        found = find_peaks(search, len(genes), where.ranks, EQTLS_PER_GENE, contenders=0)
    return np.unique(found.loci[found.strengths > 0])
