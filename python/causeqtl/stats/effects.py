"""Effects in the input's units, each from the samples that have all that it involves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices, distinct
from causeqtl.data.coding import Coding
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import pseudo_inverse

GENE_COLUMNS = [
    "effect",
    "effect_low",
    "effect_high",
    "share",
    "share_low",
    "share_high",
    "eqtl_effect",
    "eqtl_effect_low",
    "eqtl_effect_high",
]
_NEGLIGIBLE = 1e-10  # of a sum of squares: founders' dosages add up to 2 only in single precision


class _PairFits(NamedTuple):
    """The regressions of a gene and of the trait on a locus. Each field has a value for each pair.

    All but `slope_weight` are NaN for a pair that cannot be fitted.
    """

    eqtl_effect: Floats  # the slope of the gene on the locus
    total_effect: Floats  # the slope of the trait on the locus
    gene_variance: Floats  # of the residuals, as are the next two
    covariance: Floats
    trait_variance: Floats
    slope_weight: Floats  # turns a variance of residuals into the variance of a slope
    degrees_of_freedom: Floats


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
        rows, available = self._adjusted(loci, responses)
        genotypes = rows[:, :-1]
        response = rows[:, -1:]
        effects, inverse = least_squares(genotypes, response)
        degrees_of_freedom = _degrees_left(available - self.coding.rank, genotypes)
        residuals = response - effects @ genotypes
        noise = (residuals**2).sum(axis=2) / degrees_of_freedom[:, np.newaxis]
        errors = np.sqrt(noise * inverse.diagonal(axis1=1, axis2=2))
        return np.where(np.isnan(errors), np.nan, effects[:, 0]), errors

    def through_genes(self, loci: Floats, genes: Floats, trait: Floats) -> Floats:
        """Gives GENE_COLUMNS for each pair: three effects, each with its 95% interval.

        They are the gene's on the trait, the share that it mediates, and the locus's on the gene.
        The last is NaN for a locus with several columns, which has no single effect.
        """
        from scipy.special import stdtrit

        fits = self._fit_pairs(loci, genes, trait)
        quantile = stdtrit(fits.degrees_of_freedom, 0.975)
        effect = _instrumental_effects(fits, quantile)
        share = _mediated_shares(fits, quantile)
        if self.coding.width == 1:
            margin = quantile * np.sqrt(fits.gene_variance * fits.slope_weight)
            eqtl = np.array(
                [fits.eqtl_effect, fits.eqtl_effect - margin, fits.eqtl_effect + margin]
            )
        else:
            eqtl = np.full_like(effect, np.nan)
        return np.vstack([effect, share, eqtl]).T

    def _fit_pairs(self, loci: Floats, genes: Floats, trait: Floats) -> _PairFits:
        rows, available = self._adjusted(loci, genes, np.broadcast_to(trait, genes.shape))
        genotypes = rows[:, :-2]
        responses = rows[:, -2:]  # the gene, and then the trait
        if self.coding.width > 1:
            # Several columns act through the one pattern that they give the gene.
            column_effects, _ = least_squares(genotypes, responses[:, :1])
            genotypes = column_effects @ genotypes
        slopes, inverse = least_squares(genotypes, responses)
        degrees_of_freedom = _degrees_left(available - self.coding.rank - 1, genotypes)
        residuals = responses - slopes @ genotypes
        covariances = np.einsum("pan,pbn->abp", residuals, residuals) / degrees_of_freedom
        effects = np.where(np.isnan(degrees_of_freedom), np.nan, slopes[..., 0].T)
        return _PairFits(
            eqtl_effect=effects[0],
            total_effect=effects[1],
            gene_variance=covariances[0, 0],
            covariance=covariances[0, 1],
            trait_variance=covariances[1, 1],
            slope_weight=inverse[:, 0, 0],
            degrees_of_freedom=degrees_of_freedom,
        )

    def _adjusted(self, loci: Floats, *responses: Floats) -> tuple[Floats, Indices]:
        """Gives each pair's adjusted columns and responses, and its degrees of freedom."""
        held = np.broadcast_to(self.held, (len(loci), *self.held.shape))
        stacked = np.concatenate([held, loci, np.stack(responses, axis=1)], axis=1)
        missing = np.isnan(stacked.sum(axis=1, keepdims=True))
        # A pair lacks the same samples in every row, so that the relations between rows stay exact.
        stacked = self._without_covariates(np.where(missing, np.nan, stacked))
        held = stacked[:, : len(self.held)]
        rows = stacked[:, len(self.held) :]
        degrees_of_freedom = self.adjustment.degrees_of_freedom - missing.sum(axis=(1, 2))
        if not len(self.held):
            return rows, degrees_of_freedom
        slopes, inverse = least_squares(held, rows)
        held_rank = (inverse * (held @ held.transpose(0, 2, 1))).sum(axis=(1, 2))
        return rows - slopes @ held, degrees_of_freedom - held_rank.round().astype(np.intp)

    def _without_covariates(self, stacked: Floats) -> Floats:
        """Applies the adjustment to (pairs, rows, samples), which may have missing values."""
        adjustment = self.adjustment
        rows = stacked.reshape(-1, stacked.shape[2])
        places: Indices | slice = slice(None)
        if adjustment.model and len(stacked) > 1:  # whitening is costly, and most rows repeat
            distinct_rows, places = distinct(_first_occurrences(rows))
            rows = rows[distinct_rows]
        completed = adjustment.design.completed(adjustment.scaled(rows), self.job)
        adjusted = adjustment.rows(adjustment.unscaled(completed))
        return adjusted[places].reshape(stacked.shape)


def _first_occurrences(rows: Floats) -> Indices:
    """Gives for each row the number of the first row that equals it."""
    firsts: dict[bytes, int] = {}
    return np.array([firsts.setdefault(row.tobytes(), number) for number, row in enumerate(rows)])


def _degrees_left(counts: Indices, genotypes: Floats) -> Floats:
    """Gives degrees of freedom, or NaN for a pair that has none or whose locus does not vary."""
    can_be_fitted = (counts > 0) & genotypes.any(axis=(1, 2))
    return np.where(can_be_fitted, counts, np.nan)


def _instrumental_effects(fits: _PairFits, quantile: Floats) -> Floats:
    """Gives each gene's effect on the trait and its interval, with the locus as the instrument."""
    residual_covariances = np.array([fits.trait_variance, fits.covariance, fits.gene_variance])
    covariances = fits.slope_weight * residual_covariances
    return ratio_intervals(fits.total_effect, fits.eqtl_effect, covariances, quantile)


def _mediated_shares(fits: _PairFits, quantile: Floats) -> Floats:
    """Gives the share of the locus's effect that passes through each gene, and its interval."""
    # The slope of the trait on the gene, with the locus held fixed. If the locus determines the
    # gene, nothing is known about that slope: it is taken as 0, with an infinite variance.
    gene_varies = fits.gene_variance != 0
    slope = np.zeros_like(fits.covariance)
    np.divide(fits.covariance, fits.gene_variance, out=slope, where=gene_varies)
    variance_ratio = np.where(fits.trait_variance > 0, np.inf, 0.0)
    np.divide(fits.trait_variance, fits.gene_variance, out=variance_ratio, where=gene_varies)
    slope_variance = np.maximum(variance_ratio - slope**2, 0) / fits.degrees_of_freedom

    # The indirect effect is a product, whose variance has a part from each factor (Sobel's).
    indirect_effect = slope * fits.eqtl_effect
    from_slope = np.zeros_like(slope)
    np.multiply(fits.eqtl_effect**2, slope_variance, out=from_slope, where=fits.eqtl_effect != 0)
    from_eqtl = slope**2 * fits.gene_variance * fits.slope_weight
    covariance = slope * fits.covariance * fits.slope_weight
    total_variance = fits.trait_variance * fits.slope_weight
    covariances = np.array([from_slope + from_eqtl, covariance, total_variance])
    return ratio_intervals(indirect_effect, fits.total_effect, covariances, quantile)


def least_squares(terms: Floats, responses: Floats) -> tuple[Floats, Floats]:
    """Gives the slopes (pairs, responses, terms), and the inverse of the terms' products."""
    across = terms.transpose(0, 2, 1)
    inverse = pseudo_inverse(terms @ across, _NEGLIGIBLE)
    return responses @ across @ inverse, inverse


def ratio_intervals(
    numerator: Floats, denominator: Floats, covariances: Floats, quantile: Floats | float
) -> Floats:
    """Gives ratios and the two ends of their intervals by Fieller's theorem, as (3, pairs).

    `covariances` is (3, pairs): the numerator's variance, the covariance, and the denominator's
    variance. If the denominator does not differ significantly from 0, the interval is unbounded.
    """
    # The ends are the roots r of: quadratic × r² − 2 × linear × r + constant = 0.
    constant = numerator**2 - quantile**2 * covariances[0]
    linear = numerator * denominator - quantile**2 * covariances[1]
    quadratic = denominator**2 - quantile**2 * covariances[2]
    spread = np.sqrt(np.maximum(linear**2 - quadratic * constant, 0))
    unbounded = quadratic <= 0
    divisor = np.where(unbounded, 1, quadratic)
    low = np.where(unbounded, -np.inf, (linear - spread) / divisor)
    high = np.where(unbounded, np.inf, (linear + spread) / divisor)
    ratios = numerator / np.where(denominator == 0, np.nan, denominator)
    return np.vstack([ratios, low, high])
