"""Each gene's local eQTLs, which are held fixed, and the loci that are linked to it.

A local eQTL echoes at every locus that is correlated with it: across a chromosome in an F2, and on
other chromosomes among relatives. Shuffled genotypes lack that echo, so it must not be counted.

A range of loci is its first locus and one past its last.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.placement import Placement
from causeqtl.data.genome_map import LINKED
from causeqtl.data.loci import blocks
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import DEPENDENT, unit_rows
from causeqtl.stats.scan import Best, Scan, equally_rare, lod

# A local eQTL is held fixed from this LOD (p = 0.01). A weaker one is about what a shuffle gives,
# and so is its echo.
HELD_LOD = 1.44
# The most loci that are held for a gene. A variant between two markers needs both, and a gene may
# have a second variant.
MOST_HELD = 3
# So many loci of each chromosome are sampled, to learn how far linkage reaches.
SAMPLED_LOCI = 60


@dataclass(frozen=True)
class Neighbourhoods:
    """Three ranges of loci around each gene, as (genes, 2). They are empty if it has no place."""

    local: Indices  # the loci at which an eQTL of the gene is called local
    flanked: Indices  # the loci within reach, and at least the nearest on either side
    linked: Indices  # the loci that are too near to count as distant

    @classmethod
    def of(
        cls, genome: Genome, adjustment: Adjustment, placement: Placement, reach_is_given: bool
    ) -> "Neighbourhoods":
        within_reach = genome.map.ranges(placement, placement.reach)
        flanked = _with_flanking_loci(genome, placement, within_reach)
        linkage_reach = max(placement.far, _linkage_distance(genome, adjustment))
        near = genome.map.ranges(placement, linkage_reach)
        # On a sparse map a flanking locus is local too, unless the user has set the window.
        local = within_reach if reach_is_given else np.clip(flanked, near[:, :1], near[:, 1:])
        return cls(local, flanked, linked=_hull(near, flanked))


def _with_flanking_loci(genome: Genome, placement: Placement, ranges: Indices) -> Indices:
    """Widens each gene's range to hold the nearest locus on either side of the gene."""
    flanked = ranges.copy()
    for chromosome, loci in genome.map.by_chromosome().items():
        genes = placement.on(chromosome)
        positions = genome.map.positions[loci]
        before = positions.searchsorted(placement.starts[genes], "right") - 1
        after = positions.searchsorted(placement.ends[genes], "left")
        first = loci.take(before, mode="clip")
        last = loci.take(after, mode="clip")
        flanked[genes] = _hull(ranges[genes], np.column_stack([first, last + 1]))
    return flanked


def hold_local_eqtls(
    genome: Genome, adjustment: Adjustment, values: Floats, genes: Floats, around: Neighbourhoods
) -> tuple[Floats, Indices]:
    """Gives the genes' residuals beyond their local eQTLs, and the range of loci linked to each.

    `values` are (genes, samples), weighted and without the covariates. `genes` are those whitened
    and of unit length, as the residuals are too.
    """
    residuals = genes.copy()
    linked = around.linked.copy()
    samples = genes.shape[1]
    weakest_lod = equally_rare(HELD_LOD, genome.coding.rank)
    first, end = around.flanked.T
    for loci in genome.map.by_chromosome().values():
        gene_rows = np.flatnonzero((first < end) & (first >= loci[0]) & (first <= loci[-1]))
        if not len(gene_rows):
            continue
        chromosome = _Chromosome(genome, adjustment, loci)
        best = chromosome.best(genes[gene_rows], around.flanked[gene_rows])
        gene_ranges = _hull(linked[gene_rows], chromosome.linked_to(best.loci, genes[gene_rows]))
        linked[gene_rows] = gene_ranges

        anywhere = np.tile([0, len(genome)], (len(gene_rows), 1))
        held = np.full((len(gene_rows), MOST_HELD), -1)
        for step in range(MOST_HELD):
            # A further locus must be the best of the whole chromosome. Else the slope of a distant
            # eQTL's peak would be held, which is not local.
            if step > 0:
                best = chromosome.best(residuals[gene_rows], anywhere)
            is_linked = (gene_ranges[:, 0] <= best.loci) & (best.loci < gene_ranges[:, 1])
            with_eqtl = np.flatnonzero(is_linked & (lod(best.explained, samples) >= weakest_lod))
            held[with_eqtl, step] = best.loci[with_eqtl]
            for block in blocks(len(with_eqtl), MOST_HELD * genome.coding.width * samples):
                block_rows = gene_rows[with_eqtl[block]]
                block_held = held[with_eqtl[block], : step + 1]
                residuals[block_rows] = _beyond(genome, adjustment, values[block_rows], block_held)
    return residuals, linked


@dataclass(frozen=True)
class _Chromosome:
    """Scans genes, given as (genes, samples), along one chromosome, a block of loci at a time."""

    genome: Genome
    adjustment: Adjustment
    loci: Indices

    def _blocks(self, genes: Floats) -> Iterator[tuple[Indices, Floats]]:
        """Gives each block's loci, with their adjusted genotypes."""
        for block in blocks(len(self.loci), self.genome.coding.width * max(genes.shape)):
            yield self.loci[block], self.genome.bases(self.loci[block], self.adjustment)

    def best(self, genes: Floats, within: Indices) -> Best:
        """Finds each gene's best locus `within` its range."""
        scan = Scan(genes)
        best = Best(np.full(len(genes), -1.0), within[:, 0])
        for loci, bases in self._blocks(genes):
            best = best.joined(scan.best(bases, within - loci[0]), loci[0])
        return best

    def linked_to(self, leads: Indices, genes: Floats) -> Indices:
        """Gives the range of the loci that can reproduce each lead's effect on its gene."""
        distinct_leads, lead_of_gene = np.unique(leads, return_inverse=True)
        lead_bases = self.genome.bases(distinct_leads, self.adjustment)[lead_of_gene]
        effects = np.einsum("gcn,gn->gc", lead_bases, genes)
        fitted = np.einsum("gc,gcn->gn", effects, lead_bases)
        scan = Scan(unit_rows(fitted))
        first = leads
        last = leads
        for loci, bases in self._blocks(genes):
            # An unlinked locus is replaced by the lead, so that it does not widen the range.
            linked_loci = np.where(scan.explained(bases) >= LINKED, loci[:, np.newaxis], leads)
            first = np.minimum(first, linked_loci.min(axis=0))
            last = np.maximum(last, linked_loci.max(axis=0))
        return np.column_stack([first, last + 1])


def _beyond(genome: Genome, adjustment: Adjustment, values: Floats, held: Indices) -> Floats:
    """Gives the unit residuals of (genes, samples), each beyond its row of `held` loci.

    In `held`, -1 stands for no locus.
    """
    gene_count, samples = values.shape
    distinct_loci, locus_of_entry = np.unique(np.maximum(held, 0), return_inverse=True)
    unwhitened = replace(adjustment, model=None)
    bases = genome.bases(distinct_loci, unwhitened)[locus_of_entry.reshape(held.shape)]
    bases[held < 0] = 0
    terms = bases.reshape(gene_count, -1, samples)
    residuals = _residuals(values, terms)

    model = adjustment.model
    if model is not None:
        # A strong eQTL passes for heritability, so that is estimated without it.
        heritabilities = model.heritabilities(residuals)
        whitened_terms = model.whitened(
            terms.reshape(-1, samples), heritabilities.repeat(terms.shape[1])
        )
        whitened_values = model.whitened(values, heritabilities)
        residuals = _residuals(whitened_values, whitened_terms.reshape(terms.shape))

    # Of a gene that its eQTLs determine, only rounding errors are left. They become zero.
    still_varies = np.linalg.norm(residuals, axis=1) > DEPENDENT * np.linalg.norm(values, axis=1)
    return np.where(still_varies[:, np.newaxis], unit_rows(residuals), 0)


def _residuals(values: Floats, terms: Floats) -> Floats:
    """Regresses each of (genes, samples) on its part of (genes, terms, samples)."""
    slopes = values[:, np.newaxis] @ np.linalg.pinv(terms, DEPENDENT)
    return np.asarray(values - (slopes @ terms)[:, 0])


def _linkage_distance(genome: Genome, adjustment: Adjustment) -> float:
    """Estimates how far linkage reaches, from the pairs of some loci of each chromosome.

    If k of the pairs are linked, the estimate is the k-th smallest distance of any pair.
    """
    distances = []
    linked_pairs = 0
    for loci in genome.map.by_chromosome().values():
        sampled = evenly(loci, SAMPLED_LOCI)
        bases = genome.bases(sampled, adjustment)
        by_column = Scan(bases.reshape(-1, bases.shape[2])).explained(bases)
        shared_variance = by_column.reshape(len(sampled), len(sampled), -1).mean(axis=2)
        left, right = np.triu_indices(len(sampled), 1)
        linked_pairs += (shared_variance[left, right] >= LINKED).sum()
        positions = genome.map.positions[sampled]
        distances.append(positions[right] - positions[left])
    return float(np.sort(np.concatenate([[0], *distances]))[linked_pairs])


def _hull(ranges: Indices, others: Indices) -> Indices:
    """Gives, row by row, the smallest range that holds both ranges."""
    firsts = np.minimum(ranges[:, 0], others[:, 0])
    ends = np.maximum(ranges[:, 1], others[:, 1])
    return np.column_stack([firsts, ends])
