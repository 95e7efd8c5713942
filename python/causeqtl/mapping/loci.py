"""From a batch of traits to their examined loci. One trait is a batch of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.preparation import Prepared
from causeqtl.cohort.unusable import Unusable, unusable_features
from causeqtl.data.genome_map import LINKED, SAME_LOCUS
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime, one_blas_thread, threaded
from causeqtl.mapping.examining import ExaminedLocus, Kept, ToExamine, examine
from causeqtl.mapping.figure_tables import thinned
from causeqtl.mapping.locus import Peak
from causeqtl.mapping.named import named_loci
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.profiles import tamed
from causeqtl.mapping.published import Published, TraitPeaks, published_at
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.scanning import Responses, Scanner, rounded_heritabilities
from causeqtl.mapping.search import SMALL_GENOME, Search, search_together
from causeqtl.mapping.shuffles import Null, Shuffles, share_shuffles
from causeqtl.mapping.sides import NO_LOCI
from causeqtl.mapping.trait import NullModel
from causeqtl.stats.error_rates import p_fwer
from causeqtl.stats.peaks import highest

SHUFFLES = 1000
MOST_TRAITS = 256  # of one batch
MOST_LODS = 1 << 24  # of one batch: its traits times the loci
MOST_CLASSES = 8  # whose shuffles are held in memory for one scan
# A genome that is not small stays in memory only if it has no more genotypes for each trait.
GENOTYPES_KEPT_PER_TRAIT = 1 << 22
TRAITS_EXAMINED_TOGETHER = 16  # by one thread


@dataclass(frozen=True)
class MappedTrait:
    """A mapped trait has its scan, its null distribution and its examined loci."""

    trait: Trait
    scanned: ScannedTrait
    null: Null
    loci: list[ExaminedLocus]
    published: Published


class _Found(NamedTuple):
    """This is all that was found of a trait before its loci are examined."""

    null: Null
    peaks: TraitPeaks
    published: Published


@dataclass(frozen=True)
class Plan:
    """A plan holds all that is decided about the prepared traits before any is scanned."""

    prepared: Prepared
    pool: GenePool
    named: list[Indices]  # the loci that could lead at each place that the user named
    kept: Kept
    exact_points: int  # of each trait's profile, which are refitted for its figure
    unusable: list[list[Unusable]]  # by trait
    heritabilities: Floats  # by trait; rounded
    class_of_trait: Indices
    shuffles: list[Shuffles]  # by class

    @classmethod
    def of(
        cls,
        prepared: Prepared,
        pool: GenePool,
        *,
        permutations: int,
        seed: int,
        kept: Kept,
        exact_points: int,
        at: Sequence[str] = (),
    ) -> "Plan":
        genome = prepared.genome
        named = [named_loci(genome, name, pool.placement.reach) for name in at]
        with one_blas_thread():
            unusable = unusable_features(prepared)
            heritabilities = rounded_heritabilities(genome, prepared.phenotypes.values)
            shuffles, classes = share_shuffles(prepared, heritabilities, permutations, seed)
        return cls(
            prepared, pool, named, kept, exact_points, unusable, heritabilities, classes, shuffles
        )

    @cached_property
    def batches(self) -> list[Indices]:
        """Divides the traits into batches, with like heritabilities together."""
        genome = self.prepared.genome
        values_per_trait = len(genome)
        if genome.kinship is not None and np.isnan(self.prepared.phenotypes.values).any():
            # A trait with gaps has eigenvectors of its own, for a few chromosomes.
            values_per_trait = max(values_per_trait, len(genome.cohort.rows) ** 2)
        size = int(np.clip(MOST_LODS // values_per_trait, 1, MOST_TRAITS))
        numbers = np.argsort(self.heritabilities, kind="stable")
        return [numbers[first : first + size] for first in range(0, len(numbers), size)]

    def scan(
        self, traits: Indices, classes: list[int], scanner: Scanner
    ) -> tuple[Floats, dict[int, Floats]]:
        """Gives the LODs of some traits, and the highest LODs of the shuffles of some classes.

        One pass over the genome serves the traits and the first few classes.
        """
        first_classes = classes[:MOST_CLASSES]
        responses = self._responses(traits, first_classes)
        stage_name = "Scanning the trait" if len(traits) == 1 else "Scanning the traits"
        first_scan = scanner.scan(responses, 0, stage_name)
        maxima = dict(zip(first_classes, first_scan.maxima, strict=True))
        for first in range(MOST_CLASSES, len(classes), MOST_CLASSES):
            further_classes = classes[first : first + MOST_CLASSES]
            responses = self._responses(traits[:0], further_classes)
            # The positive numbers belong to the scans for further loci.
            shuffled = scanner.scan(responses, -first, "Shuffling")
            maxima.update(zip(further_classes, shuffled.maxima, strict=True))
        return first_scan.lods, maxima

    def _responses(self, traits: Indices, classes: list[int]) -> Responses:
        return Responses(
            self.prepared.genome,
            self.prepared.phenotypes.values[traits],
            self.heritabilities[traits],
            [self.shuffles[number] for number in classes],
        )


def map_batch(
    plan: Plan, batch: Indices, scanner: Scanner, known_maxima: dict[int, Floats]
) -> list[MappedTrait]:
    """Finds and examines the loci of the traits with these numbers.

    `known_maxima` holds the highest LODs of the classes that were shuffled beforehand, if any.
    """
    genome = plan.prepared.genome
    runtime = scanner.engine.runtime
    threads = runtime.threads
    worth_keeping = max(SMALL_GENOME, GENOTYPES_KEPT_PER_TRAIT * len(plan.prepared.traits))
    if len(genome) * genome.values_per_locus <= worth_keeping:
        genome.keep(threads)

    classes = sorted(set(plan.class_of_trait[batch].tolist()) - set(known_maxima))
    lods_by_trait, new_maxima = plan.scan(batch, classes, scanner)
    maxima = known_maxima | new_maxima

    mapped_traits: list[MappedTrait] = []
    workers = min(threads, len(batch))
    group_count = max(math.ceil(len(batch) / TRAITS_EXAMINED_TOGETHER), workers)
    groups = np.array_split(np.arange(len(batch)), group_count)
    with threaded(workers) as parallel_map:
        searches = _start_searches(plan, batch, lods_by_trait, maxima)
        search_together(searches, scanner, parallel_map)
        traits = [plan.prepared.traits[number] for number in batch]
        peaks = list(parallel_map(partial(_peaks_to_examine, plan), traits, searches))
        published = published_at(peaks, runtime)

        def examined(group: Indices) -> list[MappedTrait]:
            found = [_Found(searches[at].null, peaks[at], published[at]) for at in group]
            return _examine_loci(plan, found, runtime)

        with runtime.stage("Judging the genes") as stage:
            for of_group in parallel_map(examined, groups):
                mapped_traits += of_group
                stage.report(len(mapped_traits) / len(batch))
    return mapped_traits


def _start_searches(
    plan: Plan, batch: Indices, lods_by_trait: Floats, maxima: dict[int, Floats]
) -> list[Search]:
    """Gives each trait a search of its own, on the samples that have it."""
    shared = plan.prepared
    given = np.array([shared.traits[number].values[shared.cohort.rows] for number in batch])
    is_binary = np.array([bool(shared.traits[number].levels) for number in batch])
    for_mediation = np.where(is_binary[:, np.newaxis], given, tamed(shared, given))

    searches = []
    for number, lods, for_genes in zip(batch.tolist(), lods_by_trait, for_mediation, strict=True):
        values = shared.phenotypes.values[number]
        is_known = ~np.isnan(values)
        prepared = shared.without_gaps(number)
        model = NullModel.of(prepared, values[is_known])
        unusable = plan.unusable[number]
        scanned = ScannedTrait(prepared, plan.pool, model, for_genes[is_known], lods, unusable)

        # The shuffles may be those of a whole class, but the tail beyond them is the trait's.
        inflation = shared.inflations[shared.traits[number].name]
        null = Null(maxima[plan.class_of_trait[number]] * inflation)
        null = null.of_trait(prepared.genome, model.values)
        searches.append(Search(scanned, null, float(plan.heritabilities[number])))
    return searches


def _peaks_to_examine(plan: Plan, trait: Trait, search: Search) -> TraitPeaks:
    """Takes the places that the user named, or else the peaks that the search found."""
    scanned = search.scanned
    significant = _distinct(scanned, search.peaks)
    leads = np.array([peak.lead for peak in significant], dtype=np.intp)
    named = [_named_peak(search, significant, place) for place in plan.named]
    others = []
    for peak in named or significant:
        is_other = scanned.linkage(peak.lead, leads) < LINKED if named else leads != peak.lead
        others.append(leads[is_other])
    return TraitPeaks(trait, scanned, named or significant, others)


def _examine_loci(plan: Plan, traits: list[_Found], runtime: Runtime) -> list[MappedTrait]:
    """Examines the peaks of some traits together."""
    to_examine = [
        ToExamine(found.scanned, found.trait, peak, others, eqtls)
        for _, found, published in traits
        for peak, others, eqtls in zip(found.peaks, found.others, published.by_peak, strict=True)
    ]
    examined = iter(list(examine(to_examine, plan.kept, runtime)))
    mapped_traits = []
    for null, found, published in traits:
        loci = list(islice(examined, len(found.peaks)))
        # This comes last, so that what a run keeps for its figures cannot change a locus.
        if plan.exact_points:
            _refit_profile(found.scanned, plan.exact_points)
        mapped_traits.append(MappedTrait(found.trait, found.scanned, null, loci, published))
    return mapped_traits


def _distinct(scanned: ScannedTrait, peaks: list[Peak]) -> list[Peak]:
    """Leaves out the peaks that only refine an earlier one, as a flanking marker does."""
    distinct: list[Peak] = []
    for peak in peaks:
        earlier_leads = np.array([earlier.lead for earlier in distinct])
        if not distinct or scanned.linkage(peak.lead, earlier_leads).max() < SAME_LOCUS:
            distinct.append(peak)
    return distinct


def _named_peak(search: Search, significant: list[Peak], place: Indices) -> Peak:
    """Takes the best locus of a place. If the search found it too, the higher LOD counts."""
    lods = search.scanned.refit(place)
    ranks = search.scanned.prepared.genome.map.ranks[place]
    best = highest(lods[np.newaxis], ranks).item()
    lead = int(place[best])
    (tested_alone,) = search.scanned.tested_lods(NO_LOCI, place[[best]])
    lod = max([tested_alone, *(peak.lod for peak in significant if peak.lead == lead)])
    return Peak(lead, lod, float(p_fwer(search.null.maxima, lod)), is_named=True)


def _refit_profile(scanned: ScannedTrait, points: int) -> None:
    """Makes the LODs exact that a profile of so many points shows. Each round can change which."""
    along_genome = scanned.prepared.genome.map.order
    while not scanned.is_exact.all():
        shown = along_genome[thinned(scanned.lods[along_genome], points)]
        if scanned.is_exact[shown].all():
            return
        scanned.refit(shown)
