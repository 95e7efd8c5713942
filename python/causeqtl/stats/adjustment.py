"""The adjustment of genotypes and responses for covariates, relatedness and other loci."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.data.coding import DOSAGE, Coding
from causeqtl.stats.design import Design
from causeqtl.stats.relatives.mixed_model import MixedModel

_DEPENDENT = 1e-10  # a column is explained if this share of its squares is left


class Whitened(NamedTuple):
    matrices: Floats  # (loci, columns, samples)
    floors: Floats  # by locus: a direction with a smaller sum of squares is empty


@dataclass(frozen=True)
class Adjustment:
    """An adjustment leaves rows in which ordinary least squares is generalised least squares.

    It weighs the samples, removes the covariates, whitens for the kinship, and removes any loci
    that are held fixed.
    """

    design: Design  # of the weighted samples
    model: MixedModel | None = None
    heritability: float = 0.0
    held: Floats = field(default_factory=lambda: np.empty((0, 0)))  # orthonormal, adjusted rows
    scales: Floats | None = None  # the square roots of the samples' weights

    @classmethod
    def weighted(cls, design: Design, weights: Floats | None) -> "Adjustment":
        """Adjusts for a design alone, by weighted least squares if there are weights."""
        if weights is None:
            return cls(design)
        scales, families = np.sqrt(weights), design.families
        terms = np.vstack([design.basis, np.unique(families)[:, np.newaxis] == design.groups])
        basis = np.ascontiguousarray(np.linalg.qr((terms * scales).T)[0].T)
        return cls(Design(basis, families[:0]), scales=scales)

    def with_kinship(self, model: MixedModel | None, values: Floats) -> "Adjustment":
        """Takes the one heritability that best fits these complete (responses, samples)."""
        if model is None:
            return self
        return replace(self, model=model, heritability=model.heritability(self.rows(values)))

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
        return self._beyond_held(self._whitened(values))

    def _whitened(self, values: Floats) -> Floats:
        rows = self.design.projected(self.scaled(values))
        return rows if self.model is None else self.model.whitened(rows, self.heritability)

    def _beyond_held(self, rows: Floats) -> Floats:
        return rows - rows @ self.held.T @ self.held if len(self.held) else rows

    def unit(self, values: Floats) -> Floats:
        """Adjusts (rows, samples) and scales each row to unit length, or to zero if it is empty."""
        return self.bases(values[:, np.newaxis], DOSAGE)[:, 0]

    def bases(self, matrices: Floats, coding: Coding) -> Floats:
        """Turns (loci, columns, samples) into adjusted orthonormal bases, (loci, rank, samples).

        A missing genotype counts as the mean. A direction that the adjustment explains is zero.
        """
        return self.bases_of(self.whitened(matrices), coding)

    def whitened(self, matrices: Floats) -> Whitened:
        """Takes the costly steps towards `bases`, which do not depend on the loci held fixed."""
        count, width, samples = matrices.shape
        rows = mean_filled(matrices.reshape(-1, samples))
        floors = _DEPENDENT * np.einsum("in,in->i", rows, rows).reshape(count, width).sum(axis=1)
        return Whitened(self._whitened(rows).reshape(matrices.shape), floors)

    def bases_of(self, whitened: Whitened, coding: Coding) -> Floats:
        """Takes the remaining steps, and may overwrite its input."""
        (_, width, samples), floors = whitened.matrices.shape, whitened.floors
        adjusted = self._beyond_held(whitened.matrices.reshape(-1, samples))
        adjusted = adjusted.reshape(whitened.matrices.shape)
        if width == 1:
            squares = np.einsum("vcn,vcn->vc", adjusted, adjusted)
        else:
            squares, axes = np.linalg.eigh(adjusted @ adjusted.transpose(0, 2, 1))
            squares = squares[:, -coding.rank :]
            adjusted = axes[:, :, -coding.rank :].transpose(0, 2, 1) @ adjusted
        usable = squares > floors[:, np.newaxis]
        adjusted *= (usable / np.sqrt(np.where(usable, squares, 1)))[..., np.newaxis]
        return np.asarray(adjusted)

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
    """Replaces the missing values of (rows, samples) by the mean of their row."""
    if not len(incomplete := np.flatnonzero(np.isnan(rows.sum(axis=1)))):
        return rows
    rows, part = rows.copy(), rows[incomplete]
    missing = np.isnan(part)
    part[missing] = 0
    means = part.sum(axis=1) / np.maximum(part.shape[1] - missing.sum(axis=1), 1)
    rows[incomplete] = part + missing * means[:, np.newaxis]
    return rows
