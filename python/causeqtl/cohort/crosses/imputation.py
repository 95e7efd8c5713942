"""A cross's expected dosages at its markers and between them (Haley and Knott 1992)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.cohort import events
from causeqtl.cohort.crosses.distances import MOST_MISFIT, genetic_gaps, point_counts
from causeqtl.cohort.crosses.inheritance import Inheritance, inheritance
from causeqtl.cohort.crosses.linkage import strays
from causeqtl.cohort.crosses.recognition import Chromosome, Cross
from causeqtl.cohort.samples import Cohort
from causeqtl.data.loci import MISSING_CALL, Values, as_calls, as_dosages
from causeqtl.stats.hidden_markov import NOT_TWO, NOT_ZERO, genotype_probabilities

# Of more markers than this on a chromosome, the model takes one in each bin of so many cM.
MOST_MARKERS, BIN = 250, 0.5
NO_SITE = -1


@dataclass(frozen=True)
class Imputed:
    """These are the expected dosages at some sites, and the site of each of a genome's loci."""

    dosages: NDArray[np.float32]  # (sites, samples)
    unseen: Floats  # by site: the share of the genotype's variance that those do not show
    sites: Indices  # by locus, or NO_SITE
    borrowed: Mask  # by locus: it keeps its own calls, and only its missing ones follow its site
    positions: Floats  # by locus: of a point between markers, and NaN for a marker
    samples: Indices  # among the study's
    heterozygous: NDArray[np.float32]  # (sites, samples) probabilities; no rows unless asked for

    def take(self, loci: Indices) -> "Imputed":
        return replace(
            self,
            sites=self.sites[loci],
            borrowed=self.borrowed[loci],
            positions=self.positions[loci],
        )

    def on(self, samples: Indices) -> "Imputed":
        """Keeps these of the study's samples."""
        if len(samples) == len(self.samples):
            return self
        columns = self.samples.searchsorted(samples)
        dosages, heterozygous = (
            own.take(columns, axis=1) for own in (self.dosages, self.heterozygous)
        )
        return replace(self, dosages=dosages, heterozygous=heterozygous, samples=samples)

    def completed(self, values: Values, loci: Indices | slice) -> Values:
        """Puts the expected dosages in place of these loci's calls, which are (loci, samples)."""
        sites, borrowed = self.sites[loci], self.borrowed[loci]
        if (sites == NO_SITE).all():
            return values
        dosages = self.dosages[sites]
        dosages[borrowed] = _predicted(values[borrowed], dosages[borrowed])
        dosages[sites == NO_SITE] = as_dosages(values[sites == NO_SITE])
        return dosages

    def left_unseen(self, untyped: Floats) -> Floats:
        """Gives each locus's unseen share of variance, from the share that its calls leave."""
        own = self.unseen[self.sites] * np.where(self.borrowed, untyped, 1)
        return np.where(self.sites == NO_SITE, untyped, own)


def _predicted(calls: Values, guides: NDArray[np.float32]) -> NDArray[np.float32]:
    """Fills each row's missing calls by regression on its guide, whichever allele that counts."""
    missing = np.flatnonzero(~(calls < MISSING_CALL))
    rows, own, at_missing = (
        missing // calls.shape[1],
        calls.astype(np.float32),
        guides.flat[missing],
    )
    own.flat[missing] = guides.flat[missing] = 0
    count = np.maximum(calls.shape[1] - np.bincount(rows, minlength=len(calls)), 1)
    mean, centre = own.sum(axis=1) / count, guides.sum(axis=1) / count
    variances = np.einsum("vn,vn->v", guides, guides) / count - centre**2
    slopes = (np.einsum("vn,vn->v", guides, own) / count - centre * mean) / variances.clip(1e-3)
    own.flat[missing] = (mean[rows] + slopes[rows] * (at_missing - centre[rows])).clip(0, 2)
    return own


class _Sites(NamedTuple):
    """Each array has an entry for each site of a chromosome."""

    rows: Indices  # of the nearest marker, whose allele the dosages count
    positions: Floats  # NaN at a marker
    dosages: NDArray[np.float32]
    unseen: Floats
    heterozygous: NDArray[np.float32]


def impute(
    cohort: Cohort, cross: Cross, rows: Indices, between: bool, dominance: bool = False
) -> tuple[Indices, Imputed | None]:
    """Imputes the loci at these `rows` of the study's SNPs, and adds any points `between` them.

    It returns the rows of all the loci: a point has that of its nearest marker.
    """
    site_of = np.full(len(cohort.study.snps), NO_SITE)
    borrowed, parts, first = np.zeros(len(site_of), bool), list[_Sites](), 0
    for chromosome in cross.chromosomes:
        guides = _guides(chromosome, cross.scale)
        if (sites := _sites(cohort, cross, chromosome, np.unique(guides), between)) is None:
            continue
        markers = np.flatnonzero(np.isnan(sites.positions))
        site_of[sites.rows[markers]] = first + markers
        follows = (guides != np.arange(len(guides))) & (chromosome.missing > 0)
        site_of[followers := chromosome.rows[follows]] = site_of[chromosome.rows[guides[follows]]]
        borrowed[followers] = site_of[followers] != NO_SITE
        parts.append(sites if dominance else sites._replace(heterozygous=sites.dosages[:0]))
        first += len(sites.rows)
    if not parts:
        return rows, None
    sites = _Sites._make(map(np.concatenate, zip(*parts, strict=True)))
    points = np.flatnonzero(~np.isnan(sites.positions))
    chain = cross.chain
    cohort.events.append(
        events.GenotypesImputed(
            chain.dosages, chain.expansion, cross.declared, cross.trusted, len(points)
        )
    )
    return np.r_[rows, sites.rows[points]], Imputed(
        sites.dosages,
        sites.unseen,
        np.r_[site_of[rows], points],
        np.r_[borrowed[rows], np.zeros(len(points), bool)],
        np.r_[np.full(len(rows), np.nan), sites.positions[points]],
        cohort.rows,
        sites.heterozygous,
    )


def _guides(chromosome: Chromosome, scale: float) -> Indices:
    """Gives each marker the one that stands for it: itself, or the most complete of its bin."""
    if len(chromosome.rows) <= MOST_MARKERS:
        return np.arange(len(chromosome.rows))
    bins = np.maximum.accumulate(chromosome.places) * scale // BIN
    return np.lexsort((chromosome.missing, bins))[bins.searchsorted(bins)]


def _sites(
    cohort: Cohort, cross: Cross, chromosome: Chromosome, used: Indices, between: bool
) -> _Sites | None:
    """Runs the model over the `used` markers, unless they are complete and need no points."""
    samples = len(cohort.rows)

    def mapped() -> Floats:
        return np.abs(np.diff(chromosome.places[used])) * cross.scale

    wide = between and point_counts(cross, MOST_MISFIT * mapped(), samples).any()
    if not wide and not chromosome.missing.any():
        return None
    calls = _calls(cohort, chromosome.rows[used])
    in_place = ~strays(calls)
    used, inherited = used[in_place], inheritance(cohort, cross, chromosome.name, calls[in_place])
    gaps, positions = genetic_gaps(cross, inherited, mapped()), chromosome.positions[used]
    # Wrong calls stretch a dense map, which gains nothing from points.
    counts = point_counts(cross, np.minimum(gaps, MOST_MISFIT * mapped()), samples)
    counts *= between & (np.diff(positions) > 0)
    if not counts.any() and not chromosome.missing.any():
        return None

    markers = np.r_[0, np.cumsum(counts + 1)]
    along = np.interp(np.arange(markers[-1] + 1), markers, np.arange(len(markers)))
    nearest, calls = np.ceil(along - 0.5).astype(np.intp), inherited.calls
    padded = np.full((len(along), samples), MISSING_CALL, np.int8)
    padded[markers] = calls
    steps = np.repeat(gaps / (counts + 1), counts + 1)
    (dosages, heterozygous), unseen = _expected(replace(inherited, calls=padded), steps)
    dosages *= inherited.signs[nearest, np.newaxis]
    dosages += inherited.offsets[nearest, np.newaxis]
    positions = np.interp(along, np.arange(len(markers)), positions)
    positions[markers] = np.nan
    return _Sites(
        chromosome.rows[used[nearest]], positions, dosages.clip(0, 2), unseen, heterozygous
    )


def _calls(cohort: Cohort, rows: Indices) -> Calls:
    """Reads (markers, samples), with the partly informative calls of dominant markers."""
    study = cohort.study
    calls = as_calls(study.loci.stored(rows, np.arange(len(study.samples)))).copy()
    if study.cross and (own := np.isin((partial := study.cross.partial).markers, rows)).any():
        markers = rows.argsort()[np.sort(rows).searchsorted(partial.markers[own])]
        calls[markers, partial.samples[own]] = np.where(partial.excluded[own], NOT_TWO, NOT_ZERO)
    return calls.take(cohort.rows, axis=1)


def _expected(inherited: Inheritance, gaps: Floats) -> tuple[NDArray[np.float32], Floats]:
    """Gives (2, sites, samples): the dosages, and the probabilities of heterozygotes.

    It also gives the share of each site's variance that is left unseen.
    """
    expected = np.empty((2, *inherited.calls.shape), np.float32)
    hidden, shown = np.zeros((2, len(inherited.calls)))
    for number in np.unique(inherited.members):
        chain, samples = inherited.chains[number], np.flatnonzero(inherited.members == number)
        calls, values = inherited.calls.take(samples, axis=1), np.array(chain.dosages, float)
        probabilities = genotype_probabilities(chain, calls, gaps)
        means, heterozygous = values @ probabilities, (values == 1) @ probabilities
        hidden += (values**2 @ probabilities - means**2).sum(axis=1)
        shown += means.var(axis=1) * len(samples)
        # A call that the design rules out, such as an inbred line's heterozygote, may yet be true.
        for call in {0, 1, 2}.difference(chain.dosages):
            means[calls == call], heterozygous[calls == call] = call, call == 1
        expected[:, :, samples] = means, heterozygous
    return expected, (hidden / np.maximum(hidden + shown, 1e-12)).clip(0, 1)
