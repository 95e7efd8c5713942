"""The genes that compete to be the cause of a locus, and where their variants would lie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.data.positions import CIS_WINDOWS
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.sequence import ListedVariants
from causeqtl.mapping.sides import LayerSides, TraitSide
from causeqtl.mediation.position import PRODUCT, Candidates, Scales, log_places
from causeqtl.mediation.priors import FAINTEST_EQTL, PRIORS
from causeqtl.stats.scan import Scan, lod

# Of each layer's features without a position, so many of the strongest can be candidates.
UNPLACED_CANDIDATES = 50
# However few markers were typed, even a cross tells apart so many stretches of genome.
FEWEST_LOCI = 200
_NONE: Indices = np.empty(0, np.intp)  # all that a study without expression has of features


@dataclass(frozen=True)
class Competitors:
    """The competitors at a locus are its candidate genes, with their measured features.

    The features come layer by layer, and within a layer in the order of their genes.
    """

    genes: Indices  # in the pool
    near: Indices  # those of them that lie at the locus; the others have no position
    layers: Sequence[LayerSides]
    layer_names: Sequence[str]  # of those, or of the study's eQTL statistics
    feature_layers: Indices  # each feature's layer, among the names
    feature_rows: Indices  # and its row there
    candidates: Candidates  # the same genes, as the model takes them
    listed: ListedVariants | None  # if the study has `variants`

    def features_in(self, layer_number: int) -> Indices:
        return np.flatnonzero(self.feature_layers == layer_number)


def is_placed(genome: Genome, pool: GenePool, lead: int) -> bool:
    """Says whether positions can tell which genes lie at a locus."""
    return pool.has_places and not math.isnan(genome.map.positions[lead])


def genes_near(
    genome: Genome, pool: GenePool, lead: int, span: tuple[float, float], reach: float
) -> Indices:
    """Lists the genes within reach of a span on the lead's chromosome, in their order along it."""
    placement = pool.placement
    start, end = span
    genes = placement.along(genome.map.chromosome_names[lead])
    return genes[
        (placement.ends[genes] >= start - reach) & (placement.starts[genes] <= end + reach)
    ]


def is_local_to(
    gene: int, pool: GenePool, trait: TraitSide, lead: int, span: tuple[float, float]
) -> bool:
    """Says whether a locus of a gene's feature is that gene's local QTL. No gene is given as -1.

    An interval misses its variant now and then. So a locus is also local if its lead lies in the
    gene's customary cis window, or is one signal with the variant that is nearest to the gene.
    """
    side = trait.side
    genome = side.genome
    if gene < 0 or not is_placed(genome, pool, lead):
        return False
    if pool.placement.chromosomes[gene] != genome.map.chromosome_names[lead]:
        return False
    if gene in genes_near(genome, pool, lead, span, pool.placement.reach):
        return True
    place = pool.placement.take(np.array([gene]))
    if not place.placed.item():
        return False
    if place.distances(genome.map.positions[lead]).item() <= CIS_WINDOWS.get(place.unit or "", 0):
        return True

    chromosome = genome.map.beside(lead)
    distances = place.distances(genome.map.positions[chromosome])
    nearest = np.nanargmin(distances)
    if distances[nearest] > place.far:
        return False
    return bool(side.linkage(lead, chromosome[[nearest]], trait.tested).item() >= SAME_LOCUS)


def competitors(
    genome: Genome,
    pool: GenePool,
    locus: Locus,
    layers: Sequence[LayerSides],
    listed: ListedVariants | None,
) -> Competitors:
    """Gathers the genes near a locus, and those without a position whose expression it changes."""
    near = genes_near(genome, pool, locus.lead, locus.location.span, pool.surroundings.reach)
    changed = [_unplaced_with_eqtl(genome, pool, locus.lead, layer) for layer in layers]
    unplaced = np.array(list(dict.fromkeys(chain(*changed))), np.intp)
    genes = np.concatenate([near, unplaced])

    candidate_of_gene = np.full(len(pool.ids), -1)
    candidate_of_gene[genes] = np.arange(len(genes))
    feature_layers = [_NONE]
    feature_rows = [_NONE]
    feature_genes = [_NONE]
    for number, layer in enumerate(layers):
        candidate_of_row = candidate_of_gene[layer.features.genes]
        rows = np.flatnonzero(layer.usable & (candidate_of_row >= 0))
        rows = rows[candidate_of_row[rows].argsort(kind="stable")]
        feature_layers.append(np.full(len(rows), number))
        feature_rows.append(rows)
        feature_genes.append(candidate_of_row[rows])

    # A gene without a position is as likely to lie at one variant of the genome as at another.
    share_of_genome = 1 / max(len(genome), FEWEST_LOCI)
    anywhere = np.full((2, len(unplaced), len(locus.variants)), np.log(share_of_genome))
    places = np.concatenate([_log_places(genome, pool, near, locus.variants), anywhere], axis=1)
    plausibilities = pool.surroundings.plausibilities[genes]
    places[PRODUCT] += np.log(pool.surroundings.product_sizes[genes])[:, np.newaxis]
    if listed is not None:
        places[PRODUCT] = listed.protein_changes(pool, genes).log_product_places(places[PRODUCT])
        plausibilities = plausibilities * listed.gene_supports(pool, genes)

    weights = plausibilities * pool.weights[genes]
    if is_placed(genome, pool, locus.lead):
        weights[len(near) :] *= PRIORS.unannotated
        density = pool.surroundings.unlisted_density
        unlisted = density * _extent(genome, locus.variants) if density else 0
    else:
        # The other genes show no eQTL here, so only their products are left.
        by_chance = (len(pool.ids) - len(genes)) * len(locus.variants) * share_of_genome
        unlisted = (1 - PRIORS.through_expression) * by_chance
    candidates = Candidates(
        np.concatenate(feature_genes), places, weights, plausibilities, unlisted
    )
    return Competitors(
        genes=genes,
        near=near,
        layers=layers,
        layer_names=[layer.features.name for layer in layers],
        feature_layers=np.concatenate(feature_layers),
        feature_rows=np.concatenate(feature_rows),
        candidates=candidates,
        listed=listed,
    )


def _extent(genome: Genome, variants: Indices) -> float:
    """Gives the length of genome that some variants stand for."""
    positions = genome.map.positions[variants]
    return float(np.fmax.reduce(positions) - np.fmin.reduce(positions)) + genome.map.usual_gap(
        variants
    )


def _unplaced_with_eqtl(genome: Genome, pool: GenePool, lead: int, layer: LayerSides) -> list[int]:
    """Lists the genes that could lie anywhere, and whose feature has an eQTL at the lead."""
    features = layer.features
    rows, anywhere = features.anywhere(pool.placement if is_placed(genome, pool, lead) else None)
    if not len(rows):
        return []
    side = layer.whole
    values = anywhere.adjusted(side.adjustment, layer.left_out)
    (explained,) = Scan(values.rows).explained(side.bases([lead]))
    (held,) = Scan(values.rows).explained(values.held.reshape(1, -1, values.rows.shape[1]))
    lods = lod(explained / np.maximum(1 - held, 1e-9), values.rows.shape[1])
    has_eqtl = np.flatnonzero(layer.usable[rows] & (lods >= FAINTEST_EQTL))
    strongest = has_eqtl[np.argsort(-lods[has_eqtl], kind="stable")[:UNPLACED_CANDIDATES]]
    return list(features.genes[rows[strongest]].tolist())


def _log_places(genome: Genome, pool: GenePool, genes: Indices, variants: Indices) -> Floats:
    """Says where the genes' regulatory and coding variants lie, as (2, genes, variants)."""
    positions = genome.map.positions[variants]
    # A marker stands for the stretch around it, so no scale is finer than their spacing.
    spacing = genome.map.usual_gap(variants)
    near, far = pool.surroundings.scales
    scales = Scales(max(near, spacing), max(far, spacing))
    distances = pool.placement.take(genes).distances(positions[:, np.newaxis]).T
    return log_places(distances, scales)
