"""One locus of a measured trait, examined: its part of each of the result's tables."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.data.columns import length, one_row
from causeqtl.data.traits import Family, Trait
from causeqtl.execution.runtime import Runtime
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
from causeqtl.mapping.measured import PlacedPeak, measured_locus, place_peak
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.sides import NO_LOCI, LayerSides, TraitSide
from causeqtl.mapping.variant_tables import VARIANTS_LISTED, variant_tables
from causeqtl.mapping.weighing import ReadLocus, WeighedLocus, in_blocks, read_locus, weigh
from causeqtl.mediation.kinds import LocusPriors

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
    side = side.with_terms(terms)
    individuals = prepared.cohort.phenotyped.samples
    trait_side = TraitSide(side, scanned.model.values, scanned.tamed, others, individuals)

    lead_genotypes = side.additive.genotypes(peak.lead)
    is_binary = trait.family is Family.BINARY
    effects = TraitEffects(side.additive.estimator, lead_genotypes, given, is_binary)
    if length(interactions):
        interactions["effect"] *= effects.per_linear_unit
        interactions["standard_error"] *= effects.per_linear_unit
    return TraitAtPeak(trait_side, effects, interactions)


class ToExamine(NamedTuple):
    """A trait's peak is to be examined, with the leads of the `others` held fixed."""

    scanned: ScannedTrait
    trait: Trait
    peak: Peak
    others: Indices
    published: PublishedEqtls | None


class _OpenLocus(NamedTuple):
    """An open locus has been placed and read, and waits for its genes to be weighed."""

    asked: ToExamine
    seen: TraitAtPeak
    placed: PlacedPeak
    is_local: bool
    read: ReadLocus | None  # None if its genes are not judged

    @property
    def values(self) -> int:
        return self.read.values if self.read else 0


def examine(peaks: Iterable[ToExamine], kept: Kept, runtime: Runtime) -> Iterator[ExaminedLocus]:
    """Examines the loci at these peaks, in their order. The core weighs a block at a time."""
    for block in in_blocks(map(_opened, peaks), lambda locus: locus.values):
        by_layers = [locus.read for locus in block if locus.read and not locus.asked.published]
        weighed = iter(weigh(by_layers, runtime.job()))
        for locus in block:
            if locus.read is None:
                yield _unjudged(locus, kept)
            elif locus.asked.published is None:
                yield _judged(locus, next(weighed), kept)
            else:
                published = locus.asked.published
                priors = LocusPriors.at_first(len(published.tissues))
                yield _judged(locus, published.weighed(locus.read.locus, priors), kept)


def _opened(asked: ToExamine) -> _OpenLocus:
    scanned, trait, peak, others, _ = asked
    pool = scanned.pool
    seen = trait_at(scanned, trait, peak, others)
    placed = place_peak(seen.side, peak, scanned.lods)
    is_local = is_local_to(pool.gene_of(trait), pool, seen.side, peak.lead, placed.location.span)

    # A feature's own local QTL is judged only against other layers, unless the user named it.
    layer_of_trait = trait.feature[0] if trait.feature and is_local and not peak.is_named else None
    left_out = scanned.prepared.genome.left_out(peak.lead)
    layers = [
        LayerSides.of(features, scanned.usable(features), left_out, seen.side)
        for features in pool.layers
        if features.name != layer_of_trait
    ]
    read = None
    if layers or (not pool.layers and len(pool.ids)):
        locus = measured_locus(seen.side, placed, scanned.lods, pool, layers)
        read = read_locus(seen.side, locus, pool, layers)
    return _OpenLocus(asked, seen, placed, is_local, read)


def _unjudged(locus: _OpenLocus, kept: Kept) -> ExaminedLocus:
    curve = _trait_curve(locus.asked.scanned, locus.seen.side, locus.placed.linked)
    tables = _locus_tables(locus, _UNJUDGED, [], curve, {}, kept)
    return ExaminedLocus(locus.asked.peak, tables)


def _judged(locus: _OpenLocus, weighed: WeighedLocus, kept: Kept) -> ExaminedLocus:
    scanned = locus.asked.scanned
    published = locus.asked.published
    pool = scanned.pool
    judged = judge_locus(weighed, pool)
    tables, shown = _gene_tables(scanned, judged, locus.seen.effects, kept)
    curve = _trait_curve(scanned, locus.seen.side, weighed.locus.variants)
    tables |= variant_tables(pool, judged, tables["genes"], curve.lods, kept.variants)
    if published is None:
        gene_curves = feature_curves(shown, curve.variants)
    else:
        tables["mediators"] = published.mediator_table(scanned.prepared.genome, pool, judged)
        gene_curves = published.curves(tables["genes"])
    of_genes = best_of(tables["genes"]) | crowd_columns(judged)
    tables |= _locus_tables(locus, of_genes, shown, curve, gene_curves, kept)
    return ExaminedLocus(locus.asked.peak, tables)


def _locus_tables(
    locus: _OpenLocus,
    of_genes: Mapping[str, object],
    shown: list[ShownFeature],
    curve: TraitCurve,
    gene_curves: dict[str, Floats],
    kept: Kept,
) -> dict[str, Columns]:
    """Gives the tables that every locus has. `of_genes` is what its row says of its genes."""
    scanned = locus.asked.scanned
    peak = locus.asked.peak
    genome = scanned.prepared.genome
    location = locus.placed.location
    effects = locus.seen.effects
    row = place_columns(genome, peak, location) | {"local": locus.is_local}
    row |= _strength_columns(scanned, peak, effects)
    row |= of_genes
    return {
        "loci": one_row(row),
        "interactions": locus.seen.interactions,
        "credible_sets": credible_table(genome, location),
        "curves": curve_table(genome, peak.lead, curve, gene_curves, kept.points),
        "founder_effects": founder_table(peak.lead, effects, shown),
    }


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
    lods = trait.side.lods(trait.tested_row, variants)[:, 0]
    if len(trait.others) or scanned.prepared.genome.terms:
        return TraitCurve(variants, lods, scanned.lods_beyond(NO_LOCI, variants))
    return TraitCurve(variants, lods, lods)
