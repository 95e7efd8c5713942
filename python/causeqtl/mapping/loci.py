"""A trait's loci: found by the scan or named by the user, and then examined one by one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Indices
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.genome_map import LINKED, SAME_LOCUS
from causeqtl.data.traits import Trait
from causeqtl.execution.checkpoint import Checkpoint
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mapping.fine_mapping import ScannedTrait
from causeqtl.mapping.locus import Locus, Peak, examine
from causeqtl.mapping.named import named_loci
from causeqtl.mapping.pool import GenePool, tamed
from causeqtl.mapping.trait import NullModel, Profile, ScannedBlocks, scan_trait
from causeqtl.stats import peaks
from causeqtl.stats.error_rates import p_fwer

SHUFFLES = 1000
SAMPLES_PER_PEAK = 10  # the customary least for each term of a regression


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
) -> MappedTrait:
    """Maps one of the prepared traits: at the places named or else wherever it passes."""
    genome, trait = prepared.genome, prepared.traits[number]
    model = NullModel.of(prepared, prepared.phenotypes.values[number], seed)
    named = [named_loci(genome, name, pool.placement.reach) for name in at or ()]

    def scan(leads: Indices) -> Profile:
        saved = checkpoint(f"trait{len(leads)}", ScannedBlocks(), trait.name)
        return scan_trait(genome, model, leads, 0 if len(leads) else shuffles, engine, saved)

    profile = scan(np.empty(0, np.intp))
    given = trait.values[np.newaxis, prepared.cohort.rows]
    (values,) = given if trait.levels else tamed(prepared, given)
    scanned, loci = ScannedTrait(prepared, pool, model, values, profile.lods), list[Locus]()
    with one_blas_thread():
        significant = _distinct(scanned, _significant(scanned, profile, scan))
        leads = np.array([peak.lead for peak in significant], dtype=np.intp)
        chosen = [_named_peak(scanned, profile, significant, own) for own in named] or significant
        with engine.runtime.stage("Judging the genes") as stage:
            for peak in chosen:
                stage.report(len(loci) / len(chosen))
                apart = scanned.linkage(peak.lead, leads) < LINKED if named else leads != peak.lead
                loci.append(examine(scanned, trait, peak, leads[apart]))
    return MappedTrait(trait, scanned, profile, loci)


def _significant(
    scanned: ScannedTrait, first: Profile, rescan: Callable[[Indices], Profile]
) -> list[Peak]:
    """Finds every signal that passes genome-wide, beyond those before it."""
    genome, model = scanned.prepared.genome, scanned.model
    codes, width = genome.map.chromosomes.codes, genome.coding.width

    def search(leads: Indices, among: Indices | None) -> peaks.Signals:
        loci = np.arange(len(genome)) if among is None else among[0]
        lods = alone = first.lods[loci]
        if leads.size:
            lods = rescan(leads[0]).lods if among is None else scanned.lods_beyond(leads[0], loci)
            # Holding a locus elsewhere costs a little by chance, which must not lose a real peak.
            unrelated = ~np.isin(codes[loci], codes[leads[0]]) & (lods > alone / 2)
            lods = np.where(unrelated, np.maximum(alone, lods), lods)
        return peaks.Signals(*np.atleast_2d(loci, lods, p_fwer(first.maxima, lods)))

    most = np.clip(
        model.plain.degrees_of_freedom // (SAMPLES_PER_PEAK * width), 1, peaks.MOST_PEAKS
    )
    found = peaks.find_peaks(search, 1, genome.map.ranks, most, peaks.CONTENDERS // width)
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
    return Peak(lead, lod, float(p_fwer(profile.maxima, lod)))
