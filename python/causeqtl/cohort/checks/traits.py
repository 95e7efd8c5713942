"""The safeguards that depend on the trait."""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.cohort import events
from causeqtl.cohort.checks.missing_calls import cautious_fills
from causeqtl.cohort.checks.structure import Halves, ancestry_clusters
from causeqtl.cohort.crosses.recognition import Cross
from causeqtl.cohort.crosses.selective import typed_groups
from causeqtl.cohort.events import Event
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.kinship import Kinship
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.settings import TraitPreparation
from causeqtl.data.layers import Layer
from causeqtl.data.loci import MISSING_CALL, blocks
from causeqtl.data.traits import Trait
from causeqtl.stats.design import varies
from causeqtl.stats.shuffles import choose_strata

COPY = 0.9995  # a gene that correlates so with a trait is the same measurement, but for rounding
NEAR_COPY = 0.95  # above this, deal's prior ties gene and trait to every SNP
MOST_INFLATION = 1.1  # the customary limit for genomic control's λ


@dataclass(frozen=True)
class TraitChecks:
    """These are the safeguards that one trait needs."""

    strata: Indices  # by sample
    fills: Calls  # by locus
    copies: Mask  # by gene
    near_copies: Mask
    leaves_out: bool  # each scan's own chromosome, of the kinship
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
    for trait, fill, alike in zip(traits, fills, likeness, strict=True):
        happened = _leaving_out(genome.kinship, trait)
        leaves_out = any(isinstance(event, events.ChromosomeLeftOut) for event in happened)
        factors = cohort.categories | (typed_groups(cross.typed, trait) if cross else {})
        strata, used = choose_strata(start, factors if settings.stratify else {}, trait)
        if families or groups or used:
            happened.append(events.ShufflesStratified(families, groups, used))
        if filled := int((fill != MISSING_CALL).sum()):
            happened.append(events.CallsFilled(filled))
        checks.append(
            TraitChecks(strata, fill, alike > COPY, alike > NEAR_COPY, leaves_out, happened)
        )
    return checks


def _leaving_out(kinship: Kinship | None, trait: Floats) -> list[Event]:
    if kinship is None or not kinship.leaves_out:
        return []
    if (inflation := kinship.inflation(trait)) <= MOST_INFLATION:
        return [events.ChromosomeLeftOut(None)]
    return [events.ChromosomeLeftOut(inflation) if kinship.asked_for else events.ChromosomeKeptIn()]


def likeness_to(cohort: Cohort, genes: Floats, traits: Floats) -> Floats:
    """Gives the sizes of the (traits, genes) correlations, where the gene is present."""
    correlations = np.empty((len(traits), len(genes)))
    for block in blocks(*genes.shape):
        residuals = cohort.residuals(genes[block])
        gaps = np.flatnonzero(np.isnan(residuals.sum(axis=1)))
        present, residuals[gaps] = ~np.isnan(residuals[gaps]), np.nan_to_num(residuals[gaps])
        lengths = np.outer((traits**2).sum(axis=1), np.ones(len(residuals)))
        lengths[:, gaps] = traits**2 @ present.T
        lengths *= np.einsum("gn,gn->g", residuals, residuals)
        correlations[:, block] = traits @ residuals.T / np.sqrt(np.maximum(lengths, 1e-300))
    return np.abs(correlations)
