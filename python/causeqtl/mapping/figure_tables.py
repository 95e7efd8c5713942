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
from causeqtl.stats.scan import Scan

GENES_SHOWN = 3
CURVE_POINTS = 400
# Of a larger layer, a plot of drops has so many of the lowest, and so many spread over the rest.
LOWEST_DROPS = 500
OTHER_DROPS = 2000


class ShownFeature(NamedTuple):
    """A shown feature stands in the figures for one of the likeliest genes."""

    layer: LayerSides
    row: int  # in that layer
    name: str
    gene: str

    def as_given(self) -> Floats:
        """Reads the feature in the input's units, as (1, the layer's samples)."""
        return self.layer.features.prepared.expression(np.array([self.row]))


def shown_features(judged: JudgedLocus, genes: Columns, mediators: Columns) -> list[ShownFeature]:
    """Takes the nearest feature of each of the likeliest genes that were measured."""
    nearest = nearest_features(genes, mediators)
    return [
        ShownFeature(
            layer=judged.rivals.layers[nearest["source"][rank]],
            row=nearest["row"][rank],
            name=nearest["gene"][rank],
            gene=nearest["parent_gene"][rank],
        )
        for rank in range(min(length(nearest), GENES_SHOWN))
    ]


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
        (lod_alone,) = side.scan(layer.overlap.tested).lods(side.bases([lead]))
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
    for feature in shown:
        overlap = feature.layer.overlap
        if overlap is None:
            continue
        copies = is_counted @ overlap.side.additive.genome.matrices([lead])[0]
        genotypes = step * (copies / step).round()
        expression = feature.as_given()[0, overlap.in_layer]
        values = np.array([genotypes, expression, effects.trait[overlap.in_trait]])
        values = values[:, ~np.isnan(values).any(axis=0)]
        values = values[:, np.lexsort(values[::-1].round(9))]  # which hides who is who

        summary = class_summaries(values[0].astype(int), values[1:])
        summaries.append({"gene": np.full(length(summary), feature.name, object)} | summary)
        individuals.append(
            {
                "gene": np.full(values.shape[1], feature.name, object),
                "genotype": values[0],
                "expression": values[1],
                "phenotype": values[2],
            }
        )
    if not summaries:
        return {}, {}
    return joined(summaries), joined(individuals)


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
    curves = {}
    bases_by_layer: dict[str, Floats] = {}
    for feature in shown:
        side = feature.layer.whole
        features = feature.layer.features
        if features.name not in bases_by_layer:
            bases_by_layer[features.name] = side.bases(variants)
        values = features.prepared.cohort.completed(features.prepared.genes.values[[feature.row]])
        scan = Scan(side.adjustment.unit(values))
        curves[feature.gene] = scan.lods(bases_by_layer[features.name])[:, 0]
    return curves


def curve_table(
    genome: Genome,
    lead: int,
    trait: TraitCurve,
    genes: dict[str, Floats],
    points: int = CURVE_POINTS,
) -> Columns:
    """Lists the LODs of the trait, whose gene is empty, and of some genes, across the locus.

    The genes' curves are at the trait's variants, and NaN where they are not known.
    """
    order = np.argsort(genome.map.ranks[trait.variants])
    order = order[~np.isnan(trait.lods[order])]
    variants = trait.variants[order]
    curves = np.array([trait.lods, *genes.values()])[:, order]

    highest_points = [thinned(curve, points // len(curves)) for curve in np.nan_to_num(curves)]
    kept = np.union1d(np.concatenate(highest_points), np.flatnonzero(variants == lead))
    of_genes = np.full(len(kept) * len(genes), np.nan)
    table = {
        "gene": np.array(["", *genes], object).repeat(len(kept)),
        "snp": np.tile(genome.names(variants[kept]), len(curves)),
        "position": np.tile(genome.map.positions[variants[kept]], len(curves)),
        "lod": curves[:, kept].ravel(),
        "lod_alone": np.r_[trait.lods_alone[order[kept]], of_genes],
    }
    return rows_of(table, ~np.isnan(table["lod"]))


def thinned(heights: Floats | Indices, most: int) -> Indices:
    """Picks the highest point of each of `most` equal runs, so that a plot loses no peak."""
    if len(heights) <= most:
        return np.arange(len(heights))
    edges = np.arange(most + 1) * len(heights) // most
    highest = np.maximum.reduceat(heights, edges[:-1]).repeat(np.diff(edges))
    tops = np.flatnonzero(heights == highest)
    return np.asarray(tops[tops.searchsorted(edges[:-1])])
