"""A locus's effects on one trait, which for a binary trait are log odds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.stats.effects import Estimator
from causeqtl.stats.logistic import logistic_effects


@dataclass(frozen=True)
class TraitEffects:
    """These are the effects of one locus, given as (columns, samples), on a trait as given."""

    estimator: Estimator
    locus: Floats
    trait: Floats
    binary: bool

    @property
    def is_logistic(self) -> bool:
        """Relatives need a mixed model, whose linear effects are rescaled to log odds instead."""
        adjustment = self.estimator.adjustment
        return self.binary and adjustment.model is None and not len(adjustment.design.families)

    @cached_property
    def reported(self) -> Floats:
        """Gives each column's effect and standard error, as (2, columns)."""
        if not self.is_logistic:
            return self._scale * self._linear
        effects, covariance, _ = self.logistic(self.estimator.held)
        return np.array([effects, np.sqrt(covariance.diagonal())])

    @property
    def per_linear_unit(self) -> float:
        """Gives the factor that turns a linear effect at this locus into the one reported."""
        linear, errors = self._linear
        if not self.is_logistic or not np.abs(linear / errors).max() > 2:
            return self._scale
        weights = linear / errors**2
        return float(self.reported[0] @ weights / (linear @ weights))

    def logistic(self, held: Floats) -> tuple[Floats, Floats, float]:
        """Fits the logistic regression, with further (columns, samples) held fixed."""
        adjustment = self.estimator.adjustment
        fixed = np.vstack([adjustment.unscaled(adjustment.design.basis), held])
        seen = ~np.isnan(self.locus).any(axis=0)
        return logistic_effects(fixed[:, seen], self.locus[:, seen], self.trait[seen])

    @cached_property
    def _linear(self) -> Floats:
        return np.vstack(self.estimator.slopes(self.locus[np.newaxis], self.trait[np.newaxis]))

    @property
    def _scale(self) -> float:
        plain = self.estimator.adjustment
        residuals = plain.design.projected(plain.scaled(self.trait[np.newaxis]))
        return 1 / residuals.var() if self.binary else 1.0
