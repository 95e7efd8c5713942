"""A trait's loci: found by the scan or named by the user, and then examined one by one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.genome_map import LINKED, SAME_LOCUS
from causeqtl.data.traits import Trait
from causeqtl.execution.checkpoint import Checkpoint
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mapping.locus import ALL_KEPT, Kept, Locus, Peak, examine
from causeqtl.mapping.named import named_loci
from causeqtl.mapping.pool import GenePool, tamed
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.trait import NullModel, Profile, ScannedBlocks, scan_trait
from causeqtl.mapping.unusable import Unusable
from causeqtl.stats import peaks
from causeqtl.stats.components import SAMPLES_PER_COMPONENT
from causeqtl.stats.error_rates import p_fwer

SHUFFLES = 1000
ALL_CONTEND = 1 << 24  # with so few genotypes, every locus is tested again after each peak


@dataclass(frozen=True)
class MappedTrait:
    """A mapped trait has its scan and its examined loci."""

    trait: Trait
    scanned: ScannedTrait
    profile: Profile
    loci: list[Locus]


def map_trait(
    prepared: Prepared,
    number: int,
    pool: GenePool,
    engine: Engine,
    checkpoint: Callable[[str, ScannedBlocks, str], Checkpoint[ScannedBlocks]],
    shuffles: int,
    seed: int,
    at: Sequence[str] | None = None,
    unusable: Sequence[Unusable] = (),
) -> MappedTrait:
    """Maps one of the prepared traits: at the places named or else wherever it passes."""
    genome, trait = prepared.genome, prepared.traits[number]
    model = NullModel.of(prepared, prepared.phenotypes.values[number], seed)
    named = [named_loci(genome, name, pool.placement.reach) for name in at or ()]

    def scan(leads: Indices) -> Profile:
        saved = checkpoint(f"trait{len(leads)}", ScannedBlocks(), trait.name)
        return scan_trait(genome, model, leads, 0 if len(leads) else shuffles, engine, saved)

    first = scan(np.empty(0, np.intp))
    profile = Profile(first.lods, first.maxima * prepared.inflations[trait.name])
    scanned, loci = (
        scanned_trait(prepared, number, pool, model, profile.lods, unusable),
        list[Locus](),
    )
    with one_blas_thread():
        found = _significant(scanned, profile, scan)
        with engine.runtime.stage("Judging the genes") as stage:
            for locus in examined_loci(scanned, trait, profile, found, named):
                loci.append(locus)
                stage.report(len(loci) / len(named or found))
    return MappedTrait(trait, scanned, profile, loci)


def scanned_trait(
    prepared: Prepared,
    number: int,
    pool: GenePool,
    model: NullModel,
    lods: Floats,
    unusable: Sequence[Unusable],
) -> ScannedTrait:
    given = (trait := prepared.traits[number]).values[np.newaxis, prepared.cohort.rows]
    (values,) = given if trait.levels else tamed(prepared, given)
    return ScannedTrait(prepared, pool, model, values, lods, unusable)


def examined_loci(
    scanned: ScannedTrait,
    trait: Trait,
    profile: Profile,
    found: list[Peak],
    named: Sequence[Indices],
    kept: Kept = ALL_KEPT,
) -> Iterator[Locus]:
    """Examines the places that were `named`, or else the peaks that were `found`."""
    significant = _distinct(scanned, found)
    leads = np.array([peak.lead for peak in significant], dtype=np.intp)
    for peak in [_named_peak(scanned, profile, significant, own) for own in named] or significant:
        apart = scanned.linkage(peak.lead, leads) < LINKED if named else leads != peak.lead
        yield examine(scanned, trait, peak, leads[apart], kept)


def most_peaks(scanned: ScannedTrait) -> int:
    terms = scanned.model.plain.degrees_of_freedom // SAMPLES_PER_COMPONENT
    return min(max(terms // scanned.prepared.genome.coding.width, 1), peaks.MOST_PEAKS)


def tested_lods(
    genome: Genome, leads: Indices, loci: Indices, alone: Floats, beyond: Floats
) -> Floats:
    """Gives the LODs by which loci are tested, from those `alone` and those `beyond` the leads."""
    codes = genome.map.chromosomes.codes
    # Holding a locus elsewhere costs a little by chance, which must not lose a real peak.
    unrelated = ~np.isin(codes[loci], codes[leads]) & (beyond > alone / 2)
    return np.where(unrelated, np.maximum(alone, beyond), beyond)


def _significant(
    scanned: ScannedTrait, first: Profile, rescan: Callable[[Indices], Profile]
) -> list[Peak]:
    """Finds every signal that passes genome-wide, beyond those before it."""
    genome = scanned.prepared.genome

    def search(leads: Indices, among: Indices | None) -> peaks.Signals:
        loci = np.arange(len(genome)) if among is None else among[0]
        lods = first.lods[loci]
        if leads.size:
            beyond = rescan(leads[0]).lods if among is None else scanned.lods_beyond(leads[0], loci)
            lods = tested_lods(genome, leads[0], loci, lods, beyond)
        return peaks.Signals(*np.atleast_2d(loci, lods, p_fwer(first.maxima, lods)))

    contenders = peaks.CONTENDERS // (width := genome.coding.width)
    if len(genome) * width * len(scanned.tamed) <= ALL_CONTEND:
        contenders = len(genome)
    found = peaks.find_peaks(search, 1, genome.map.ranks, most_peaks(scanned), contenders)
    return [Peak(*peak) for peak in zip(*(part[0].tolist() for part in found), strict=True)]


def _distinct(scanned: ScannedTrait, found: list[Peak]) -> list[Peak]:
    """Leaves out the peaks that only refine an earlier one, as a flanking marker does."""
    kept: list[Peak] = []
    for peak in found:
        earlier = np.array([other.lead for other in kept])
        if not kept or scanned.linkage(peak.lead, earlier).max() < SAME_LOCUS:
            kept.append(peak)
    return kept


def _named_peak(
    scanned: ScannedTrait, profile: Profile, significant: list[Peak], loci: Indices
) -> Peak:
    ranks = scanned.prepared.genome.map.ranks[loci]
    lead = int(loci[peaks.highest(profile.lods[np.newaxis, loci], ranks).item()])
    lod = max([profile.lods[lead], *(peak.lod for peak in significant if peak.lead == lead)])
    return Peak(lead, lod, float(p_fwer(profile.maxima, lod)), is_named=True)
