"""The associations of a trait or of a gene across a region, split into independent signals.

Only z-scores and the variants' correlations are needed, so it serves summary statistics too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.mediation.logarithms import log_sum, probability_of

# A variant is tested only if the variants held fixed leave more than this share of its variance.
# GCTA's joint analysis has the same limit.
LEAST_LEFT = 0.1
# In the search for the best pair, so many of the strongest variants are tried with every other.
PAIRS_TRIED = 200
# The variance that is given to an effect which cannot be tested, so that it carries no evidence.
_UNTESTED_VARIANCE = 1e6
# Once a lead is added, each lead is chosen again so many times, with the others held fixed.
_REFINING_ROUNDS = 2


@dataclass(frozen=True)
class Linkage:
    """The correlations among a region's variants. Each row is computed when it is first needed."""

    variants: Floats  # (variants, samples): adjusted, of unit length
    samples: int  # as degrees of freedom
    _rows: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def unknown(cls, count: int) -> "Linkage":
        """Stands in for the LD of so many variants where there are no genotypes.

        Any two may then be copies, so holding one fixed leaves no further signal to find.
        """
        return cls(np.ones((count, 1)), samples=0)

    @property
    def is_known(self) -> bool:
        return self.samples > 0

    def rows(self, variants: Sequence[int]) -> Floats:
        """Gives the correlations of these variants with all, as (these, all)."""
        for variant in set(variants) - self._rows.keys():
            self._rows[variant] = self.variants @ self.variants[variant]
        return np.reshape([self._rows[variant] for variant in variants], (-1, len(self.variants)))


@dataclass(frozen=True)
class Signal:
    """One signal, which may lie at any variant of the region.

    Each array has an entry for each variant, with the leads of the other signals held fixed. For
    one signal of each of several responses, all arrays are (responses, variants).
    """

    effects: Floats  # on the scale of z-scores
    variances: Floats
    squares: Floats  # twice the log likelihood ratio, or χ²
    log_factors: Floats  # the Bayes factor of an effect there, against none
    shrinkage: Floats  # of the effect, under its prior
    log_priors: Floats  # the odds that the signal exists and lies there

    def among(self, variants: Indices) -> "Signal":
        """Gives the signal as it would be, were these the only variants that it could lie at."""
        log_priors = self.log_priors[variants]
        return Signal(
            self.effects[variants],
            self.variances[variants],
            self.squares[variants],
            self.log_factors[variants],
            self.shrinkage[variants],
            log_priors + log_sum(self.log_priors) - log_sum(log_priors),
        )

    def take(self, responses: Indices | None) -> "Signal":
        """Keeps some of several responses. With `np.newaxis`, one becomes a list of one."""
        return Signal(*(getattr(self, array.name)[responses] for array in fields(self)))

    @cached_property
    def log_odds(self) -> Floats:
        """Gives the log posterior odds that the signal exists."""
        return log_sum(self.log_factors + self.log_priors, axis=-1)

    @property
    def exists(self) -> float:
        """Gives the posterior probability that the signal of one response exists."""
        return float(probability_of(self.log_odds))

    @cached_property
    def log_places(self) -> Floats:
        """Gives the log posterior probability of each variant, if the signal exists."""
        return np.asarray(self.log_factors + self.log_priors - self.log_odds[..., np.newaxis])

    @cached_property
    def lead(self) -> int:
        """Gives the likeliest variant of those that could be tested."""
        is_tested = self.variances < _UNTESTED_VARIANCE
        # Rounding makes equal variants tie, so that the first of them is chosen.
        return int(np.where(is_tested, self.log_places, -np.inf).round(9).argmax())

    @cached_property
    def strength(self) -> Floats:
        """Gives the posterior mean of the squared effect, if the signal exists."""
        mean_squares = self.shrinkage * (self.shrinkage * self.effects**2 + self.variances)
        return np.asarray((np.exp(self.log_places) * mean_squares).sum(axis=-1))


class _ConditionalFit(NamedTuple):
    """Each variant's effect in a joint fit with some variants that are held fixed."""

    effects: Floats  # 0 where too little of the variant is left to test
    variance_left: Floats  # the share of each variant's variance that the held ones do not explain
    held_square: float  # the joint χ² of the held variants


@dataclass(frozen=True)
class Associations:
    """The z-scores of one response across a region, with the prior of each of its signals.

    If they come from the samples that give the linkage, they are √n r, and `mismatch` is None.
    Otherwise `mismatch` is the variance of the error in a correlation. Holding a signal fixed with
    such errors leaves its χ² times that variance behind, as further noise.

    While no variant is held fixed, the arrays may also be (responses, variants).
    """

    linkage: Linkage
    z: Floats
    log_priors: Floats
    sd: Floats | float  # of a signal's effect
    mismatch: float | None = None
    blur: float = 0  # the further variance of a z-score, for each unit of the highest χ²

    def beyond(self, held: Sequence[int]) -> Signal:
        """Gives the next signal, with these variants held fixed."""
        effects, variance_left, held_square = self._conditional_fit(list(held))
        raw_squares = effects**2 * variance_left
        if self.mismatch is None:
            samples = self.linkage.samples
            noise = np.maximum(1 - (held_square + raw_squares) / samples, 1e-6)
            squares = samples * np.log1p(raw_squares / noise / samples)
        else:
            highest_square = raw_squares.max(axis=-1, keepdims=True)
            noise = 1 + self.mismatch * held_square + self.blur * highest_square
            squares = raw_squares / noise
        variances = np.where(
            variance_left > LEAST_LEFT,
            noise / np.maximum(variance_left, LEAST_LEFT),
            _UNTESTED_VARIANCE,
        )
        # Wakefield's (2009) approximate Bayes factor.
        shrinkage = 1 / (1 + variances / self.sd**2)
        log_factors = 0.5 * (np.log1p(-shrinkage) + shrinkage * squares)
        return Signal(effects, variances, squares, log_factors, shrinkage, self.log_priors)

    def leads(self, most: int, given: Sequence[int] = ()) -> list[int]:
        """Adds to those `given` a lead for each signal that is likelier than not, up to `most`."""
        leads = list(given)
        while len(leads) < len(given) + most:
            further = self.beyond(leads)
            if not further.log_odds > 0:
                break
            is_second = len(leads) == 1 and len(given) == 0
            if is_second and self.mismatch is not None:
                leads = self._best_pair()
            else:
                leads.append(further.lead)
            if len(leads) > 1:
                leads = self._refined(leads, len(given))
        return leads

    def signals(self, leads: list[int]) -> list[Signal]:
        """Gives the signal of each lead beyond the others, and last what all of them leave."""
        of_leads = [self.beyond(_without(leads, number)) for number in range(len(leads))]
        return [*of_leads, self.beyond(leads)]

    def _conditional_fit(self, held: list[int]) -> _ConditionalFit:
        if not held:
            return _ConditionalFit(self.z, np.ones(self.z.shape[-1]), 0.0)
        correlations = self.linkage.rows(held)
        inverse = np.linalg.inv(correlations[:, held] + 1e-9 * np.eye(len(held)))
        slopes = inverse @ correlations
        residual_z = self.z - self.z[held] @ slopes
        variance_left = 1 - (slopes * correlations).sum(axis=0)
        effects = np.where(
            variance_left > LEAST_LEFT, residual_z / np.maximum(variance_left, LEAST_LEFT), 0
        )
        held_square = float(self.z[held] @ inverse @ self.z[held])
        return _ConditionalFit(effects, variance_left, held_square)

    def _refined(self, leads: list[int], fixed_count: int) -> list[int]:
        """Chooses each lead again with the others held, apart from the first `fixed_count`.

        A lead that was chosen alone may have stood for two signals.
        """
        refined = list(leads)
        for _ in range(_REFINING_ROUNDS):
            for number in reversed(range(fixed_count, len(refined))):
                refined[number] = self.beyond(_without(refined, number)).lead
        return refined

    def _best_pair(self) -> list[int]:
        """Finds the two variants that fit best together.

        One variant at a time would not do, because a variant that is linked to both beats either.
        """
        variants = self.linkage.variants
        strongest: Indices = np.argsort(-np.abs(self.z).round(9), kind="stable")[:PAIRS_TRIED]
        correlations = variants[strongest] @ variants.T
        first_z = self.z[strongest, np.newaxis]
        variance_left = np.maximum(1 - correlations * correlations, 1e-9)
        joint_squares = first_z**2 + (self.z - correlations * first_z) ** 2 / variance_left
        joint_squares[variance_left <= 2 * LEAST_LEFT] = 0
        row, second = divmod(int(joint_squares.round(6).argmax()), len(self.z))
        return [int(strongest[row]), second]


def _without(leads: list[int], number: int) -> list[int]:
    return leads[:number] + leads[number + 1 :]
