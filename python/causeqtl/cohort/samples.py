"""The samples that one analysis uses, and what it adjusts them for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.cohort import events
from causeqtl.cohort.checks.duplicates import best_first, duplicate_sets
from causeqtl.cohort.checks.sex import Sex, find_sex
from causeqtl.cohort.events import Event
from causeqtl.cohort.panel import Panel, draw_panel
from causeqtl.cohort.screening import Screening
from causeqtl.cohort.selection import Selection
from causeqtl.data.covariates import categories_of
from causeqtl.data.dropped import Dropped
from causeqtl.execution.runtime import Runtime
from causeqtl.formats.samples.matching import require_samples
from causeqtl.stats.design import Design, varies
from causeqtl.study import Study

PANEL_SIZE = 2000


@dataclass(frozen=True)
class Cohort:
    """A cohort is the samples of one analysis, with its covariates and what its checks found."""

    study: Study
    rows: Indices  # of the study's samples
    design: Design
    categories: dict[str, pd.Series]  # the covariates that are categories, sex included
    panel: Panel
    confounded_snps: Indices  # with a sex that is not known
    dropped: Dropped  # every filter adds what it removes
    events: list[Event]  # and every check what it found and did
    runtime: Runtime
    size_factors: Floats | None = None  # of the study's samples, if it has raw counts

    @property
    def samples(self) -> pd.Index:
        return self.study.samples[self.rows]

    def expression(self, genes: Indices) -> Floats:
        """Reads these of the study's genes as (genes, samples): as given, or as scaled counts."""
        values = self.study.expression_values.take(genes, axis=0)
        if self.size_factors is not None:
            values /= self.size_factors
        return values if values.shape[1] == len(self.rows) else values.take(self.rows, axis=1)

    def residuals(self, values: Floats) -> Floats:
        return self.design.residuals(values, self.runtime.job())

    def completed(self, values: Floats) -> Floats:
        return self.design.completed(values, self.runtime.job())

    def units(self) -> list[Indices]:
        """Lists what a bootstrap draws: whole families, or else single samples."""
        families = self.design.families
        groups = families if len(families) else np.arange(len(self.rows))
        return list(pd.Series(groups).groupby(groups).indices.values())


def gather_cohort(
    selection: Selection, screening: Screening, lacking: Mapping[str, Mask], runtime: Runtime
) -> Cohort:
    """Keeps the samples that have all that the analysis needs, and builds their design."""
    study, dropped = selection.study, selection.study.start_dropped()
    failures = {**lacking, **selection.relatedness.lacking()}
    for name, column in study.covariates.items():
        failures[f"missing the covariate {name}"] = column.isna().to_numpy()
    failures["with expression that does not match the genotypes"] = screening.mixed_up
    rows = np.flatnonzero(dropped.filter("sample", study.samples, failures))
    if len(rows) < FEWEST_SAMPLES:
        require_samples(len(rows), f"remain (dropped: {dropped.describe('sample')})")

    panel, happened = draw_panel(study, rows, PANEL_SIZE), list(screening.events)
    if selection.settings.drop_duplicates and (sets := duplicate_sets(panel)):
        sets = [best_first(own, panel, study.expression_values[:, rows[own]]) for own in sets]
        surplus = np.isin(np.arange(len(rows)), np.concatenate([own[1:] for own in sets]))
        samples = study.samples[rows]
        kept = dropped.filter("sample", samples, {"with the genotypes of another sample": surplus})
        require_samples(
            int(kept.sum()), "have distinct genotypes (drop_duplicates=False keeps all)"
        )
        happened.append(events.DuplicatesDropped([list(samples[own]) for own in sets]))
        rows, panel = rows[kept], panel.on_samples(np.flatnonzero(kept))

    covariates, families = screening.covariates.iloc[rows], None
    if selection.relatedness.families is not None:
        families = pd.factorize(selection.relatedness.families.iloc[rows])[0]
        spare = len(rows) - families.max() - 1
        require_samples(spare, "remain beyond one a family (for distant relatives use kinship)")
        # The column that names the families is used, so it is not listed as dropped.
        own = [name for name in covariates if (pd.factorize(covariates[name])[0] == families).all()]
        covariates = covariates.drop(columns=own)
        happened.append(events.FamilyMeansRemoved(int(families.max() + 1)))
    design, used = _with_covariates(Design.of_means(len(rows), families), covariates, dropped)

    sex = find_sex(study, rows, covariates, panel) if selection.settings.adjust_for_sex else Sex()
    design, added = _with_covariates(design, pd.DataFrame(sex.columns, covariates.index), Dropped())
    if used or added:
        levels = {name: categories_of(column) for name, column in used.items()}
        happened.append(events.CovariatesUsed(levels, list(added), sex.from_genotypes))
    require_samples(
        len(rows), f"must carry {design.terms} covariate terms", FEWEST_SAMPLES + design.terms
    )
    categories = {name: column for name, column in (used | added).items() if column.dtype != float}
    return Cohort(
        study,
        rows,
        design,
        categories,
        panel,
        sex.confounded,
        dropped,
        happened,
        runtime,
        screening.size_factors,
    )


def _with_covariates(
    design: Design, covariates: pd.DataFrame, dropped: Dropped
) -> tuple[Design, dict[str, pd.Series]]:
    """Extends the design by the covariates, and returns those that add anything to it."""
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
