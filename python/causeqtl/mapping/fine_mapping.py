"""The fine mapping of one locus: its credible set, its variants and its candidate genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome, linkage_of
from causeqtl.cohort.panel import evenly
from causeqtl.data.genome_map import LINKED
from causeqtl.mapping.intervals import Location, locate
from causeqtl.mapping.pool import Features, adjusted
from causeqtl.mapping.readings import FAINTEST_EQTL, Reader
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.sides import LayerSides, Side
from causeqtl.mapping.summaries import coincidences, measured_signals
from causeqtl.mediation.model import Candidates, Judgement, Reading, at_least_as_tested, judge
from causeqtl.mediation.priors import PRIORS
from causeqtl.mediation.summaries import Weighed, learnt_kinds
from causeqtl.stats.scan import Scan, lod

MOST_TRIED = 1500  # of the nearest variants, and of the strongest, for LD with the lead
NEAREST_OF_FOUNDERS = 50
FAR_BELOW = 0.7, 3  # this share of a peak's LOD, less so many more, is far outside its interval
MOST_VALUES = 1 << 22  # of a locus's genotypes; more are thinned
UNPLACED_CANDIDATES = 50  # of each layer's features without a position
FEWEST_LOCI = 200  # however few were typed: even a cross tells apart so many stretches of genome


class Competitors(NamedTuple):
    """These are the genes that may be behind a locus, and their features."""

    genes: Indices  # in the pool
    features: Indices  # (2, features): each one's layer, and its row there
    candidates: Candidates


@dataclass(frozen=True)
class FineMapping:
    """A fine mapping says which variants may act at a locus, and which gene they act through."""

    lead: int
    location: Location
    variants: Indices  # those that were looked at, ascending
    layers: list[LayerSides]
    rivals: Competitors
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
    tried = _tried(genome, scanned.lods, lead)
    own, others = (side.bases(loci, side.plain) for loci in ([lead], tried))
    linkage = linkage_of(own[0], others, side.plain, scanned.model.values)
    linked = np.union1d(tried[linkage >= LINKED], [lead])
    explained = scanned.model.scan(adjustment).explained(side.bases(linked))[:, 0]
    location = locate(genome, lead, linked, lod(explained, adjustment.degrees_of_freedom))
    beyond_chance = tried[linkage * len(scanned.tamed) > 8 + 2 * genome.coding.width]
    correlated = np.union1d(linked, beyond_chance)
    return PlacedLocus(lead, location, linked, correlated, nearby(scanned, lead, location))


def fine_map(
    scanned: ScannedTrait,
    placed: PlacedLocus,
    side: Side,
    others: Indices,
    judged: Sequence[Features],
    p_fwer: float = 1,
) -> FineMapping:
    """Judges a locus's genes by some layers, on a side that holds the `others` fixed."""
    (lead, location, linked, correlated, near), genome = placed, side.genome
    variants, of_trait = _variants(scanned, lead, location, correlated), (side, scanned.tamed)
    layers = [
        LayerSides.of(own, scanned.usable(own), *of_trait, genome.left_out(lead), others)
        for own in judged
    ]
    rivals = competitors(scanned, lead, near, variants, layers)
    if genome.cohort.study.loci.coding.width == 1 and not any(own.shared for own in layers):
        trait = measured_signals(side, scanned.model.values, lead, others, variants)
        features = coincidences(trait, layers, rivals.features, rivals.candidates, variants)
        p_locus = at_least_as_tested(trait.signals[0].exists, p_fwer)
        judgement = Weighed(rivals.candidates, features, trait, p_locus).judgement(learnt_kinds([]))
        return FineMapping(lead, location, variants, layers, rivals, judgement)
    readings, locus = (
        list[Reading](),
        (side, scanned.tamed, lead, variants, np.isin(variants, linked)),
    )
    # The trait's own fit comes from the first reading, so that has the most shared samples.
    for number in np.argsort(
        [-len(own.in_trait) * len(own.features.genes) for own in layers], kind="stable"
    ):
        layer, numbers = layers[number], np.flatnonzero(rivals.features[0] == number)
        elsewhere = layer.usable & ~np.isin(layer.features.genes, near)
        readings += Reader(
            *locus, layer, rivals.features[1, numbers], numbers, elsewhere
        ).readings()
    judgement = judge(readings, rivals.candidates, p_fwer=p_fwer)
    return FineMapping(lead, location, variants, layers, rivals, judgement)


def competitors(
    scanned: ScannedTrait, lead: int, near: Indices, variants: Indices, layers: Sequence[LayerSides]
) -> Competitors:
    """Adds to the genes `near` a locus those without a place, and says where their variants lie."""
    pool = scanned.pool
    unplaced = pd.unique(np.concatenate([_unplaced(scanned, lead, layer) for layer in layers]))
    genes, numbered, parts = np.concatenate([near, unplaced]), np.full(len(pool.ids), -1), []
    numbered[genes] = np.arange(len(genes))
    for number, layer in enumerate(layers):
        rows = np.flatnonzero(layer.usable & (numbered[layer.features.genes] >= 0))
        rows = rows[numbered[layer.features.genes[rows]].argsort(kind="stable")]
        parts.append([np.full(len(rows), number), rows, numbered[layer.features.genes[rows]]])
    features = np.hstack(parts)

    share, weights, unlisted = (
        1 / max(len(scanned.prepared.genome), FEWEST_LOCI),
        pool.weights[genes],
        0.0,
    )
    anywhere = np.full((2, len(unplaced), len(variants)), share)
    places = np.concatenate([_places(scanned, near, variants), anywhere], axis=1)
    if _is_placed(scanned, lead):
        weights[len(near) :] *= PRIORS.unannotated
    else:
        unlisted = (len(pool.ids) - len(genes)) * len(variants) * share
    return Competitors(genes, features[:2], Candidates(features[2], places, weights, unlisted))


def _tried(genome: Genome, lods: Floats, lead: int) -> Indices:
    """Lists the nearest and the strongest loci. Founders are costly, so fewer of theirs count."""
    where, width = genome.map, genome.cohort.study.loci.coding.width
    beside = where.beside(lead)
    gaps = np.abs(where.positions[beside] - where.positions[lead])
    nearest = np.lexsort((np.abs(where.rows[beside] - where.rows[lead]), gaps))
    strongest = np.argsort(-lods[beside], kind="stable")[:MOST_TRIED]
    if width > 1:
        nearest = nearest[:NEAREST_OF_FOUNDERS]
        strongest = strongest[lods[beside[strongest]] > FAR_BELOW[0] * lods[lead] - FAR_BELOW[1]]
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
    strongest = strongest[np.argsort(-scanned.lods[strongest], kind="stable")[: most // 4]]
    return np.unique(np.r_[evenly(near, most), strongest, location.credible, lead])


def nearby(scanned: ScannedTrait, lead: int, location: Location) -> Indices:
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
