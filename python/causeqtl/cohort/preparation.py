"""The one preparation: samples, filters, transform, covariates and relatedness."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.cohort.checks.copies import IS_COPY, IS_TRAIT, are_traits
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
from causeqtl.cohort.markers import Typed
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
    inflations: Mapping[str, float] = field(default_factory=dict)  # of their shuffles' LODs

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


def _raise(name: str, error: InputError) -> None:
    raise error


def prepare(
    selection: Selection, traits: Sequence[Trait], runtime: Runtime, refuse: Refuse = _raise
) -> Iterator[Prepared]:
    """Prepares the study for each group of traits that can share scans; without traits, once."""
    if runtime.progress:
        runtime.say(selection.study.reading())
    groups: dict[_Key, list[Trait]] = {}
    if not traits:
        groups[_Key(len(selection.study.layer_names) > 1, (), b"")] = []
    with runtime.stage("Checking the expression"), one_blas_thread():
        screening, profiled = screen(selection, traits, runtime), selection.study.with_layers()
        for trait in map(screening.scaled, traits):
            known, settings = ~np.isnan(trait.values), selection.settings
            differ = len(selection.study.layer_names) > 1 or bool((known != profiled).any())
            own = trait.name.encode() * bool(trait.feature and not settings.keeps_traits)
            categories = screening.categories_for(trait, runtime)
            key = _Key(settings.takes_layers and differ, categories, known.tobytes() + own)
            groups.setdefault(key, []).append(trait)

    preparer = None
    for key in sorted(groups, key=lambda key: key[:2]):
        # BLAS's threads spin long after their work, and would take processors from the scan.
        with runtime.stage("Preparing"), one_blas_thread():
            if preparer is None or preparer.key[:2] != key[:2]:
                coded = screening.with_categories(key.categories)
                preparer = _Preparer(selection, coded, runtime, refuse, key)
            prepared = preparer.prepared(groups[key])
        yield from prepared


class _Key(NamedTuple):
    """Traits with one key share a preparation."""

    is_apart: bool  # the layers are prepared apart from them, each on all of its own samples
    categories: tuple[str, ...]  # the covariates of whole numbers that act on them as such
    samples: bytes


@dataclass
class _Preparer:
    """A preparer serves the groups of traits whose keys differ only in their samples."""

    selection: Selection
    screening: Screening
    runtime: Runtime
    refuse: Refuse
    key: _Key
    _typed: Typed | None = None  # the last made

    @cached_property
    def _layers(self) -> list[OwnLayer]:
        chosen = map(self.selection.only, self.selection.study.layer_names * self.key.is_apart)
        return [OwnLayer.of(own, self.screening, self.runtime) for own in chosen if len(own.genes)]

    def prepared(self, traits: list[Trait]) -> list[Prepared]:
        layers = self._layers  # a fault of theirs is no trait's
        try:
            return [
                _with_layers(own, layers) if layers else own
                for cohort, alike in self._cohorts(traits)
                for own in self._on(cohort, alike)
            ]
        except InputError as error:
            if not traits:
                raise
            for trait in traits:
                self.refuse(trait.name, error)
            return []

    def _cohorts(self, traits: list[Trait]) -> Iterator[tuple[Cohort, list[Trait]]]:
        """Gives the traits' cohort, or one for each way to weigh their replicates."""

        def gathered(trait: Trait | None) -> Cohort:
            return gather_cohort(
                self.selection, self.screening, trait, not self._layers, self.runtime
            )

        first = gathered(next(iter(traits), None))
        by_weights: dict[bytes, list[Trait]] = {} if traits else {b"": []}
        for trait in traits:
            weights, _ = line_weights(first, self.selection, trait)
            by_weights.setdefault(b"" if weights is None else weights.tobytes(), []).append(trait)
        for number, alike in enumerate(by_weights.values()):
            yield gathered(alike[0]) if number else first, alike

    def _varying(self, cohort: Cohort, given: list[Trait]) -> Iterator[Trait]:
        for trait in map(cohort.averaged, given):
            try:
                require_variation(trait, cohort)
            except InputError as error:
                self.refuse(trait.name, error)
            else:
                yield trait

    def _genes(self, cohort: Cohort, traits: list[Trait]) -> Layer:
        selection, rows = self.selection, self.selection.genes
        if self._layers:
            return Layer(
                cohort.study.gene_ids[:0], rows[:0], np.empty((0, len(cohort.rows))), np.empty(0)
            )
        if not selection.settings.keeps_traits:
            ids = cohort.study.gene_ids[rows]
            rows = rows[
                cohort.dropped.filter("gene", ids, {IS_TRAIT: are_traits(cohort, ids, traits)})
            ]
        return prepared_genes(selection, cohort, rows)

    def _on(self, cohort: Cohort, given: list[Trait]) -> list[Prepared]:
        selection, settings = self.selection, self.selection.settings
        if not (traits := list(self._varying(cohort, given))) and given:
            return []
        genes = self._genes(cohort, traits)
        widest = all_samples(cohort, self._layers) if self._layers else cohort
        if self._typed is None or not self._typed.serves(widest):
            self._typed = Typed.of(selection, widest)
        markers = self._typed.markers(cohort)
        kinship, halves = find_structure(cohort, selection.relatedness)
        genome, imputed = markers.genomes(
            kinship, locus_terms(selection, self.screening.covariates, cohort)
        )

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
        if not traits or not isinstance(settings, TraitPreparation):
            return [shared]
        compared = genes.take(genes.rows[:0]) if settings.keeps_traits else genes
        of_loci = markers.missing[genome.rows], halves, markers.cross
        return _by_trait(shared, check_traits(genome, settings, compared, phenotypes, *of_loci))


def _with_layers(prepared: Prepared, layers: list[OwnLayer]) -> Prepared:
    """Gives the layers the loci of some prepared traits."""
    genome = prepared.genome
    apart = tuple(
        replace(
            prepared,
            selection=selection,
            genome=genome.on(cohort, kinship),
            genes=genes,
            traits=[],
            near_copies=np.zeros(len(genes), bool),
            shared=on_shared_samples(genome, cohort),
        )
        for selection, cohort, genes, kinship in layers
    )
    cohort = with_layers_account(prepared.cohort, [layer.cohort for layer in layers])
    return replace(prepared, genome=replace(genome, cohort=cohort), apart=apart)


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
            inflations={shared.traits[n].name: checks[n].inflation for n in numbers},
            imputed=imputed,
        )
        if not shared.selection.settings.keeps_traits:
            one = replace(one, near_copies=own.near_copies).without_genes({IS_COPY: own.copies})
        prepared.append(one)
    return prepared
