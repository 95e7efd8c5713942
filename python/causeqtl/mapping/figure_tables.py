"""The tables from which a locus's figures are drawn."""

from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.cohort.events import GenotypesImputed
from causeqtl.cohort.genome import Genome
from causeqtl.data.classes import class_summaries
from causeqtl.data.columns import joined, length, rows_of
from causeqtl.data.loci import blocks
from causeqtl.mapping.conditioning import feature_lods
from causeqtl.mapping.effects import TraitEffects
from causeqtl.mapping.genes import nearest_features
from causeqtl.mapping.judging import JudgedLocus
from causeqtl.mapping.sides import LayerSides

GENES_SHOWN = 3  # in a figure, unless the user names others
CURVE_POINTS = 1500  # of the trait's curve and of those genes'; a larger region is thinned
# The other genes' curves have three times as many points in all, but each at least so many.
FEWEST_CURVE_POINTS = 40
SHARED_CURVE_POINTS = 45_000  # among many traits, so that 30 still get all of theirs
MOST_INDIVIDUAL_ROWS = 6000  # of a locus; further genes are drawn from their summaries
# Of a larger layer, a plot of drops has so many of the lowest, and so many spread over the rest.
LOWEST_DROPS = 500
OTHER_DROPS = 2000


def points_for_each(count: int) -> int:
    """Gives the points of a curve, in a result of so many traits or so many loci of a GWAS."""
    return min(max(SHARED_CURVE_POINTS // count, FEWEST_CURVE_POINTS), CURVE_POINTS)


class ShownFeature(NamedTuple):
    """A shown feature stands in the figures for one of a locus's genes."""

    layer: LayerSides
    row: int  # in that layer
    name: str
    gene: str

    def as_given(self) -> Floats:
        """Reads the feature in the input's units, as (1, the layer's samples)."""
        return self.layer.features.as_given(np.array([self.row]))


def shown_features(
    judged: JudgedLocus, genes: Columns, mediators: Columns, every_gene: bool = True
) -> list[ShownFeature]:
    """Takes the nearest feature of every measured candidate, or of the likeliest few, in order."""
    nearest = nearest_features(genes, mediators)
    count = length(nearest) if every_gene else min(length(nearest), GENES_SHOWN)
    return [
        ShownFeature(
            layer=judged.rivals.layers[nearest["source"][rank]],
            row=nearest["row"][rank],
            name=nearest["gene"][rank],
            gene=nearest["parent_gene"][rank],
        )
        for rank in range(count)
    ]


def _by_layer(shown: list[ShownFeature]) -> list[list[ShownFeature]]:
    by_name: dict[str, list[ShownFeature]] = {}
    for feature in shown:
        by_name.setdefault(feature.layer.features.name, []).append(feature)
    return list(by_name.values())


def drop_table(judged: JudgedLocus) -> Columns:
    """Lists the trait's LOD with no feature held fixed, as the empty gene, and then with each."""
    lead = judged.locus.lead
    tables = []
    for number, layer in enumerate(judged.rivals.layers):
        rows = np.flatnonzero(layer.usable)
        if layer.overlap is None or not len(rows):
            continue
        pieces = blocks(len(rows), len(layer.overlap.tested))
        lods = np.concatenate([feature_lods(layer, lead, rows[piece]).of_trait for piece in pieces])
        order = np.argsort(lods.round(9), kind="stable")

        ranks = np.arange(len(rows))
        step = int(np.ceil(len(rows) / OTHER_DROPS))
        candidate_rows = judged.rivals.feature_rows[judged.rivals.features_in(number)]
        is_candidate = np.isin(rows[order], candidate_rows)
        shown = order[(ranks < LOWEST_DROPS) | (ranks % step == 0) | is_candidate]

        side = layer.overlap.side
        (lod_alone,) = side.lods(layer.overlap.tested_row, [lead])
        tables.append(
            {
                "gene": np.array(["", *layer.features.ids[rows[shown]]], object),
                "lod": np.r_[lod_alone, lods[shown]],
                "layer": np.full(len(shown) + 1, layer.features.name, object),
            }
        )
    return joined(tables) if tables else {}


def genotype_tables(
    genome: Genome, lead: int, effects: TraitEffects, shown: list[ShownFeature]
) -> tuple[Columns, Columns]:
    """Gives some features and the trait by genotype: as summaries, and for each individual."""
    # Of founders, those count that raise the trait.
    is_counted = effects.reported[0] > 0 if genome.coding.by_founder else np.ones(1, bool)
    step = _dosage_step(genome)
    summaries = []
    individuals = []
    for features in _by_layer(shown):
        layer = features[0].layer
        overlap = layer.overlap
        if overlap is None:
            continue
        copies = is_counted @ overlap.side.additive.genotypes(lead)
        genotypes = step * (copies / step).round()
        trait = effects.trait[overlap.in_trait]
        rows = np.array([feature.row for feature in features])
        expression = layer.features.as_given(rows)[:, overlap.in_layer]
        names = np.array([feature.name for feature in features], object)

        summary = class_summaries(genotypes, expression, trait)
        summaries.append({"gene": names[summary.pop("row")]} | summary)
        count = max(MOST_INDIVIDUAL_ROWS // len(trait), GENES_SHOWN)
        individuals.append(_individual_rows(names[:count], genotypes, expression[:count], trait))
    if not summaries:
        return {}, {}
    return joined(summaries), joined(individuals)


def _individual_rows(
    names: np.ndarray, genotypes: Floats, expression: Floats, trait: Floats
) -> Columns:
    """Lists each feature's complete samples by their values, which hides who is who."""
    values = np.array(np.broadcast_arrays(genotypes, expression, trait))
    order = np.lexsort(values[::-1].round(9))
    values = np.take_along_axis(values, order[np.newaxis], axis=2).reshape(len(values), -1)
    table = {
        "gene": names.repeat(len(trait)),
        "genotype": values[0],
        "expression": values[1],
        "phenotype": values[2],
    }
    return rows_of(table, ~np.isnan(values).any(axis=0))


def _dosage_step(genome: Genome) -> int:
    """Gives the gap between genotypes. In inbred lines, an imputed dosage of 1 is none of them."""
    for event in genome.cohort.events:
        if isinstance(event, GenotypesImputed) and 1 not in event.dosages:
            return 2
    return 1


def founder_table(lead: int, effects: TraitEffects, shown: list[ShownFeature]) -> Columns:
    """Lists the founders' effects on the trait, whose gene is empty, and on some features."""
    coding = effects.estimator.coding
    if not coding.by_founder:
        return {}
    shown = shown[:GENES_SHOWN]
    estimates = [effects.reported]
    for feature in shown:
        side = feature.layer.whole.additive
        slopes = side.estimator.slopes(side.genome.matrices([lead]), feature.as_given())
        estimates.append(np.vstack(slopes))
    founder_effects, errors = np.hstack(estimates)
    names = ["", *(feature.name for feature in shown)]
    return {
        "gene": np.array(names, object).repeat(coding.width),
        "founder": np.array(coding.columns * len(names), object),
        "effect": founder_effects,
        "standard_error": errors,
    }


class TraitCurve(NamedTuple):
    """A trait's curve is its LODs across a locus. They are NaN where they are not known."""

    variants: Indices
    lods: Floats  # with its other loci held fixed
    lods_alone: Floats


def feature_curves(shown: list[ShownFeature], variants: Indices) -> dict[str, Floats]:
    """Gives the LODs of some features at these variants, by their genes."""
    curves: dict[str, Floats] = {}
    for features in _by_layer(shown):
        rows = np.array([feature.row for feature in features])
        lods = layer_curves(features[0].layer, rows, variants)
        curves |= dict(zip([feature.gene for feature in features], lods, strict=True))
    return {feature.gene: curves[feature.gene] for feature in shown}


def layer_curves(layer: LayerSides, rows: Indices, variants: Indices) -> Floats:
    """Gives the LODs of some of a layer's features, as (features, variants)."""
    values = layer.features.profiles.tested(rows)
    return layer.whole.lods(layer.whole.adjustment.unit(values), variants).T


def curve_table(
    genome: Genome,
    lead: int,
    trait: TraitCurve,
    genes: dict[str, Floats],
    points: int = CURVE_POINTS,
) -> Columns:
    """Lists the LODs of the trait, whose gene is empty, and of some genes, across the locus.

    The genes' curves are at the trait's variants, and NaN where they are not known. The likeliest
    come first.
    """
    order = np.argsort(genome.map.ranks[trait.variants])
    order = order[~np.isnan(trait.lods[order])]
    variants = trait.variants[order]
    curves = np.array([trait.lods, *genes.values()])[:, order]

    other_genes = max(len(genes) - GENES_SHOWN, 1)
    points_of_others = min(max(3 * points // other_genes, FEWEST_CURVE_POINTS), points)
    is_kept = np.zeros(curves.shape, bool)
    for number, curve in enumerate(np.nan_to_num(curves)):
        most = points if number <= GENES_SHOWN else points_of_others
        is_kept[number, thinned(curve, most)] = True
    is_kept[:, variants == lead] = True
    numbers, kept = np.nonzero(is_kept & ~np.isnan(curves))
    return {
        "gene": np.array(["", *genes], object)[numbers],
        "snp": genome.names(variants)[kept],
        "position": genome.map.positions[variants[kept]],
        "lod": curves[numbers, kept],
        "lod_alone": np.where(numbers == 0, trait.lods_alone[order[kept]], np.nan),
    }


def thinned(heights: Floats | Indices, most: int) -> Indices:
    """Picks the highest point of each of `most` equal runs, so that a plot loses no peak."""
    if len(heights) <= most:
        return np.arange(len(heights))
    edges = np.arange(most + 1) * len(heights) // most
    highest = np.maximum.reduceat(heights, edges[:-1]).repeat(np.diff(edges))
    tops = np.flatnonzero(heights == highest)
    return np.asarray(tops[tops.searchsorted(edges[:-1])])
