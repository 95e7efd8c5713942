"""Whether a locus's effect depends on a covariate, or on dominance; and its effects by group."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.cohort.covariates import terms_of
from causeqtl.data.coding import Coding, Terms
from causeqtl.data.columns import joined, one_row
from causeqtl.data.covariates import categories_of
from causeqtl.mapping.sides import Side
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.outliers import clipped
from causeqtl.stats.scan import Scan

DOMINANCE = "dominance"
ASKED_LEVEL = 0.05  # of the test of a term that the user named
UNASKED_LEVEL = 0.01  # of the other covariates together, by Bonferroni's bound
COLUMNS = [
    "covariate",
    "group",
    "founder",
    "samples",
    "effect",
    "standard_error",
    "p_value",
    "differs",
]


class _Fit(NamedTuple):
    """A fit has a locus and a trait on some samples, whose errors may be correlated in clusters.

    Variances are taken from each cluster's own residuals (White 1980), as groups differ in spread.
    """

    adjustment: Adjustment
    locus: Floats  # (columns, samples)
    tested: Floats
    given: Floats  # in the input's units
    clusters: Indices

    def p_value(self, terms: Floats) -> float:
        """Gives the score test of further (terms, samples)."""
        from scipy.special import chdtrc

        beyond = self.adjustment.holding(self.locus[np.newaxis], Coding.free(len(self.locus)))
        (basis,) = beyond.bases(terms[np.newaxis], Coding.free(len(terms)))
        rows = beyond.on_samples(
            np.vstack([basis[basis.any(axis=1)], beyond.rows(self.tested[np.newaxis])])
        )
        scores = self._sums(rows[:-1] * rows[-1])
        if not len(scores):
            return 1.0
        total = scores.sum(axis=1)
        return float(chdtrc(len(scores), total @ np.linalg.pinv(scores @ scores.T) @ total))

    def effects(self, columns: Floats) -> Floats:
        """Fits (columns, samples) together, and gives (columns, 2): effects and standard errors."""
        both = self.adjustment.on_samples(self.adjustment.rows(np.vstack([columns, self.given])))
        rows, trait = both[:-1], both[-1]
        inverse, spare = (
            np.linalg.pinv(rows.T, 1e-5),
            self.adjustment.degrees_of_freedom - len(rows),
        )
        influences = self._sums(inverse * (trait - inverse @ trait @ rows))
        errors = np.sqrt((influences**2).sum(axis=1) * len(trait) / max(spare, 1))
        varies = np.linalg.norm(rows, axis=1) > 1e-5 * np.linalg.norm(rows)
        return np.where(varies, [inverse @ trait, errors], np.nan).T

    def _sums(self, rows: Floats) -> Floats:
        return np.add.reduceat(rows, np.flatnonzero(np.diff(self.clusters, prepend=-1)), axis=1)


def dependences(side: Side, lead: int, tested: Floats, given: Floats, singles: Floats) -> Columns:
    """Lists a lead's effects by group, for each term that was asked for or that it shows.

    The trait is as the model takes it, as `given`, and on the study's `singles` before averaging.
    """
    cohort, terms, coding = side.genome.cohort, side.genome.terms, side.additive.genome.coding
    locus = mean_filled(side.additive.genome.matrices([lead])[0])
    means = _Fit(side.adjustment, locus, tested, given, np.arange(len(given)))
    tried = [(name, column, means) for name, column in cohort.covariates.items()]
    if (own := cohort.phenotyped).design is not None:
        (values,) = clipped(singles[np.newaxis, own.samples])
        fit = _Fit(Adjustment(own.design), locus[:, own.lines], values, values, own.lines)
        tried += [
            (name, column, fit)
            for name, column in cohort.own_covariates.items()
            if column.notna().any()
        ]

    rows, founders = [], coding.columns if coding.by_founder else [""]
    for name, column, fit in tried:
        products = (mean_filled(terms_of(column))[:, np.newaxis] * fit.locus).reshape(
            -1, len(column)
        )
        p_value, asked = fit.p_value(products) if len(products) else 1.0, name in terms.modifiers
        if (differs := p_value < (ASKED_LEVEL if asked else UNASKED_LEVEL / len(tried))) or asked:
            groups, sizes, factors = zip(*_groups(column), strict=True)
            effects = fit.effects(np.vstack([factor * fit.locus for factor in factors]))
            keys = [
                (group, founder, size)
                for group, size in zip(groups, sizes, strict=True)
                for founder in founders
            ]
            rows += [
                (name, *key, *own, p_value, differs) for key, own in zip(keys, effects, strict=True)
            ]
    if terms.dominance:
        (columns,) = side.genome.with_terms(Terms(dominance=True)).matrices([lead])
        p_value, sizes = means.p_value(columns[1:]), (len(given), round(columns[1].sum()))
        rows += [
            (DOMINANCE, group, "", size, *own, p_value, p_value < ASKED_LEVEL)
            for group, size, own in zip(
                ("per allele", "heterozygotes"), sizes, means.effects(columns), strict=True
            )
        ]
    return joined([one_row(dict(zip(COLUMNS, row, strict=True))) for row in rows]) if rows else {}


def _groups(column: pd.Series) -> Iterator[tuple[str, int, Floats]]:
    """Gives each group's name and size, and the factor by sample that its effect goes with."""
    if column.dtype == float:
        (values,) = mean_filled(terms_of(column))
        yield "at its mean", len(values), np.ones(len(values))
        yield "per unit", len(values), values - values.mean()
        return
    groups = {level: (column == level).to_numpy() for level in categories_of(column)}
    groups |= {"unknown": column.isna().to_numpy()} if column.isna().any() else {}
    yield from ((level, int(members.sum()), 1.0 * members) for level, members in groups.items())


def shown_terms(side: Side, lead: int, trait: Floats, table: Columns) -> Terms:
    """Keeps those of the scan's terms that a lead's `table` of dependences shows it to need."""
    if not (terms := side.genome.terms):
        return terms
    shown = set(table["covariate"][table["differs"]] if table else ())
    modifiers = {name: own for name, own in terms.modifiers.items() if name in shown}
    kept, scan = (
        Terms(terms.dominance and DOMINANCE in shown, modifiers),
        Scan(side.adjustment.unit(trait[np.newaxis])),
    )
    fewer, every = (
        scan.explained(side.genome.with_terms(own).bases([lead], side.adjustment)).item()
        for own in (kept, terms)
    )
    return kept if 2 * fewer > every else terms  # else they act only together
