"""Effects in the input's units, with 95% intervals."""

import math

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.stats.association import Adjustment, mean_filled
from causeqtl.stats.cohort import Cohort

GENE_COLUMNS = [
    *(
        f"{name}{end}"
        for name in ("effect", "share", "eqtl_effect")
        for end in ("", "_low", "_high")
    )
]


def locus_effect(
    cohort: Cohort, adjustment: Adjustment, held: Floats, dosage: Floats, trait: Floats
) -> tuple[float, float]:
    """The change in the trait per counted allele, and its standard error."""
    (x, y), freedom = _on_complete_samples(cohort, adjustment, held, np.array([dosage, trait]))
    if freedom < 2 or not x @ x > 0:
        return math.nan, math.nan
    effect = x @ y / (x @ x)
    return effect, math.sqrt(((y - effect * x) ** 2).sum() / (freedom - 1) / (x @ x))


def gene_effects(
    cohort: Cohort, adjustment: Adjustment, held: Floats, locus: Floats, gene: Floats, trait: Floats
) -> list[float]:
    """GENE_COLUMNS: the gene on the trait, the share it mediates, and the locus on the gene."""
    from scipy.special import stdtrit

    (*columns, e, y), freedom = _on_complete_samples(
        cohort, adjustment, held, np.vstack([locus, gene, trait])
    )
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


def _on_complete_samples(
    cohort: Cohort, adjustment: Adjustment, held: Floats, rows: Floats
) -> tuple[Floats, int]:
    """The rows free of the covariates and of the `held` loci; and their degrees of freedom."""
    fixed = mean_filled(held.reshape(-1, rows.shape[1]))
    stacked = np.vstack([fixed, rows])
    missing = np.isnan(stacked).any(axis=0)
    if missing.all():
        return np.zeros_like(rows), 0
    # Zero at the same samples in every row, so that the relations between rows stay exact.
    stacked = adjustment.rows(np.nan_to_num(cohort.residuals(np.where(missing, np.nan, stacked))))
    fixed, rows = stacked[: len(fixed)], stacked[len(fixed) :]
    slopes, _, rank, _ = np.linalg.lstsq(fixed.T, rows.T, rcond=1e-8)
    return rows - slopes.T @ fixed, adjustment.freedom - int(missing.sum() + rank)
