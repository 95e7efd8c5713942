"""One locus of a measured trait, examined: its part of each of the result's tables."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.data.columns import length, one_row
from causeqtl.data.traits import Family, Trait
from causeqtl.mapping.candidates import is_local_to
from causeqtl.mapping.dependence import dependences, shown_terms
from causeqtl.mapping.effects import TraitEffects
from causeqtl.mapping.figure_tables import (
    CURVE_POINTS,
    ShownFeature,
    TraitCurve,
    curve_table,
    drop_table,
    feature_curves,
    founder_table,
    genotype_tables,
    shown_features,
)
from causeqtl.mapping.genes import (
    best_of,
    credible_table,
    crowd_columns,
    gene_effects,
    gene_table,
    mediator_table,
    place_columns,
)
from causeqtl.mapping.gwas.eqtls import PublishedEqtls
from causeqtl.mapping.judging import JudgedLocus, judge_locus
from causeqtl.mapping.locus import Peak
from causeqtl.mapping.measured import measured_locus, place_peak
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.sides import NO_LOCI, LayerSides, TraitSide
from causeqtl.mapping.variant_tables import VARIANTS_LISTED, variant_tables
from causeqtl.mapping.weighing import weigh_measured
from causeqtl.mediation.kinds import prior_kinds

_UNJUDGED = {"best_gene": "", "shortlist": 0, "candidates": 0, "unplaced": 0, "targets": 0}


class Kept(NamedTuple):
    """A locus keeps this much for its figures."""

    points: int = CURVE_POINTS  # of its curves
    every_gene: bool = True  # each gene's drop in LOD, each candidate's curve, individuals' values

    @property
    def variants(self) -> int:
        """Gives the most sequence variants of each kind that it lists."""
        return VARIANTS_LISTED if self.every_gene else VARIANTS_LISTED // 10


ALL_KEPT = Kept()


@dataclass(frozen=True)
class ExaminedLocus:
    """An examined locus holds its part of each of the result's tables, by the table's name."""

    peak: Peak
    tables: dict[str, Columns]


class TraitAtPeak(NamedTuple):
    """A trait is seen so at a peak, with the terms that the peak turned out to need."""

    side: TraitSide
    effects: TraitEffects
    interactions: Columns


def trait_at(scanned: ScannedTrait, trait: Trait, peak: Peak, others: Indices) -> TraitAtPeak:
    """Fits a trait at a peak, with the leads of the `others` held fixed."""
    prepared = scanned.prepared
    given = _as_given(scanned, trait)

    side = scanned.side(peak.lead, others)
    before_averaging = prepared.samples_of[trait.name].values
    interactions = dependences(side, peak.lead, scanned.tamed, given, before_averaging)
    terms = shown_terms(side, peak.lead, scanned.model.values, interactions)
    side = replace(side, genome=side.genome.with_terms(terms))
    individuals = prepared.cohort.phenotyped.samples
    trait_side = TraitSide(side, scanned.model.values, scanned.tamed, others, individuals)

    lead_genotypes = side.additive.genome.matrices([peak.lead])[0]
    is_binary = trait.family is Family.BINARY
    effects = TraitEffects(side.additive.estimator, lead_genotypes, given, is_binary)
    if length(interactions):
        interactions["effect"] *= effects.per_linear_unit
        interactions["standard_error"] *= effects.per_linear_unit
    return TraitAtPeak(trait_side, effects, interactions)


def examine(
    scanned: ScannedTrait,
    trait: Trait,
    peak: Peak,
    others: Indices,
    kept: Kept = ALL_KEPT,
    published: PublishedEqtls | None = None,
) -> ExaminedLocus:
    """Examines the locus at a peak, with the leads of the `others` held fixed."""
    genome = scanned.prepared.genome
    pool = scanned.pool
    trait_side, effects, interactions = trait_at(scanned, trait, peak, others)

    placed = place_peak(trait_side, peak, scanned.lods)
    is_local = is_local_to(pool.gene_of(trait), pool, trait_side, peak.lead, placed.location.span)
    row = place_columns(genome, peak, placed.location) | {"local": is_local}
    row |= _strength_columns(scanned, peak, effects)
    tables = {
        "interactions": interactions,
        "credible_sets": credible_table(genome, placed.location),
    }

    # A feature's own local QTL is judged only against other layers, unless the user named it.
    layer_of_trait = trait.feature[0] if trait.feature and is_local and not peak.is_named else None
    layers = [
        LayerSides.of(features, scanned.usable(features), genome.left_out(peak.lead), trait_side)
        for features in pool.layers
        if features.name != layer_of_trait
    ]
    if layers or (not pool.layers and len(pool.ids)):
        locus = measured_locus(trait_side, placed, scanned.lods, pool, layers)
        if published is None:
            weighed = weigh_measured(trait_side, locus, pool, layers)
        else:
            weighed = published.weighed(locus, prior_kinds())
        judged = judge_locus(weighed, pool)
        gene_tables, shown = _gene_tables(scanned, judged, effects, kept)
        tables |= gene_tables
        if published is not None:
            tables["mediators"] = published.mediator_table(genome, pool, judged)
        row |= best_of(tables["genes"]) | crowd_columns(judged)
        curve = _trait_curve(scanned, trait_side, locus.variants)
        tables |= variant_tables(pool, judged, tables["genes"], curve.lods, kept.variants)
    else:
        shown = []
        row |= _UNJUDGED
        curve = _trait_curve(scanned, trait_side, placed.linked)

    of_genes = feature_curves(shown, curve.variants)
    if published is not None:
        of_genes = published.curves(tables["genes"])
    tables["curves"] = curve_table(genome, peak.lead, curve, of_genes, kept.points)
    tables["founder_effects"] = founder_table(peak.lead, effects, shown)
    tables["loci"] = one_row(row)
    return ExaminedLocus(peak, tables)


def _as_given(scanned: ScannedTrait, trait: Trait) -> Floats:
    """Gives the trait in the input's units, for its effects."""
    values = trait.values[scanned.prepared.cohort.rows]
    if trait.family is Family.BINARY:
        return values
    return np.asarray(scanned.prepared.without_outliers(values[np.newaxis])[0])


def _strength_columns(
    scanned: ScannedTrait, peak: Peak, effects: TraitEffects
) -> dict[str, object]:
    """Gives what the row of a locus says of its LOD and its effect."""
    scanned_lod = scanned.lods[peak.lead]
    reported_lod = scanned_lod
    # A binary trait's LOD is the logistic one, which the scan's only approximates.
    if effects.is_logistic and not scanned.prepared.genome.terms:
        _, _, reported_lod = effects.logistic(effects.estimator.held[:0])
    was_tested_alone = np.isclose(peak.lod, scanned_lod)
    columns = {"lod": reported_lod, "lod_tested": reported_lod if was_tested_alone else peak.lod}
    if effects.estimator.coding.width == 1:
        columns["effect"], columns["standard_error"] = effects.reported[:, 0]
    return columns


def _gene_tables(
    scanned: ScannedTrait, judged: JudgedLocus, effects: TraitEffects, kept: Kept
) -> tuple[dict[str, Columns], list[ShownFeature]]:
    """Gives the tables that speak of genes, and the features that the figures show."""
    genome = scanned.prepared.genome
    genes = gene_table(scanned.pool, judged)
    if not judged.rivals.layers:
        return {"genes": genes}, []
    mediators = mediator_table(genome, scanned.pool, judged)
    mediators |= gene_effects(judged, mediators, effects.trait)
    for name in ("effect", "effect_low", "effect_high"):
        mediators[name] *= effects.per_linear_unit
    shown = shown_features(judged, genes, mediators, kept.every_gene)

    by_genotype = shown if kept.every_gene else shown[:1]
    summaries, individuals = genotype_tables(genome, judged.locus.lead, effects, by_genotype)
    tables = {"genes": genes, "mediators": mediators, "gene_summary": summaries}
    if kept.every_gene:
        tables["gene_data"] = individuals
        tables["drops"] = drop_table(judged)
    return tables, shown


def _trait_curve(scanned: ScannedTrait, trait: TraitSide, variants: Indices) -> TraitCurve:
    lods = trait.side.scan(trait.tested).lods(trait.side.bases(variants))[:, 0]
    if len(trait.others) or scanned.prepared.genome.terms:
        return TraitCurve(variants, lods, scanned.lods_beyond(NO_LOCI, variants))
    return TraitCurve(variants, lods, lods)
