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
_NEIGHBOURS = 512  # SNPs that are read together

Reader = Callable[[Indices], Floats]  # gives some of the prepared SNPs as a scan takes them


def most_held(genes: int, snps: int) -> int:
    """Gives the most SNPs that a network of this size holds, after any screening."""
    return snps if snps <= ALL_HELD else min(snps, (EQTLS_PER_GENE + 1) * genes)


def local_variants(
    genes: Floats, placement: Placement, genome_map: GenomeMap, read: Reader
) -> Indices:
    """Picks for each of (genes, samples) the likeliest eQTL in reach, or else the nearest SNP."""
    genes = unit_rows(genes)
    reach = placement.reach
    best_scores = np.full(len(genes), -np.inf)
    variants = np.full(len(genes), NO_SNP)
    for chromosome, loci in genome_map.by_chromosome().items():
        on_chromosome = placement.on(chromosome)
        for block in np.split(loci, range(_NEIGHBOURS, len(loci), _NEIGHBOURS)):
            places = genome_map.positions[block]
            starts_in_reach = placement.starts <= places[-1] + reach
            ends_in_reach = placement.ends >= places[0] - reach
            near = np.flatnonzero(on_chromosome & starts_in_reach & ends_in_reach)
            if not len(near):
                continue
            with one_blas_thread():
                lods = Scan(genes[near]).lods(read(block))
            log_bayes_factors = lods * math.log(10) - math.log(genes.shape[1]) / 2  # by BIC
            distances = placement.take(near).distances(places[:, np.newaxis])
            # Without evidence the first term is near 0 for every SNP, and the distance decides.
            scores = np.logaddexp(0, log_bayes_factors) - distances / placement.scale
            scores = np.where(distances > reach, -np.inf, scores).round(6)
            top_scores = scores.max(axis=0)
            better = top_scores > best_scores[near]
            best_scores[near[better]] = top_scores[better]
            variants[near[better]] = block[scores.argmax(axis=0)[better]]
    return variants


def screened(
    genes: Floats, ranges: Indices, genome_map: GenomeMap, read: Reader, runtime: Runtime
) -> Indices:
    """Lists the best few SNPs of each of (genes, samples), within its own of (genes, 2) ranges."""
    snp_blocks = list(blocks(len(genome_map.rows), genes.shape[1]))

    def search(leads: Indices, among: Indices | None) -> Signals:
        scan = Scan(unit_rows(_without_leads(genes, leads, read)))
        best = Best.of_nothing(len(genes))
        earlier_searches = leads.shape[1]
        for done, block in enumerate(snp_blocks, earlier_searches * len(snp_blocks)):
            job = stage.job(done, EQTLS_PER_GENE * len(snp_blocks))
            snps = read(np.arange(block.start, block.stop))
            best = best.joined(scan.best(snps, ranges - block.start, job), block.start)
        # Any association passes: this only chooses what the network's own model may then weigh.
        strengths = best.explained[:, np.newaxis]
        return Signals(best.loci[:, np.newaxis], strengths, np.where(strengths > 0, 0.0, 1.0))

    with runtime.stage("Screening SNPs") as stage:
        peaks = find_peaks(search, len(genes), genome_map.ranks, EQTLS_PER_GENE, contenders=0)
    return np.unique(peaks.loci[peaks.strengths > 0])


def _without_leads(genes: Floats, leads: Indices, read: Reader) -> Floats:
    """Regresses each gene on its SNPs in (genes, leads), one after another."""
    residuals = genes
    for lead_of_gene in leads.T:
        distinct_leads, rows = np.unique(lead_of_gene, return_inverse=True)
        genotypes = read(distinct_leads)[rows, 0]
        slopes = np.einsum("gn,gn->g", genotypes, residuals)
        residuals = residuals - genotypes * slopes[:, np.newaxis]
    return residuals
