"""The one preparation: samples, filters, transform, covariates and relatedness."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.cohort.checks.traits import TraitChecks, check_traits, require_variation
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
from causeqtl.cohort.markers import Markers, Typed
from causeqtl.cohort.samples import Cohort, gather_cohort, line_weights
from causeqtl.cohort.screening import Screening, screen
from causeqtl.cohort.selection import Selection
from causeqtl.cohort.settings import TraitPreparation
from causeqtl.cohort.terms import locus_terms
from causeqtl.data.layers import Layer
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.stats.outliers import clipped

Refuse = Callable[[str, InputError], None]  # gets a trait's name, and why it cannot be analysed


@dataclass(frozen=True)
class Prepared:
    """A prepared study serves some traits that are known on the same samples, or none.

    Only the features of a layer may have gaps among those samples; see `without_gaps`.
    """

    selection: Selection
    genome: Genome
    genes: Layer
    traits: list[Trait]  # as given
    phenotypes: Layer  # those traits, transformed
    strata: Indices  # samples are shuffled within these
    near_copies: Mask  # for triplets: the genes that hardly differ from the one trait
    # If there are several layers, or one on other samples, each is prepared apart, and `genes` is
    # empty, as it is without any. Such a layer has no traits; `shared` is its genome on the samples
    # that have the trait.
    apart: tuple["Prepared", ...] = ()
    shared: Genome | None = None
    samples_of: Mapping[str, Trait] = field(default_factory=dict)  # the traits before averaging
    inflations: Mapping[str, float] = field(default_factory=dict)  # of their shuffles' LODs

    @property
    def cohort(self) -> Cohort:
        return self.genome.cohort

    @property
    def layers(self) -> tuple["Prepared", ...]:
        return self.apart or ((self,) if len(self.genes) else ())

    def for_traits(self, numbers: list[int]) -> "Prepared":
        """Keeps some of the traits. What is then dropped or done is recorded for those alone."""
        cohort = replace(
            self.cohort, dropped=self.cohort.dropped.copy(), events=list(self.cohort.events)
        )
        return replace(
            self,
            genome=replace(self.genome, cohort=cohort),
            traits=[self.traits[number] for number in numbers],
            phenotypes=self.phenotypes.take(np.array(numbers)),
        )

    def without_gaps(self, number: int) -> "Prepared":
        """Gives the study on the samples that have one of the traits, for its exact fits.

        It keeps the loci, the kinship and the safeguards that were found for all of the samples.
        """
        trait = self.traits[number]
        before_averaging = self.samples_of[trait.name]
        is_measured = ~np.isnan(before_averaging.values[self.cohort.phenotyped.samples])
        if is_measured.all():
            return self
        cohort = self.cohort.narrowed(is_measured)
        weights, _ = line_weights(cohort, self.selection, before_averaging)
        if weights is not None:
            cohort = replace(cohort, weights=weights)
        places = self.cohort.rows.searchsorted(cohort.rows)
        phenotype = self.phenotypes.take(slice(number, number + 1))
        return replace(
            self,
            genome=self.genome.narrowed(cohort, places),
            genes=self.genes.take(slice(0)),
            traits=[trait],
            phenotypes=replace(phenotype, values=phenotype.values[:, places]),
            strata=self.strata[places],
            apart=self.layers,
        )

    @property
    def is_ranked(self) -> bool:
        return self.selection.settings.transform == "rank_normal"

    def expression(self, genes: Indices) -> Floats:
        """Reads these genes in the input's units, as (genes, samples), for their effects."""
        return self.without_outliers(self.cohort.expression(self.genes.rows[genes]))

    @cached_property
    def noise_in_means(self) -> Floats:
        """Gives the share of noise in each gene's means over the replicates of a line."""
        _, shares = self.cohort.noise_shares(self.genes.rows)
        return shares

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


def _raise(name: str, error: InputError) -> None:
    raise error


def prepare(
    selection: Selection, traits: Sequence[Trait], runtime: Runtime, refuse: Refuse = _raise
) -> Iterator[Prepared]:
    """Prepares the study for each group of traits that can share scans; without traits, once."""
    if runtime.progress:
        runtime.say(selection.study.reading())
    with runtime.stage("Checking the samples"), one_blas_thread():
        screening = screen(selection, traits, runtime)
        groups = _grouped(selection, screening, traits, runtime)

    preparer = None
    for key in sorted(groups, key=lambda key: key.treatment):
        # BLAS's threads spin long after their work, and would take processors from the scan.
        with runtime.stage("Preparing"), one_blas_thread():
            if preparer is None or preparer.treatment != key.treatment:
                coded = screening.with_categories(key.treatment.categories)
                preparer = _Preparer(selection, coded, runtime, refuse, key.treatment)
            prepared = preparer.prepared(groups[key])
        yield from prepared


class _Treatment(NamedTuple):
    """A treatment is how a trait needs the layers and the covariates, whatever its samples."""

    is_apart: bool  # the layers are prepared apart from the trait, each on all of its samples
    categories: tuple[str, ...]  # the covariates of whole numbers that act on it as categories


class _Key(NamedTuple):
    """Traits with one key share a preparation."""

    treatment: _Treatment
    samples: bytes  # the mask of those that have the trait


def _grouped(
    selection: Selection, screening: Screening, traits: Sequence[Trait], runtime: Runtime
) -> dict[_Key, list[Trait]]:
    has_one_layer = len(selection.study.layer_names) == 1
    if not traits:
        return {_Key(_Treatment(not has_one_layer, ()), b""): []}
    is_profiled = selection.study.with_layers()
    groups: dict[_Key, list[Trait]] = {}
    for trait in map(screening.scaled, traits):
        is_known = selection.samples_for(trait)
        samples_differ = not has_one_layer or bool((is_known != is_profiled).any())
        is_apart = selection.settings.takes_layers and samples_differ
        treatment = _Treatment(is_apart, screening.categories_for(trait, runtime))
        groups.setdefault(_Key(treatment, is_known.tobytes()), []).append(trait)
    return groups


@dataclass
class _Preparer:
    """A preparer serves the groups of traits that have one treatment."""

    selection: Selection
    screening: Screening
    runtime: Runtime
    refuse: Refuse
    treatment: _Treatment
    _last_typed: Typed | None = None

    @cached_property
    def _layers(self) -> list[OwnLayer]:
        """Prepares the layers that are apart from the traits, if any are."""
        if not self.treatment.is_apart:
            return []
        selections = map(self.selection.only, self.selection.study.layer_names)
        return [
            OwnLayer.of(selection, self.screening, self.runtime)
            for selection in selections
            if len(selection.genes)
        ]

    def prepared(self, traits: list[Trait]) -> list[Prepared]:
        """Prepares traits that are known on the same samples, or refuses them."""
        layers = self._layers  # outside the `try`, since a fault of theirs is no trait's
        try:
            studies = []
            for cohort, traits_of_cohort in self._cohorts(traits):
                studies += self._on(cohort, traits_of_cohort)
            return [_with_layers(prepared, layers) for prepared in studies] if layers else studies
        except InputError as error:
            if not traits:
                raise
            for trait in traits:
                self.refuse(trait.name, error)
            return []

    def _cohort(self, trait: Trait | None) -> Cohort:
        profiled = not self.treatment.is_apart
        return gather_cohort(self.selection, self.screening, trait, profiled, self.runtime)

    def _cohorts(self, traits: list[Trait]) -> Iterator[tuple[Cohort, list[Trait]]]:
        """Gives the traits' cohort, or one for each way to weigh their replicates."""
        if not traits:
            yield self._cohort(None), []
            return
        first_cohort = self._cohort(traits[0])
        by_weights: dict[bytes, list[Trait]] = {}
        for trait in traits:
            weights, _ = line_weights(first_cohort, self.selection, trait)
            by_weights.setdefault(b"" if weights is None else weights.tobytes(), []).append(trait)
        first_group, *further_groups = by_weights.values()
        yield first_cohort, first_group
        for group in further_groups:
            yield self._cohort(group[0]), group

    def _varying(self, cohort: Cohort, given: list[Trait]) -> Iterator[Trait]:
        """Averages the traits' replicates, and refuses those that are left without variation."""
        for trait in map(cohort.averaged, given):
            try:
                require_variation(trait, cohort)
            except InputError as error:
                self.refuse(trait.name, error)
            else:
                yield trait

    def _genes(self, cohort: Cohort) -> Layer:
        if not self.treatment.is_apart:
            return prepared_genes(self.selection, cohort, self.selection.genes)
        no_values = np.empty((0, len(cohort.rows)))
        return Layer(cohort.study.gene_ids[:0], self.selection.genes[:0], no_values, np.empty(0))

    def _markers(self, cohort: Cohort) -> Markers:
        widest = all_samples(cohort, self._layers) if self._layers else cohort
        if self._last_typed is None or not self._last_typed.serves(widest):
            self._last_typed = Typed.of(self.selection, widest)
        return self._last_typed.markers(cohort)

    def _on(self, cohort: Cohort, given: list[Trait]) -> list[Prepared]:
        """Prepares traits on one cohort, in groups that need the same safeguards."""
        selection = self.selection
        traits = list(self._varying(cohort, given))
        if given and not traits:
            return []
        genes = self._genes(cohort)
        markers = self._markers(cohort)
        kinship, halves = find_structure(cohort, selection.relatedness)
        terms = locus_terms(selection, self.screening.covariates, cohort)
        genome = markers.genome(kinship, terms)

        values = np.reshape([trait.values[cohort.rows] for trait in traits], (-1, len(cohort.rows)))
        labels = pd.Index([trait.label for trait in traits])
        phenotypes = transformed(selection, cohort, labels, np.arange(len(traits)), values)
        prepared = Prepared(
            selection,
            genome,
            genes,
            traits,
            phenotypes,
            strata=cohort.design.groups,
            near_copies=np.zeros(len(genes), bool),
            samples_of={trait.name: trait for trait in given},
        )
        if not traits or not isinstance(selection.settings, TraitPreparation):
            return [prepared]
        missing = markers.missing[genome.rows]
        checks = check_traits(
            genome, selection.settings, phenotypes, missing, halves, markers.cross
        )
        return _by_safeguards(prepared, checks)


def _with_layers(prepared: Prepared, layers: list[OwnLayer]) -> Prepared:
    """Adds layers that were prepared apart, each with the traits' loci on its samples."""
    genome = prepared.genome
    apart = tuple(
        replace(
            prepared,
            selection=layer.selection,
            genome=genome.on(layer.cohort, layer.kinship),
            genes=layer.genes,
            traits=[],
            near_copies=np.zeros(len(layer.genes), bool),
            shared=on_shared_samples(genome, layer.cohort),
        )
        for layer in layers
    )
    cohort = with_layers_account(prepared.cohort, [layer.cohort for layer in layers])
    return replace(prepared, genome=replace(genome, cohort=cohort), apart=apart)


def _by_safeguards(prepared: Prepared, checks: list[TraitChecks]) -> list[Prepared]:
    """Applies each trait's safeguards, and keeps together the traits that need the same."""
    numbers_by_key: dict[bytes, list[int]] = {}
    for number, trait_checks in enumerate(checks):
        numbers_by_key.setdefault(trait_checks.key, []).append(number)
    groups = []
    for numbers in numbers_by_key.values():
        safeguards = checks[numbers[0]]
        group = prepared.for_traits(numbers)
        group.cohort.events.extend(safeguards.events)
        kinship = group.genome.kinship
        if kinship is not None:
            kinship = replace(
                kinship,
                leaves_out=safeguards.leaves_out,
                tests_with_whole=safeguards.tests_with_whole,
            )
        genome = replace(group.genome, fills=safeguards.fills, kinship=kinship)
        inflations = {prepared.traits[number].name: checks[number].inflation for number in numbers}
        groups.append(
            replace(group, genome=genome, strata=safeguards.strata, inflations=inflations)
        )
    return groups
