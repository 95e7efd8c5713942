"""Whether a cohort is a cross of two parents, of which kind, and whether its map can be trusted.

In a cross both alleles are common, their frequencies change smoothly along a chromosome, and
linkage decays as in a Markov chain. People and diverse panels have none of these properties. A
cross of more parents can have them at most markers, but not at nearly all.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices
from causeqtl.cohort.checks.sex import SEX_CHROMOSOMES
from causeqtl.cohort.crosses.linkage import genotype_shares, linkage_at
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.samples import Cohort
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.loci import MISSING_CALL
from causeqtl.stats.hidden_markov import Chain

INTERCROSS = Chain((0, 1, 2))
BACKCROSS = Chain((0, 1))
HAPLOID = Chain((0, 2))
SELFED = Chain((0, 2), expansion=2)
SIBLING_MATED = Chain((0, 2), expansion=6)
DECLARED = {  # by qtl2's names
    "f2": INTERCROSS,
    "ail": INTERCROSS,
    "bc": BACKCROSS,
    "dh": HAPLOID,
    "haploid": HAPLOID,
    "riself": SELFED,
    "risib": SIBLING_MATED,
}
PROBES = 40  # the markers of each chromosome that are examined: a few centimorgans apart
FEWEST_PAIRS = 5  # of markers, to judge by
# These limits are for medians over the markers. Chance alone gives 0.67 standard errors.
LEAST_LINKAGE = 2.5  # the correlation of neighbours, in standard errors
MOST_UNEVEN = 1.5  # the change in frequency between neighbours, in standard errors
MOST_DISTORTION = 0.1  # of an allele's frequency from ½, beyond its standard error
MOST_WRONG = 0.025  # the share of the calls that may be errors
MOST_MEMORY = 4 * MOST_WRONG  # the excess of correlation across a marker that those would give
# Faulty markers may make this share of neighbours unlike. A four-way cross has about four in nine.
MOST_UNLIKE = 1 / 8
MOST_STRETCH = 1.6  # of a map that is trusted; that of R/qtl's hyper is 1.4 times too short


class Chromosome(NamedTuple):
    """A chromosome lists its markers in order. Each array has an entry for each of them."""

    name: str
    rows: Indices  # of the study's SNPs
    positions: Floats
    places: Floats  # on the genetic map if there is one, or else the positions
    missing: Indices  # the number of missing calls


@dataclass(frozen=True)
class Cross:
    """A cross has the Markov chain of its autosomes, and the scale of its map."""

    chain: Chain
    chromosomes: list[Chromosome]
    typed: Floats  # by sample: the share of the markers that it has calls at
    declared: bool  # its file states its kind
    trusted: bool  # its genetic map fits the calls
    scale: float  # centimorgans for each unit of the chromosomes' places

    @property
    def rows(self) -> Indices:
        return np.concatenate([chromosome.rows for chromosome in self.chromosomes])


class _Probes(NamedTuple):
    """Probes are the markers of one chromosome on which a cross is recognised."""

    calls: Calls  # (markers, samples)
    places: Floats


def find_cross(cohort: Cohort, snps: Indices, missing: Indices) -> Cross | None:
    """Recognises a cross from these of the study's SNPs.

    `missing` has the number of missing calls for every SNP of the study.
    """
    study = cohort.study
    if study.loci.coding.by_founder:
        return None
    chromosomes, in_centimorgans = _chromosomes(cohort, snps, missing)
    probes = _read_probes(cohort, chromosomes)
    if not probes:
        return None
    calls = np.vstack([chromosome.calls for chromosome in probes])
    chain = DECLARED.get(study.cross.kind or "") if study.cross else None
    is_declared = chain is not None
    if chain is None:
        chain = _likeliest_chain(calls)
        is_a_cross = _segregates(chain, probes) and _decays(probes)
        if not (is_a_cross and _has_one_chain(probes) and _neighbours_are_alike(probes)):
            return None
    cross = Cross(
        chain=chain,
        chromosomes=chromosomes,
        typed=(calls < MISSING_CALL).mean(axis=0),
        declared=is_declared,
        trusted=in_centimorgans,
        scale=1.0 if in_centimorgans else 0.0,
    )
    return _fitted_to_map(cross, probes, in_centimorgans)


def _chromosomes(cohort: Cohort, snps: Indices, missing: Indices) -> tuple[list[Chromosome], bool]:
    """Lists the chromosomes, and says whether their places are in centimorgans."""
    genome_map = GenomeMap.of(cohort.study.markers, snps)
    chromosomes = []
    for name, loci in genome_map.by_chromosome().items():
        rows = snps[loci]
        positions = genome_map.positions[loci]
        chromosomes.append(Chromosome(name, rows, positions, positions, missing[rows]))
    if genome_map.unit == "cM":
        return chromosomes, True

    on_genetic_map = []
    for chromosome in chromosomes:
        centimorgans = cohort.study.centimorgans[chromosome.rows]
        known = ~np.isnan(centimorgans)
        if known.mean() < 0.5:
            return chromosomes, False
        positions = chromosome.positions
        interpolated = np.interp(positions, positions[known], centimorgans[known])
        places = np.where(known, centimorgans, interpolated)
        on_genetic_map.append(chromosome._replace(places=places))
    return on_genetic_map, True


def _read_probes(cohort: Cohort, chromosomes: list[Chromosome]) -> list[_Probes]:
    """Reads well-typed markers along each autosome. It gives none unless all are hard calls."""
    autosomes = [chromosome for chromosome in chromosomes if chromosome.name not in SEX_CHROMOSOMES]
    probes = []
    for chromosome in autosomes or chromosomes:
        called = len(cohort.rows) - chromosome.missing
        chosen = evenly(np.flatnonzero(called >= np.median(called) / 2), PROBES)
        calls = cohort.study.loci.stored(chromosome.rows[chosen], cohort.rows)
        if calls.dtype != np.int8:
            return []
        probes.append(_Probes(calls.view(np.int8), chromosome.places[chosen]))
    return probes


def _likeliest_chain(calls: Calls) -> Chain:
    """Tells the kind of cross from the usual shares of the genotypes."""
    shares = genotype_shares(calls)
    # Halfway between what the kinds have: ½ or no heterozygotes, and ¼ or none of a homozygote.
    if np.median(shares.one) < 1 / 4:
        return HAPLOID
    if np.median(shares.rarer_homozygote) < 1 / 8:
        return BACKCROSS
    return INTERCROSS


def _segregates(chain: Chain, probes: list[_Probes]) -> bool:
    """Says whether genotypes have about Mendel's frequencies, which change smoothly."""
    excess_distortions = []
    frequency_steps = []
    rarer_homozygotes = []
    for calls, _ in probes:
        shares = genotype_shares(calls)
        if chain == BACKCROSS:
            distortions = np.abs(shares.one - 0.5)
        else:
            distortions = np.abs((shares.two - shares.zero) / 2)
        standard_errors = 0.5 / np.sqrt(np.maximum(shares.called, 1) * chain.gametes)
        excess_distortions.append(distortions - standard_errors)
        step_errors = _step_errors(calls, shares.called, chain)
        frequency_steps.append(np.abs(np.diff(distortions)) / step_errors)
        rarer_homozygotes.append(shares.rarer_homozygote)
    if sum(map(len, frequency_steps)) < FEWEST_PAIRS:
        return False
    # A backcross has only one of the homozygotes, so the other must be as rare as wrong calls.
    if chain == BACKCROSS and _median(rarer_homozygotes) > MOST_WRONG:
        return False
    return (
        _median(excess_distortions) <= MOST_DISTORTION and _median(frequency_steps) <= MOST_UNEVEN
    )


def _step_errors(calls: Calls, called: Indices, chain: Chain) -> Floats:
    """Gives the standard error of the change in allele frequency between neighbouring markers.

    Their frequencies differ only by the recombinants, and by the samples that lack a call.
    """
    adjacent = linkage_at(calls, 1)
    recombinant = (1 - np.abs(adjacent.correlations)) / 2
    unshared = 1 - adjacent.samples / np.maximum(np.maximum(called[1:], called[:-1]), 1)
    changed = recombinant + unshared / 2 + 1 / calls.shape[1]
    return np.asarray(np.sqrt(changed / np.maximum(adjacent.samples, 1) / chain.gametes))


def _decays(probes: list[_Probes]) -> bool:
    """Says whether neighbours are linked, and markers farther apart only through those between."""
    strengths = []
    z_scores = []
    variances = []
    memories = []  # the correlation across a marker, beyond what passes through it
    for calls, _ in probes:
        adjacent, samples = linkage_at(calls, 1)
        strengths.append(np.abs(adjacent))
        z_scores.append(np.abs(adjacent) * np.sqrt(samples))
        variances.append((1 - adjacent**2) / np.maximum(samples, 1))
        across = linkage_at(calls, 2).correlations
        through = adjacent[1:] * adjacent[:-1]
        memories.append((across - through) * np.sign(through))
    variance = _median(variances)
    memory_error = np.sqrt(variance / max(sum(map(len, memories)), 1))

    # Ancestry would link the markers of different chromosomes just as well as neighbours.
    first_markers = np.array([chromosome.calls[0] for chromosome in probes])
    between_chromosomes = np.abs(linkage_at(first_markers, 1).correlations)
    return (
        _median(z_scores) >= LEAST_LINKAGE
        and abs(_median(memories)) <= MOST_MEMORY + 2 * memory_error
        and _median([between_chromosomes]) < _median(strengths) / 2 + 2 * np.sqrt(variance)
    )


def _has_one_chain(probes: list[_Probes]) -> bool:
    """Says whether linkage passes through at least three quarters of the markers.

    In a four-way cross a marker shows the mother's meioses, the father's or both, and linkage goes
    round one that shows other meioses than its neighbours. That is so for four markers in nine,
    which a median would miss.
    """
    excesses = []
    for calls, _ in probes:
        adjacent = linkage_at(calls, 1).correlations
        across, samples = linkage_at(calls, 2)
        standard_errors = np.sqrt((1 - across**2) / np.maximum(samples, 1))
        excesses.append(np.abs(across - adjacent[1:] * adjacent[:-1]) - standard_errors)
    bypassed = np.concatenate(excesses) > MOST_MEMORY
    return bool(bypassed.sum() <= len(bypassed) / 4)


def _neighbours_are_alike(probes: list[_Probes]) -> bool:
    """Says whether nearly all neighbours show the same meioses, which even a sparse map tells.

    In a four-way cross, a marker that shows both parents' meioses has three genotypes, and one that
    shows one parent's has two. A mother's marker is not linked to a father's at all.
    """
    differ_in_genotypes = []
    strengths = []
    upper_bounds = []  # of those correlations
    for calls, _ in probes:
        rarer = genotype_shares(calls).rarer_homozygote
        has_three = rarer > 1 / 8
        has_two = rarer <= MOST_WRONG
        differ_in_genotypes.append(has_three[1:] & has_two[:-1] | has_two[1:] & has_three[:-1])
        correlations, samples = linkage_at(calls, 1)
        strengths.append(np.abs(correlations))
        upper_bounds.append(np.abs(correlations) + 1 / np.sqrt(np.maximum(samples, 1)))
    # A wide gap unlinks neighbours too, so only those that are at most the usual gap apart count.
    gaps = np.concatenate([np.abs(np.diff(places)) for _, places in probes])
    are_unlinked = np.concatenate(upper_bounds) < _median(strengths) / 2
    are_near = gaps <= np.median(gaps)
    shares = np.concatenate(differ_in_genotypes).mean(), are_unlinked[are_near].mean()
    return bool(max(shares) <= MOST_UNLIKE)


def _fitted_to_map(cross: Cross, probes: list[_Probes], in_centimorgans: bool) -> Cross:
    """Trusts a genetic map if the linkage fits it, and otherwise estimates the map's scale."""
    correlations, distances = _telling_pairs(probes)
    if not len(distances):
        return cross
    chains = [cross.chain]
    # Only a genetic map shows by how much inbreeding has expanded the recombination.
    if in_centimorgans and not cross.declared and cross.chain.gametes == 1:
        dosages = cross.chain.dosages
        chains = [chain._replace(dosages=dosages) for chain in (HAPLOID, SELFED, SIBLING_MATED)]
    scales = np.array([np.median(chain.centimorgans(correlations) / distances) for chain in chains])
    misfits = np.abs(np.log(scales)) / np.log(MOST_STRETCH)  # a map fits if this is below 1
    # What looks like a backcross is taken for one, and not for inbred lines, if that fits at all.
    best = 0 if cross.chain == BACKCROSS and misfits[0] < 1 else misfits.argmin()
    if in_centimorgans and misfits[best] < 1:
        return replace(cross, chain=chains[best])
    return replace(cross, trusted=False, scale=float(scales[0]))


def _telling_pairs(probes: list[_Probes]) -> tuple[Floats, Floats]:
    """Gives the correlations and distances of the pairs of markers that best show a map's scale.

    Wrong calls distort the closer pairs, and chance the farther ones.
    """
    correlation_parts = []
    distance_parts = []
    for calls, places in probes:
        for lag in (1, 3, 9):
            correlation_parts.append(linkage_at(calls, lag).correlations)
            distance_parts.append(places[lag:] - places[:-lag])
    correlations = np.abs(np.concatenate(correlation_parts))
    distances = np.abs(np.concatenate(distance_parts))
    usable = (distances > 0) & (correlations > 0) & (correlations < 1)
    telling = usable & (correlations > 0.3) & (correlations < 0.8)
    chosen = telling if telling.sum() >= FEWEST_PAIRS else usable
    return correlations[chosen], distances[chosen]


def _median(parts: list[Floats]) -> float:
    """Gives the median over all chromosomes' values, or 0 if there are none."""
    values = np.concatenate(parts)
    return float(np.median(values)) if len(values) else 0.0
