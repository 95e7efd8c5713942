"""Relatedness as a mixed model: values have covariance V = h² K + (1 - h²) I, for kinship K.

Multiplied by V^(-1/2), they are uncorrelated and can be shuffled. The usual residuals, a value less
its BLUP, cannot: they are correlated among relatives as V⁻¹ is.
"""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.base.limits import require_memory
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.design import Design

HERITABILITIES = np.linspace(0, 0.95, 96)


def require_room(samples: int, rank: int) -> None:
    require_memory(
        64 * samples * min(samples, rank),
        f"Kinship among {samples:,} samples",
        "Give ancestry components as covariates, or families=, with kinship=False.",
    )


@dataclass(frozen=True)
class MixedModel:
    """A kinship matrix, less what the covariates explain. Its other eigenvalues are zero."""

    directions: Floats  # eigenvectors, in rows
    spectrum: Floats  # their eigenvalues; with the zeros, their mean is 1
    freedom: int

    @classmethod
    def of_matrix(cls, kinship: Floats, design: Design) -> "MixedModel":
        with one_blas_thread():
            spectrum, vectors = np.linalg.eigh(design.projected(design.projected(kinship).T))
        return cls._scaled(spectrum, vectors.T, np.abs(kinship).max(), design)

    @classmethod
    def of_genotypes(cls, standardised: Floats, design: Design) -> "MixedModel":
        """The kinship is the mean product of these rows."""
        with one_blas_thread():
            if len(standardised) >= standardised.shape[1]:
                return cls.of_matrix(standardised.T @ standardised, design)
            rows = design.projected(standardised)
            spectrum, vectors = np.linalg.eigh(rows @ rows.T)
            directions = vectors.T @ rows / np.sqrt(np.maximum(spectrum, 1e-300))[:, np.newaxis]
        return cls._scaled(spectrum, directions, len(rows), design)

    @classmethod
    def _scaled(
        cls, spectrum: Floats, directions: Floats, size: float, design: Design
    ) -> "MixedModel":
        if spectrum.sum() <= 1e-9 * size * design.freedom:
            raise InputError("The kinship matrix is constant, or determined by the covariates.")
        kept = spectrum > 1e-9 * spectrum.max()  # estimates from few markers can dip below zero
        scaled = spectrum[kept] * design.freedom / spectrum[kept].sum()
        return cls(directions[kept], scaled, design.freedom)

    def deviances(self, residuals: Floats, heritabilities: Floats = HERITABILITIES) -> Floats:
        """Of each complete row at each heritability, by REML."""
        with one_blas_thread():
            squares = (residuals @ self.directions.T) ** 2
            rest = np.maximum((residuals**2).sum(axis=1) - squares.sum(axis=1), 0)
            variances = 1 + np.outer(heritabilities, self.spectrum - 1)
            scatter = squares @ (1 / variances).T + np.outer(rest, 1 / (1 - heritabilities))
        zeros = self.freedom - len(self.spectrum)
        determinants = np.log(variances).sum(axis=1) + zeros * np.log1p(-heritabilities)
        return np.asarray(self.freedom * np.log(np.maximum(scatter, 1e-300)) + determinants)

    def heritability(self, residual: Floats) -> float:
        """Of one row, to three decimals."""
        rough = HERITABILITIES[self.deviances(residual[np.newaxis]).argmin()]
        finer = np.clip(rough + np.linspace(-0.01, 0.01, 21), 0, HERITABILITIES[-1])
        return float(finer[self.deviances(residual[np.newaxis], finer).argmin()])

    def whitened(self, residuals: Floats, heritability: Floats | float) -> Floats:
        """Complete rows times V^(-1/2), up to a factor; with one heritability, or one each."""
        ratio = np.reshape(heritability / (1 - np.asarray(heritability)), (-1, 1))
        shrinkage = 1 / np.sqrt(1 + ratio * self.spectrum) - 1
        with one_blas_thread():
            return np.asarray(
                residuals + (residuals @ self.directions.T * shrinkage) @ self.directions
            )

    def decorrelated(self, residuals: Floats) -> Floats:
        """Each row whitened at its own heritability. Its scale, and its missing values, stay."""
        values = np.nan_to_num(residuals)
        whitened = self.whitened(values, HERITABILITIES[self.deviances(values).argmin(axis=1)])
        whitened *= np.sqrt((values**2).sum(axis=1) / (whitened**2).sum(axis=1))[:, np.newaxis]
        return np.where(np.isnan(residuals), np.nan, whitened)
