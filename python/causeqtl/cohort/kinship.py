"""The kinship of a cohort: a matrix that was given, or one from its genotypes.

A kinship that includes a QTL's own SNPs absorbs part of its effect. So each chromosome is scanned
with the kinship of the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices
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
MOST_PARTS = 30  # further chromosomes, or scaffolds, are left out together
MOST_CACHED_BYTES = 1 << 28  # of eigenvectors: 20 chromosomes of 1,200 samples
FEWEST_FOR_THREADS = 200  # samples
TRIED_SNPS = 200  # of each part, for the inflation
_CAP, _MEAN_BELOW_CAP = 3.841, 0.913  # the 95% point of χ², and its mean when capped there
WHOLE = -1  # the part to leave out for none; and that of a SNP without a chromosome


@dataclass
class Kinship:
    """A kinship gives the mixed model of the whole genome, or of all but one part of it."""

    plain: Adjustment  # for the covariates and the weights
    matrix: Floats | None  # up to a factor; else it is the products of `genotypes`
    genotypes: Floats  # (SNPs, samples), standardised
    parts: Indices  # of the genome, for each of those
    leaves_out: bool = False
    asked_for: bool = False
    # Each part's share of the matrix, if that has more markers than `genotypes`.
    shares: Mapping[int, Floats] = field(default_factory=dict)
    _models: dict[int, MixedModel] = field(default_factory=dict)
    _downdated: dict[int, MixedModel] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        """Lets a worker redo the decompositions, which are larger than all else."""
        return vars(self) | {"_models": {}, "_downdated": {}}

    def for_scan(self, left_out: int) -> MixedModel:
        """Gives `model` or, among many samples, its equivalent without a new decomposition."""
        if left_out == WHOLE or self._can_keep_all:
            return self.model(left_out)
        if (model := self._downdated.get(left_out)) is None:
            with one_blas_thread():
                snps = self.plain.rows(self.genotypes[self.parts == left_out])
            self._downdated[left_out] = model = WithoutPart.of(self.model(), snps)
        return model

    @cached_property
    def _can_keep_all(self) -> bool:
        return _fits_in_cache(self.genotypes, self.parts)

    def model(self, left_out: int = WHOLE) -> MixedModel:
        if (model := self._models.get(left_out)) is None:
            excluded = (self.parts == left_out) & (left_out != WHOLE)
            if self.matrix is None:
                model = MixedModel.of_genotypes(
                    self.plain.scaled(self.genotypes[~excluded]), self.plain.design
                )
            else:
                own = self.genotypes[excluded]
                with one_blas_thread():
                    share = self.shares[left_out] if self.shares and len(own) else own.T @ own
                    matrix = self.plain.scaled(self.plain.scaled(self.matrix - share).T).T
                    model = MixedModel.of_matrix(matrix, self.plain.design)
            if not self._can_keep_all:
                self._models = {WHOLE: self._models[WHOLE]} if WHOLE in self._models else {}
            self._models[left_out] = model
        return model

    def on(self, samples: Indices, plain: Adjustment) -> "Kinship":
        """Gives the kinship of some of the samples, which have an adjustment of their own."""
        pairs, genotypes = np.ix_(samples, samples), self.genotypes[:, samples]
        matrix = None if self.matrix is None else self.matrix[pairs]
        shares = {part: own[pairs] for part, own in self.shares.items()}
        return Kinship(
            plain, matrix, genotypes, self.parts, self.leaves_out, self.asked_for, shares
        )

    def inflations(self, residuals: Floats, threads: int) -> Floats:
        """Gives the inflation λ of each trait's χ² tests, when each scan lacks its chromosome.

        If the other chromosomes have too few markers to describe the relatives, some confounding
        stays. The chromosome with the most signal does not count, as a real QTL may be there.
        """
        parts, factors = np.setdiff1d(self.parts, WHOLE).tolist(), np.ones((len(residuals), 1))
        snps = [self.plain.rows(evenly(self.genotypes[self.parts == p], TRIED_SNPS)) for p in parts]
        labels = np.repeat(np.arange(len(parts)), list(map(len, snps)))
        if not self._can_keep_all:
            self.model()  # once, for all threads
        for block in blocks(len(residuals), len(labels)):
            traits = [self.plain.rows(residuals[block])] * len(parts)
            with threaded(threads if residuals.shape[1] >= FEWEST_FOR_THREADS else 1) as each:
                by_part = list(
                    each(lambda p, x, y: self.for_scan(p).explained(x, y), parts, snps, traits)
                )
            kept = labels != np.argmax([own.mean(axis=1) for own in by_part], axis=0)[:, np.newaxis]
            squares = self.plain.degrees_of_freedom * np.hstack(by_part) * kept
            for _ in range(10):
                capped = np.minimum(squares, _CAP * factors[block]).sum(axis=1) / kept.sum(axis=1)
                factors[block, 0] = capped / _MEAN_BELOW_CAP
        return factors[:, 0]

    def parts_of(self, cohort: Cohort, snps: Indices) -> Indices:
        """Gives the part of the genome to leave out, for each of the study's SNPs listed."""
        return np.where(
            self.leaves_out, _folded(chromosome_numbers(cohort.study.markers)[snps], cohort), WHOLE
        )


def find_structure(cohort: Cohort, stated: Relatedness) -> tuple[Kinship | None, Halves | None]:
    """Gives a cohort's kinship, and the two halves of its genome if they show structure."""
    firsts = np.unique(cohort.genotypes, return_index=True)[1]
    repeated, halves = len(firsts) < len(cohort.rows), None
    if stated.source is not KinshipSource.NONE and (
        not repeated or structured_halves(cohort.panel.on_samples(firsts))
    ):
        halves = structured_halves(cohort.panel)
    if (kinship := _kinship(cohort, stated, halves)) is None and repeated:
        require_room(len(cohort.rows), len(firsts))
        cohort.events.append(GenotypesAsBlocks())
        members = 1.0 * (cohort.genotypes[firsts, np.newaxis] == cohort.genotypes)
        kinship = Kinship(cohort.adjustment, None, members, np.full(len(members), WHOLE))
    return kinship, halves


def _kinship(cohort: Cohort, stated: Relatedness, halves: Halves | None) -> Kinship | None:
    """Gives the kinship that was stated, or that the `halves` call for by showing structure."""
    samples, design = len(cohort.rows), cohort.design
    if stated.kinship is not None:
        require_room(samples, samples)
        cohort.events.append(KinshipUsed(None, None))
        matrix = stated.kinship[np.ix_(cohort.rows, cohort.rows)]
        return Kinship(cohort.adjustment, matrix, np.empty((0, samples)), np.empty(0, np.intp))
    strength = None
    if stated.source is KinshipSource.NONE:
        return None
    unasked = stated.source is KinshipSource.IF_STRUCTURED
    if unasked and (halves is None or (strength := agreement(halves, design)) < CLEAR):
        return None

    require_room(samples, min(len(cohort.study.snps) * cohort.study.loci.coding.width, MOST_SNPS))
    genotypes, chromosomes = _kinship_rows(cohort)
    parts = _folded(chromosomes, cohort)
    width, shares, products = cohort.study.loci.coding.width, {}, None
    markers = len(genotypes) // width
    if width > 1 and markers < len(cohort.study.snps) and _fits_in_cache(genotypes, parts):
        shares, markers = _shares(cohort), len(cohort.study.snps)
        products = np.asarray(sum(shares.values()))
    elif len(genotypes) >= samples:
        products = _products(genotypes, cohort.runtime.threads)
    several = len(set(parts) - {WHOLE}) > 1
    cohort.events.append(KinshipUsed(markers, strength))
    return Kinship(cohort.adjustment, products, genotypes, parts, several, not unasked, shares)


def _fits_in_cache(genotypes: Floats, parts: Indices) -> bool:
    """Says whether there is room for the eigenvectors without each part."""
    snps, samples = genotypes.shape
    return bool(8 * samples * min(snps, samples) * len(set(parts)) <= MOST_CACHED_BYTES)


def _shares(cohort: Cohort) -> dict[int, Floats]:
    """Sums the products of all founders' dosages in each part of the genome, as qtl2 does."""
    parts = _folded(chromosome_numbers(cohort.study.markers), cohort)

    def share(part: int) -> Floats:
        markers = np.flatnonzero(parts == part)
        pieces = np.array_split(markers, -(-len(markers) // MARKERS_AT_ONCE))
        return np.asarray(
            sum(rows.T @ rows for rows in (_founder_rows(cohort, own) for own in pieces))
        )

    with threaded(cohort.runtime.threads) as each:
        return dict(zip(listed := np.unique(parts).tolist(), each(share, listed), strict=True))


def _founder_rows(cohort: Cohort, markers: Indices) -> Floats:
    """Centres the founders' dosages without scaling them, so a rare founder weighs no more."""
    rows = mean_filled(cohort.study.loci.dosages(markers, cohort.rows))
    return np.asarray(np.subtract(rows, rows.mean(axis=1, keepdims=True), out=rows))


def _products(rows: Floats, threads: int) -> Floats:
    """Sums the rows' outer products in fixed parts, so that no digit depends on the threads."""
    with threaded(threads) as each:
        return np.asarray(sum(each(lambda part: part.T @ part, np.array_split(rows, 4))))


def _kinship_rows(cohort: Cohort) -> tuple[Floats, Indices]:
    """Gives the (rows, samples) whose products are the kinship, and each row's chromosome."""
    study = cohort.study
    if not study.loci.coding.by_founder:
        panel = draw_panel(study, cohort.rows, MOST_SNPS)
        return standardised(panel.dosages), panel.chromosomes
    markers = evenly(np.arange(len(study.snps)), MOST_SNPS // study.loci.coding.width)
    chromosomes = chromosome_numbers(study.markers)[markers].repeat(study.loci.coding.width)
    return _founder_rows(cohort, markers), chromosomes


def _folded(chromosomes: Indices, cohort: Cohort) -> Indices:
    count = max(chromosome_numbers(cohort.study.markers).max() + 1, MOST_PARTS)
    return np.where(chromosomes < 0, WHOLE, chromosomes * MOST_PARTS // count)
