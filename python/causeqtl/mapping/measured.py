"""The locus of a measured trait: its interval, its variants and their likelihoods."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, among, union
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.panel import evenly
from causeqtl.data.genome_map import LINKED
from causeqtl.mapping.candidates import is_placed
from causeqtl.mapping.denoising import denoised
from causeqtl.mapping.intervals import Location, locate
from causeqtl.mapping.locus import Locus, Peak
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.sides import LayerSides, TraitSide
from causeqtl.mediation.likelihoods import locus_probability, variant_log_likelihoods
from causeqtl.stats.scan import lod

# So many of the nearest variants, and of the strongest, are tested for LD with the lead.
MOST_TRIED = 1500
# Founders are costly, so fewer of their nearest markers are tested. Their strongest are too, but
# not those below this share of the peak's LOD less a margin, which lie far outside its interval.
NEAREST_OF_FOUNDERS = 50
FAR_BELOW_SHARE = 0.7
FAR_BELOW_MARGIN = 3
# A locus's variants reach this many times as far beyond its interval as its candidates do.
VARIANT_REACH = 1.2
# They are thinned to so many genotypes, but not to fewer variants than the second limit.
MOST_GENOTYPES = 1 << 22
FEWEST_AFTER_THINNING = 500


class PlacedPeak(NamedTuple):
    """A placed peak has its interval, and the variants that are in LD with its lead."""

    peak: Peak
    location: Location
    linked: Indices  # the variants that can be the trait's
    correlated: Indices  # those, and any others that are more like the lead than by chance


def place_peak(trait: TraitSide, peak: Peak, lods: Floats) -> PlacedPeak:
    """Finds the interval around a peak. The scan's `lods` say which variants are worth testing."""
    side = trait.side
    tried = _worth_testing(side.genome, lods, peak.lead)
    linkage = side.linkage(peak.lead, tried, trait.tested)
    is_linked = (linkage >= LINKED) | (tried == peak.lead)
    linked = tried[is_linked]

    explained = side.explained(trait.tested_row, linked)[:, 0]
    linked_lods = lod(explained, side.adjustment.degrees_of_freedom)
    location = locate(side.genome, peak.lead, linked, linked_lods)

    # Without LD, n r² is χ² on the locus's columns, and exceeds this about once in a thousand.
    by_chance = 8 + 2 * side.genome.coding.width
    correlated = tried[is_linked | (linkage * len(trait.tested) > by_chance)]
    return PlacedPeak(peak, location, linked, correlated)


def measured_locus(
    trait: TraitSide, placed: PlacedPeak, lods: Floats, pool: GenePool, layers: Sequence[LayerSides]
) -> Locus:
    """Makes the locus at a placed peak. The layers serve only to take noise out of the trait."""
    side = trait.side
    variants = _variants(side.genome, pool, placed, lods)
    is_linked = among(variants, placed.linked)
    responses = np.concatenate([trait.tamed_row, denoised(trait, placed.peak.lead, layers)])
    explained, of_denoised = side.explained(responses, variants[is_linked]).T
    degrees_of_freedom = side.adjustment.degrees_of_freedom

    log_likelihoods = np.full(len(variants), -np.inf)
    log_likelihoods[is_linked] = variant_log_likelihoods(of_denoised, degrees_of_freedom)
    probability = locus_probability(
        explained, len(variants), degrees_of_freedom, side.genome.coding.rank, placed.peak.p_fwer
    )
    return Locus(placed.peak.lead, placed.location, variants, log_likelihoods, probability)


def _worth_testing(genome: Genome, lods: Floats, lead: int) -> Indices:
    """Lists a lead, and the nearest and the strongest variants on its chromosome."""
    genome_map = genome.map
    chromosome = genome_map.beside(lead)
    has_one_column = genome.cohort.study.loci.coding.width == 1
    if has_one_column and len(chromosome) <= MOST_TRIED:
        return np.sort(chromosome)
    distances = np.abs(genome_map.positions[chromosome] - genome_map.positions[lead])
    rows_apart = np.abs(genome_map.rows[chromosome] - genome_map.rows[lead])
    nearest = np.lexsort((rows_apart, distances))[:MOST_TRIED]
    strongest = np.argsort(-lods[chromosome], kind="stable")[:MOST_TRIED]
    if not has_one_column:
        nearest = nearest[:NEAREST_OF_FOUNDERS]
        far_below = FAR_BELOW_SHARE * lods[lead] - FAR_BELOW_MARGIN
        strongest = strongest[lods[chromosome[strongest]] > far_below]
    return union(chromosome[nearest], chromosome[strongest], [lead])


def _variants(genome: Genome, pool: GenePool, placed: PlacedPeak, lods: Floats) -> Indices:
    """Lists the variants at which the trait's cause, or a candidate's eQTL, may lie."""
    lead = placed.peak.lead
    near = placed.correlated
    if is_placed(genome, pool, lead):
        chromosome = genome.map.beside(lead)
        positions = genome.map.positions[chromosome]
        start, end = placed.location.span
        margin = VARIANT_REACH * pool.surroundings.reach
        near = chromosome[(positions >= start - margin) & (positions <= end + margin)]

    genotypes_per_variant = genome.coding.width * len(genome.cohort.rows)
    most = max(MOST_GENOTYPES // genotypes_per_variant, FEWEST_AFTER_THINNING)
    correlated = placed.correlated[among(placed.correlated, np.sort(near))]
    strongest = correlated[np.argsort(-lods[correlated], kind="stable")[: most // 4]]
    return union(evenly(near, most), strongest, placed.location.credible, [lead])
