"""The crowd at a locus: its other targets, of which a few are judged to speak for all.

A target is judged at its own peak, by its own layer, whichever trait it speaks for. So a study has
to judge it only once, and a trait's genes do not depend on which other traits were asked for.
"""

from collections.abc import Sequence
from itertools import repeat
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
from causeqtl.mapping.weighing import ReadLocus, in_blocks, read_locus, weigh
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
    beyond_trait: float  # the share of their effects that is left once the trait is fixed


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
            speakers += speakers_of(features, pool, targets, share)
    return speakers


def speakers_of(
    features: Features, pool: GenePool, targets: Curves, beyond_trait: float = 1
) -> list[Speaker]:
    """Judges the strongest few of each class of strength, to stand for their class.

    The targets come with the strongest first.
    """
    classes = np.floor(np.log(targets.lods) / np.log(STRENGTH_CLASS))
    # The classes come in runs. They are heard from the weakest up.
    class_starts = (-classes).searchsorted(-classes)
    class_sizes = (-classes).searchsorted(-classes, "right") - class_starts
    chosen = np.flatnonzero(np.arange(len(classes)) - class_starts < JUDGED_PER_CLASS)
    chosen = chosen[np.argsort(classes[chosen], kind="stable")]
    stand_for = np.maximum(class_sizes[chosen] / JUDGED_PER_CLASS, 1)
    judged = _judged(features, pool, targets.take(chosen))
    lods = targets.lods[chosen].tolist()
    return list(map(Speaker, judged, lods, stand_for.tolist(), repeat(beyond_trait)))


def crowd_of(speakers: Sequence[Speaker], pool: GenePool, genes: Indices) -> Crowd:
    """Gives what the speakers say of these candidates."""
    targets = [speaker.target for speaker in speakers]
    # The genes that are no candidates here go to one further column.
    column_of_gene = np.full(len(pool.ids), len(genes))
    column_of_gene[genes] = np.arange(len(genes))
    probabilities = np.zeros((len(targets), 2, len(genes) + 1))
    if targets:
        rows = np.repeat(np.arange(len(targets)), [len(target.genes) for target in targets])
        columns = column_of_gene[np.concatenate([target.genes for target in targets])]
        of_targets = np.concatenate([target.probabilities for target in targets], axis=1)
        probabilities[rows, :, columns] = of_targets.T
    return Crowd(
        probabilities[..., :-1],
        held=np.array([target.held for target in targets]),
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
    """Gives the share of the targets' χ² at a lead that is left once the trait is held fixed.

    The targets come with the strongest first.
    """
    if layer.overlap is None:
        return 1.0
    rows = evenly(targets.rows, TESTED_FOR_RESPONSE)
    lods = feature_lods(layer, lead, rows)
    genome = layer.whole.genome
    share_with_trait = len(layer.overlap.in_layer) / len(genome.cohort.rows)
    chi_square = PER_LOD * lods.alone.mean() * share_with_trait
    left = max(PER_LOD * lods.beyond_trait.mean() - genome.coding.rank, 0)  # less that of chance
    return float((left + UNRESPONSIVE_CHI_SQUARE) / (chi_square + UNRESPONSIVE_CHI_SQUARE))


def _changed_by(features: Features, pool: GenePool, lead: int) -> Curves:
    if lead not in features.curves_by_lead:
        side = LayerSides.without_trait(features, features.prepared.genome.left_out(lead)).whole
        curves = changed_from_afar(side, features, pool.placement, lead)
        features.curves_by_lead[lead] = curves.strongest_first()
    return features.curves_by_lead[lead]


def _judged(features: Features, pool: GenePool, targets: Curves) -> list[JudgedTarget]:
    """Judges those of the targets that were not judged before, a block at a time."""
    known = features.judged_targets
    keys = list(zip(targets.rows.tolist(), targets.peaks.tolist(), strict=True))
    unread = ((key, _read_target(features, pool, *key)) for key in keys if key not in known)
    for block in in_blocks(unread, lambda entry: entry[1].values):
        block_keys, loci = zip(*block, strict=True)
        job = features.prepared.cohort.runtime.job()
        for key, weighed in zip(block_keys, weigh(loci, job), strict=True):
            probabilities = np.exp(weighed.alone.log_routes)
            held = float(probabilities.sum())
            known[key] = JudgedTarget(weighed.locus, weighed.rivals.genes, probabilities, held)
    return [known[key] for key in keys]


def _read_target(features: Features, pool: GenePool, row: int, peak: int) -> ReadLocus:
    trait, layer = feature_as_trait(features, row, peak)
    lods = np.zeros(len(trait.side.genome))
    around = loci_around(trait.side.genome, peak)
    lods[around] = trait.side.lods(trait.tested_row, around)[:, 0]
    placed = place_peak(trait, Peak(peak, lods[peak], p_fwer=0), lods)
    return read_locus(trait, measured_locus(trait, placed, lods, pool, [layer]), pool, [layer])
