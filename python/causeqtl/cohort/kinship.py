"""The kinship of a cohort: a matrix that was given, or one from its genotypes.

A kinship that includes a QTL's own SNPs absorbs part of its effect. So each chromosome is scanned
with the kinship of the others.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.checks.structure import CLEAR, Halves, agreement, structured_halves
from causeqtl.cohort.events import GenotypesAsBlocks, KinshipUsed
from causeqtl.cohort.panel import chromosome_numbers, draw_panel, evenly, standardised
from causeqtl.cohort.samples import Cohort
from causeqtl.data.loci import blocks
from causeqtl.data.relatedness import KinshipSource, Relatedness
from causeqtl.execution.runtime import one_blas_thread, threaded
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.relatives.downdating import WithoutPart
from causeqtl.stats.relatives.mixed_model import MixedModel, require_room

MOST_SNPS = 20_000
MARKERS_AT_ONCE = 128
MOST_PARTS = 30  # with more chromosomes or scaffolds than this, neighbours are left out together
MOST_CACHED_BYTES = 1 << 28  # of eigenvectors: 20 chromosomes of 1,200 samples
FEWEST_FOR_THREADS = 200  # samples
TRIED_SNPS = 200  # in each part of the genome, to estimate the inflation
_CAP = 3.841  # the 95% point of χ² with one degree of freedom
_CAPPED_MEAN = 0.913  # the mean of that χ², when it is capped at that point
_CAPPING_ROUNDS = 10
WHOLE = -1  # as the part to leave out, it means none; it is also that of a SNP with no chromosome


@dataclass
class Kinship:
    """A kinship gives the mixed model of the whole genome, or of all but one part of it."""

    plain: Adjustment  # for the covariates and the weights
    matrix: Floats | None  # up to a factor; if None, it is the cross-product of `genotypes`
    genotypes: Floats  # (SNPs, samples), standardised
    parts: Indices  # the part of the genome that each of those SNPs lies in
    leaves_out: bool = False  # a scan leaves out the part that it scans
    asked_for: bool = False  # by the user, and not by the structure in the genotypes
    tests_with_whole: bool = False  # a scan's peaks are tested with their own part kept in
    # Each part's share of the matrix, if that has more markers than `genotypes`.
    shares: Mapping[int, Floats] = field(default_factory=dict)
    samples: Indices | None = None  # if it is of only these of the samples that its arrays have
    _models: dict[int, MixedModel] = field(default_factory=dict)
    _downdated: dict[int, MixedModel] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        """Lets a worker redo the decompositions, which are larger than all else."""
        return vars(self) | {"_models": {}, "_downdated": {}}

    def for_scan(self, left_out: int) -> MixedModel:
        """Gives `model` or, among many samples, its equivalent without a new decomposition."""
        if left_out == WHOLE or self._can_keep_all:
            return self.model(left_out)
        model = self._downdated.get(left_out)
        if model is None:
            with one_blas_thread():
                left_out_snps = self.plain.rows(self._snps(self.parts == left_out))
            model = WithoutPart.of(self.model(), left_out_snps)
            self._downdated[left_out] = model
        return model

    @cached_property
    def _can_keep_all(self) -> bool:
        return _fits_in_cache(self.genotypes, self.parts)

    def model(self, left_out: int = WHOLE) -> MixedModel:
        """Gives the mixed model without one part. If memory is short, only the latest is kept."""
        model = self._models.get(left_out)
        if model is None:
            model = self._decomposed(left_out)
            if not self._can_keep_all:
                self._models = {WHOLE: self._models[WHOLE]} if WHOLE in self._models else {}
            self._models[left_out] = model
        return model

    def _decomposed(self, left_out: int) -> MixedModel:
        plain = self.plain
        excluded = (self.parts == left_out) & (left_out != WHOLE)
        if self.matrix is None:
            return MixedModel.of_genotypes(plain.scaled(self._snps(~excluded)), plain.design)
        with one_blas_thread():
            if self.shares and excluded.any():
                matrix = self.matrix - self.shares[left_out]
            else:
                left_out_snps = self.genotypes[excluded]
                matrix = self.matrix - left_out_snps.T @ left_out_snps
            if self.samples is not None:
                matrix = matrix[np.ix_(self.samples, self.samples)]
            # The weights scale both the rows and the columns.
            matrix = plain.scaled(plain.scaled(matrix).T).T
            return MixedModel.of_matrix(matrix, plain.design)

    def _snps(self, marked: Mask) -> Floats:
        snps = self.genotypes[marked]
        return snps if self.samples is None else snps[:, self.samples]

    def on(self, samples: Indices, plain: Adjustment) -> "Kinship":
        """Gives the kinship of some of the samples, which have an adjustment of their own."""
        return Kinship(
            plain=plain,
            matrix=self.matrix,
            genotypes=self.genotypes,
            parts=self.parts,
            leaves_out=self.leaves_out,
            asked_for=self.asked_for,
            shares=self.shares,
            samples=samples if self.samples is None else self.samples[samples],
        )

    def inflations(self, residuals: Floats, threads: int) -> Floats:
        """Gives the inflation λ of each trait's χ² tests, when each scan lacks its chromosome.

        If the other chromosomes have too few markers to describe the relatives, some confounding
        stays.
        """
        parts = np.setdiff1d(self.parts, WHOLE).tolist()
        snps_by_part = [
            self.plain.rows(evenly(self._snps(self.parts == part), TRIED_SNPS)) for part in parts
        ]
        if not self._can_keep_all:
            self.model()  # is decomposed here once, and not by each thread
        if residuals.shape[1] < FEWEST_FOR_THREADS:
            threads = 1

        def explained(part: int, snps: Floats, traits: Floats) -> Floats:
            return self.for_scan(part).explained(snps, traits)

        inflations = np.empty(len(residuals))
        for block in blocks(len(residuals), sum(map(len, snps_by_part))):
            traits = self.plain.rows(residuals[block])
            with threaded(threads) as thread_map:
                by_part = list(thread_map(explained, parts, snps_by_part, [traits] * len(parts)))
            chi_squares = [self.plain.degrees_of_freedom * shares for shares in by_part]
            inflations[block] = robust_inflations(chi_squares)
        return inflations

    def parts_of(self, cohort: Cohort, snps: Indices) -> Indices:
        """Gives the part of the genome to leave out, for each of the study's SNPs listed."""
        if not self.leaves_out:
            return np.full(len(snps), WHOLE)
        return _as_parts(chromosome_numbers(cohort.study.markers)[snps], cohort)


def robust_inflations(chi_squares_by_part: list[Floats]) -> Floats:
    """Estimates each trait's inflation from its χ² tests, which are (traits, SNPs) in each part.

    It is the median of the parts' means, since confounding raises all parts and real QTLs only
    some. Each test is capped too. The cap grows with the inflation, so the two are found in turns.
    """
    inflations = np.ones(len(chi_squares_by_part[0]))
    for _ in range(_CAPPING_ROUNDS):
        caps = _CAP * inflations[:, np.newaxis]
        means = [np.minimum(chi_squares, caps).mean(axis=1) for chi_squares in chi_squares_by_part]
        # Of only two parts, the median would be half the one with a QTL.
        second_highest = np.sort(means, axis=0)[-2]
        inflations = np.minimum(np.median(means, axis=0), second_highest) / _CAPPED_MEAN
    return inflations


def find_structure(cohort: Cohort, stated: Relatedness) -> tuple[Kinship | None, Halves | None]:
    """Gives a cohort's kinship, and the two halves of its genome if they show structure."""
    _, distinct = np.unique(cohort.genotypes, return_index=True)
    has_repeats = len(distinct) < len(cohort.rows)
    halves = None
    # A repeated genotype would pass for structure, so the distinct ones must show it too.
    if stated.source is not KinshipSource.NONE and (
        not has_repeats or structured_halves(cohort.panel.on_samples(distinct))
    ):
        halves = structured_halves(cohort.panel)
    kinship = _kinship(cohort, stated, halves)
    if kinship is None and has_repeats:
        kinship = _kinship_of_repeats(cohort, distinct)
    return kinship, halves


def _kinship_of_repeats(cohort: Cohort, distinct: Indices) -> Kinship:
    """Relates only the rows that share a genotype, which makes the genotype a random effect."""
    require_room(len(cohort.rows), len(distinct))
    cohort.events.append(GenotypesAsBlocks())
    indicators = (cohort.genotypes[distinct, np.newaxis] == cohort.genotypes).astype(float)
    return Kinship(cohort.adjustment, None, indicators, np.full(len(indicators), WHOLE))


def _kinship(cohort: Cohort, stated: Relatedness, halves: Halves | None) -> Kinship | None:
    """Gives the kinship that was stated, or that the `halves` call for by showing structure."""
    if stated.kinship is not None:
        return _given_kinship(cohort, stated.kinship)
    if stated.source is KinshipSource.NONE:
        return None
    if stated.source is not KinshipSource.IF_STRUCTURED:
        return _computed_kinship(cohort, structure=None)
    if halves is None:
        return None
    structure = agreement(halves, cohort.design)
    if structure < CLEAR:  # the covariates account for it
        return None
    return _computed_kinship(cohort, structure)


def _given_kinship(cohort: Cohort, study_matrix: Floats) -> Kinship:
    sample_count = len(cohort.rows)
    require_room(sample_count, sample_count)
    cohort.events.append(KinshipUsed(markers=None, structure=None))
    matrix = study_matrix[np.ix_(cohort.rows, cohort.rows)]
    no_genotypes = np.empty((0, sample_count))
    return Kinship(cohort.adjustment, matrix, no_genotypes, np.empty(0, np.intp))


def _computed_kinship(cohort: Cohort, structure: float | None) -> Kinship:
    """Computes the kinship from the genotypes.

    `structure` is the evidence that called for it, in standard errors, or None if the user did.
    """
    sample_count = len(cohort.rows)
    study_markers = len(cohort.study.snps)
    width = cohort.study.loci.coding.width
    require_room(sample_count, min(study_markers * width, MOST_SNPS))
    genotypes, chromosomes = _kinship_rows(cohort)
    parts = _as_parts(chromosomes, cohort)

    used_markers = len(genotypes) // width
    shares = {}
    matrix = None
    if width > 1 and used_markers < study_markers and _fits_in_cache(genotypes, parts):
        used_markers = study_markers
        shares = _founder_shares(cohort)
        matrix = np.asarray(sum(shares.values()))
    elif len(genotypes) >= sample_count:
        matrix = _cross_product(genotypes, cohort.runtime.threads)
    cohort.events.append(KinshipUsed(used_markers, structure))
    return Kinship(
        plain=cohort.adjustment,
        matrix=matrix,
        genotypes=genotypes,
        parts=parts,
        leaves_out=len(set(parts) - {WHOLE}) > 1,
        asked_for=structure is None,
        shares=shares,
    )


def _fits_in_cache(genotypes: Floats, parts: Indices) -> bool:
    """Says whether there is room to keep a set of eigenvectors for each part that is left out."""
    snp_count, sample_count = genotypes.shape
    bytes_per_part = 8 * sample_count * min(snp_count, sample_count)
    return bool(bytes_per_part * len(np.unique(parts)) <= MOST_CACHED_BYTES)


def _founder_shares(cohort: Cohort) -> dict[int, Floats]:
    """Sums the products of all founders' dosages in each part of the genome, as qtl2 does."""
    part_of_marker = _as_parts(chromosome_numbers(cohort.study.markers), cohort)

    def share(part: int) -> Floats:
        markers = np.flatnonzero(part_of_marker == part)
        total = np.zeros((len(cohort.rows), len(cohort.rows)))
        for piece in np.array_split(markers, math.ceil(len(markers) / MARKERS_AT_ONCE)):
            rows = _founder_rows(cohort, piece)
            total += rows.T @ rows
        return total

    parts = np.unique(part_of_marker).tolist()
    with threaded(cohort.runtime.threads) as thread_map:
        return dict(zip(parts, thread_map(share, parts), strict=True))


def _founder_rows(cohort: Cohort, markers: Indices) -> Floats:
    """Centres the founders' dosages without scaling them, so a rare founder weighs no more."""
    rows = mean_filled(cohort.study.loci.dosages(markers, cohort.rows))
    rows -= rows.mean(axis=1, keepdims=True)
    return rows


def _cross_product(rows: Floats, threads: int) -> Floats:
    """Sums the rows' outer products in fixed pieces, so that no digit depends on the threads."""
    pieces = np.array_split(rows, 4)
    with threaded(threads) as thread_map:
        return np.asarray(sum(thread_map(lambda piece: piece.T @ piece, pieces)))


def _kinship_rows(cohort: Cohort) -> tuple[Floats, Indices]:
    """Gives the (rows, samples) whose cross-product is the kinship, and each row's chromosome."""
    study = cohort.study
    if not study.loci.coding.by_founder:
        panel = draw_panel(study, cohort.rows, MOST_SNPS)
        return standardised(panel.dosages), panel.chromosomes
    founder_count = study.loci.coding.width
    markers = evenly(np.arange(len(study.snps)), MOST_SNPS // founder_count)
    chromosomes = chromosome_numbers(study.markers)[markers].repeat(founder_count)
    return _founder_rows(cohort, markers), chromosomes


def _as_parts(chromosomes: Indices, cohort: Cohort) -> Indices:
    """Gives the part of each numbered chromosome: itself, unless there are over MOST_PARTS."""
    chromosome_count = chromosome_numbers(cohort.study.markers).max() + 1
    parts = chromosomes * MOST_PARTS // max(chromosome_count, MOST_PARTS)
    return np.where(chromosomes < 0, WHOLE, parts)
