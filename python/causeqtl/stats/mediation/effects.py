"""Effects in the input's units, with 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.stats.association import Adjustment, mean_filled
from causeqtl.stats.cohort import Cohort

GENE_COLUMNS = [
    f"{name}{end}" for name in ("effect", "share", "eqtl_effect") for end in ("", "_low", "_high")
]


@dataclass(frozen=True)
class Estimator:
    """By least squares, on the samples that have all that an effect involves."""

    cohort: Cohort
    adjustment: Adjustment
    held: Floats  # the other loci
    trait: Floats

    def of_locus(self, locus: Floats) -> dict[str, float]:
        """The change in the trait per counted allele."""
        (x, *_, y), freedom = self._adjusted(np.vstack([locus, self.trait]))
        if len(locus) > 1 or freedom < 2 or not x @ x > 0:
            return {}
        effect = x @ y / (x @ x)
        variance = ((y - effect * x) ** 2).sum() / (freedom - 1) / (x @ x)
        return {"effect": effect, "standard_error": math.sqrt(variance)}

    def of_gene(self, locus: Floats, gene: Floats) -> list[float]:
        """GENE_COLUMNS: the gene on the trait, the share it mediates, and the locus on the gene."""
        from scipy.special import stdtrit

        (*columns, e, y), freedom = self._adjusted(np.vstack([locus, gene, self.trait]))
        matrix = np.array(columns)
        # Several columns act through the one pattern that they give the gene.
        x = matrix[0] if len(matrix) == 1 else np.linalg.lstsq(matrix.T, e, rcond=1e-8)[0] @ matrix
        freedom -= len(matrix) + 1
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
            *_ratio(b, a, yy * weight, ey * weight, ee * weight, quantile),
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
        slopes, _, rank, _ = np.linalg.lstsq(fixed.T, rows.T, rcond=1e-8)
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
