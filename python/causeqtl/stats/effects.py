"""Effects in the input's units, with 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.cohort.samples import Cohort
from causeqtl.stats.logistic import logistic_effects
from causeqtl.stats.scan import Adjustment, mean_filled

GENE_COLUMNS = [
    f"{name}{end}" for name in ("effect", "share", "eqtl_effect") for end in ("", "_low", "_high")
]
_NEGLIGIBLE = 1e-5  # founders' dosages add up to 2 only in single precision


@dataclass(frozen=True)
class Estimator:
    """On the samples that have all that an effect involves."""

    cohort: Cohort
    adjustment: Adjustment
    held: Floats  # the other loci
    trait: Floats
    binary: bool

    def of_locus(self, locus: Floats) -> dict[str, float]:
        """The change in the trait per counted allele; for a binary trait, in its log odds."""
        effects, errors = self.of_columns(locus)
        found = {"effect": effects[0], "standard_error": errors[0]} if len(locus) == 1 else {}
        return found | (
            {"lod": self._logistic(locus, self.held[:0])[2]} if self._is_logistic else {}
        )

    def of_columns(self, locus: Floats, gene: Floats | None = None) -> tuple[Floats, Floats]:
        """Effects on the trait, or on a gene, and standard errors. Founders' add up to 0."""
        if gene is None and self._is_logistic:
            effects, covariance, _ = self._logistic(locus, self.held)
            return effects, np.sqrt(covariance.diagonal())
        effects, errors = self._least_squares(locus, self.trait if gene is None else gene)
        scale = self._scale if gene is None else 1
        return scale * effects, scale * errors

    def per_linear_unit(self, locus: Floats) -> float:
        """What turns a linear effect on the trait, at this locus, into the one that is reported."""
        linear, errors = self._least_squares(locus, self.trait)
        if not self._is_logistic or not np.abs(linear / errors).max() > 2:
            return self._scale
        weights = linear / errors**2
        return float(self.of_columns(locus)[0] @ weights / (linear @ weights))

    @property
    def _is_logistic(self) -> bool:
        """Relatives need a mixed model, whose linear effects are rescaled to log odds instead."""
        return (
            self.binary and self.adjustment.model is None and not len(self.cohort.design.families)
        )

    @property
    def _scale(self) -> float:
        return 1 / self.cohort.residuals(self.trait[np.newaxis]).var() if self.binary else 1.0

    def _logistic(self, locus: Floats, held: Floats) -> tuple[Floats, Floats, float]:
        fixed = np.vstack(
            [self.cohort.design.basis, mean_filled(held.reshape(-1, len(self.trait)))]
        )
        seen = ~np.isnan(locus).any(axis=0)
        return logistic_effects(fixed[:, seen], locus[:, seen], self.trait[seen])

    def _least_squares(self, locus: Floats, response: Floats) -> tuple[Floats, Floats]:
        rows, freedom = self._adjusted(np.vstack([locus, response]))
        columns, y, freedom = rows[:-1], rows[-1], freedom - max(len(locus) - 1, 1)
        if freedom < 1 or not columns.any():
            return np.full(len(locus), np.nan), np.full(len(locus), np.nan)
        inverse = np.linalg.pinv(columns.T, rcond=_NEGLIGIBLE)
        effects = inverse @ y
        return effects, np.sqrt(
            ((y - effects @ columns) ** 2).sum() / freedom * (inverse**2).sum(axis=1)
        )

    def of_gene(self, locus: Floats, gene: Floats, scale: float) -> list[float]:
        """GENE_COLUMNS: the gene on the trait, the share it mediates, and the locus on the gene."""
        from scipy.special import stdtrit

        (*columns, e, y), freedom = self._adjusted(np.vstack([locus, gene, self.trait]))
        matrix = np.array(columns)
        # Several columns act through the one pattern that they give the gene.
        x = (
            matrix[0]
            if len(matrix) == 1
            else np.linalg.lstsq(matrix.T, e, rcond=_NEGLIGIBLE)[0] @ matrix
        )
        freedom -= max(len(matrix), 2)
        if freedom < 1 or not x @ x > 0:
            return [math.nan] * len(GENE_COLUMNS)
        a, b = x @ e / (x @ x), x @ y / (x @ x)
        left = np.array([e - a * x, y - b * x])
        (ee, ey), (_, yy) = left @ left.T / freedom
        quantile, slope, weight = stdtrit(freedom, 0.975), ey / max(ee, 1e-300), 1 / (x @ x)
        slope_variance = max(yy / max(ee, 1e-300) - slope**2, 0) / freedom
        indirect_variance = a**2 * slope_variance + slope**2 * ee * weight
        margin = quantile * math.sqrt(ee * weight)
        return [
            *(
                scale * value
                for value in _ratio(b, a, yy * weight, ey * weight, ee * weight, quantile)
            ),
            *_ratio(slope * a, b, indirect_variance, slope * ey * weight, yy * weight, quantile),
            *([a, a - margin, a + margin] if len(matrix) == 1 else [math.nan] * 3),
        ]

    def _adjusted(self, rows: Floats) -> tuple[Floats, int]:
        """Free of the covariates and of the other loci; and their degrees of freedom."""
        fixed = mean_filled(self.held.reshape(-1, rows.shape[1]))
        stacked = np.vstack([fixed, rows])
        if (missing := np.isnan(stacked).any(axis=0)).all():
            return np.zeros_like(rows), 0
        # Zero at the same samples in every row, so that the relations between rows stay exact.
        residuals = np.nan_to_num(self.cohort.residuals(np.where(missing, np.nan, stacked)))
        fixed, rows = np.split(self.adjustment.rows(residuals), [len(fixed)])
        slopes, _, rank, _ = np.linalg.lstsq(fixed.T, rows.T, rcond=_NEGLIGIBLE)
        return rows - slopes.T @ fixed, self.adjustment.freedom - int(missing.sum() + rank)


def _ratio(
    top: float,
    bottom: float,
    top_variance: float,
    covariance: float,
    bottom_variance: float,
    quantile: float,
) -> tuple[float, float, float]:
    """With Fieller's interval, which has no ends if the bottom could be zero."""
    lead = bottom**2 - quantile**2 * bottom_variance
    middle, last = top * bottom - quantile**2 * covariance, top**2 - quantile**2 * top_variance
    estimate = top / bottom if bottom else math.nan
    if lead <= 0:
        return estimate, -math.inf, math.inf
    spread = math.sqrt(max(middle**2 - lead * last, 0))
    return estimate, (middle - spread) / lead, (middle + spread) / lead
