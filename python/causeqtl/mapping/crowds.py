"""The crowd at a locus: its other targets, of which a few are judged to speak for all.

A target is judged at its own peak, by its own layer, whichever trait it speaks for. So a study has
to judge it only once, and a trait's genes do not depend on which other traits were asked for.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Indices
from causeqtl.cohort.panel import evenly
from causeqtl.mapping.candidates import is_placed
from causeqtl.mapping.conditioning import feature_lods
from causeqtl.mapping.locus import Curves, JudgedTarget, Locus, Peak
from causeqtl.mapping.measured import measured_locus, place_peak
from causeqtl.mapping.pool import Features, GenePool
from causeqtl.mapping.sides import NO_LOCI, LayerSides, TraitSide
from causeqtl.mapping.targets import changed_from_afar, loci_around
from causeqtl.mapping.weighing import weigh_measured
from causeqtl.mediation.crowd import Crowd
from causeqtl.stats.scan import PER_LOD

# Targets are put in classes of strength, each of which spans this factor in LOD.
STRENGTH_CLASS = 2**0.5
# So many of each class are judged, which makes about twenty at a large hotspot.
JUDGED_PER_CLASS = 4
# So many targets show how far they follow the locus only through the trait.
TESTED_FOR_RESPONSE = 100
# Where few samples have both, that share is drawn towards 1, as by a target of this χ².
UNRESPONSIVE_CHI_SQUARE = 0.5


class Speaker(NamedTuple):
    """A speaker is a judged target that stands for several of like strength."""

    target: JudgedTarget
    lod: float
    stands_for: float  # so many targets, itself included
    beyond_trait: float = 1  # the share of their effects that is left once the trait is fixed


def speakers_at(locus: Locus, pool: GenePool, layers: Sequence[LayerSides]) -> list[Speaker]:
    """Judges some of the features that share a locus, in each of these layers."""
    speakers = []
    for layer in layers:
        features = layer.features
        if not is_placed(features.prepared.genome, pool, locus.lead):
            continue
        curves = _changed_by(features, pool, locus.lead)
        targets = curves.take(curves.fitting(locus.location.span) & layer.usable[curves.rows])
        if len(targets.rows):
            share = _share_beyond_trait(layer, locus.lead, targets)
            of_layer = speakers_of(features, pool, targets)
            speakers += [speaker._replace(beyond_trait=share) for speaker in of_layer]
    return speakers


def speakers_of(features: Features, pool: GenePool, targets: Curves) -> list[Speaker]:
    """Judges the strongest few of each class of strength, to stand for their class."""
    targets = targets.strongest_first()
    classes = np.floor(np.log(targets.lods) / np.log(STRENGTH_CLASS))
    speakers = []
    for strength_class in np.unique(classes):
        members = np.flatnonzero(classes == strength_class)
        chosen = members[:JUDGED_PER_CLASS]
        for number in chosen:
            target = _judged(features, pool, int(targets.rows[number]), int(targets.peaks[number]))
            speakers.append(Speaker(target, targets.lods[number], len(members) / len(chosen)))
    return speakers


def crowd_of(speakers: Sequence[Speaker], pool: GenePool, genes: Indices) -> Crowd:
    """Gives what the speakers say of these candidates."""
    candidate_of_gene = np.full(len(pool.ids), -1)
    candidate_of_gene[genes] = np.arange(len(genes))
    probabilities = np.zeros((len(speakers), 2, len(genes)))
    for of_speaker, speaker in zip(probabilities, speakers, strict=True):
        candidates = candidate_of_gene[speaker.target.genes]
        is_candidate = candidates >= 0
        of_speaker[:, candidates[is_candidate]] = speaker.target.probabilities[:, is_candidate]
    return Crowd(
        probabilities,
        held=np.array([speaker.target.probabilities.sum() for speaker in speakers]),
        counts=np.array([speaker.stands_for for speaker in speakers]),
        beyond_trait=np.array([speaker.beyond_trait for speaker in speakers]),
    )


def feature_as_trait(features: Features, row: int, lead: int) -> tuple[TraitSide, LayerSides]:
    """Takes a feature as a measured trait at a lead, with the rest of its layer to judge it by."""
    layer = features.prepared
    left_out = layer.genome.left_out(lead)
    side = LayerSides.without_trait(features, left_out).whole
    (tested,) = layer.cohort.completed(layer.genes.values[[row]])
    tamed = np.nan_to_num(features.residuals[row])
    trait = TraitSide(side, tested, tamed, NO_LOCI, layer.cohort.profiled.samples)
    of_other_genes = features.genes != features.genes[row]
    return trait, LayerSides.of(features, of_other_genes, left_out, trait)


def _share_beyond_trait(layer: LayerSides, lead: int, targets: Curves) -> float:
    """Gives the share of the targets' χ² at a lead that is left once the trait is held fixed."""
    if layer.overlap is None:
        return 1.0
    rows = evenly(targets.strongest_first().rows, TESTED_FOR_RESPONSE)
    lods = feature_lods(layer, lead, rows)
    genome = layer.whole.genome
    share_with_trait = len(layer.overlap.in_layer) / len(genome.cohort.rows)
    chi_square = PER_LOD * lods.alone.mean() * share_with_trait
    left = max(PER_LOD * lods.beyond_trait.mean() - genome.coding.rank, 0)  # less that of chance
    return float((left + UNRESPONSIVE_CHI_SQUARE) / (chi_square + UNRESPONSIVE_CHI_SQUARE))


def _changed_by(features: Features, pool: GenePool, lead: int) -> Curves:
    if lead not in features.curves_by_lead:
        side = LayerSides.without_trait(features, features.prepared.genome.left_out(lead)).whole
        placement = pool.placement.take(features.genes)
        features.curves_by_lead[lead] = changed_from_afar(side, features.profiles, placement, lead)
    return features.curves_by_lead[lead]


def _judged(features: Features, pool: GenePool, row: int, peak: int) -> JudgedTarget:
    if (row, peak) not in features.judged_targets:
        features.judged_targets[row, peak] = _judge_target(features, pool, row, peak)
    return features.judged_targets[row, peak]


def _judge_target(features: Features, pool: GenePool, row: int, peak: int) -> JudgedTarget:
    trait, layer = feature_as_trait(features, row, peak)
    side = trait.side
    lods = np.zeros(len(side.genome))
    around = loci_around(side.genome, peak)
    lods[around] = side.scan(trait.tested).lods(side.bases(around))[:, 0]
    placed = place_peak(trait, Peak(peak, lods[peak], p_fwer=0), lods)
    locus = measured_locus(trait, placed, lods, pool, [layer])
    weighed = weigh_measured(trait, locus, pool, [layer])
    return JudgedTarget(weighed.locus, weighed.rivals.genes, np.exp(weighed.alone.log_routes))
