"""The one preparation: samples, filters, transform, covariates and relatedness."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.cohort import filters
from causeqtl.cohort.checks.traits import (
    COPY,
    TraitChecks,
    check_traits,
    likeness_to,
    require_variation,
)
from causeqtl.cohort.crosses.imputation import impute
from causeqtl.cohort.crosses.recognition import Cross
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.kinship import find_structure
from causeqtl.cohort.layers import (
    OwnLayer,
    all_samples,
    on_shared_samples,
    prepared_genes,
    transformed,
    with_layers_account,
)
from causeqtl.cohort.samples import Cohort, gather_cohort
from causeqtl.cohort.screening import Screening, screen
from causeqtl.cohort.selection import Selection
from causeqtl.cohort.settings import TraitPreparation
from causeqtl.cohort.terms import locus_terms
from causeqtl.data.layers import Layer
from causeqtl.data.loci import MISSING_CALL
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.stats.outliers import clipped
from causeqtl.study import Study

# So many more samples of a layer, as a share of the trait's, would hardly sharpen its eQTLs.
FEW_MORE = 0.1
IS_TRAIT, IS_COPY = "is the phenotype", "a copy of the phenotype"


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
    # If there are several layers, or one on other samples, each is prepared apart, and `genes` is
    # empty. Such a layer has no traits; `shared` is its genome on the samples that have the trait.
    apart: tuple["Prepared", ...] = ()
    shared: Genome | None = None
    samples_of: Mapping[str, Trait] = field(default_factory=dict)  # the traits before averaging

    @property
    def cohort(self) -> Cohort:
        return self.genome.cohort

    @property
    def layers(self) -> tuple["Prepared", ...]:
        return self.apart or (self,)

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
        screening = screen(selection, traits, runtime)
        replicated = (screening.lines.leaders != np.arange(len(selection.study.samples))).any()
        for trait in map(screening.scaled, traits):
            alone = trait.feature or replicated or _is_apart(selection, trait)
            key = trait.name if alone else np.isnan(trait.values).tobytes()
            groups.setdefault((key, screening.categories_for(trait, runtime)), []).append(trait)

    @cache
    def own_layers(categories: tuple[str, ...]) -> list[OwnLayer]:
        chosen = (selection.only(name) for name in selection.study.layer_names)
        coded = screening.with_categories(categories)
        return [OwnLayer.of(own, coded, runtime) for own in chosen if len(own.genes)]

    for (_, categories), group in groups.items():
        # BLAS's threads spin long after their work, and would take processors from the scan.
        with runtime.stage("Preparing"), one_blas_thread():
            layers = own_layers(categories) if group and _is_apart(selection, group[0]) else []
            prepared = _prepared(
                selection, screening.with_categories(categories), group, layers, runtime
            )
        yield from (_with_layers(own, layers) if layers else own for own in prepared)


def _is_apart(selection: Selection, trait: Trait) -> bool:
    """Says whether the layers are prepared apart from a trait, each on all of its own samples."""
    study, known = selection.study, ~np.isnan(trait.values)
    profiled = study.with_layers()
    differ = (known & ~profiled).any() or profiled.sum() > (1 + FEW_MORE) * known.sum()
    return selection.settings.takes_layers and bool(differ or len(study.layer_names) > 1)


def _prepared(
    selection: Selection,
    screening: Screening,
    given: list[Trait],
    layers: list[OwnLayer],
    runtime: Runtime,
) -> list[Prepared]:
    study, settings = selection.study, selection.settings
    cohort = gather_cohort(selection, screening, next(iter(given), None), not layers, runtime)
    traits = [cohort.averaged(trait) for trait in given]
    for trait in traits:
        require_variation(trait, cohort)

    genes = Layer(
        study.gene_ids[:0], selection.genes[:0], np.empty((0, len(cohort.rows))), np.empty(0)
    )
    if not layers:
        ids = study.gene_ids[selection.genes]
        kept = cohort.dropped.filter("gene", ids, {IS_TRAIT: _are_traits(study, ids, traits)})
        genes = prepared_genes(selection, cohort, selection.genes[kept])
    snps, missing, cross = filters.usable_snps(cohort, selection.snps, settings)

    kinship, halves = find_structure(cohort, selection.relatedness)
    terms, imputed = locus_terms(selection, screening.covariates, cohort), None
    typed = all_samples(cohort, layers) if layers else cohort

    def genome_of(snps: Indices, cross: Cross | None) -> Genome:
        """Imputes a cross's genotypes, and puts the loci in the order that the scans need."""
        options = settings.maps_traits, terms.dominance
        rows, imputed = impute(typed, cross, snps, *options) if cross else (snps, None)
        fills = np.full(len(rows), MISSING_CALL, np.int8)
        genome = Genome(cohort, rows, fills, kinship, imputed, terms)
        if settings.cis_window is not None:
            return filters.placed_snps(genome)
        if kinship is not None:
            return genome.take(np.argsort(kinship.parts_of(cohort, rows), kind="stable"))
        return genome

    genome = genome_of(snps, cross if settings.takes_dosages else None)
    if cross and not settings.takes_dosages:
        snps = np.union1d(genome.rows, cross.rows)
        imputed = genome_of(snps[study.snps[snps].argsort()], cross)

    values = np.reshape([trait.values[cohort.rows] for trait in traits], (-1, len(cohort.rows)))
    labels = pd.Index([trait.label for trait in traits])
    phenotypes = transformed(selection, cohort, labels, np.arange(len(traits)), values)
    shared = Prepared(
        selection,
        genome,
        genes,
        traits,
        phenotypes,
        cohort.design.groups,
        np.zeros(len(genes), bool),
        imputed,
        samples_of={trait.name: trait for trait in given},
    )
    if not isinstance(settings, TraitPreparation):
        return [shared]
    return _by_trait(
        shared,
        check_traits(genome, settings, genes, phenotypes, missing[genome.rows], halves, cross),
    )


def _are_traits(study: Study, ids: pd.Index, traits: Sequence[Trait]) -> Mask:
    """Marks those of a layer's features that serve as a trait."""
    features = (trait.feature for trait in traits if trait.feature)
    return np.asarray(ids.isin([own for layer, own in features if layer == study.layer.name]))


def _with_layers(prepared: Prepared, layers: list[OwnLayer]) -> Prepared:
    """Gives the layers the loci of one prepared trait, and leaves out their copies of it."""
    genome, apart = prepared.genome, []
    for selection, cohort, genes, kinship in layers:
        cohort = replace(cohort, dropped=cohort.dropped.copy())
        failures = {IS_TRAIT: _are_traits(cohort.study, genes.ids, prepared.traits)}
        if (shared := on_shared_samples(genome, cohort)) and selection.settings.check_genes:
            both = shared.cohort
            trait = prepared.traits[0].values[np.newaxis, both.rows]
            trait = transformed(selection, both, genes.ids[:1], genes.rows[:1], trait).values
            values = transformed(
                selection, both, genes.ids, genes.rows, both.expression(genes.rows)
            ).values
            with one_blas_thread():
                failures[IS_COPY] = likeness_to(both, values, both.residuals(trait))[0] > COPY
        layer = replace(
            prepared,
            selection=selection,
            genome=genome.on(cohort, kinship),
            genes=genes,
            traits=[],
            near_copies=np.zeros(len(genes), bool),
            shared=shared,
        )
        apart.append(layer.without_genes(failures))
    cohort = with_layers_account(prepared.cohort, [layer.cohort for layer in apart])
    return replace(prepared, genome=replace(genome, cohort=cohort), apart=tuple(apart))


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
        one = replace(
            shared,
            genome=genome,
            traits=traits,
            phenotypes=phenotypes,
            strata=own.strata,
            near_copies=own.near_copies,
            imputed=imputed,
        )
        prepared.append(one.without_genes({IS_COPY: own.copies}))
    return prepared
