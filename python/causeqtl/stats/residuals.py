"""The residuals of many rows, kept as the rows themselves and the few directions held fixed.

A locus needs only some correlations of each gene elsewhere. Writing all residuals out for each
locus would cost far more than those do.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Mask
from causeqtl.stats.components import above_noise, components_above_noise, eigenvectors, most_of
from causeqtl.stats.design import row_products

_NOTHING_LEFT = 1e-9  # of a row's squares
_FAINT = 1e-6  # a leading direction of which so little is left would only amplify rounding


@dataclass(frozen=True)
class Residuals:
    """What is left of unit rows once some directions are regressed out of them.

    Directions are (directions, samples). Those that a method takes must be orthogonal to the
    ones that are held.
    """

    rows: Floats  # (rows, samples), each of unit length or zero
    held: Floats  # orthonormal
    along_held: Floats  # (held, rows): their products
    leading: Floats  # orthonormal; if there are any, components are sought among these alone
    along_leading: Floats

    @classmethod
    def of(cls, rows: Floats, leading: Floats | None = None) -> "Residuals":
        leading = rows[:0] if leading is None else leading
        return cls(rows, rows[:0], np.empty((0, len(rows))), leading, row_products(leading, rows))

    def beyond(self, directions: Floats) -> "Residuals":
        """Also holds these orthonormal directions fixed."""
        if not len(directions):
            return self
        held = np.vstack([self.held, directions])
        along = np.vstack([self.along_held, row_products(directions, self.rows)])
        return Residuals(self.rows, held, along, self.leading, self.along_leading)

    def slopes(self, count: int) -> Floats:
        """Gives the rows' slopes on the last directions held, over the lengths that are left."""
        return np.asarray((self.along_held[-count:] * self._scales).T)

    def correlations(self, directions: Floats) -> Floats:
        """Gives the residuals' correlations with unit directions, as (rows, directions)."""
        return np.asarray((row_products(directions, self.rows) * self._scales).T)

    def components(self, among: Mask, degrees_of_freedom: int, most: int) -> Floats:
        """Gives the principal components above noise of some residuals, each at unit length."""
        most = most_of(most, degrees_of_freedom)
        if most == 0:
            return self.rows[:0]
        if len(self.leading):
            return self._components_within_leading(among, degrees_of_freedom, most)
        residuals = self.rows[among] - self.along_held[:, among].T @ self.held
        unit_residuals = residuals * self._scales[among, np.newaxis]
        return components_above_noise(unit_residuals, degrees_of_freedom, most)

    def _components_within_leading(self, among: Mask, degrees_of_freedom: int, most: int) -> Floats:
        """Seeks components in the span of the leading directions, by Rayleigh and Ritz's method."""
        # An orthonormal basis of what the held directions leave of the leading ones, written as
        # combinations of the leading and the held.
        overlaps = self.leading @ self.held.T
        left, axes = eigenvectors(np.eye(len(overlaps)) - overlaps @ overlaps.T)
        kept = left > _FAINT
        of_leading = axes[kept] / np.sqrt(left[kept, np.newaxis])
        basis = np.hstack([of_leading, -of_leading @ overlaps])

        along = np.vstack([self.along_leading, self.along_held])
        along *= np.where(among, self._scales, 0)
        squares, vectors = eigenvectors(basis @ (along @ along.T) @ basis.T)
        is_signal = above_noise(squares[:most], int(among.sum()), degrees_of_freedom)
        return np.asarray(vectors[:most][is_signal] @ basis @ np.vstack([self.leading, self.held]))

    @cached_property
    def _scales(self) -> Floats:
        """Gives the factor that brings each residual to unit length, or 0 if nothing is left."""
        left = 1 - np.einsum("hr,hr->r", self.along_held, self.along_held)
        lengths = np.sqrt(np.maximum(left, _NOTHING_LEFT))
        return np.where(left > _NOTHING_LEFT, 1 / lengths, 0)
