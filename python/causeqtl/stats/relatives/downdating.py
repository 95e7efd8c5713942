"""A mixed model without one part of the genome, from the whole genome's eigenvectors.

Taking a chromosome's m SNPs out of a kinship is a change of rank m. So it needs the eigenvectors of
an m × m matrix, and not those of all samples again.
"""

from dataclasses import dataclass, field

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.design import unit_rows
from causeqtl.stats.relatives.mixed_model import MixedModel


@dataclass(frozen=True)
class WithoutPart(MixedModel):
    """This model takes one heritability for all rows, and fits it under the whole kinship."""

    part: Floats  # (SNPs, rank): those left out, along the directions and on the spectrum's scale
    _corrections: dict[float, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, whole: MixedModel, snps: Floats) -> "WithoutPart":
        """Leaves out (SNPs, samples) whose products are part of the `whole` model's kinship."""
        part = whole.along(snps) * np.sqrt(whole.scale)
        return cls(whole.directions, whole.spectrum, whole.degrees_of_freedom, whole.scale, part)

    def corrected(self, along: Floats, heritability: Floats | float) -> Floats:
        """Gives back to coordinates what the part's share of the shrinkage would take."""
        ratio = float(heritability / (1 - heritability))
        with one_blas_thread():
            within = (along * self.shrinkage(heritability) ** 2) @ self.part.T
            return np.asarray(along + within @ self._correction(ratio) @ self.part)

    def _correction(self, ratio: float) -> Floats:
        """Gives F in (I - BᵀB)^(-1/2) = I + BᵀFB, times the ratio; B is the whitened part."""
        if (correction := self._corrections.get(ratio)) is None:
            whitened = self.part * np.sqrt(ratio / (1 + ratio * self.spectrum))
            squares, vectors = np.linalg.eigh(whitened @ whitened.T)
            roots = np.sqrt(np.maximum(1 - squares, 1e-12))
            correction = ratio * (vectors / (roots * (1 + roots))) @ vectors.T
            if len(self._corrections) > 1:
                self._corrections.clear()
            self._corrections[ratio] = correction
        return correction

    def explained(self, snps: Floats, residuals: Floats) -> Floats:
        heritabilities = self.heritabilities(residuals)
        shares, along = np.empty((len(residuals), len(snps))), self.along(snps)
        for level in np.unique(heritabilities):
            own = heritabilities == level
            if self.is_complete:
                both = (along, self.along(residuals[own]))
                x, y = (self.corrected(rows, level) * self.shrinkage(level) for rows in both)
            else:
                x, y = (self.whitened(rows, level) for rows in (snps, residuals[own]))
            shares[own] = (unit_rows(y) @ unit_rows(x).T) ** 2
        return shares
