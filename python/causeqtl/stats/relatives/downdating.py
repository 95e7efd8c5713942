"""A mixed model without one part of the genome, from the whole genome's eigenvectors.

Taking a chromosome's m SNPs out of a kinship is a change of rank m. So it needs the eigenvectors of
an m × m matrix, and not those of all samples again.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.design import unit_rows
from causeqtl.stats.relatives.mixed_model import MixedModel


@dataclass(frozen=True)
class WithoutPart(MixedModel):
    """A mixed model whose kinship lacks some SNPs.

    Heritabilities are fitted under the whole kinship, and rows are whitened at one for all.
    """

    part: Floats  # (SNPs, rank): those left out, along the directions and on the spectrum's scale
    _corrections: dict[float, Floats] = field(default_factory=dict, init=False)
    has_own_directions: ClassVar[bool] = False

    @classmethod
    def of(cls, whole: MixedModel, snps: Floats) -> "WithoutPart":
        """Leaves out (SNPs, samples) whose products are part of the `whole` model's kinship."""
        part = whole.along(snps) * np.sqrt(whole.scale)
        return cls(whole.directions, whole.spectrum, whole.degrees_of_freedom, whole.scale, part)

    def corrected(self, along: Floats, heritability: Floats | float) -> Floats:
        """Changes coordinates so that the whole kinship's `shrinkage` whitens them for this one."""
        ratio = float(heritability / (1 - heritability))
        with one_blas_thread():
            within = (along * self.shrinkage(heritability) ** 2) @ self.part.T
            return np.asarray(along + within @ self._correction(ratio) @ self.part)

    def _correction(self, ratio: float) -> Floats:
        """Gives F in (I - BᵀB)^(-1/2) = I + BᵀFB, times the ratio; B is the whitened part."""
        correction = self._corrections.get(ratio)
        if correction is None:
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
        shares = np.empty((len(residuals), len(snps)))
        snps_along = self.along(snps)
        for heritability in np.unique(heritabilities):
            rows = heritabilities == heritability
            if self.is_complete:
                shrinkage = self.shrinkage(heritability)
                rows_along = self.along(residuals[rows])
                whitened_snps = self.corrected(snps_along, heritability) * shrinkage
                whitened_rows = self.corrected(rows_along, heritability) * shrinkage
            else:
                whitened_snps = self.whitened(snps, heritability)
                whitened_rows = self.whitened(residuals[rows], heritability)
            shares[rows] = (unit_rows(whitened_rows) @ unit_rows(whitened_snps).T) ** 2
        return shares
