"""The samples that one analysis uses, and what it adjusts them for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.data.dropped import Dropped
from causeqtl.execution.runtime import Runtime
from causeqtl.formats.samples import require_samples
from causeqtl.stats.design import Design, varies
from causeqtl.stats.selection import Selection
from causeqtl.study import Study


@dataclass(frozen=True)
class Cohort:
    study: Study
    rows: Indices  # of the study's samples
    design: Design
    dropped: Dropped  # every filter adds what it removes
    runtime: Runtime

    @property
    def samples(self) -> pd.Index:
        return self.study.samples[self.rows]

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
    require_samples(len(rows), f"remain (dropped: {dropped.describe('sample')})")

    covariates, families = study.covariates.iloc[rows], None
    if selection.relatedness.families is not None:
        families = pd.factorize(selection.relatedness.families.iloc[rows])[0]
        spare = len(rows) - families.max() - 1
        require_samples(spare, "remain beyond one a family (for distant relatives use kinship)")
        # The column that names the families is used, so it is not listed as dropped.
        own = [name for name in covariates if (pd.factorize(covariates[name])[0] == families).all()]
        covariates = covariates.drop(columns=own)
    design = _with_covariates(Design.of_means(len(rows), families), covariates, dropped)
    require_samples(
        len(rows), f"must carry {design.terms} covariate terms", FEWEST_SAMPLES + design.terms
    )
    return Cohort(study, rows, design, dropped, runtime)


def _with_covariates(design: Design, covariates: pd.DataFrame, dropped: Dropped) -> Design:
    count = len(covariates)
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
    return design
