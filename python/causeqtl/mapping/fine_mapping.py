"""The fine mapping of one locus: its credible set, its variants and its candidate genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.genome import Genome, linkage_of
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.genome_map import LINKED
from causeqtl.mapping.intervals import Location, locate
from causeqtl.mapping.pool import Features, GenePool, adjusted
from causeqtl.mapping.readings import FAINTEST_EQTL, Reader
from causeqtl.mapping.sides import LayerSides, Side
from causeqtl.mapping.trait import NullModel
from causeqtl.mapping.unusable import Unusable
from causeqtl.mediation.model import Candidates, Judgement, Reading, judge
from causeqtl.mediation.priors import PRIORS
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.scan import Scan, lod

MOST_TRIED = 1500  # of the nearest variants, and of the strongest, for LD with the lead
NEAREST_OF_FOUNDERS = 50
FAR_BELOW = 0.7, 3  # this share of a peak's LOD, less so many more, is far outside its interval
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
    unusable: Sequence[Unusable] = ()  # the features that are the trait, or copies of it

    def usable(self, features: Features) -> Mask:
        usable = np.ones(len(features.ids), bool)
        usable[[own.row for own in self.unusable if own.layer == features.name]] = False
        return usable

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
        held, parts = genome.matrices(leads), genome.parts[loci]
        for part in np.unique(parts).tolist():
            adjustment = self.model.adjustment(part).holding(held, genome.coding)
            bases = genome.bases(loci[parts == part], adjustment)
            lods[parts == part] = self.model.scan(adjustment).lods(bases)[:, 0]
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


class PlacedLocus(NamedTuple):
    """A placed locus has its interval, and the variants and genes around it."""

    lead: int
    location: Location
    linked: Indices  # the variants that can be the trait's
    correlated: Indices  # those, and any that are more like the lead than by chance
    near: Indices  # the genes within reach, in the pool


def place_locus(scanned: ScannedTrait, lead: int, side: Side) -> PlacedLocus:
    """Finds the interval of the locus around a lead."""
    genome, adjustment = side.genome, side.adjustment
    tried = _tried(genome, scanned.promise, lead)
    own, others = (side.bases(loci, side.plain) for loci in ([lead], tried))
    linkage = linkage_of(own[0], others, side.plain, scanned.model.values)
    linked = np.union1d(tried[linkage >= LINKED], [lead])
    explained = scanned.model.scan(adjustment).explained(side.bases(linked))[:, 0]
    location = locate(genome, lead, linked, lod(explained, adjustment.degrees_of_freedom))
    beyond_chance = tried[linkage * len(scanned.tamed) > 8 + 2 * genome.coding.width]
    correlated = np.union1d(linked, beyond_chance)
    return PlacedLocus(lead, location, linked, correlated, _nearby(scanned, lead, location))


def fine_map(
    scanned: ScannedTrait,
    placed: PlacedLocus,
    side: Side,
    others: Indices,
    judged: Sequence[Features],
    p_fwer: float = 1,
) -> FineMapping:
    """Judges a locus's genes by some layers, on a side that holds the `others` fixed."""
    (lead, location, linked, correlated, near), genome, pool = placed, side.genome, scanned.pool
    variants, of_trait = _variants(scanned, lead, location, correlated), (side, scanned.tamed)
    layers = [
        LayerSides.of(own, scanned.usable(own), *of_trait, genome.left_out(lead), others)
        for own in judged
    ]
    unplaced = pd.unique(np.concatenate([_unplaced(scanned, lead, layer) for layer in layers]))
    genes, readings, features = np.r_[near, unplaced], list[Reading](), np.empty((3, 0), np.intp)
    numbered = np.full(len(pool.ids), -1)
    numbered[genes] = np.arange(len(genes))
    # The trait's own fit comes from the first reading, so that has the most shared samples.
    for number in np.argsort(
        [(-len(own.in_trait) * len(own.features.genes)) for own in layers], kind="stable"
    ):
        layer = layers[number]
        owners = np.where(layer.usable, numbered[layer.features.genes], -1)
        rows = np.argsort(owners, kind="stable")[(owners < 0).sum() :]
        numbers, elsewhere = (
            features.shape[1] + np.arange(len(rows)),
            layer.usable & ~np.isin(layer.features.genes, near),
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


def _tried(genome: Genome, promise: Floats, lead: int) -> Indices:
    """Lists the nearest and the strongest loci. Founders are costly, so fewer of theirs count."""
    where, width = genome.map, genome.cohort.study.loci.coding.width
    beside = where.beside(lead)
    gaps = np.abs(where.positions[beside] - where.positions[lead])
    nearest = np.lexsort((np.abs(where.rows[beside] - where.rows[lead]), gaps))
    strongest = np.argsort(-promise[beside], kind="stable")[:MOST_TRIED]
    if width > 1:
        nearest = nearest[:NEAREST_OF_FOUNDERS]
        strongest = strongest[
            promise[beside[strongest]] > FAR_BELOW[0] * promise[lead] - FAR_BELOW[1]
        ]
    return np.sort(beside[np.union1d(nearest[:MOST_TRIED], strongest)])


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
        layer.usable & ~(scanned.pool.placement.placed[features.genes] & _is_placed(scanned, lead))
    )
    if not len(rows):
        return rows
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
