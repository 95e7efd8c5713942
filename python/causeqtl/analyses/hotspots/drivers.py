"""The locus of a hotspot, which its targets place, and the genes that they say are behind it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causeqtl.analyses.hotspots.mapping import FEWEST_TARGETS
from causeqtl.base.arrays import Columns, Indices, Mask
from causeqtl.cohort.genome import Genome
from causeqtl.data.columns import length
from causeqtl.mapping.crowds import Speaker, feature_as_trait, speakers_of
from causeqtl.mapping.figure_tables import (
    TraitCurve,
    curve_table,
    feature_curves,
    layer_curves,
    shown_features,
)
from causeqtl.mapping.genes import gene_table, mediator_table, nearest_features
from causeqtl.mapping.intervals import locate
from causeqtl.mapping.judging import JudgedLocus, judge_by_targets
from causeqtl.mapping.locus import Curves, Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.sides import LayerSides
from causeqtl.mapping.targets import curves_around
from causeqtl.mapping.weighing import read_locus, weigh
from causeqtl.mediation.logarithms import log_sum
from causeqtl.mediation.priors import PRIORS

_IF_UNMEASURED = {"verdict": "not measured", "lod_eqtl": np.nan, "lod_conditional": np.nan}


class Hotspot(NamedTuple):
    targets: Indices  # rows of the layer
    judged: JudgedLocus


def judge_hotspot(
    pool: GenePool, lead: int, changed: Indices, stronger: Sequence[Hotspot]
) -> Hotspot | None:
    """Judges a hotspot by those of the genes `changed` at its lead whose curves fit its place.

    A gene whose curve fits the place of a `stronger` hotspot too is that one's.
    If too few are left, it is no hotspot.
    """
    (features,) = pool.layers
    genome = features.prepared.genome
    side = LayerSides.without_trait(features, genome.left_out(lead)).whole
    curves = curves_around(side, features.profiles, lead, changed)
    curves = curves.take(~_explained_by(stronger, genome, lead, curves))
    position = genome.map.positions[lead]
    at_the_lead = curves.take(curves.fitting((position, position)))
    if len(at_the_lead.rows) < FEWEST_TARGETS:
        return None

    # The lead may lie a little to one side, where the sharpest curves would not reach it.
    agreed = _locus_of(genome, lead, _speakers(pool, at_the_lead)).lead
    ends = genome.map.positions[[lead, agreed]]
    targets = curves.take(curves.fitting((ends.min(), ends.max())))
    speakers = _speakers(pool, targets)
    locus = _locus_of(genome, lead, speakers)

    # The strongest target shows how each candidate's expression behaves, for its verdict.
    trait, layer = feature_as_trait(features, int(targets.rows[targets.lods.argmax()]), lead)
    (weighed,) = weigh([read_locus(trait, locus, pool, [layer])], genome.cohort.runtime.job())
    return Hotspot(targets.rows, judge_by_targets(weighed, pool, speakers))


def _explained_by(stronger: Sequence[Hotspot], genome: Genome, lead: int, curves: Curves) -> Mask:
    """Marks the curves around a lead that also support the place of one of these hotspots."""
    chromosomes = genome.map.chromosomes.codes
    is_explained = np.zeros(len(curves.rows), bool)
    for hotspot in stronger:
        its_lead = hotspot.judged.locus.lead
        if chromosomes[its_lead] == chromosomes[lead]:
            position = genome.map.positions[its_lead]
            is_explained |= curves.fitting((position, position))
    return is_explained


def _speakers(pool: GenePool, targets: Curves) -> list[Speaker]:
    """Lets targets count by their LODs, since a hotspot has many too weak to be a trait's locus."""
    return [
        speaker._replace(stands_for=speaker.stands_for * speaker.lod)
        for speaker in speakers_of(pool.layers[0], pool, targets.strongest_first())
    ]


def _locus_of(genome: Genome, marker: int, speakers: list[Speaker]) -> Locus:
    """Makes a locus from the mean of its targets' posteriors for their variant.

    Their product would be far too sharp, since targets share their noise.
    """
    loci = [speaker.target.locus for speaker in speakers]
    variants = np.unique(np.concatenate([locus.variants for locus in loci]))
    log_posteriors = np.full((len(loci), len(variants)), -np.inf)
    for row, locus, speaker in zip(log_posteriors, loci, speakers, strict=True):
        log_weight = np.log(speaker.stands_for) - log_sum(locus.log_likelihoods)
        row[variants.searchsorted(locus.variants)] = locus.log_likelihoods + log_weight
    log_likelihoods = PRIORS.crowd_worth * log_sum(log_posteriors, axis=0)

    lead = int(variants[log_likelihoods.round(9).argmax()])
    can_act = np.isfinite(log_likelihoods)
    # An interval needs LODs, so the peak gets that of a usual target.
    usual_lod = np.median([speaker.lod for speaker in speakers])
    lods = usual_lod + (log_likelihoods[can_act] - log_likelihoods.max()) / np.log(10)
    location = locate(genome, lead, variants[can_act], lods)
    ends = [*location.span, genome.map.positions[marker]]
    location = location._replace(span=(min(ends), max(ends)))
    return Locus(lead, location, variants, log_likelihoods, probability=1.0)


def hotspot_tables(pool: GenePool, hotspot: Hotspot, marker: int) -> dict[str, Columns]:
    """Gives a hotspot's rows of `drivers` and `curves`. The first curve is its targets' mean."""
    judged = hotspot.judged
    genome = pool.layers[0].prepared.genome
    genes = gene_table(pool, judged)
    mediators = mediator_table(genome, pool, judged)
    # The locus has the variants of all its targets, some of which reach far beyond it.
    start, end = judged.locus.location.span
    margin = max(pool.surroundings.reach, end - start)
    positions = genome.map.positions[judged.locus.variants]
    is_near = (positions >= start - margin) & (positions <= end + margin)
    variants = np.union1d(judged.locus.variants[is_near], [marker])
    mean_lods = layer_curves(judged.rivals.layers[0], hotspot.targets, variants).mean(axis=0)
    of_genes = feature_curves(shown_features(judged, genes, mediators), variants)
    return {
        "drivers": _driver_table(genes, nearest_features(genes, mediators)),
        "curves": curve_table(genome, marker, TraitCurve(variants, mean_lods, mean_lods), of_genes),
    }


def _driver_table(genes: Columns, features: Columns) -> Columns:
    """Lists a hotspot's candidates, each with what is said of its nearest feature."""
    table = genes | {"probability": genes["p_expression"]}
    for name, if_unmeasured in _IF_UNMEASURED.items():
        table[name] = np.full(length(genes), if_unmeasured, features[name].dtype)
        table[name][genes["measured"]] = features[name]
    return table
