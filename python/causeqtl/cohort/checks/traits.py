"""The safeguards that depend on the trait."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.cohort import events
from causeqtl.cohort.checks.copies import COPY, NEAR_COPY, likeness_to
from causeqtl.cohort.checks.missing_calls import cautious_fills
from causeqtl.cohort.checks.structure import Halves, ancestry_clusters
from causeqtl.cohort.crosses.recognition import Cross
from causeqtl.cohort.crosses.selective import typed_groups
from causeqtl.cohort.events import Event
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.settings import TraitPreparation
from causeqtl.data.layers import Layer
from causeqtl.data.loci import MISSING_CALL
from causeqtl.data.traits import Trait
from causeqtl.stats.design import varies
from causeqtl.stats.shuffles import choose_strata

MOST_INFLATION = 1.1  # the customary limit for genomic control's λ
# A test of several founders feels even slight inflation, and on fewer chromosomes λ is too noisy to
# show it. Of simulated null studies with 10 chromosomes, 0.08 had a locus; with 19, 0.05.
FEWEST_CHROMOSOMES = 15


@dataclass(frozen=True)
class TraitChecks:
    """These are the safeguards that one trait needs."""

    strata: Indices  # by sample
    fills: Calls  # by locus
    copies: Mask  # by gene
    near_copies: Mask
    leaves_out: bool  # each scan's own chromosome, of the kinship
    inflation: float  # by which the LODs of its shuffles are multiplied
    events: list[Event]

    @property
    def key(self) -> bytes:
        arrays = self.strata, self.fills, self.copies, self.near_copies
        return b"".join(array.tobytes() for array in arrays) + repr(self.events).encode()


def require_variation(trait: Trait, cohort: Cohort) -> None:
    """Refuses a trait that is constant, or that the covariates determine."""
    values = trait.values[np.newaxis, cohort.rows]
    if not varies(values)[0]:
        raise InputError(
            f"The phenotype {trait.name!r} is constant: every sample has {values[0, 0]:g}."
        )
    if cohort.design.explains(values, cohort.runtime.job())[0]:
        raise InputError(
            f"The phenotype {trait.name!r} is determined by the covariates; take it out of them "
            "(if it is sex, with adjust_for_sex=False)."
        )


def check_coding(trait: Trait, cohort: Cohort) -> list[Event]:
    """Says how a trait was taken whose values might be codes."""
    values = trait.values[cohort.rows]
    if trait.levels:
        counts = {
            level: int((values.round() == code).sum()) for code, level in enumerate(trait.levels)
        }
        return [events.TraitIsBinary(trait.name, counts)]
    return [events.TraitIsCount(trait.name)] if set(values) == {0, 1, 2} else []


def check_traits(
    genome: Genome,
    settings: TraitPreparation,
    genes: Layer,
    phenotypes: Layer,
    missing: Indices,
    halves: Halves | None,
    cross: Cross | None,
) -> list[TraitChecks]:
    """Finds each trait's safeguards. `missing` counts the missing calls of each locus."""
    cohort, loci = genome.cohort, genome.cohort.study.loci
    traits, read = (
        cohort.residuals(phenotypes.values),
        loci.stored if settings.takes_dosages else loci.calls,
    )
    inferred = genome.coding.by_founder or (cross and settings.takes_dosages)
    checked = missing * (settings.check_missing_calls and not inferred)
    fills = cautious_fills(lambda own: read(genome.rows[own], cohort.rows), checked, traits)
    likeness = likeness_to(cohort, genes.values, traits) * settings.check_genes
    start, families, groups = cohort.design.groups, bool(len(cohort.design.families)), 0
    if (
        settings.stratify
        and halves
        and not families
        and (clusters := ancestry_clusters(halves)).any()
    ):
        start, groups = clusters, int(clusters.max() + 1)

    checks = []
    leaving = _leaving_out(genome, traits)
    for trait, fill, alike, (happened, inflation) in zip(
        traits, fills, likeness, leaving, strict=True
    ):
        leaves_out = any(isinstance(event, events.ChromosomeLeftOut) for event in happened)
        factors = cohort.categories | (typed_groups(cross.typed, trait) if cross else {})
        strata, used = choose_strata(start, factors if settings.stratify else {}, trait)
        if families or groups or used:
            happened.append(events.ShufflesStratified(families, groups, used))
        if filled := int((fill != MISSING_CALL).sum()):
            happened.append(events.CallsFilled(filled))
        checks.append(
            TraitChecks(
                strata, fill, alike > COPY, alike > NEAR_COPY, leaves_out, inflation, happened
            )
        )
    return checks


def _leaving_out(genome: Genome, traits: Floats) -> Iterator[tuple[list[Event], float]]:
    """Says whether each trait's scans lack their chromosome, and how to raise its threshold."""
    kinship, by_founder = genome.kinship, genome.coding.by_founder
    if kinship is None or not kinship.leaves_out:
        yield from (([], 1) for _ in traits)
        return
    too_few = by_founder and len(np.unique(kinship.parts)) < FEWEST_CHROMOSOMES
    for inflation in kinship.inflations(traits, genome.cohort.runtime.threads):
        if kinship.asked_for:
            # Rounded up, so that traits can still share their scans.
            shown = float(np.ceil(10 * inflation)) / 10 if inflation > MOST_INFLATION else None
            yield [events.ChromosomeLeftOut(shown)], 1
        elif too_few or inflation > MOST_INFLATION:
            yield [events.ChromosomeKeptIn()], 1
        elif by_founder:
            yield [events.ChromosomeLeftOut(None), events.ThresholdRaised()], max(inflation, 1)
        else:
            yield [events.ChromosomeLeftOut(None)], 1
