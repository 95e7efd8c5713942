"""Effects in the input's units, each from the samples that have all that it involves."""

from dataclasses import dataclass
from functools import cache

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


@dataclass(frozen=True)
class Estimator:
    """An estimator fits many pairs of a locus and a response at once.

    Loci are (pairs, columns, samples) and responses (pairs, samples), with NaN for missing values.
    """

    adjustment: Adjustment  # which holds no loci itself
    coding: Coding
    held: Floats  # (columns, samples) of the other loci, complete

    def slopes(self, loci: Floats, responses: Floats) -> tuple[Floats, Floats]:
        """Gives effects and standard errors as (pairs, columns). Founders' effects add up to 0."""
        rows, degrees_of_freedom = self._adjusted(loci, [responses])
        width = self.coding.width
        estimates = _core.slopes_with_errors(
            rows, degrees_of_freedom, len(self.held), width, self.coding.rank
        )
        return estimates[:, :width], estimates[:, width:]

    def through_genes(self, loci: Floats, genes: Floats, trait: Floats) -> Floats:
        """Gives GENE_COLUMNS for each pair: three effects, each with its 95% interval.

        They are the gene's on the trait, the share that it mediates, and the locus's on the gene.
        The last is NaN for a locus with several columns, which has no single effect.
        """
        rows, degrees_of_freedom = self._adjusted(loci, [genes, trait[np.newaxis]])
        return _core.through_genes(
            rows,
            degrees_of_freedom,
            held=len(self.held),
            width=self.coding.width,
            rank=self.coding.rank,
            quantiles=_t_quantiles(1 << len(trait).bit_length()),
        )

    def _adjusted(self, loci: Floats, responses: list[Floats]) -> tuple[Floats, Indices]:
        """Adjusts each pair's held loci, columns and responses, with its degrees of freedom."""
        adjustment = self.adjustment
        stacked, absent = _core.complete_cases(
            self.held, loci, responses, adjustment.design, adjustment.scales
        )
        if adjustment.model is not None:
            # Whitening is costly, and most rows repeat.
            rows = stacked.reshape(-1, stacked.shape[2])
            distinct_rows, places = distinct(_first_occurrences(rows))
            whitened = adjustment.finished(adjustment.rotated(rows[distinct_rows]))
            stacked = whitened[places].reshape(stacked.shape)
        return stacked, adjustment.degrees_of_freedom - absent


@cache
def _t_quantiles(count: int) -> Floats:
    """Gives Student's quantiles for 95% intervals, by their degrees of freedom from 0."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(np.arange(count), 0.975))


def _first_occurrences(rows: Floats) -> Indices:
    """Gives for each row the number of the first row that equals it."""
    firsts: dict[bytes, int] = {}
    return np.array([firsts.setdefault(row.tobytes(), number) for number, row in enumerate(rows)])


def least_squares(terms: Floats, responses: Floats) -> tuple[Floats, Floats]:
    """Gives the slopes (pairs, responses, terms), and the inverse of the terms' products."""
    across = terms.transpose(0, 2, 1)
    inverse = pseudo_inverse(terms @ across, _NEGLIGIBLE)
    return responses @ across @ inverse, inverse


def ratio_intervals(
    numerator: Floats, denominator: Floats, covariances: Floats, quantile: float
) -> Floats:
    """Gives ratios and the two ends of their intervals by Fieller's theorem, as (3, pairs).

    `covariances` is (3, pairs): the numerator's variance, the covariance, and the denominator's
    variance. If the denominator does not differ significantly from 0, the interval is unbounded.
    """
    return _core.ratio_intervals(numerator, denominator, covariances, quantile)
