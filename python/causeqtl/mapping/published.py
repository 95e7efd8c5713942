"""The loci of measured traits, compared with the study's eQTL statistics before they are examined.

Each file is read once for a whole batch of traits, and so must wait until all have their loci.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Indices
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime
from causeqtl.mapping.coincidences import associations_at
from causeqtl.mapping.examining import trait_at
from causeqtl.mapping.gwas.eqtls import PublishedEqtls, compare_all, features_left_out
from causeqtl.mapping.gwas.tissues import Account
from causeqtl.mapping.locus import Peak
from causeqtl.mapping.measured import measured_locus, place_peak
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.weighing import read_locus
from causeqtl.mediation.coincidence import MOST_SIGNALS, TraitSignals


class TraitPeaks(NamedTuple):
    """A trait has these peaks to examine, each with the leads that are held fixed there."""

    trait: Trait
    scanned: ScannedTrait
    peaks: list[Peak]
    others: list[Indices]


class Published(NamedTuple):
    """This is what the eQTL statistics say at each of a trait's peaks, if the study has any."""

    by_peak: Sequence[PublishedEqtls | None]
    accounts: list[Account]  # of the files, as they were read for the trait's batch

    @property
    def left_out(self) -> dict[str, str]:
        """Gives the reason for each feature that could not be compared."""
        return features_left_out(filter(None, self.by_peak))


def published_at(traits: Sequence[TraitPeaks], runtime: Runtime) -> list[Published]:
    """Reads the study's eQTL statistics at the peaks of these traits."""
    genome = traits[0].scanned.prepared.genome
    if not genome.cohort.study.eqtl_sources:
        return [Published([None] * len(trait.peaks), []) for trait in traits]
    by_trait = [[_waiting(trait, number) for number in range(len(trait.peaks))] for trait in traits]
    all_loci = [locus for loci in by_trait for locus in loci]
    accounts = compare_all(all_loci, genome, traits[0].scanned.pool, runtime)
    return [Published(loci, accounts if loci else []) for loci in by_trait]


def _waiting(of_trait: TraitPeaks, number: int) -> PublishedEqtls:
    """Gives what features will be compared with: a peak's signals, and its variants' effects."""
    scanned = of_trait.scanned
    peak = of_trait.peaks[number]
    trait, effects, _ = trait_at(scanned, of_trait.trait, peak, of_trait.others[number])
    placed = place_peak(trait, peak, scanned.lods)
    locus = measured_locus(trait, placed, scanned.lods, scanned.pool, layers=[])
    associations, leads = associations_at(trait, locus)

    side = trait.side.additive
    responses = np.broadcast_to(effects.trait, (len(locus.variants), len(effects.trait)))
    # The statistics hold no other variant fixed, and both effects of a ratio must be alike.
    estimator = replace(side.estimator, held=side.held[:0])
    slopes, errors = estimator.slopes(side.genome.matrices(locus.variants), responses)
    return PublishedEqtls(
        variants=locus.variants,
        trait=TraitSignals.of(associations, associations.leads(MOST_SIGNALS, leads), focal=[0]),
        effects=effects.per_linear_unit * slopes[:, 0],
        errors=abs(effects.per_linear_unit) * errors[:, 0],
        rivals=read_locus(trait, locus, scanned.pool, layers=[]).rivals,
    )
