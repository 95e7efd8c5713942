"""The fine mapping of one locus: its credible set, its variants and its candidate genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.genome_map import LINKED, GenomeMap
from causeqtl.mapping.intervals import Location, locate
from causeqtl.mapping.pool import GenePool, adjusted
from causeqtl.mapping.readings import FAINTEST_EQTL, Reader
from causeqtl.mapping.sides import LayerSides, Side
from causeqtl.mapping.trait import NullModel
from causeqtl.mediation.model import Candidates, Judgement, Reading, judge
from causeqtl.mediation.priors import PRIORS
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.scan import Scan, lod

NEAREST = STRONGEST = 1500  # the variants that are tried for LD with the lead
MOST_VALUES = 1 << 22  # of a locus's genotypes; more are thinned
UNPLACED_CANDIDATES = 50  # of each layer's features without a position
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

    def side(self, lead: int, others: Indices) -> Side:
        """Gives the trait's side of a locus, with all of the scan's terms."""
        genome = self.prepared.genome
        return Side.of(genome, self.adjustment(lead), others, genome.terms)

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

    lead: int
    location: Location
    variants: Indices  # those that were looked at, ascending
    genes: Indices  # the candidates, in the pool
    layers: list[LayerSides]
    # For each feature of a candidate: its layer, its row there, and its place among the candidates.
    feature_layers: Indices
    feature_rows: Indices
    owners: Indices
    judgement: Judgement


def fine_map(
    scanned: ScannedTrait, lead: int, side: Side, others: Indices, p_fwer: float = 1
) -> FineMapping:
    """Maps the locus around a lead, on a side that holds the leads of the `others` fixed."""
    genome, pool, adjustment = side.genome, scanned.pool, side.adjustment
    tried = _tried(genome.map, scanned.promise, lead)
    linkage = genome.linkage(lead, tried, side.plain, scanned.model.values)
    linked = np.union1d(tried[linkage >= LINKED], [lead])
    explained = scanned.model.scan(adjustment).explained(side.bases(linked))[:, 0]
    location = locate(genome, lead, linked, lod(explained, adjustment.degrees_of_freedom))
    beyond_chance = tried[linkage * len(scanned.tamed) > 8 + 2 * genome.coding.width]
    variants = _variants(scanned, lead, location, np.union1d(linked, beyond_chance))

    left_out = genome.left_out(lead)
    layers = [LayerSides.of(own, side, scanned.tamed, left_out, others) for own in pool.layers]
    near = _nearby(scanned, lead, location)
    unplaced = pd.unique(np.concatenate([_unplaced(scanned, lead, layer) for layer in layers]))
    genes, readings, features = np.r_[near, unplaced], list[Reading](), np.empty((3, 0), np.intp)
    # The trait's own fit comes from the first reading, so that has the most shared samples.
    for number in np.argsort(
        [(-len(own.in_trait) * len(own.features.genes)) for own in layers], kind="stable"
    ):
        layer = layers[number]
        owners = pd.Index(genes).get_indexer(layer.features.genes)
        rows = np.argsort(owners, kind="stable")[(owners < 0).sum() :]
        numbers, elsewhere = (
            features.shape[1] + np.arange(len(rows)),
            ~np.isin(layer.features.genes, near),
        )
        locus = side, scanned.tamed, lead, variants, np.isin(variants, linked)
        readings += Reader(*locus, layer, rows, numbers, elsewhere).readings()
        features = np.c_[features, [np.full(len(rows), number), rows, owners[rows]]]

    share, weights, unlisted = 1 / max(len(genome), FEWEST_LOCI), pool.weights[genes], 0.0
    anywhere = np.full((2, len(unplaced), len(variants)), share)
    places = np.concatenate([_places(scanned, near, variants), anywhere], axis=1)
    if _is_placed(scanned, lead):
        weights[len(near) :] *= PRIORS.unannotated
    else:
        unlisted = (len(pool.ids) - len(genes)) * len(variants) * share
    judgement = judge(readings, Candidates(features[2], places, weights, unlisted), p_fwer=p_fwer)
    return FineMapping(
        lead, location, variants, genes, layers, features[0], features[1], features[2], judgement
    )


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


def _unplaced(scanned: ScannedTrait, lead: int, layer: LayerSides) -> Indices:
    """Lists the genes that could be anywhere, and whose feature has an eQTL at the lead."""
    features, side = layer.features, layer.own
    rows = np.flatnonzero(
        ~(scanned.pool.placement.placed[features.genes] & _is_placed(scanned, lead))
    )
    (lods,) = Scan(adjusted(features.residuals[rows], side.adjustment)).lods(side.bases([lead]))
    strongest = np.argsort(-lods, kind="stable")[:UNPLACED_CANDIDATES]
    return np.asarray(features.genes[rows[strongest[lods[strongest] >= FAINTEST_EQTL]]])


def _places(scanned: ScannedTrait, genes: Indices, variants: Indices) -> Floats:
    """Says where the genes' regulatory and coding variants lie, as (2, genes, variants)."""
    placement, positions = scanned.pool.placement, scanned.prepared.genome.map.positions[variants]
    spacing = np.diff(np.unique(positions[~np.isnan(positions)]))
    distances = placement.take(genes).distances(positions[:, np.newaxis]).T
    scale = max(placement.scale, np.median(spacing) if len(spacing) else 0)
    return PRIORS.places(np.nan_to_num(distances, nan=np.inf), scale)
