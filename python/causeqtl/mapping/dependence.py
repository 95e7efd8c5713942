"""Whether a locus's effect depends on a covariate, or on dominance; and its effects by group."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.cohort.covariates import terms_of
from causeqtl.data.coding import Coding, Terms
from causeqtl.data.columns import joined, one_row
from causeqtl.data.covariates import categories_of, named_categories
from causeqtl.mapping.sides import Side
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.outliers import clipped
from causeqtl.stats.scan import Scan

DOMINANCE = "dominance"
# The level of the test of a term that the user named.
ASKED_LEVEL = 0.05
# The level of the tests of the other covariates together, by Bonferroni's bound.
UNASKED_LEVEL = 0.01


class _Row(NamedTuple):
    """A row of the table of dependences: the locus's effect in one group."""

    covariate: str
    group: str
    founder: str
    samples: int
    effect: float
    standard_error: float
    p_value: float  # of the covariate's interaction with the locus, the same in all its rows
    differs: bool


class _Group(NamedTuple):
    """A part of a covariate for which the locus gets an effect of its own."""

    name: str
    size: int
    multiplier: Floats  # of the locus's columns, by sample; for a category, 1 in it and 0 outside


class _Fit(NamedTuple):
    """The regression of a trait on a locus, whose errors may be correlated within clusters.

    Variances are taken from each cluster's own residuals (White 1980), as groups differ in spread.
    """

    adjustment: Adjustment
    locus: Floats  # (columns, samples)
    tested: Floats  # the trait as the model takes it
    given: Floats  # the trait in the input's units
    clusters: Indices  # of each sample; the samples of a cluster are next to each other

    def p_value(self, terms: Floats) -> float:
        """Gives the p-value of the score test of further (terms, samples)."""
        from scipy.special import chdtrc

        beyond_locus = self.adjustment.holding(self.locus[np.newaxis], Coding.free(len(self.locus)))
        (basis,) = beyond_locus.bases(terms[np.newaxis], Coding.free(len(terms)))
        independent_terms = basis[basis.any(axis=1)]
        trait_residuals = beyond_locus.rows(self.tested[np.newaxis])
        terms_and_trait = beyond_locus.on_samples(np.vstack([independent_terms, trait_residuals]))
        scores = self._cluster_sums(terms_and_trait[:-1] * terms_and_trait[-1])
        if not len(scores):
            return 1.0
        total = scores.sum(axis=1)
        statistic = total @ np.linalg.pinv(scores @ scores.T) @ total
        return float(chdtrc(len(scores), statistic))

    def effects(self, columns: Floats) -> Floats:
        """Fits (columns, samples) together, and gives (columns, 2): effects and standard errors.

        Both are NaN for a column that does not vary once it is adjusted.
        """
        adjusted = self.adjustment.on_samples(
            self.adjustment.rows(np.vstack([columns, self.given]))
        )
        predictors = adjusted[:-1]
        trait = adjusted[-1]
        inverse = np.linalg.pinv(predictors.T, 1e-5)
        slopes = inverse @ trait
        influences = self._cluster_sums(inverse * (trait - slopes @ predictors))
        degrees_of_freedom = max(self.adjustment.degrees_of_freedom - len(predictors), 1)
        errors = np.sqrt((influences**2).sum(axis=1) * len(trait) / degrees_of_freedom)
        varies = np.linalg.norm(predictors, axis=1) > 1e-5 * np.linalg.norm(predictors)
        return np.where(varies, [slopes, errors], np.nan).T

    def _cluster_sums(self, rows: Floats) -> Floats:
        """Sums (rows, samples) into (rows, clusters)."""
        cluster_starts = np.flatnonzero(np.diff(self.clusters, prepend=-1))
        return np.add.reduceat(rows, cluster_starts, axis=1)


class _Covariate(NamedTuple):
    """A covariate, with the fit on the samples for which it has values."""

    name: str
    values: pd.Series
    fit: _Fit

    def interaction_p_value(self) -> float:
        """Tests the products of the covariate's terms with the locus's columns."""
        products = mean_filled(terms_of(self.values))[:, np.newaxis] * self.fit.locus
        terms = products.reshape(-1, len(self.values))
        return self.fit.p_value(terms) if len(terms) else 1.0


def dependences(side: Side, lead: int, tested: Floats, given: Floats, singles: Floats) -> Columns:
    """Lists a lead's effects by group, for each term that was asked for or that its test finds.

    The trait comes in three forms: `tested` is as the model takes it, `given` is in the input's
    units, and `singles` has the value of each sample of the study, before replicates are averaged.
    """
    terms = side.genome.terms
    cohort = side.genome.cohort
    if not cohort.covariates and cohort.phenotyped.design is None and not terms.dominance:
        return {}
    coding = side.additive.genome.coding
    founders = list(coding.columns) if coding.by_founder else [""]
    locus = mean_filled(side.additive.genotypes(lead))
    fit = _Fit(side.adjustment, locus, tested, given, clusters=np.arange(len(given)))
    covariates = _covariates(side, fit, singles)

    rows = []
    for covariate in covariates:
        was_asked = covariate.name in terms.modifiers
        level = ASKED_LEVEL if was_asked else UNASKED_LEVEL / len(covariates)
        p_value = covariate.interaction_p_value()
        differs = p_value < level
        if differs or was_asked:
            rows += _covariate_rows(covariate, founders, p_value, differs)
    if terms.dominance:
        rows += _dominance_rows(side, lead, fit)
    if not rows:
        return {}
    return joined([one_row(row._asdict()) for row in rows])


def _covariates(side: Side, fit: _Fit, singles: Floats) -> list[_Covariate]:
    """Lists the covariates of the analysed samples, and then those of single replicates.

    The latter are fitted on the replicates, each line being one cluster.
    """
    cohort = side.genome.cohort
    covariates = [_Covariate(name, values, fit) for name, values in cohort.covariates.items()]
    replicates = cohort.phenotyped
    if replicates.design is None:
        return covariates
    (trait,) = clipped(singles[np.newaxis, replicates.samples])
    replicate_fit = _Fit(
        Adjustment(replicates.design),
        locus=fit.locus[:, replicates.lines],
        tested=trait,
        given=trait,
        clusters=replicates.lines,
    )
    for name, values in cohort.own_covariates.items():
        if values.notna().any():
            covariates.append(_Covariate(name, values, replicate_fit))
    return covariates


def _covariate_rows(
    covariate: _Covariate, founders: list[str], p_value: float, differs: bool
) -> list[_Row]:
    """Gives a row for each group of the covariate and each column of the locus."""
    groups = _groups(covariate.values)
    columns = np.vstack([group.multiplier * covariate.fit.locus for group in groups])
    labels = [(group, founder) for group in groups for founder in founders]
    estimates = covariate.fit.effects(columns)
    rows = []
    for (group, founder), (effect, error) in zip(labels, estimates, strict=True):
        rows.append(
            _Row(covariate.name, group.name, founder, group.size, effect, error, p_value, differs)
        )
    return rows


def _dominance_rows(side: Side, lead: int, fit: _Fit) -> list[_Row]:
    """Gives the rows of the additive effect and of the heterozygotes' departure from it."""
    (columns,) = side.genome.with_terms(Terms(dominance=True)).matrices([lead])
    p_value = fit.p_value(columns[1:])
    differs = p_value < ASKED_LEVEL
    sizes = {"per allele": len(fit.given), "heterozygotes": round(columns[1].sum())}
    rows = []
    for (group, size), (effect, error) in zip(sizes.items(), fit.effects(columns), strict=True):
        rows.append(_Row(DOMINANCE, group, "", size, effect, error, p_value, differs))
    return rows


def _groups(covariate: pd.Series) -> list[_Group]:
    """Splits a covariate into its categories or, if it is a number, into its mean and a slope."""
    if covariate.dtype == float:
        (values,) = mean_filled(terms_of(covariate))
        return [
            _Group("at its mean", len(values), np.ones(len(values))),
            _Group("per unit", len(values), values - values.mean()),
        ]
    named = named_categories(covariate)
    groups = [_category(level, covariate == level) for level in named]
    # Rare categories come last, since a place in the alphabet would hint at a name.
    rare = [level for level in categories_of(covariate) if level not in named]
    for number, level in enumerate(rare, 1):
        groups.append(_category(f"(rare category {number})", covariate == level))
    if covariate.isna().any():
        groups.append(_category("(missing)", covariate.isna()))
    return groups


def _category(name: str, members: pd.Series) -> _Group:
    return _Group(name, int(members.sum()), members.to_numpy(float))


def shown_terms(side: Side, lead: int, trait: Floats, table: Columns) -> Terms:
    """Keeps those of the scan's terms that a lead's `table` of dependences shows it to need."""
    all_terms = side.genome.terms
    if not all_terms:
        return all_terms
    significant = set(table["covariate"][table["differs"]]) if table else set()
    modifiers = {name: term for name, term in all_terms.modifiers.items() if name in significant}
    needed_terms = Terms(all_terms.dominance and DOMINANCE in significant, modifiers)
    scan = Scan(side.adjustment.unit(trait[np.newaxis]))

    def explained_with(terms: Terms) -> float:
        bases = side.genome.with_terms(terms).bases([lead], side.adjustment)
        return float(scan.explained(bases).item())

    # If dropping the other terms loses half of what is explained, they act, but only together.
    if 2 * explained_with(needed_terms) > explained_with(all_terms):
        return needed_terms
    return all_terms
