"""The one preparation: samples, filters, transform, covariates and relatedness."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.cohort import filters
from causeqtl.cohort.checks.structure import structured_halves
from causeqtl.cohort.checks.traits import TraitChecks, check_traits, require_variation
from causeqtl.cohort.crosses.imputation import impute
from causeqtl.cohort.crosses.recognition import Cross
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.kinship import Kinship, find_kinship
from causeqtl.cohort.samples import Cohort, gather_cohort
from causeqtl.cohort.screening import Screening, screen
from causeqtl.cohort.selection import Selection
from causeqtl.cohort.settings import Preparation, TraitPreparation
from causeqtl.data.layers import Layer
from causeqtl.data.loci import MISSING_CALL
from causeqtl.data.relatedness import KinshipSource
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.stats.outliers import clipped
from causeqtl.stats.ranks import rank_normalise


@dataclass(frozen=True)
class Prepared:
    """A prepared study serves some traits that are known on the same samples, or none."""

    selection: Selection
    genome: Genome
    genes: Layer
    traits: list[Trait]  # as given
    phenotypes: Layer  # those traits, transformed
    strata: Indices  # samples are shuffled within these
    near_copies: Mask  # the genes that hardly differ from the trait, which is then alone
    imputed: Genome | None = None  # of a cross, if `genome` has to keep its hard calls

    @property
    def cohort(self) -> Cohort:
        return self.genome.cohort

    def for_mapping(self) -> "Prepared":
        """Gives the study with the genome on which its traits are mapped."""
        if self.imputed is None:
            return self
        return replace(self, genome=replace(self.imputed, cohort=self.cohort), imputed=None)

    @property
    def is_ranked(self) -> bool:
        return self.selection.settings.transform == "rank_normal"

    def expression(self, genes: Indices) -> Floats:
        """Reads these genes in the input's units, as (genes, samples), for their effects."""
        return self.without_outliers(self.cohort.expression(self.genes.rows[genes]))

    def without_outliers(self, given: Floats) -> Floats:
        """Clips the outliers of (rows, samples) if the tests are by ranks, and so ignore them."""
        return clipped(given) if self.is_ranked else given

    def without_genes(self, failures: Mapping[str, Mask]) -> "Prepared":
        """Drops the genes that are marked, and lists each under its reason."""
        kept = self.cohort.dropped.filter("gene", self.genes.ids, failures)
        if kept.all():
            return self
        if not kept.any():
            raise InputError(f"No gene is left to analyse: {self.cohort.dropped.describe('gene')}.")
        return replace(self, genes=self.genes.take(kept), near_copies=self.near_copies[kept])


def prepare(selection: Selection, traits: Sequence[Trait], runtime: Runtime) -> Iterator[Prepared]:
    """Prepares the study for each group of traits that can share scans; without traits, once."""
    if runtime.progress:
        runtime.say(selection.study.reading())
    groups: dict[tuple[object, tuple[str, ...]], list[Trait]] = {} if traits else {(None, ()): []}
    with runtime.stage("Checking the expression"), one_blas_thread():
        screening = screen(selection, runtime)
        for given in traits:
            is_gene = given.label in selection.study.gene_ids
            trait = screening.scaled(given) if is_gene else given
            key = trait.name if is_gene else np.isnan(trait.values).tobytes()
            groups.setdefault((key, screening.categories_for(trait, runtime)), []).append(trait)
    for (_, categories), group in groups.items():
        # BLAS's threads spin long after their work, and would take processors from the scan.
        with runtime.stage("Preparing"), one_blas_thread():
            prepared = _prepared(selection, screening.with_categories(categories), group, runtime)
        yield from prepared


def _prepared(
    selection: Selection, screening: Screening, traits: list[Trait], runtime: Runtime
) -> list[Prepared]:
    study, settings = selection.study, selection.settings
    lacking = {"missing the phenotype": np.isnan(traits[0].values)} if traits else {}
    cohort = gather_cohort(selection, screening, lacking, runtime)
    for trait in traits:
        require_variation(trait, cohort)

    ids, labels = study.gene_ids[selection.genes], pd.Index([trait.label for trait in traits])
    rows = selection.genes[
        cohort.dropped.filter("gene", ids, {"is the phenotype": ids.isin(labels)})
    ]
    rows = filters.usable_genes(cohort, rows, settings)
    snps, missing, cross = filters.usable_snps(cohort, selection.snps, settings)

    ignored = selection.relatedness.source is KinshipSource.NONE
    halves = None if ignored else structured_halves(cohort.panel)
    kinship = find_kinship(cohort, selection.relatedness, halves)
    genome = _genome(cohort, snps, cross if settings.takes_dosages else None, kinship, settings)
    imputed = None
    if cross and not settings.takes_dosages:
        snps = np.union1d(genome.rows, cross.rows)
        imputed = _genome(cohort, snps[study.snps[snps].argsort()], cross, kinship, settings)

    def transformed(ids: pd.Index, rows: Indices, values: Floats) -> Layer:
        ranked = settings.transform == "rank_normal"
        return Layer(
            ids,
            rows,
            values,
            rank_normalise(values, runtime.job()) if ranked else np.zeros(len(rows)),
        )

    genes = transformed(study.gene_ids[rows], rows, cohort.expression(rows))
    given = np.reshape([trait.values[cohort.rows] for trait in traits], (-1, len(cohort.rows)))
    phenotypes = transformed(labels, np.arange(len(traits)), given)
    shared = Prepared(
        selection,
        genome,
        genes,
        traits,
        phenotypes,
        cohort.design.groups,
        np.zeros(len(rows), bool),
        imputed,
    )
    if not isinstance(settings, TraitPreparation):
        return [shared]
    return _by_trait(
        shared,
        check_traits(genome, settings, genes, phenotypes, missing[genome.rows], halves, cross),
    )


def _genome(
    cohort: Cohort,
    snps: Indices,
    cross: Cross | None,
    kinship: Kinship | None,
    settings: Preparation,
) -> Genome:
    """Imputes a cross's genotypes, and puts the loci in the order that the scans need."""
    rows, imputed = impute(cohort, cross, snps, settings.maps_traits) if cross else (snps, None)
    genome = Genome(cohort, rows, np.full(len(rows), MISSING_CALL, np.int8), kinship, imputed)
    if settings.cis_window is not None:
        return filters.placed_snps(genome)
    if kinship is not None:
        return genome.take(np.argsort(kinship.parts_of(cohort, rows), kind="stable"))
    return genome


def _by_trait(shared: Prepared, checks: list[TraitChecks]) -> list[Prepared]:
    """Keeps together the traits that need the same safeguards."""
    groups: dict[bytes, list[int]] = {}
    for number, own in enumerate(checks):
        groups.setdefault(own.key + b"%d" % number * bool(own.near_copies.any()), []).append(number)
    prepared, cohort, kinship = [], shared.cohort, shared.genome.kinship
    for numbers in groups.values():
        own, traits = checks[numbers[0]], [shared.traits[number] for number in numbers]
        genome = replace(
            shared.genome,
            cohort=replace(
                cohort, dropped=cohort.dropped.copy(), events=cohort.events + own.events
            ),
            fills=own.fills,
            kinship=kinship and replace(kinship, leaves_out=own.leaves_out),
        )
        imputed = shared.imputed and replace(shared.imputed, kinship=genome.kinship)
        phenotypes = shared.phenotypes.take(np.array(numbers))
        one = Prepared(
            shared.selection,
            genome,
            shared.genes,
            traits,
            phenotypes,
            own.strata,
            own.near_copies,
            imputed,
        )
        prepared.append(one.without_genes({"a copy of the phenotype": own.copies}))
    return prepared
