"""The samples that one analysis uses, and what it adjusts them for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError, counted, examples
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.cohort.checks.duplicates import best_measured, duplicate_sets
from causeqtl.cohort.checks.sex import Sex, find_sex
from causeqtl.cohort.panel import Panel, draw_panel
from causeqtl.cohort.selection import Selection
from causeqtl.data.covariates import describe_covariate
from causeqtl.data.dropped import Dropped
from causeqtl.execution.runtime import Runtime
from causeqtl.formats.samples.matching import require_samples
from causeqtl.stats.design import Design, varies
from causeqtl.study import Study

PANEL_SIZE = 2000


@dataclass(frozen=True)
class Cohort:
    study: Study
    rows: Indices  # of the study's samples
    design: Design
    categories: dict[str, pd.Series]  # the covariates that are categories, sex included
    panel: Panel
    confounded_snps: Indices  # with a sex that is not known
    dropped: Dropped  # every filter adds what it removes
    adjustments: list[str]  # and every safeguard a sentence on what it found and did
    runtime: Runtime

    @property
    def samples(self) -> pd.Index:
        return self.study.samples[self.rows]

    def expression(self, genes: Indices) -> Floats:
        """As given, for these of the study's genes."""
        values = self.study.expression_values.take(genes, axis=0)
        return values if values.shape[1] == len(self.rows) else values.take(self.rows, axis=1)

    def residuals(self, values: Floats) -> Floats:
        return self.design.residuals(values, self.runtime.job())

    def units(self) -> list[Indices]:
        """What a bootstrap draws: whole families, or else single samples."""
        families = self.design.families
        groups = families if len(families) else np.arange(len(self.rows))
        return list(pd.Series(groups).groupby(groups).indices.values())


def gather_cohort(selection: Selection, lacking: Mapping[str, Mask], runtime: Runtime) -> Cohort:
    """The samples that lack nothing that the analysis needs."""
    study, dropped = selection.study, selection.study.start_dropped()
    failures = {**lacking, **selection.relatedness.lacking()}
    for name, column in study.covariates.items():
        failures[f"missing the covariate {name}"] = column.isna().to_numpy()
    rows = np.flatnonzero(dropped.filter("sample", study.samples, failures))
    if len(rows) < FEWEST_SAMPLES:
        require_samples(len(rows), f"remain (dropped: {dropped.describe('sample')})")

    panel, adjustments = draw_panel(study, rows, PANEL_SIZE), []
    if selection.settings.drop_duplicates and (sets := duplicate_sets(panel)):
        kept = _one_of_each(sets, study, rows, panel, dropped, runtime)
        adjustments.append(
            f"Of {counted(len(sets), 'set')} of samples with the same genotypes, one each was kept."
        )
        rows, panel = rows[kept], panel.on_samples(kept)

    covariates, families = selection.covariates.iloc[rows], None
    if selection.relatedness.families is not None:
        families = pd.factorize(selection.relatedness.families.iloc[rows])[0]
        spare = len(rows) - families.max() - 1
        require_samples(spare, "remain beyond one a family (for distant relatives use kinship)")
        # The column that names the families is used, so it is not listed as dropped.
        own = [name for name in covariates if (pd.factorize(covariates[name])[0] == families).all()]
        covariates = covariates.drop(columns=own)
        adjustments.append(f"The means of {families.max() + 1:,} families were removed.")
    design, used = _with_covariates(Design.of_means(len(rows), families), covariates, dropped)
    uses = [describe_covariate(name, column) for name, column in used.items()]

    sex = find_sex(study, rows, covariates, panel) if selection.settings.adjust_for_sex else Sex()
    design, added = _with_covariates(design, pd.DataFrame(sex.columns, covariates.index), Dropped())
    uses += [f"{name}, taken from {sex.origin}" for name in added]
    if uses:
        adjustments.append(f"Covariates: {'; '.join(uses)}.")
    require_samples(
        len(rows), f"must carry {design.terms} covariate terms", FEWEST_SAMPLES + design.terms
    )
    categories = {name: column for name, column in (used | added).items() if column.dtype != float}
    return Cohort(
        study, rows, design, categories, panel, sex.confounded, dropped, adjustments, runtime
    )


def _one_of_each(
    sets: list[Indices],
    study: Study,
    rows: Indices,
    panel: Panel,
    dropped: Dropped,
    runtime: Runtime,
) -> Indices:
    samples = study.samples[rows]
    surplus = np.zeros(len(rows), dtype=bool)
    for members in sets:
        best = best_measured(members, panel, study.expression_values[:, rows[members]])
        surplus[members] = members != best
        runtime.say(
            f"The same genotypes: {examples(samples[members], 20)}; kept {samples[best]!r}."
        )
    kept = dropped.filter("sample", samples, {"with the genotypes of another sample": surplus})
    require_samples(int(kept.sum()), "have distinct genotypes (drop_duplicates=False keeps all)")
    return np.flatnonzero(kept)


def _with_covariates(
    design: Design, covariates: pd.DataFrame, dropped: Dropped
) -> tuple[Design, dict[str, pd.Series]]:
    """Also returns the columns that add to it."""
    count, used = len(covariates), {}
    for name, column in covariates.items():
        if column.dtype == float:
            terms = column.to_numpy()[np.newaxis]
        elif column.nunique() > max(count - FEWEST_SAMPLES, count / 2):
            raise InputError(
                f"Too few samples: the covariate {name!r} has {column.nunique():,} categories "
                f"among {count:,} samples. Leave it out if it is an ID."
            )
        else:
            terms = pd.get_dummies(column, drop_first=True).to_numpy(dtype=float).T
        before = design.terms
        for term in terms[varies(terms)]:
            design = design.extended(term - term.mean())
        if design.terms == before:
            reason = "determined by earlier covariates" if varies(terms).any() else "constant"
            dropped.add("covariate", [name], reason)
        else:
            used[name] = column
    return design, used
