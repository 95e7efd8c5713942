"""A locus's effects on one trait, which for a binary trait are log odds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.stats.effects import Estimator
from causeqtl.stats.logistic import logistic_effects

# The ratio of a logistic effect to a linear one is used only if a linear z-score exceeds this.
CLEAR_Z = 2


@dataclass(frozen=True)
class TraitEffects:
    """The effects of one locus on a trait."""

    estimator: Estimator
    locus: Floats  # (columns, samples)
    trait: Floats  # in the input's units
    binary: bool

    @property
    def is_logistic(self) -> bool:
        """Says whether the effects come from a logistic regression.

        Relatives need a mixed model, whose linear effects are rescaled to log odds instead.
        """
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
        linear_effects, errors = self._linear
        # A marker that fits the trait perfectly leaves no error, and its effect is clear.
        errors = np.maximum(errors, np.finfo(float).eps)
        if self.is_logistic and np.abs(linear_effects / errors).max() > CLEAR_Z:
            # The weighted regression of the logistic effects on the linear ones, through zero.
            weights = linear_effects / errors**2
            return float(self.reported[0] @ weights / (linear_effects @ weights))
        return self._scale

    def logistic(self, held: Floats) -> tuple[Floats, Floats, float]:
        """Fits the logistic regression, with further (columns, samples) held fixed."""
        adjustment = self.estimator.adjustment
        fixed = np.vstack([adjustment.unscaled(adjustment.design.basis), held])
        typed = ~np.isnan(self.locus).any(axis=0)
        return logistic_effects(fixed[:, typed], self.locus[:, typed], self.trait[typed])

    @cached_property
    def _linear(self) -> Floats:
        """Gives the effects and standard errors of the linear regression, as (2, columns)."""
        return np.vstack(self.estimator.slopes(self.locus[np.newaxis], self.trait[np.newaxis]))

    @property
    def _scale(self) -> float:
        """Gives the factor that turns a small linear effect on a binary trait into log odds.

        It is one over the variance that the covariates leave. Other traits keep their units.
        """
        if not self.binary:
            return 1.0
        adjustment = self.estimator.adjustment
        residuals = adjustment.design.projected(adjustment.scaled(self.trait[np.newaxis]))
        return float(1 / residuals.var())
