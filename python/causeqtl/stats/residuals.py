"""The residuals of many rows, kept as the rows themselves and the few directions held fixed.

A locus needs only some correlations of each gene elsewhere. Writing all residuals out for each
locus would cost far more than those do.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Mask
from causeqtl.stats.components import above_noise, components_above_noise, eigenvectors, most_of

ROWS_AT_ONCE = 500  # stay in a processor's cache
_NOTHING_LEFT = 1e-9  # of a row's squares


@dataclass(frozen=True)
class Residuals:
    """These are unit rows, and what is left of them. Directions are (directions, samples).

    Every direction that a method takes must be orthogonal to those that are held.
    """

    rows: Floats  # (rows, samples), each of unit length or zero
    held: Floats  # orthonormal
    left: Floats  # the share of each row's squares

    @classmethod
    def of(cls, rows: Floats) -> "Residuals":
        return cls(rows, rows[:0], np.ones(len(rows)))

    def beyond(self, directions: Floats) -> "Residuals":
        """Also holds these orthonormal directions fixed."""
        if not len(directions):
            return self
        explained = ((directions @ self.rows.T) ** 2).sum(axis=0)
        return Residuals(self.rows, np.vstack([self.held, directions]), self.left - explained)

    def correlations(self, directions: Floats) -> Floats:
        """Gives those of the residuals with unit directions, as (rows, directions)."""
        return np.asarray((directions @ self.rows.T * self._scales).T)

    def components(self, among: Mask, degrees_of_freedom: int, most: int) -> Floats:
        """Gives the principal components above noise of some residuals, each at unit length."""
        count, samples = int(among.sum()), self.rows.shape[1]
        if not (most := most_of(most, degrees_of_freedom)):
            return self.rows[:0]
        if count < samples:
            rows = self._projected(self.rows[among]) * self._scales[among, np.newaxis]
            return components_above_noise(rows, degrees_of_freedom, most)
        scales, products = (self._scales * among)[:, np.newaxis], np.zeros((samples, samples))
        for first in range(0, len(self.rows), ROWS_AT_ONCE):
            some = slice(first, first + ROWS_AT_ONCE)
            part = self.rows[some] * scales[some]
            products += part.T @ part
        squares, directions = eigenvectors(self._projected(self._projected(products).T), most)
        return np.asarray(directions[above_noise(squares, count, degrees_of_freedom)])

    def _projected(self, rows: Floats) -> Floats:
        return rows - rows @ self.held.T @ self.held

    @cached_property
    def _scales(self) -> Floats:
        return np.asarray((self.left > _NOTHING_LEFT) / np.sqrt(self.left.clip(_NOTHING_LEFT)))
