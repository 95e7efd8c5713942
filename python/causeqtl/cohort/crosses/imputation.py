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

# On a chromosome with more markers than this, the hidden Markov model takes one in each bin.
MOST_MARKERS = 250
BIN = 0.5  # centimorgans
NO_SITE = -1


@dataclass(frozen=True)
class Imputed:
    """Holds the expected dosages at some sites, and the site of each of a genome's loci.

    A site is a marker that the hidden Markov model was run on, or a point between two of those.
    """

    dosages: NDArray[np.float32]  # (sites, samples)
    unseen: Floats  # by site: the share of the genotype's variance that the dosages do not show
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

    def on(self, samples: Indices, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """Keeps these of the study's samples, of some rows of dosages or probabilities."""
        if len(samples) == len(self.samples):
            return rows
        return rows.take(self.samples.searchsorted(samples), axis=1)

    def completed(self, values: Values, loci: Indices | slice, samples: Indices) -> Values:
        """Puts the expected dosages in place of these loci's calls, which are (loci, samples)."""
        sites = self.sites[loci]
        without_site = sites == NO_SITE
        if without_site.all():
            return values
        borrowed = self.borrowed[loci]
        dosages = self.on(samples, self.dosages[sites])
        if borrowed.any():
            dosages[borrowed] = _predicted(values[borrowed], dosages[borrowed])
        if without_site.any():
            dosages[without_site] = as_dosages(values[without_site])
        return dosages

    def left_unseen(self, untyped: Floats) -> Floats:
        """Gives each locus's unseen share of variance, from the share that its calls leave."""
        after_imputing = self.unseen[self.sites] * np.where(self.borrowed, untyped, 1)
        return np.where(self.sites == NO_SITE, untyped, after_imputing)


def _predicted(calls: Values, guides: NDArray[np.float32]) -> NDArray[np.float32]:
    """Fills each row's missing calls by regression on its guide, whichever allele that counts.

    The `guides` are overwritten.
    """
    sample_count = calls.shape[1]
    missing = np.flatnonzero(~(calls < MISSING_CALL))  # a missing dosage is NaN
    missing_rows = missing // sample_count
    guides_at_missing = guides.flat[missing]
    dosages = calls.astype(np.float32)

    # With zeros at the missing calls, each sum runs over the samples that have a call.
    dosages.flat[missing] = 0
    guides.flat[missing] = 0
    called = np.maximum(sample_count - np.bincount(missing_rows, minlength=len(calls)), 1)
    means = dosages.sum(axis=1) / called
    guide_means = guides.sum(axis=1) / called
    guide_variances = np.einsum("vn,vn->v", guides, guides) / called - guide_means**2
    covariances = np.einsum("vn,vn->v", guides, dosages) / called - guide_means * means
    slopes = covariances / guide_variances.clip(1e-3)  # a guide that hardly varies predicts little

    guide_deviations = guides_at_missing - guide_means[missing_rows]
    predictions = means[missing_rows] + slopes[missing_rows] * guide_deviations
    dosages.flat[missing] = predictions.clip(0, 2)
    return dosages


class _Sites(NamedTuple):
    """The sites of a chromosome, with an entry or a row for each in every array."""

    rows: Indices  # of the nearest marker, whose allele the dosages count
    positions: Floats  # NaN at a marker
    dosages: NDArray[np.float32]
    unseen: Floats
    heterozygous: NDArray[np.float32]


def impute(
    cohort: Cohort, cross: Cross, rows: Indices, adds_points: bool, dominance: bool = False
) -> tuple[Indices, Imputed | None]:
    """Imputes the loci at these `rows` of the study's SNPs, and may add points between them.

    It returns the rows of all the loci: a point has that of its nearest marker.
    """
    site_of_snp = np.full(len(cohort.study.snps), NO_SITE)
    borrowed = np.zeros(len(cohort.study.snps), bool)
    by_chromosome: list[_Sites] = []
    first_site = 0
    for chromosome in cross.chromosomes:
        guides = _guides(chromosome, cross.scale)
        sites = _sites(cohort, cross, chromosome, np.unique(guides), adds_points)
        if sites is None:
            continue
        marker_sites = np.flatnonzero(np.isnan(sites.positions))
        site_of_snp[sites.rows[marker_sites]] = first_site + marker_sites

        # A marker that the model skipped takes its missing calls from its guide's site.
        follows = (guides != np.arange(len(guides))) & (chromosome.missing > 0)
        followers = chromosome.rows[follows]
        site_of_snp[followers] = site_of_snp[chromosome.rows[guides[follows]]]
        borrowed[followers] = site_of_snp[followers] != NO_SITE

        if not dominance:
            sites = sites._replace(heterozygous=sites.dosages[:0])
        by_chromosome.append(sites)
        first_site += len(sites.rows)
    if not by_chromosome:
        return rows, None

    all_sites = _Sites._make(map(np.concatenate, zip(*by_chromosome, strict=True)))
    points = np.flatnonzero(~np.isnan(all_sites.positions))
    cohort.events.append(
        events.GenotypesImputed(
            cross.chain.dosages, cross.chain.expansion, cross.declared, cross.trusted, len(points)
        )
    )
    imputed = Imputed(
        dosages=all_sites.dosages,
        unseen=all_sites.unseen,
        sites=np.concatenate([site_of_snp[rows], points]),
        borrowed=np.concatenate([borrowed[rows], np.zeros(len(points), bool)]),
        positions=np.concatenate([np.full(len(rows), np.nan), all_sites.positions[points]]),
        samples=cohort.rows,
        heterozygous=all_sites.heterozygous,
    )
    return np.concatenate([rows, all_sites.rows[points]]), imputed


def _guides(chromosome: Chromosome, scale: float) -> Indices:
    """Gives each marker the one that stands for it: itself, or the most complete of its bin."""
    if len(chromosome.rows) <= MOST_MARKERS:
        return np.arange(len(chromosome.rows))
    bins = np.maximum.accumulate(chromosome.places) * scale // BIN
    most_complete_first = np.lexsort((chromosome.missing, bins))
    bin_starts = bins.searchsorted(bins)
    return most_complete_first[bin_starts]


def _sites(
    cohort: Cohort, cross: Cross, chromosome: Chromosome, markers: Indices, adds_points: bool
) -> _Sites | None:
    """Runs the model over these of a chromosome's markers, unless there is nothing to impute."""
    sample_count = len(cohort.rows)
    is_complete = not chromosome.missing.any()
    # The map alone may show that no gap needs a point, and then no call has to be read.
    widest_gaps = MOST_MISFIT * _mapped_gaps(cross, chromosome, markers)
    may_need_points = adds_points and point_counts(cross, widest_gaps, sample_count).any()
    if is_complete and not may_need_points:
        return None

    calls = _calls(cohort, chromosome.rows[markers])
    in_place = ~strays(calls)
    kept = markers[in_place]
    inherited = inheritance(cohort, cross, chromosome.name, calls[in_place])
    mapped_gaps = _mapped_gaps(cross, chromosome, kept)
    gaps = genetic_gaps(cross, inherited, mapped_gaps)
    positions = chromosome.positions[kept]

    points_per_gap = np.zeros(len(gaps), np.intp)
    if adds_points:
        # Wrong calls stretch a dense map, which gains nothing from points.
        credible_gaps = np.minimum(gaps, MOST_MISFIT * mapped_gaps)
        wanted = point_counts(cross, credible_gaps, sample_count)
        points_per_gap = np.where(np.diff(positions) > 0, wanted, 0)
    if is_complete and not points_per_gap.any():
        return None
    sites = _imputed_sites(inherited, chromosome.rows[kept], positions, gaps, points_per_gap)
    if not cross.declared:
        _restore_calls(sites, calls[in_place])
    return sites


def _restore_calls(sites: _Sites, calls: Calls) -> None:
    """Puts the markers' calls back in place of their expected dosages.

    A call that the model takes for an error may instead show that the kind of cross was misjudged.
    """
    at_markers = np.isnan(sites.positions)
    called = calls < MISSING_CALL
    sites.dosages[at_markers] = np.where(called, calls, sites.dosages[at_markers])
    sites.heterozygous[at_markers] = np.where(called, calls == 1, sites.heterozygous[at_markers])


def _mapped_gaps(cross: Cross, chromosome: Chromosome, markers: Indices) -> Floats:
    """Gives the centimorgans between these successive markers, by the map."""
    return np.abs(np.diff(chromosome.places[markers])) * cross.scale


def _imputed_sites(
    inherited: Inheritance, rows: Indices, positions: Floats, gaps: Floats, points_per_gap: Indices
) -> _Sites:
    """Puts points into the gaps between the markers at these `rows`, and imputes every site."""
    steps_per_gap = points_per_gap + 1
    marker_sites = np.r_[0, np.cumsum(steps_per_gap)]
    site_count = marker_sites[-1] + 1
    marker_numbers = np.arange(len(marker_sites))
    # A site halfway between the markers 3 and 4 has the number 3.5.
    site_numbers = np.interp(np.arange(site_count), marker_sites, marker_numbers)
    nearest = np.ceil(site_numbers - 0.5).astype(np.intp)

    site_calls = np.full((site_count, len(inherited.members)), MISSING_CALL, np.int8)
    site_calls[marker_sites] = inherited.calls
    steps = np.repeat(gaps / steps_per_gap, steps_per_gap)
    dosages, heterozygous, unseen = _expected(replace(inherited, calls=site_calls), steps)
    # Each site counts the allele that its nearest marker counts in the input.
    dosages *= inherited.signs[nearest, np.newaxis]
    dosages += inherited.offsets[nearest, np.newaxis]

    site_positions = np.interp(site_numbers, marker_numbers, positions)
    site_positions[marker_sites] = np.nan
    return _Sites(rows[nearest], site_positions, dosages.clip(0, 2), unseen, heterozygous)


def _calls(cohort: Cohort, rows: Indices) -> Calls:
    """Reads (markers, samples), with the partly informative calls of dominant markers."""
    study = cohort.study
    calls = as_calls(study.loci.stored(rows, np.arange(len(study.samples)))).copy()
    if study.cross:
        partial = study.cross.partial
        wanted = np.isin(partial.markers, rows)
        markers = rows.argsort()[np.sort(rows).searchsorted(partial.markers[wanted])]
        partial_calls = np.where(partial.excluded[wanted], NOT_TWO, NOT_ZERO)
        calls[markers, partial.samples[wanted]] = partial_calls
    return calls.take(cohort.rows, axis=1)


class _Expected(NamedTuple):
    dosages: NDArray[np.float32]  # (sites, samples)
    heterozygous: NDArray[np.float32]  # (sites, samples) probabilities
    unseen: Floats  # the share of each site's variance that the dosages do not show


def _expected(inherited: Inheritance, gaps: Floats) -> _Expected:
    """Runs the hidden Markov model of each chain on the samples that follow it."""
    dosages = np.empty(inherited.calls.shape, np.float32)
    heterozygous = np.empty(inherited.calls.shape, np.float32)
    unseen_squares = np.zeros(len(inherited.calls))
    seen_squares = np.zeros(len(inherited.calls))
    for number in np.unique(inherited.members):
        chain = inherited.chains[number]
        samples = np.flatnonzero(inherited.members == number)
        calls = inherited.calls.take(samples, axis=1)
        genotypes = np.array(chain.dosages, float)
        probabilities = genotype_probabilities(chain, calls, gaps)
        means = genotypes @ probabilities
        heterozygosities = (genotypes == 1) @ probabilities
        expected_counts = probabilities.sum(axis=2)  # (sites, genotypes)
        squares_of_means = np.einsum("sn,sn->s", means, means)
        unseen_squares += expected_counts @ genotypes**2 - squares_of_means
        seen_squares += squares_of_means - (expected_counts @ genotypes) ** 2 / len(samples)
        # A call that the design rules out, such as an inbred line's heterozygote, may yet be true.
        for call in {0, 1, 2}.difference(chain.dosages):
            has_call = calls == call
            means[has_call] = call
            heterozygosities[has_call] = call == 1
        dosages[:, samples] = means
        heterozygous[:, samples] = heterozygosities
    unseen = unseen_squares / np.maximum(unseen_squares + seen_squares, 1e-12)
    return _Expected(dosages, heterozygous, unseen.clip(0, 1))
