"""Which covariates an analysis's samples are adjusted for, and as which terms."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.data.covariates import SEX_COLUMN, categories_of
from causeqtl.data.dropped import Dropped
from causeqtl.stats.adjustment import mean_filled
from causeqtl.stats.design import Design, varies

# A covariate belongs to the samples, and not to their lines, if it differs within so many of the
# lines. A few duplicates that were measured in two batches do not make it so.
WITHIN_LINES = 0.1


def required(
    covariates: pd.DataFrame, members: Mask, unprofiled: Mask, interacting: Collection[str]
) -> list[str]:
    """Lists the covariates that each of these samples must have, to be analysed.

    One that none of them has belongs to another input. So does one, such as RNA quality, that none
    of the many `unprofiled` ones has; it is then used where it is known.
    """
    known, alone = covariates.notna(), members & unprofiled
    foreign = known.any() & ~known[members].any()
    if alone.sum() >= FEWEST_SAMPLES:  # X could not be scanned with half of the sexes
        foreign |= (
            known.any()
            & ~known[alone].any()
            & ~known.columns.isin(list(filter(SEX_COLUMN.fullmatch, known)))
        )
    return [name for name in covariates if name in interacting or not foreign[name]]


def within_lines(covariates: pd.DataFrame, lines: Indices) -> list[str]:
    """Lists the covariates that differ between the samples of a line."""
    differs = covariates.groupby(lines).nunique() > 1
    return [name for name in covariates if differs[name].mean() >= WITHIN_LINES]


def terms_of(column: pd.Series, levels: Sequence[str] | None = None) -> Floats:
    """Codes a covariate as (terms, samples), with NaN where it is unknown."""
    if column.dtype == float:
        return np.asarray(column.to_numpy()[np.newaxis])
    others = np.array(categories_of(column) if levels is None else levels, object)[1:, np.newaxis]
    return np.where(column.isna(), np.nan, column.fillna("").to_numpy(object) == others)


def with_covariates(
    design: Design, covariates: pd.DataFrame, dropped: Dropped
) -> tuple[Design, dict[str, pd.Series]]:
    """Extends the design by the covariates, and returns those that add anything to it."""
    count, used = len(covariates), {}
    for name, column in covariates.items():
        if column.dtype != float and column.nunique() > max(count - FEWEST_SAMPLES, count / 2):
            raise InputError(
                f"Too few samples: the covariate {name!r} has {column.nunique():,} categories "
                f"among {count:,} samples. Leave it out if it is an ID."
            )
        terms, before = mean_filled(terms_of(column)), design.terms
        if (design := design.with_terms(terms)).terms == before:
            reason = "determined by earlier covariates" if varies(terms).any() else "constant"
            dropped.add("covariate", [name], reason)
        else:
            used[name] = column
    return design, used
