"""Whether a cohort is a cross of two parents, of which kind, and whether its map can be trusted.

In a cross both alleles are common, their frequencies change smoothly along a chromosome, and
linkage decays as in a Markov chain. People and diverse panels have none of these properties.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices
from causeqtl.cohort.checks.sex import SEX_CHROMOSOMES
from causeqtl.cohort.crosses.linkage import correlations, shares
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.samples import Cohort
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.loci import MISSING_CALL
from causeqtl.stats.hidden_markov import Chain

INTERCROSS, BACKCROSS, HAPLOID = Chain((0, 1, 2)), Chain((0, 1)), Chain((0, 2))
SELFED, SIBLING_MATED = Chain((0, 2), expansion=2), Chain((0, 2), expansion=6)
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
FEWEST_PAIRS = 5
# These limits are for medians over the markers. Chance alone gives 0.67 standard errors.
LEAST_LINKAGE, MOST_UNEVEN = 2.5, 1.5  # in standard errors
MOST_DISTORTION = 0.1  # of an allele's frequency from ½, beyond its standard error
MOST_MEMORY = 0.1  # the excess of correlation across a marker that 2.5% of wrong calls would give
MOST_STRETCH = 1.6  # of a map that is trusted; that of R/qtl's hyper is 1.4 times too short


class Chromosome(NamedTuple):
    """A chromosome lists its markers in order. Each array has an entry for each of them."""

    name: str
    rows: Indices  # of the study's SNPs
    positions: Floats
    places: Floats  # on the genetic map if there is one, or else the positions
    missing: Indices  # calls


@dataclass(frozen=True)
class Cross:
    """A cross has the chain of its autosomes, and the scale of its map."""

    chain: Chain
    chromosomes: list[Chromosome]
    typed: Floats  # by sample: the share of the markers that it has calls at
    declared: bool  # by its file
    trusted: bool  # its genetic map fits the calls
    scale: float  # centimorgans for each unit of the chromosomes' places

    @property
    def rows(self) -> Indices:
        return np.concatenate([chromosome.rows for chromosome in self.chromosomes])


def find_cross(cohort: Cohort, snps: Indices, missing: Indices) -> Cross | None:
    """Recognises a cross from these of the study's SNPs, whose `missing` calls go by all SNPs."""
    study = cohort.study
    if study.loci.coding.by_founder:
        return None
    chromosomes, genetic = _chromosomes(cohort, snps, missing)
    autosomes = [own for own in chromosomes if own.name not in SEX_CHROMOSOMES] or chromosomes
    probes, places = list[Calls](), list[Floats]()
    for own in autosomes:
        called = len(cohort.rows) - own.missing
        chosen = evenly(np.flatnonzero(called >= np.median(called) / 2), PROBES)
        if (calls := study.loci.stored(own.rows[chosen], cohort.rows)).dtype != np.int8:
            return None
        probes.append(calls.view(np.int8))
        places.append(own.places[chosen])
    if not probes:
        return None
    declared = DECLARED.get(study.cross.kind or "") if study.cross else None
    chain = declared or _likeliest_chain(np.vstack(probes))
    if not declared and not (_segregates(chain, probes) and _decays(probes)):
        return None

    typed = (np.vstack(probes) < MISSING_CALL).mean(axis=0)
    cross = Cross(chain, chromosomes, typed, bool(declared), genetic, float(genetic))
    # Only a genetic map shows by how much inbreeding has expanded the recombination.
    lines = [HAPLOID, SELFED, SIBLING_MATED] * (genetic and not declared and chain.gametes == 1)
    chains = [own._replace(dosages=chain.dosages) for own in lines] or [chain]
    linkage, gaps = _telling_pairs(probes, places)
    if not len(gaps):
        return cross
    scales = np.array([np.median(own.centimorgans(linkage) / gaps) for own in chains])
    misfits = np.abs(np.log(scales)) / np.log(MOST_STRETCH)
    best = 0 if chain == BACKCROSS and misfits[0] < 1 else misfits.argmin()
    if genetic and misfits[best] < 1:
        return replace(cross, chain=chains[best])
    return replace(cross, trusted=False, scale=float(scales[0]))


def _chromosomes(cohort: Cohort, snps: Indices, missing: Indices) -> tuple[list[Chromosome], bool]:
    """Lists the chromosomes, and says whether their places are in centimorgans."""
    where, chromosomes = GenomeMap.of(cohort.study.markers, snps), []
    for name, loci in where.by_chromosome().items():
        rows, positions = snps[loci], where.positions[loci]
        chromosomes.append(Chromosome(name, rows, positions, positions, missing[rows]))
    on_map = []
    for own in chromosomes if where.unit != "cM" else []:
        places = cohort.study.centimorgans[own.rows]
        if (known := ~np.isnan(places)).mean() < 0.5:
            return chromosomes, False
        places = np.where(known, places, np.interp(own.places, own.places[known], places[known]))
        on_map.append(own._replace(places=places))
    return on_map or chromosomes, True


def _likeliest_chain(calls: Calls) -> Chain:
    (zero, one, two), _ = shares(calls)
    # Halfway between what the kinds have: ½ or no heterozygotes, and ¼ or none of a homozygote.
    if np.median(one) < 1 / 4:
        return HAPLOID
    return BACKCROSS if np.median(np.minimum(zero, two)) < 1 / 8 else INTERCROSS


def _segregates(chain: Chain, probes: list[Calls]) -> bool:
    """Says whether genotypes have Mendel's frequencies, or else ones that change smoothly."""
    excess, uneven, impossible = [], [], []
    for calls in probes:
        (zero, one, two), called = shares(calls)
        distortion = np.abs(one - 0.5 if chain == BACKCROSS else (two - zero) / 2)
        excess.append(distortion - 0.5 / np.sqrt(np.maximum(called, 1) * chain.gametes))
        impossible.append(np.minimum(zero, two) * (chain == BACKCROSS))
        # Frequencies differ only by the recombinants, and by the samples that lack a call.
        linkage, both = correlations(calls, 1)
        unshared = 1 - both / np.maximum(np.maximum(called[1:], called[:-1]), 1)
        changed = (1 - np.abs(linkage)) / 2 + unshared / 2 + 1 / calls.shape[1]
        errors = np.sqrt(changed / np.maximum(both, 1) / chain.gametes)
        uneven.append(np.abs(np.diff(distortion)) / errors)
    if sum(map(len, uneven)) < FEWEST_PAIRS:
        return False
    return (
        _median(excess) <= MOST_DISTORTION
        and _median(uneven) <= MOST_UNEVEN
        and _median(impossible) <= MOST_MEMORY / 4
    )


def _decays(probes: list[Calls]) -> bool:
    """Says whether neighbours are linked, and markers farther apart only through those between."""
    linked, memory, scores, variances = [], [], [], []
    for calls in probes:
        (near, count), (across, _) = correlations(calls, 1), correlations(calls, 2)
        through = near[1:] * near[:-1]
        linked.append(np.abs(near))
        scores.append(np.abs(near) * np.sqrt(count))
        memory.append((across - through) * np.sign(through))
        variances.append((1 - near**2) / np.maximum(count, 1))
    error = np.sqrt(_median(variances) / max(sum(map(len, memory)), 1))
    # Ancestry links the markers of different chromosomes just as well.
    apart = np.abs(correlations(np.array([calls[0] for calls in probes]), 1)[0])
    return (
        _median(scores) >= LEAST_LINKAGE
        and abs(_median(memory)) <= MOST_MEMORY + 2 * error
        and _median([apart]) < _median(linked) / 2 + 2 * np.sqrt(_median(variances))
    )


def _telling_pairs(probes: list[Calls], places: list[Floats]) -> tuple[Floats, Floats]:
    """Gives the correlations and distances of the pairs of markers that best show a map's scale.

    Wrong calls distort the closer ones, and chance the farther.
    """
    lags = [
        (calls, own, lag) for calls, own in zip(probes, places, strict=True) for lag in (1, 3, 9)
    ]
    linkage = np.abs(np.concatenate([correlations(calls, lag)[0] for calls, _, lag in lags]))
    gaps = np.abs(np.concatenate([own[lag:] - own[:-lag] for _, own, lag in lags]))
    usable = (gaps > 0) & (linkage > 0) & (linkage < 1)
    telling = usable & (linkage > 0.3) & (linkage < 0.8)
    chosen = telling if telling.sum() >= FEWEST_PAIRS else usable
    return linkage[chosen], gaps[chosen]


def _median(parts: list[Floats]) -> float:
    values = np.concatenate(parts)
    return float(np.median(values)) if len(values) else 0.0
