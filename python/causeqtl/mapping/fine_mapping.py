"""The fine mapping of one locus: its credible set, its variants and its candidate genes."""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.genome_map import LINKED, GenomeMap
from causeqtl.data.loci import blocks
from causeqtl.mapping.interactions import with_interactions
from causeqtl.mapping.intervals import Location, locate
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.trait import NullModel
from causeqtl.mediation.evidence import LocusData
from causeqtl.mediation.model import UNMEASURED, Candidates, Judgement, judge
from causeqtl.mediation.priors import PRIORS
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.scan import Scan, lod

NEAREST = STRONGEST = 1500  # the variants that are tried for LD with the lead
MOST_VALUES = 1 << 22  # of a locus's genotypes; more are thinned
UNPLACED_CANDIDATES, FAINTEST_EQTL = 50, 2.0  # genes without a position need an eQTL of this LOD
FEWEST_LOCI = 200  # however few were typed: even a cross tells apart so many stretches of genome


@dataclass(frozen=True)
class ScannedTrait:
    """A scanned trait is what all of its loci share."""

    prepared: Prepared
    pool: GenePool
    model: NullModel
    tamed: Floats  # the trait as the mediation model takes it
    promise: Floats  # by locus: any measure by which to choose the variants that are looked at

    def adjustment(self, locus: int) -> Adjustment:
        """Gives the adjustment under which this locus was scanned."""
        return self.model.adjustment(self.prepared.genome.left_out(locus))

    def linkage(self, lead: int, others: Indices) -> Floats:
        """Gives the share of the lead's effect that each other locus can reproduce."""
        return self.prepared.genome.linkage(lead, others, self.adjustment(lead), self.model.values)

    def lods_beyond(self, leads: Indices, loci: Indices) -> Floats:
        """Gives the trait's LOD at a few loci, with the leads held fixed."""
        genome, lods = self.prepared.genome, np.zeros(len(loci))
        held = genome.matrices(leads)
        for stretch, left_out in genome.stretches:
            if (own := (loci >= stretch.start) & (loci < stretch.stop)).any():
                adjustment = self.model.adjustment(left_out).holding(held, genome.coding)
                lods[own] = self.model.scan(adjustment).lods(genome.bases(loci[own], adjustment))[
                    :, 0
                ]
        return lods


@dataclass(frozen=True)
class FineMapping:
    """A fine mapping says which variants may act at a locus, and which gene they act through."""

    location: Location
    variants: Indices  # those that were looked at, ascending
    genes: Indices  # the candidates, in the pool
    judgement: Judgement


def fine_map(
    scanned: ScannedTrait, lead: int, adjustment: Adjustment, p_fwer: float = 1
) -> FineMapping:
    """Maps the locus around a lead, under an adjustment that holds any other loci fixed."""
    genome, pool = scanned.prepared.genome, scanned.pool
    tried = _tried(genome.map, scanned.promise, lead)
    linkage = scanned.linkage(lead, tried)
    linked = np.union1d(tried[linkage >= LINKED], [lead])
    explained = scanned.model.scan(adjustment).explained(genome.bases(linked, adjustment))[:, 0]
    location = locate(genome, lead, linked, lod(explained, adjustment.degrees_of_freedom))
    beyond_chance = tried[linkage * len(scanned.tamed) > 8 + 2 * genome.coding.width]
    variants = _variants(scanned, lead, location, np.union1d(linked, beyond_chance))

    near, unplaced = _nearby(scanned, lead, location), _unplaced(scanned, lead, adjustment)
    genes, count = np.r_[near, unplaced], len(pool.residuals)
    measured = genes[genes < count]
    responses = np.vstack([scanned.tamed, np.nan_to_num(pool.residuals[measured])])
    adjustment = with_interactions(adjustment, genome.matrices([lead]), genome.coding, responses)
    data = LocusData(
        variants=genome.bases(variants, adjustment),
        unseen=genome.unseen(variants),
        linked=np.isin(variants, linked),
        trait=adjustment.unit(responses[:1])[0],
        genes=adjusted(pool.residuals, adjustment),
        elsewhere=~np.isin(np.arange(count), near),
        degrees_of_freedom=adjustment.degrees_of_freedom,
    )
    for row in measured[np.isnan(pool.residuals[measured]).any(axis=1)]:
        best = variants[Scan(data.genes[[row]]).explained(data.variants).round(9).argmax()]
        data.genes[row] = adjustment.unit(_filled_in(scanned.prepared, pool.residuals[row], best))[
            0
        ]

    share, weights, unlisted = 1 / max(len(genome), FEWEST_LOCI), pool.weights[genes], 0.0
    anywhere = np.full((2, len(unplaced), len(variants)), share)
    places = np.concatenate([_places(scanned, near, variants), anywhere], axis=1)
    if _is_placed(scanned, lead):
        weights[len(near) :] *= PRIORS.unannotated
    else:
        unlisted = (len(pool.ids) - len(genes)) * len(variants) * share
    candidates = Candidates(np.where(genes < count, genes, UNMEASURED), places, weights, unlisted)
    return FineMapping(
        location, variants, genes, judge(data, candidates, pool.eqtls, p_fwer=p_fwer)
    )


def adjusted(residuals: Floats, adjustment: Adjustment) -> Floats:
    """Adjusts residuals (genes, samples) to unit length, taking a missing one to be 0."""
    genes = np.empty_like(residuals)
    for block in blocks(*genes.shape):
        genes[block] = adjustment.unit(np.nan_to_num(residuals[block]))
    return genes


def _tried(where: GenomeMap, promise: Floats, lead: int) -> Indices:
    beside = where.beside(lead)
    gaps = np.abs(where.positions[beside] - where.positions[lead])
    nearest = np.lexsort((np.abs(where.rows[beside] - where.rows[lead]), gaps))[:NEAREST]
    strongest = np.argsort(-promise[beside], kind="stable")[:STRONGEST]
    return np.sort(beside[np.union1d(nearest, strongest)])


def _is_placed(scanned: ScannedTrait, lead: int) -> bool:
    """Says whether positions can tell which genes lie at a locus."""
    position = scanned.prepared.genome.map.positions[lead]
    return bool(scanned.pool.placement.placed.any() and not np.isnan(position))


def _variants(scanned: ScannedTrait, lead: int, location: Location, linked: Indices) -> Indices:
    """Lists the variants at which a candidate's eQTL may be."""
    genome, margin, near = scanned.prepared.genome, 1.2 * scanned.pool.placement.reach, linked
    if _is_placed(scanned, lead):
        places = genome.map.positions[beside := genome.map.beside(lead)]
        near = beside[(places >= location.span[0] - margin) & (places <= location.span[1] + margin)]
    most = max(MOST_VALUES // (genome.coding.width * len(scanned.tamed)), 500)
    strongest = np.intersect1d(near, linked)
    strongest = strongest[np.argsort(-scanned.promise[strongest], kind="stable")[: most // 4]]
    return np.unique(np.r_[evenly(near, most), strongest, location.credible, lead])


def _nearby(scanned: ScannedTrait, lead: int, location: Location) -> Indices:
    """Lists the genes within reach of a locus's interval, in their order along it."""
    genes, (start, end) = scanned.pool.placement, location.span
    within = (genes.ends >= start - genes.reach) & (genes.starts <= end + genes.reach)
    near = np.flatnonzero(genes.on(scanned.prepared.genome.map.chromosomes[lead]) & within)
    return near[np.argsort(genes.starts[near], kind="stable")]


def _unplaced(scanned: ScannedTrait, lead: int, adjustment: Adjustment) -> Indices:
    """Lists the measured genes that could be anywhere, and have an eQTL at the lead."""
    pool = scanned.pool
    genes = np.flatnonzero(
        ~(pool.placement.placed[: len(pool.residuals)] & _is_placed(scanned, lead))
    )
    basis = scanned.prepared.genome.bases([lead], adjustment)
    (lods,) = Scan(adjusted(pool.residuals[genes], adjustment)).lods(basis)
    strongest = np.argsort(-lods, kind="stable")[:UNPLACED_CANDIDATES]
    return np.asarray(genes[strongest[lods[strongest] >= FAINTEST_EQTL]])


def _places(scanned: ScannedTrait, genes: Indices, variants: Indices) -> Floats:
    """Says where the genes' regulatory and coding variants lie, as (2, genes, variants)."""
    placement, positions = scanned.pool.placement, scanned.prepared.genome.map.positions[variants]
    spacing = np.diff(np.unique(positions[~np.isnan(positions)]))
    distances = placement.take(genes).distances(positions[:, np.newaxis]).T
    scale = max(placement.scale, np.median(spacing) if len(spacing) else 0)
    return PRIORS.places(np.nan_to_num(distances, nan=np.inf), scale)


def _filled_in(prepared: Prepared, residuals: Floats, eqtl: int) -> Floats:
    """Lets a gene's missing values follow its own eQTL. Its mean would hide part of that."""
    matrix = mean_filled(prepared.genome.matrices([eqtl])[0])
    seen = prepared.cohort.completed(
        np.where(np.isnan(residuals), np.nan, np.vstack([matrix, residuals]))
    )
    slopes = np.linalg.lstsq(seen[:-1].T, seen[-1], rcond=1e-8)[0]
    return np.atleast_2d(slopes @ matrix + (seen[-1] - slopes @ seen[:-1]))
