"""The safeguards that depend on the trait."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices
from causeqtl.base.errors import InputError
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.cohort import events
from causeqtl.cohort.checks.missing_calls import cautious_fills
from causeqtl.cohort.checks.structure import Halves, ancestry_clusters
from causeqtl.cohort.crosses.recognition import Cross
from causeqtl.cohort.crosses.selective import typed_groups
from causeqtl.cohort.events import Event
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.settings import TraitPreparation
from causeqtl.data.layers import Layer
from causeqtl.data.loci import MISSING_CALL, Values
from causeqtl.data.traits import Trait
from causeqtl.formats.samples.matching import require_samples
from causeqtl.stats.design import varies
from causeqtl.stats.shuffles import choose_strata

MOST_INFLATION = 1.1  # the customary limit for genomic control's λ
# A test of several founders feels even slight inflation, and on fewer chromosomes λ is too noisy to
# show it. Of simulated null studies with 10 chromosomes, 0.08 had a locus; with 19, 0.05.
FEWEST_CHROMOSOMES = 15


@dataclass(frozen=True)
class TraitChecks:
    """One trait's checks say which safeguards it needs."""

    strata: Indices  # by sample
    fills: Calls  # by locus
    leaves_out: bool  # the kinship lacks the chromosome that is being scanned
    tests_with_whole: bool  # but it has that chromosome when a peak is tested
    inflation: float  # by which the LODs of its shuffles are multiplied
    events: list[Event]

    @property
    def key(self) -> bytes:
        """Gives what two traits must have in common to share their scans."""
        return self.strata.tobytes() + self.fills.tobytes() + repr(self.events).encode()


class _KinshipUse(NamedTuple):
    leaves_out: bool
    events: list[Event]
    inflation: float = 1
    tests_with_whole: bool = False


def require_variation(trait: Trait, cohort: Cohort) -> None:
    """Refuses a trait that is constant, that the covariates determine, or that too few have."""
    values = trait.values[np.newaxis, cohort.rows]
    known = values[~np.isnan(values)]
    require_samples(len(known), f"have {trait.name!r}", FEWEST_SAMPLES + cohort.design.terms)
    if not varies(values)[0]:
        raise InputError(
            f"The phenotype {trait.name!r} is constant: every sample has {known[0]:g}."
        )
    if cohort.design.explains(values, cohort.runtime.job())[0]:
        raise InputError(
            f"The phenotype {trait.name!r} is determined by the covariates; take it out of them "
            "(if it is sex, with adjust_for_sex=False)."
        )


def check_coding(trait: Trait, cohort: Cohort) -> list[Event]:
    """Says how a trait was taken whose values might be codes."""
    values = trait.values[cohort.rows]
    values = values[~np.isnan(values)]
    if trait.levels:
        counts = {
            level: int((values.round() == code).sum()) for code, level in enumerate(trait.levels)
        }
        return [events.TraitIsBinary(trait.name, counts)]
    return [events.TraitIsCount(trait.name)] if set(values.tolist()) == {0, 1, 2} else []


def check_traits(
    genome: Genome,
    settings: TraitPreparation,
    phenotypes: Layer,
    missing: Indices,
    halves: Halves | None,
    cross: Cross | None,
) -> list[TraitChecks]:
    """Finds each trait's safeguards. `missing` counts the missing calls of each locus."""
    cohort = genome.cohort
    residuals = cohort.completed(phenotypes.values)
    fills_by_trait = _fills(genome, settings, residuals, missing, cross)
    kinship_uses = _kinship_uses(genome, residuals, has_structure=halves is not None)

    has_families = bool(len(cohort.design.families))
    groups = cohort.design.groups
    ancestry_groups = 0
    if settings.stratify and halves and not has_families:
        clusters = ancestry_clusters(halves)
        if clusters.any():
            groups = clusters
            ancestry_groups = int(clusters.max() + 1)

    checks = []
    for trait, fills, use in zip(residuals, fills_by_trait, kinship_uses, strict=True):
        happened = list(use.events)
        factors = cohort.categories | (typed_groups(cross.typed, trait) if cross else {})
        strata, used_factors = choose_strata(groups, factors if settings.stratify else {}, trait)
        if has_families or ancestry_groups or used_factors:
            happened.append(events.ShufflesStratified(has_families, ancestry_groups, used_factors))
        filled_loci = int((fills != MISSING_CALL).sum())
        if filled_loci:
            happened.append(events.CallsFilled(filled_loci))
        checks.append(
            TraitChecks(
                strata, fills, use.leaves_out, use.tests_with_whole, use.inflation, happened
            )
        )
    return checks


def _fills(
    genome: Genome,
    settings: TraitPreparation,
    residuals: Floats,
    missing: Indices,
    cross: Cross | None,
) -> Iterator[Calls]:
    """Gives each trait's cautious fills. Calls that a model has inferred need none."""
    cohort = genome.cohort
    are_inferred = genome.coding.by_founder or (cross is not None and settings.takes_dosages)
    if are_inferred or not settings.check_missing_calls:
        missing = np.zeros_like(missing)

    def read(loci: Indices) -> Values:
        if settings.takes_dosages:
            return cohort.study.loci.stored(genome.rows[loci], cohort.rows)
        return cohort.study.loci.calls(genome.rows[loci], cohort.rows)

    return cautious_fills(read, missing, residuals)


def _kinship_uses(genome: Genome, residuals: Floats, has_structure: bool) -> list[_KinshipUse]:
    """Says for each trait whether the kinship lacks the scanned chromosome, and at what cost.

    Shuffles do not show the inflation that this causes. A slight one raises the threshold, and
    with a greater one the peaks are tested under the whole kinship.
    """
    kinship = genome.kinship
    if kinship is None or not kinship.leaves_out:
        return [_KinshipUse(False, []) for _ in residuals]
    if not has_structure:  # the chromosomes are independent, so none stands in for the others
        return [_KinshipUse(True, [events.ChromosomeLeftOut(None)]) for _ in residuals]
    by_founder = genome.coding.by_founder
    has_few_chromosomes = by_founder and len(np.unique(kinship.parts)) < FEWEST_CHROMOSOMES
    uses = []
    for inflation in kinship.inflations(residuals, genome.cohort.runtime.threads):
        is_high = inflation > MOST_INFLATION
        if not (has_few_chromosomes or is_high):
            raised: list[Event] = [events.ChromosomeLeftOut(None), events.ThresholdRaised()]
            uses.append(_KinshipUse(True, raised, max(inflation, 1)))
        elif kinship.asked_for:  # the LODs that are shown stay those of qtl2's "loco"
            # Rounded up, so that traits can still share their scans.
            shown = float(np.ceil(10 * inflation)) / 10 if is_high else None
            tested: list[Event] = [events.ChromosomeLeftOut(shown), events.TestedWithChromosome()]
            uses.append(_KinshipUse(True, tested, tests_with_whole=True))
        else:
            uses.append(_KinshipUse(False, [events.ChromosomeKeptIn()]))
    return uses
