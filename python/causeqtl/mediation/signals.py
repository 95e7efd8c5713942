"""The associations of a trait or of a gene across a region, split into independent signals.

Only z-scores and the variants' correlations are needed, so it serves summary statistics too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats, Indices

LEAST_LEFT = 0.1  # of a variant beyond those held; GCTA's joint analysis has the same limit
PAIRS_TRIED = 200  # the strongest variants, each with every other
_UNKNOWN = 1e6  # the variance of an effect that the variants held leave no room for


def log_sum(logs: Floats, axis: int | tuple[int, ...] | None = None) -> Floats:
    """Gives SciPy's `logsumexp`, whose checks take longer than these small sums."""
    highest = np.maximum(logs.max(axis, keepdims=True), -1e300)
    return np.asarray(np.log(np.exp(logs - highest).sum(axis) + 1e-300) + highest.squeeze(axis))


@dataclass(frozen=True)
class Linkage:
    """This gives the correlations of a region's variants, a row at a time."""

    variants: Floats  # (variants, samples): adjusted, of unit length
    samples: int  # as degrees of freedom
    _rows: dict[int, Floats] = field(default_factory=dict)

    def rows(self, variants: Sequence[int]) -> Floats:
        for variant in set(variants) - self._rows.keys():
            self._rows[variant] = self.variants @ self.variants[variant]
        return np.reshape([self._rows[own] for own in variants], (-1, len(self.variants)))


@dataclass(frozen=True)
class Signal:
    """A signal may lie at any variant. Each array has an entry for each, with the others held."""

    effects: Floats  # on the scale of z-scores
    variances: Floats
    squares: Floats  # twice the log likelihood ratio, or χ²
    log_factors: Floats  # the Bayes factor of an effect there, against none
    shrinkage: Floats  # of the effect, under its prior
    log_priors: Floats  # the odds that the signal exists and lies there

    @cached_property
    def log_odds(self) -> float:
        """Gives the posterior odds that it exists."""
        return float(log_sum(self.log_factors + self.log_priors))

    @property
    def exists(self) -> float:
        return float(np.exp(-np.logaddexp(0, -self.log_odds)))

    @cached_property
    def log_places(self) -> Floats:
        """Gives the posterior probability of each variant, if it exists."""
        return self.log_factors + self.log_priors - self.log_odds

    @cached_property
    def lead(self) -> int:
        return int(np.where(self.variances < _UNKNOWN, self.log_places, -np.inf).round(9).argmax())

    @cached_property
    def strength(self) -> float:
        """Gives the posterior mean of its squared effect, if it exists."""
        squares = (self.shrinkage * self.effects) ** 2 + self.shrinkage * self.variances
        return float(np.exp(self.log_places) @ squares)


@dataclass(frozen=True)
class Associations:
    """These are the z-scores of one response, with the prior of each of its signals.

    If they are from the samples that give the linkage, they are √n r, and there is no `mismatch`.
    Else that is the variance of the error in a correlation. Holding a signal fixed with such errors
    leaves its χ² times that variance behind, as further noise.
    """

    linkage: Linkage
    z: Floats
    log_priors: Floats
    sds: Floats  # of a signal's effect, each as likely as the others
    mismatch: float | None = None
    blur: float = 0  # the further variance of a z-score, for each unit of the highest χ²

    def beyond(self, held: Sequence[int]) -> Signal:
        """Gives the next signal, with these variants held fixed."""
        effects, left, explained = self.z, np.ones(len(self.z)), 0.0
        if held := list(held):
            correlations = self.linkage.rows(held)
            inverse = np.linalg.inv(correlations[:, held] + 1e-9 * np.eye(len(held)))
            slopes, explained = inverse @ correlations, float(self.z[held] @ inverse @ self.z[held])
            fitted, left = self.z[held] @ slopes, 1 - (slopes * correlations).sum(axis=0)
            effects = np.where(
                left > LEAST_LEFT, (self.z - fitted) / np.maximum(left, LEAST_LEFT), 0
            )
        squares, samples = effects**2 * left, self.linkage.samples
        if self.mismatch is None:
            noise = np.maximum(1 - (explained + squares) / samples, 1e-6)
            fits = samples * np.log1p(squares / noise / samples)
        else:
            noise = 1 + self.mismatch * explained + self.blur * squares.max()
            fits = squares / noise
        variances = np.where(left > LEAST_LEFT, noise / np.maximum(left, LEAST_LEFT), _UNKNOWN)
        # Wakefield's (2009) approximate Bayes factor, for each SD.
        shrinkage = 1 / (1 + variances / self.sds[:, np.newaxis] ** 2)
        each = 0.5 * (np.log1p(-shrinkage) + shrinkage * fits)
        total = log_sum(each, 0)
        shrinkage = (shrinkage * np.exp(each - total)).sum(axis=0)
        factors = total - np.log(len(self.sds))
        return Signal(effects, variances, fits, factors, shrinkage, self.log_priors)

    def leads(self, most: int, given: Sequence[int] = ()) -> list[int]:
        """Adds to those `given` a lead for each signal that is likelier than not."""
        held, fixed = list(given), len(given)
        while len(held) < fixed + most and (further := self.beyond(held)).log_odds > 0:
            is_second = len(held) == 1 and not fixed and self.mismatch is not None
            held = self._best_pair() if is_second else [*held, further.lead]
            # Each lead may have stood for two signals while it was alone.
            for place in [*reversed(range(fixed, len(held)))] * 2 * (len(held) > 1):
                held[place] = self.beyond(held[:place] + held[place + 1 :]).lead
        return held

    def signals(self, leads: list[int]) -> list[Signal]:
        """Gives the signal of each lead beyond the others, and last what all of them leave."""
        return [self.beyond(leads[:own] + leads[own + 1 :]) for own in range(len(leads) + 1)]

    def _best_pair(self) -> list[int]:
        """Finds the two variants that fit best together. Alone, one between them would win."""
        z, variants = self.z, self.linkage.variants
        strongest: Indices = np.argsort(-np.abs(z).round(9), kind="stable")[:PAIRS_TRIED]
        r, first = variants[strongest] @ variants.T, z[strongest, np.newaxis]
        left = np.maximum(1 - r * r, 1e-9)
        fits = np.where(left > 2 * LEAST_LEFT, first**2 + (z - r * first) ** 2 / left, 0)
        row, column = divmod(int(fits.round(6).argmax()), len(z))
        return [int(strongest[row]), column]
