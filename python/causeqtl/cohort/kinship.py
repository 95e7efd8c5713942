"""The kinship of a cohort: a matrix that was given, or one from its genotypes.

A kinship that includes a QTL's own SNPs absorbs part of its effect. So each chromosome is scanned
with the kinship of the others.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.checks.structure import CLEAR, Halves, agreement, structured_halves
from causeqtl.cohort.events import GenotypesAsBlocks, KinshipUsed
from causeqtl.cohort.panel import chromosome_numbers, draw_panel, evenly, standardised
from causeqtl.cohort.samples import Cohort
from causeqtl.data.relatedness import KinshipSource, Relatedness
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.mixed_model import MixedModel, require_room
from causeqtl.stats.scan import Scan

MOST_SNPS = 20_000
MOST_PARTS = 30  # further chromosomes, or scaffolds, are left out together
MOST_CACHED_BYTES = 1 << 27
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
    _models: dict[int, MixedModel] = field(default_factory=dict)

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
                    matrix = self.plain.scaled(self.plain.scaled(self.matrix - own.T @ own).T).T
                    model = MixedModel.of_matrix(matrix, self.plain.design)
            if len(self._models) * model.directions.nbytes > MOST_CACHED_BYTES:
                self._models = {}
            self._models[left_out] = model
        return model

    def on(self, samples: Indices, plain: Adjustment) -> "Kinship":
        """Gives the kinship of some of the samples, which have an adjustment of their own."""
        matrix = None if self.matrix is None else self.matrix[np.ix_(samples, samples)]
        genotypes = self.genotypes[:, samples]
        return Kinship(plain, matrix, genotypes, self.parts, self.leaves_out, self.asked_for)

    def inflation(self, residual: Floats) -> float:
        """Gives the inflation λ of a trait's χ² tests, when each scan lacks its chromosome.

        If the other chromosomes have too few markers to describe the relatives, some confounding
        stays. The chromosome with the most signal does not count, as a real QTL may be there.
        """
        by_part = []
        for part in sorted(set(self.parts) - {WHOLE}):
            adjustment = self.plain.with_kinship(self.model(part), residual[np.newaxis])
            snps = adjustment.unit(evenly(self.genotypes[self.parts == part], TRIED_SNPS))
            explained = Scan(adjustment.unit(residual[np.newaxis])).explained(snps[:, np.newaxis])
            by_part.append(adjustment.degrees_of_freedom * explained[:, 0])
        squares, factor = np.concatenate(sorted(by_part, key=np.mean)[:-1]), 1.0
        for _ in range(10):
            factor = np.minimum(squares, _CAP * factor).mean() / _MEAN_BELOW_CAP
        return float(factor)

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
    products = _products(genotypes, cohort.runtime.threads) if len(genotypes) >= samples else None
    several = len(set(parts) - {WHOLE}) > 1
    cohort.events.append(KinshipUsed(len(genotypes) // cohort.study.loci.coding.width, strength))
    return Kinship(cohort.adjustment, products, genotypes, parts, several, not unasked)


def _products(rows: Floats, threads: int) -> Floats:
    """Sums the rows' outer products in fixed parts, so that no digit depends on the threads."""
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        return np.asarray(sum(pool.map(lambda part: part.T @ part, np.array_split(rows, 4))))


def _kinship_rows(cohort: Cohort) -> tuple[Floats, Indices]:
    """Gives the (rows, samples) whose products are the kinship, and each row's chromosome."""
    study = cohort.study
    if not study.loci.coding.by_founder:
        panel = draw_panel(study, cohort.rows, MOST_SNPS)
        return standardised(panel.dosages), panel.chromosomes
    # The share of the genome from the same founder, so a rare founder weighs no more than others.
    markers = evenly(np.arange(len(study.snps)), MOST_SNPS // study.loci.coding.width)
    dosages = pd.DataFrame(study.loci.dosages(markers, cohort.rows).T)
    chromosomes = chromosome_numbers(study.markers)[markers].repeat(study.loci.coding.width)
    return (dosages - dosages.mean()).fillna(0).to_numpy().T, chromosomes


def _folded(chromosomes: Indices, cohort: Cohort) -> Indices:
    count = max(chromosome_numbers(cohort.study.markers).max() + 1, MOST_PARTS)
    return np.where(chromosomes < 0, WHOLE, chromosomes * MOST_PARTS // count)
