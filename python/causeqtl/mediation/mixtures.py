"""Mixtures of normal distributions around 0, whose weights are learnt (Stephens 2017)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats

# In residual SDs per SD of genotype. The grid doubles from what a few hundred samples can detect to
# what is hardly ever exceeded.
EFFECT_SDS = np.array([0, 0.15, 0.3, 0.6, 1.2, 2.4, 4.8])


@dataclass(frozen=True)
class Mixture:
    """A mixture has a weight for each of its standard deviations."""

    weights: Floats
    sds: Floats

    @classmethod
    def fitted(cls, likelihoods: Floats, sds: Floats) -> "Mixture":
        """Learns the weights by EM from (genes, SDs), with one imaginary gene for each SD."""
        return cls(_core.fitted_weights(likelihoods), sds)

    @cached_property
    def size_biased(self) -> "Mixture":
        """Weighs each SD by its size, as for effects that are seen because they are large."""
        weights = self.weights * self.sds / (self.weights @ self.sds)
        return Mixture(weights[weights > 0], self.sds[weights > 0])
