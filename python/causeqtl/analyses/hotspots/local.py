"""Each gene's local eQTLs, which are held fixed, and the loci that are linked to it.

A local eQTL echoes at every locus that is correlated with it: across a chromosome in an F2, and on
other chromosomes among relatives. Shuffled genotypes lack that echo, so it must not be counted.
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

# A signal below this LOD (p = 0.01) is about what a shuffle gives, and so is its echo.
HELD_LOD = 1.44
MOST_HELD = 3  # a variant between two markers needs both, and a gene may have a second variant
SAMPLED_LOCI = 60  # of each chromosome, to learn how far linkage reaches


@dataclass(frozen=True)
class Neighbourhoods:
    """Each gene has three ranges of loci, as (genes, 2). They are empty if it has no place."""

    local: Indices
    flanked: Indices  # the loci within reach, and at least the nearest on either side
    linked: Indices

    @classmethod
    def of(
        cls, genome: Genome, adjustment: Adjustment, placement: Placement, reach_is_given: bool
    ) -> "Neighbourhoods":
        where = genome.map
        within, flanked = (where.ranges(placement, placement.reach) for _ in range(2))
        for chromosome, loci in where.by_chromosome().items():
            here, places = placement.on(chromosome), where.positions[loci]
            before = places.searchsorted(placement.starts[here], "right") - 1
            after = places.searchsorted(placement.ends[here], "left")
            flanks = loci[np.clip([before, after], 0, len(loci) - 1).T] + [0, 1]
            flanked[here] = _hull(within[here], flanks)
        near = where.ranges(placement, max(placement.far, _linkage_distance(genome, adjustment)))
        local = within if reach_is_given else np.clip(flanked, near[:, :1], near[:, 1:])
        return cls(local, flanked, _hull(near, flanked))


def hold_local_eqtls(
    genome: Genome, adjustment: Adjustment, values: Floats, genes: Floats, around: Neighbourhoods
) -> tuple[Floats, Indices]:
    """Gives the genes' residuals beyond their local eQTLs, and the range of loci linked to each.

    `values` are (genes, samples), weighted and without the covariates. `genes` are those whitened
    and of unit length, as the residuals are too.
    """
    residuals, linked = genes.copy(), around.linked.copy()
    weakest, samples = equally_rare(HELD_LOD, genome.coding.rank), genes.shape[1]
    for loci in genome.map.by_chromosome().values():
        first, end = around.flanked.T
        own = np.flatnonzero((first < end) & (first >= loci[0]) & (first <= loci[-1]))
        if not len(own):
            continue
        chromosome = _Chromosome(genome, adjustment, loci)
        best = chromosome.best(genes[own], around.flanked[own])
        linked[own] = _hull(linked[own], chromosome.linked_to(best.loci, genes[own]))
        held = np.full((len(own), MOST_HELD), -1)
        for step in range(MOST_HELD):
            # Beyond the first, only peaks are held: the slope of a distant eQTL is not local.
            if step:
                best = chromosome.best(residuals[own], np.tile([0, len(genome)], (len(own), 1)))
            inside = (linked[own, 0] <= best.loci) & (best.loci < linked[own, 1])
            taken = inside & (lod(best.explained, samples) >= weakest)
            held[taken, step] = best.loci[taken]
            for block in blocks(taken.sum(), MOST_HELD * genome.coding.width * samples):
                some = np.flatnonzero(taken)[block]
                residuals[own[some]] = _beyond(
                    genome, adjustment, values[own[some]], held[some, : step + 1]
                )
    return residuals, linked


@dataclass(frozen=True)
class _Chromosome:
    """A chromosome scans its own genes, which are (genes, samples), a block of loci at a time."""

    genome: Genome
    adjustment: Adjustment
    loci: Indices

    def _blocks(self, genes: Floats) -> Iterator[tuple[Indices, Floats]]:
        for block in blocks(len(self.loci), self.genome.coding.width * max(genes.shape)):
            yield self.loci[block], self.genome.bases(self.loci[block], self.adjustment)

    def best(self, genes: Floats, within: Indices) -> Best:
        scan, best = Scan(genes), Best(np.full(len(genes), -1.0), within[:, 0])
        for loci, bases in self._blocks(genes):
            best = best.joined(scan.best(bases, within - loci[0]), loci[0])
        return best

    def linked_to(self, leads: Indices, genes: Floats) -> Indices:
        """Gives the range of the loci that can reproduce each lead's effect on its gene."""
        distinct, places = np.unique(leads, return_inverse=True)
        bases = self.genome.bases(distinct, self.adjustment)[places]
        effects = np.einsum("gcn,gn->gc", bases, genes)
        scan = Scan(unit_rows(np.einsum("gc,gcn->gn", effects, bases)))
        first, last = leads, leads
        for loci, others in self._blocks(genes):
            found = np.where(scan.explained(others) >= LINKED, loci[:, np.newaxis], leads)
            first, last = np.minimum(first, found.min(axis=0)), np.maximum(last, found.max(axis=0))
        return np.column_stack([first, last + 1])


def _beyond(genome: Genome, adjustment: Adjustment, values: Floats, held: Indices) -> Floats:
    """Regresses each of (genes, samples) on its own `held` loci, of which -1 is none."""
    distinct, places = np.unique(np.maximum(held, 0), return_inverse=True)
    terms = genome.bases(distinct, replace(adjustment, model=None))[places.reshape(held.shape)]
    terms = (terms * (held >= 0)[..., np.newaxis, np.newaxis]).reshape(
        len(held), -1, values.shape[1]
    )
    residuals = _residuals(values, terms)
    if (model := adjustment.model) is not None:
        # A strong eQTL passes for heritability, so that is estimated without it.
        shares = model.heritabilities(residuals)
        whitened = model.whitened(terms.reshape(-1, values.shape[1]), shares.repeat(terms.shape[1]))
        residuals = _residuals(model.whitened(values, shares), whitened.reshape(terms.shape))
    # Of a gene that its eQTLs determine, only rounding errors are left.
    left = np.linalg.norm(residuals, axis=1) > DEPENDENT * np.linalg.norm(values, axis=1)
    return np.asarray(unit_rows(residuals) * left[:, np.newaxis])


def _residuals(values: Floats, terms: Floats) -> Floats:
    slopes = values[:, np.newaxis] @ np.linalg.pinv(terms, DEPENDENT)
    return np.asarray(values - (slopes @ terms)[:, 0])


def _linkage_distance(genome: Genome, adjustment: Adjustment) -> float:
    """Gives the distance within which as many pairs of loci lie as are linked."""
    gaps, linked = [], 0
    for loci in genome.map.by_chromosome().values():
        sampled = evenly(loci, SAMPLED_LOCI)
        bases, pairs = genome.bases(sampled, adjustment), np.triu_indices(len(sampled), 1)
        shared = Scan(bases.reshape(-1, bases.shape[2])).explained(bases)
        linked += (
            shared.reshape(len(sampled), len(sampled), -1).mean(axis=2)[pairs] >= LINKED
        ).sum()
        places = genome.map.positions[sampled]
        gaps.append(places[pairs[1]] - places[pairs[0]])
    return float(np.sort(np.concatenate([[0], *gaps]))[linked])


def _hull(ranges: Indices, others: Indices) -> Indices:
    ends = np.minimum(ranges[:, 0], others[:, 0]), np.maximum(ranges[:, 1], others[:, 1])
    return np.column_stack(ends)
