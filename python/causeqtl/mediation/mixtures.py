"""Mixtures of normal distributions around 0, whose weights are learnt (Stephens 2017)."""

from dataclasses import dataclass

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats

# Each grid doubles from what a few hundred samples can detect to what is hardly ever exceeded.
EFFECT_SDS = np.array([0, 0.15, 0.3, 0.6, 1.2, 2.4, 4.8])  # in residual SDs per SD of genotype
CORRELATION_SDS = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.8])  # as Fisher's z
_EM_ROUNDS = 60


def log_normal(distance: Floats, variance: Floats | float, dimensions: int = 1) -> Floats:
    """Gives the log density of a spherical normal distribution, at a distance from its mean."""
    return np.asarray(-0.5 * (distance**2 / variance + dimensions * np.log(2 * np.pi * variance)))


def fisher(correlation: Floats) -> Floats:
    """Gives Fisher's z, which is kept finite."""
    return np.arctanh(np.clip(correlation, -0.995, 0.995))


@dataclass(frozen=True)
class Mixture:
    """A mixture has a weight for each of its standard deviations.

    Its widest part always has some weight, so no density of a possible value underflows.
    """

    weights: Floats
    sds: Floats

    @classmethod
    def fitted(cls, likelihoods: Floats, sds: Floats, genes: Floats | None = None) -> "Mixture":
        """Learns the weights by EM from (rows, SDs), with one imaginary gene for each SD.

        Each row stands for so many `genes`, or for one.
        """
        if genes is None:
            genes = np.ones(len(likelihoods))
        total = genes.sum() + len(sds)
        weights = np.full(len(sds), 1 / len(sds))
        for _ in range(_EM_ROUNDS):
            counts = weights * (likelihoods.T @ (genes / (likelihoods @ weights)))
            weights = (counts + 1) / total
        return cls(weights, sds)

    def density(self, values: Floats, noise: Floats | float, dimensions: int = 1) -> Floats:
        """Gives the density at the values, once noise of this variance is added to each dimension.

        With one dimension, each value may have a noise of its own.
        """
        variances = self.sds**2 / dimensions
        if isinstance(noise, np.ndarray):
            return _core.mixture_density(values, noise, self.weights, variances)
        variances = variances + noise
        weights = self.weights * (2 * np.pi * variances) ** ((1 - dimensions) / 2)
        return _core.mixture_density(values, None, weights, variances)

    def without_zero(self) -> "Mixture":
        """Leaves out the first SD, which is 0. The weights then add up to less than 1."""
        return Mixture(self.weights[1:], self.sds[1:])

    def size_biased(self) -> "Mixture":
        """Weighs each SD by its size, as for effects that are seen because they are large."""
        return Mixture(self.weights * self.sds / (self.weights @ self.sds), self.sds)
