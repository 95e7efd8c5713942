"""Effects in the input's units, each from the samples that have all that it involves."""

from dataclasses import dataclass

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices, distinct
from causeqtl.data.coding import Coding
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import pseudo_inverse

GENE_COLUMNS = [
    f"{name}{end}" for name in ("effect", "share", "eqtl_effect") for end in ("", "_low", "_high")
]
NORMAL_QUANTILE = 1.959964  # of a 95% interval
_NEGLIGIBLE = 1e-10  # of a sum of squares: founders' dosages add up to 2 only in single precision


@dataclass(frozen=True)
class Estimator:
    """An estimator fits many pairs of a locus and a response at once.

    Loci are (pairs, columns, samples) and responses (pairs, samples), with NaN for missing values.
    """

    adjustment: Adjustment
    coding: Coding
    held: Floats  # (columns, samples) of the other loci, complete
    job: _core.Job

    def slopes(self, loci: Floats, responses: Floats) -> tuple[Floats, Floats]:
        """Gives effects and standard errors as (pairs, columns). Founders' effects add up to 0."""
        rows, spare = self._adjusted(loci, responses)
        columns, y = rows[:, :-1], rows[:, -1:]
        effects, inverse = least_squares(columns, y)
        spare = np.where(
            (spare > self.coding.rank) & columns.any(axis=(1, 2)), spare - self.coding.rank, np.nan
        )
        noise = ((y - effects @ columns) ** 2).sum(axis=2) / spare[:, np.newaxis]
        errors = np.sqrt(noise * inverse.diagonal(axis1=1, axis2=2))
        return np.where(np.isnan(errors), np.nan, effects[:, 0]), errors

    def through_genes(self, loci: Floats, genes: Floats, trait: Floats) -> Floats:
        """Gives GENE_COLUMNS for each pair: three effects, each with its 95% interval.

        They are the gene's on the trait, the share that it mediates, and the locus's on the gene.
        """
        from scipy.special import stdtrit

        rows, spare = self._adjusted(loci, genes, np.broadcast_to(trait, genes.shape))
        x, both, single = rows[:, :-2], rows[:, -2:], self.coding.width == 1
        if not single:  # several columns act through the one pattern that they give the gene
            x = least_squares(x, both[:, :1])[0] @ x
        slopes, inverse = least_squares(x, both)
        spare = spare - self.coding.rank - 1
        spare = np.where((spare > 0) & x.any(axis=(1, 2)), spare, np.nan)
        left = both - slopes @ x
        (ee, ey), (_, yy) = np.einsum("pan,pbn->abp", left, left) / spare
        (a, b), weight = slopes[..., 0].T + 0 * spare, inverse[:, 0, 0]
        quantile, slope = stdtrit(spare, 0.975), ey / np.maximum(ee, 1e-300)
        slope_variance = np.maximum(yy / np.maximum(ee, 1e-300) - slope**2, 0) / spare
        indirect_variance = a**2 * slope_variance + slope**2 * ee * weight
        effect = ratio_intervals(b, a, weight * np.array([yy, ey, ee]), quantile)
        share = ratio_intervals(
            slope * a, b, np.array([indirect_variance, slope * ey * weight, yy * weight]), quantile
        )
        eqtl = a + np.outer([0, -1, 1], quantile * np.sqrt(ee * weight))
        return np.vstack([effect, share, eqtl if single else eqtl * np.nan]).T

    def _adjusted(self, loci: Floats, *responses: Floats) -> tuple[Floats, Indices]:
        """Adjusts each pair's columns and then its responses, and counts its degrees of freedom."""
        held = np.broadcast_to(self.held, (len(loci), *self.held.shape))
        stacked = np.concatenate([held, loci, np.stack(responses, axis=1)], axis=1)
        missing = np.isnan(stacked.sum(axis=1, keepdims=True))
        # Zero at the same samples in every row, so that the relations between rows stay exact.
        flat = np.where(missing, np.nan, stacked).reshape(-1, stacked.shape[2])
        places: Indices | slice = slice(None)
        if self.adjustment.model and len(loci) > 1:  # whitening is costly, and most rows repeat
            numbers: dict[bytes, int] = {}
            firsts = np.array([numbers.setdefault(row.tobytes(), n) for n, row in enumerate(flat)])
            firsts, places = distinct(firsts)
            flat = flat[firsts]
        flat = self.adjustment.design.completed(self.adjustment.scaled(flat), self.job)
        stacked = self.adjustment.rows(self.adjustment.unscaled(flat))[places].reshape(
            stacked.shape
        )
        held, rows = stacked[:, : len(self.held)], stacked[:, len(self.held) :]
        spare = self.adjustment.degrees_of_freedom - missing.sum(axis=(1, 2))
        if not len(self.held):
            return rows, spare
        slopes, inverse = least_squares(held, rows)
        rank = (inverse * (held @ held.transpose(0, 2, 1))).sum(axis=(1, 2))
        return rows - slopes @ held, spare - rank.round().astype(np.intp)


def least_squares(terms: Floats, responses: Floats) -> tuple[Floats, Floats]:
    """Gives the slopes (pairs, responses, terms), and the inverse of the terms' products."""
    across = terms.transpose(0, 2, 1)
    inverse = pseudo_inverse(terms @ across, _NEGLIGIBLE)
    return responses @ across @ inverse, inverse


def ratio_intervals(
    top: Floats, bottom: Floats, covariances: Floats, quantile: Floats | float
) -> Floats:
    """Gives ratios with Fieller's intervals as (3, pairs). One has no ends if its bottom may be 0.

    `covariances` is (3, pairs): the top's variance, the covariance, and the bottom's variance.
    """
    last, middle, lead = np.array([top**2, top * bottom, bottom**2]) - quantile**2 * covariances
    sides, spread = np.array([[-1], [1]]), np.sqrt(np.maximum(middle**2 - lead * last, 0))
    ends = np.where(
        lead <= 0, sides * np.inf, (middle + sides * spread) / np.where(lead <= 0, 1, lead)
    )
    return np.vstack([top / np.where(bottom == 0, np.nan, bottom), ends])
