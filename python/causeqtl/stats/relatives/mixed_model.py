"""Relatedness as a mixed model: values have covariance V = h² K + (1 - h²) I, for kinship K.

Multiplied by V^(-1/2), they are uncorrelated and can be shuffled. The usual residuals, a value less
its BLUP, cannot: they are correlated among relatives as V⁻¹ is.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.base.limits import require_memory
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.components import principal_components
from causeqtl.stats.design import Design, row_products

HERITABILITIES = np.linspace(0, 0.95, 96)
_FINER = np.linspace(-0.01, 0.01, 21)  # the steps that are tried around the best of those


class _Covariances(NamedTuple):
    """What the likelihood needs of V, at each of several heritabilities."""

    inverse_eigenvalues: Floats  # (heritabilities, directions and then the null space)
    log_determinants: Floats


def require_room(samples: int, rank: int) -> None:
    require_memory(
        64 * samples * min(samples, rank),
        f"Kinship among {samples:,} samples",
        "Give ancestry components as covariates, or families=, with kinship=False.",
    )


@dataclass(frozen=True)
class MixedModel:
    """A mixed model holds the eigenvectors of a kinship from which the covariates are removed."""

    directions: Floats  # (rank, samples); the other eigenvalues are zero
    spectrum: Floats  # their eigenvalues; with the zeros, their mean is 1
    degrees_of_freedom: int
    scale: float  # by which the kinship was multiplied for that
    has_own_directions: ClassVar[bool] = True  # so `corrected` changes nothing

    @classmethod
    def of_matrix(cls, kinship: Floats, design: Design) -> "MixedModel":
        """Decomposes a kinship, which is (samples, samples) and known up to a factor."""
        with one_blas_thread():
            spectrum, vectors = np.linalg.eigh(design.projected(design.projected(kinship).T))
        return cls._scaled(spectrum, vectors.T, np.abs(kinship).max(), design)

    @classmethod
    def of_genotypes(cls, standardised: Floats, design: Design) -> "MixedModel":
        """Takes for the kinship the mean product of standardised (SNPs, samples)."""
        with one_blas_thread():
            spectrum, directions = principal_components(design.projected(standardised))
        return cls._scaled(spectrum, directions, len(standardised), design)

    @classmethod
    def _scaled(
        cls, spectrum: Floats, directions: Floats, size: float, design: Design
    ) -> "MixedModel":
        if spectrum.sum() <= 1e-9 * size * design.degrees_of_freedom:
            raise InputError("The kinship matrix is constant, or determined by the covariates.")
        kept = spectrum > 1e-9 * spectrum.max()  # estimates from few markers can dip below zero
        spectrum = spectrum * kept
        samples = directions.shape[1]
        if len(directions) == samples and 2 * kept.sum() > samples:
            kept[:] = True  # a few more directions make the model complete; see `is_complete`
        scale = design.degrees_of_freedom / spectrum.sum()
        return cls(directions[kept], scale * spectrum[kept], design.degrees_of_freedom, scale)

    @property
    def is_complete(self) -> bool:
        """Says whether the directions span all samples, so that rows can stay along them."""
        return len(self.directions) == len(self.directions.T)

    def heritability(self, residuals: Floats) -> float:
        """Gives the one heritability, to three decimals, that best fits all of (rows, samples)."""
        squares = self._squares(residuals, self.along(residuals))
        rough_deviances = self._deviances(squares, self._grid).sum(axis=0)
        rough = HERITABILITIES[rough_deviances.argmin()]
        finer = (rough + _FINER).clip(0, HERITABILITIES[-1])
        finer_deviances = self._deviances(squares, self._covariances(finer)).sum(axis=0)
        return float(finer[finer_deviances.argmin()])

    def heritabilities(self, residuals: Floats) -> Floats:
        """Gives each of the complete (rows, samples) its own heritability."""
        return self._heritabilities(residuals, self.along(residuals))

    def _heritabilities(self, residuals: Floats, along: Floats) -> Floats:
        deviances = self._deviances(self._squares(residuals, along), self._grid)
        return np.asarray(HERITABILITIES[deviances.argmin(axis=1)])

    def _squares(self, residuals: Floats, along: Floats) -> Floats:
        """Splits each row's sum of squares among the eigenvectors, and last the null space."""
        squares = along**2
        rest = np.maximum((residuals**2).sum(axis=1) - squares.sum(axis=1), 0)
        return np.column_stack([squares, rest])

    def _covariances(self, heritabilities: Floats) -> _Covariances:
        eigenvalues = 1 + np.outer(heritabilities, np.append(self.spectrum, 0) - 1)
        logs = np.log(eigenvalues)
        null_dimensions = self.degrees_of_freedom - len(self.spectrum)
        log_determinants = logs[:, :-1].sum(axis=1) + null_dimensions * logs[:, -1]
        return _Covariances(1 / eigenvalues, log_determinants)

    @cached_property
    def _grid(self) -> _Covariances:
        return self._covariances(HERITABILITIES)

    def _deviances(self, squares: Floats, covariances: _Covariances) -> Floats:
        """Gives the REML deviances, up to a constant, as (rows, heritabilities)."""
        with one_blas_thread():
            scatter = squares @ covariances.inverse_eigenvalues.T
        # A row of zeros has no scatter at any heritability, so any constant serves as its log.
        log_scatter = np.log(np.where(scatter == 0, 1, scatter))
        return np.asarray(self.degrees_of_freedom * log_scatter + covariances.log_determinants)

    def along(self, residuals: Floats) -> Floats:
        """Gives the coordinates of (rows, samples) along the directions."""
        return row_products(residuals, self.directions)

    def on_samples(self, along: Floats) -> Floats:
        with one_blas_thread():
            return np.asarray(along @ self.directions)

    def shrinkage(self, heritability: Floats | float) -> Floats:
        """Gives the factors that whiten `corrected` coordinates, for each heritability."""
        variance_ratio = heritability / (1 - heritability)
        return np.asarray((1 + np.multiply.outer(variance_ratio, self.spectrum)) ** -0.5)

    def corrected(self, along: Floats, heritability: Floats | float) -> Floats:
        """Gives coordinates as they are, since the directions are this kinship's own."""
        return along

    def whitened(self, residuals: Floats, heritability: Floats | float) -> Floats:
        """Multiplies complete (rows, samples) by V^(-1/2), with one heritability or one each."""
        along = self.along(residuals)
        changes = self.corrected(along, heritability) * self.shrinkage(heritability)
        changes = self.on_samples(np.subtract(changes, along, out=changes))
        return np.asarray(np.add(residuals, changes, out=changes))

    def correlated(self, noise: Floats, heritability: float) -> Floats:
        """Gives independent (rows, samples) the covariance V, up to a factor."""
        changes = self.along(noise) * (1 / self.shrinkage(heritability) - 1)
        return np.asarray(noise + self.on_samples(changes))

    def explained(self, snps: Floats, residuals: Floats) -> Floats:
        """Gives the share of each row that each SNP explains, at the row's own heritability.

        Both have the covariates removed. The result is (rows, SNPs).
        """
        snps_along = self.along(snps)
        rows_along = self.along(residuals)
        heritabilities = self._heritabilities(residuals, rows_along)
        levels, level_of_row = np.unique(heritabilities, return_inverse=True)
        # A product after whitening is the plain product, plus a change along each direction.
        level_changes = self.shrinkage(levels) ** 2 - 1
        row_changes = level_changes[level_of_row]
        snp_squares = (snps**2).sum(axis=1) + level_changes @ (snps_along**2).T
        row_squares = (residuals**2).sum(axis=1) + (row_changes * rows_along**2).sum(axis=1)
        products = residuals @ snps.T + (row_changes * rows_along) @ snps_along.T
        squares = snp_squares[level_of_row] * row_squares[:, np.newaxis]
        shares = np.zeros_like(squares)  # where the SNP or the row does not vary
        return np.asarray(np.divide(products**2, squares, out=shares, where=squares != 0))

    def decorrelated(self, residuals: Floats) -> Floats:
        """Whitens each of (rows, samples) at its own heritability, keeping its scale and gaps."""
        values = np.nan_to_num(residuals)
        whitened = self.whitened(values, self.heritabilities(values))
        whitened *= np.sqrt((values**2).sum(axis=1) / (whitened**2).sum(axis=1))[:, np.newaxis]
        return np.where(np.isnan(residuals), np.nan, whitened)
