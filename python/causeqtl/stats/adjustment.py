"""The adjustment of genotypes and responses for covariates, relatedness and other loci."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices
from causeqtl.data.coding import DOSAGE, Coding
from causeqtl.stats.design import Design
from causeqtl.stats.relatives.mixed_model import MixedModel

_DEPENDENT = 1e-10  # a column is explained if this share of its squares is left


class Projected(NamedTuple):
    """Loci that are adjusted in all that depends on neither the heritability nor the loci held."""

    matrices: np.ndarray  # (loci, columns, samples)
    floors: Floats  # by locus: a direction with a smaller sum of squares is empty
    wanted: Indices | None = None  # if only these of the loci count

    @property
    def loci(self) -> int:
        return len(self.matrices if self.wanted is None else self.wanted)

    def take(self, loci: Indices | slice) -> "Projected":
        """Keeps some of the loci, without copying them."""
        if self.wanted is not None:
            return Projected(self.matrices, self.floors, self.wanted[loci])
        if isinstance(loci, slice):
            return Projected(self.matrices[loci], self.floors[loci])
        return Projected(self.matrices, self.floors, loci)


@dataclass(frozen=True)
class Adjustment:
    """An adjustment leaves rows in which ordinary least squares is generalised least squares.

    It weighs the samples, removes the covariates, whitens for the kinship, and removes any loci
    that are held fixed. If it `rotates`, its rows stay in the coordinates of the kinship's
    eigenvectors. Their products are the same, and whitening is only a factor for each coordinate.
    """

    design: Design  # of the weighted samples
    model: MixedModel | None = None
    heritability: float = 0.0
    held: Floats = field(default_factory=lambda: np.empty((0, 0)))  # orthonormal, adjusted rows
    scales: Floats | None = None  # the square roots of the samples' weights
    rotates: bool = False

    @classmethod
    def weighted(cls, design: Design, weights: Floats | None) -> "Adjustment":
        """Adjusts for a design alone, by weighted least squares if there are weights."""
        if weights is None:
            return cls(design)
        scales = np.sqrt(weights)
        # Weighted families have no plain mean to subtract, so they become ordinary terms.
        family_indicators = np.unique(design.families)[:, np.newaxis] == design.groups
        terms = np.vstack([design.basis, family_indicators])
        orthonormal, _ = np.linalg.qr((terms * scales).T)
        no_families = design.families[:0]
        return cls(Design(np.ascontiguousarray(orthonormal.T), no_families), scales=scales)

    def with_kinship(self, model: MixedModel | None, values: Floats) -> "Adjustment":
        """Takes the one heritability that best fits these complete (responses, samples)."""
        if model is None:
            return self
        return replace(self, model=model, heritability=model.heritability(self.rows(values)))

    def rotating(self) -> "Adjustment":
        """Gives the same adjustment, which `rotates` if it can. Nothing may be held yet."""
        return replace(self, rotates=True) if self.model and self.model.is_complete else self

    @property
    def axes(self) -> Floats | None:
        """Gives the directions that its rows lie along, or None if those are the samples."""
        return self.model.directions if self.model and self.rotates else None

    def rotated(self, rows: Floats) -> Floats:
        """Turns (rows, samples) into the coordinates that adjusted rows have."""
        return self.model.along(rows) if self.model and self.rotates else rows

    def on_samples(self, rows: Floats) -> Floats:
        """Undoes `rotated`, so that each column is a sample again."""
        return self.model.on_samples(rows) if self.model and self.rotates else rows

    def scaled(self, values: Floats) -> Floats:
        """Multiplies (rows, samples) by the square roots of the weights."""
        return values if self.scales is None else values * self.scales

    def unscaled(self, values: Floats) -> Floats:
        return values if self.scales is None else values / self.scales

    @cached_property
    def degrees_of_freedom(self) -> int:
        return self.design.degrees_of_freedom - len(self.held)

    def rows(self, values: Floats) -> Floats:
        """Adjusts (rows, samples). A missing value counts as the mean."""
        return self.finished(self.projected(values[:, np.newaxis]).matrices[:, 0])

    def finished(self, projected_rows: Floats) -> Floats:
        """Takes the steps of `rows` that remain after `projected`."""
        rows = self._whitened(projected_rows)
        if self._shrinkage is not None:
            rows = rows * self._shrinkage
        if len(self.held):
            rows = rows - rows @ self.held.T @ self.held
        return rows

    def _whitened(self, rows: Floats) -> Floats:
        """Whitens projected rows. Rotated rows must still be multiplied by `_shrinkage`."""
        if self.model is None:
            return rows
        whiten = self.model.corrected if self.rotates else self.model.whitened
        return whiten(rows, self.heritability)

    @cached_property
    def _shrinkage(self) -> Floats | None:
        return self.model.shrinkage(self.heritability) if self.model and self.rotates else None

    def unit(self, values: Floats) -> Floats:
        """Adjusts (rows, samples) and scales each row to unit length, or to zero if it is empty."""
        return self.bases(values[:, np.newaxis], DOSAGE)[:, 0]

    def bases(self, matrices: Floats, coding: Coding) -> Floats:
        """Turns (loci, columns, samples) into adjusted orthonormal bases, (loci, rank, samples).

        A missing genotype counts as the mean. A direction that the adjustment explains is zero.
        """
        return self.bases_of(self.projected(matrices), coding)

    def projected(self, matrices: Floats) -> Projected:
        """Weighs the samples, removes the covariates, and rotates if the adjustment does.

        These first steps towards `bases` are the costly ones if it rotates.
        """
        projected, squares = _core.project(matrices, None, None, self.design, self.scales)
        if self.rotates:
            projected = self.rotated(_as_rows(projected)).reshape(projected.shape)
        return Projected(projected, _DEPENDENT * squares)

    def narrowed(self, loci: Projected, samples: Indices) -> Projected:
        """Gives `projected` from loci that lost the same covariates among more samples than these.

        Neither adjustment may have weights or a kinship.
        """
        matrices, _ = _core.project(loci.matrices, loci.wanted, samples, self.design, None)
        return Projected(matrices, loci.floors[loci.wanted])

    def bases_of(self, loci: Projected, coding: Coding) -> Floats:
        """Takes the steps of `bases` that remain after `projected`."""
        matrices, floors, wanted = self._whitened_loci(loci)
        return _core.orthonormal_bases(
            matrices, floors, wanted, self._shrinkage, self.held, coding.rank
        )

    def explained(self, loci: Projected, coding: Coding, responses: Floats) -> Floats:
        """Gives the share of each adjusted unit response that each locus explains.

        The result is (loci, responses). The loci's bases are never all in memory.
        """
        matrices, floors, wanted = self._whitened_loci(loci)
        return _core.explained_at(
            matrices, floors, wanted, self._shrinkage, self.held, coding.rank, responses
        )

    def _whitened_loci(self, loci: Projected) -> Projected:
        """Whitens loci, in all that is not a factor for each coordinate."""
        if self.model is None or (self.rotates and self.model.has_own_directions):
            return loci
        wanted = slice(None) if loci.wanted is None else loci.wanted
        matrices = loci.matrices[wanted]
        whitened = self._whitened(_as_rows(matrices)).reshape(matrices.shape)
        return Projected(whitened, loci.floors[wanted])

    def holding(self, matrices: Floats, coding: Coding) -> "Adjustment":
        """Also holds these loci fixed; they are (loci, columns, samples)."""
        adjustment = self
        for matrix in matrices:
            (basis,) = adjustment.bases(matrix[np.newaxis], coding)
            adjustment = adjustment.beyond(basis[basis.any(axis=1)])
        return adjustment

    def beyond(self, rows: Floats) -> "Adjustment":
        """Also holds fixed these (rows, samples), which are orthonormal and adjusted already."""
        held = np.concatenate([self.held.reshape(-1, rows.shape[1]), rows])
        return Adjustment(
            self.design, self.model, self.heritability, held, self.scales, self.rotates
        )


def _as_rows(matrices: Floats) -> Floats:
    return matrices.reshape(-1, matrices.shape[2])


def mean_filled(rows: Floats) -> Floats:
    """Replaces the missing values of (..., samples) by the mean of their row."""
    if rows.ndim > 2:
        return mean_filled(rows.reshape(-1, rows.shape[-1])).reshape(rows.shape)
    has_gaps = np.flatnonzero(np.isnan(rows.sum(axis=1)))
    if not len(has_gaps):
        return rows
    incomplete = rows[has_gaps]
    missing = np.isnan(incomplete)
    incomplete[missing] = 0
    known_counts = incomplete.shape[1] - missing.sum(axis=1)
    means = incomplete.sum(axis=1) / np.maximum(known_counts, 1)
    filled = rows.copy()
    filled[has_gaps] = np.where(missing, means[:, np.newaxis], incomplete)
    return filled
