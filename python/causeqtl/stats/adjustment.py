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

    def take(self, loci: Indices | slice) -> "Projected":
        return Projected(self.matrices[loci], self.floors[loci])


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

    @property
    def degrees_of_freedom(self) -> int:
        return self.design.degrees_of_freedom - len(self.held)

    def rows(self, values: Floats) -> Floats:
        """Adjusts an array (rows, samples) that has no missing value."""
        rows = self._whitened(self._projected_rows(values))
        if self._shrinkage is not None:
            rows = rows * self._shrinkage
        if len(self.held):
            rows = rows - rows @ self.held.T @ self.held
        return rows

    def _projected_rows(self, values: Floats) -> Floats:
        """Weighs the samples, removes the covariates, and rotates if the adjustment does."""
        return self.rotated(self.design.projected(self.scaled(values)))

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
        """Takes the first steps towards `bases`, which are the costly ones if it rotates."""
        squares = np.einsum("vcn,vcn->v", matrices, matrices)
        if np.isnan(squares).any():
            return self.projected(mean_filled(matrices))
        rows = self._projected_rows(matrices.reshape(-1, matrices.shape[2]))
        return Projected(rows.reshape(matrices.shape), _DEPENDENT * squares)

    def bases_of(self, loci: Projected, coding: Coding) -> Floats:
        """Takes the steps of `bases` that remain after `projected`."""
        rows = loci.matrices.reshape(-1, loci.matrices.shape[2])
        whitened = self._whitened(rows).reshape(loci.matrices.shape)
        return _core.orthonormal_bases(
            whitened, loci.floors, self._shrinkage, self.held, coding.rank
        )

    def holding(self, matrices: Floats, coding: Coding) -> "Adjustment":
        """Also holds these loci fixed; they are (loci, columns, samples)."""
        adjustment = self
        for matrix in matrices:
            (basis,) = adjustment.bases(matrix[np.newaxis], coding)
            adjustment = adjustment.beyond(basis[basis.any(axis=1)])
        return adjustment

    def beyond(self, rows: Floats) -> "Adjustment":
        """Also holds fixed these (rows, samples), which are orthonormal and adjusted already."""
        return replace(self, held=np.vstack([self.held.reshape(-1, rows.shape[1]), rows]))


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
