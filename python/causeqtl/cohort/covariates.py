"""Which covariates an analysis's samples are adjusted for, and as which terms."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.cohort.selection import Selection
from causeqtl.data.covariates import SEX_COLUMN, categories_of
from causeqtl.data.dropped import Dropped
from causeqtl.stats.adjustment import mean_filled
from causeqtl.stats.design import Design, varies

# A covariate belongs to the samples, and not to their lines, if it differs within this share of the
# lines. A few duplicates that were measured in two batches do not make it so.
WITHIN_LINES = 0.1


def required_covariates(
    covariates: pd.DataFrame, members: Mask, unprofiled: Mask, interacting: Collection[str]
) -> list[str]:
    """Lists the covariates that each of the `members` must have, to be analysed.

    A covariate that only other samples have describes another input, and is not required. Nor is
    one, such as RNA quality, that all of many `unprofiled` members lack: it is used where known.
    """
    known = covariates.notna()
    of_another_input = known.any() & ~known[members].any()
    unprofiled_members = members & unprofiled
    if unprofiled_members.sum() >= FEWEST_SAMPLES:
        # Sex stays required, since X cannot be scanned if it is unknown for many samples.
        is_sex = known.columns.isin(list(filter(SEX_COLUMN.fullmatch, known)))
        of_another_input |= known.any() & ~known[unprofiled_members].any() & ~is_sex
    return [name for name in covariates if name in interacting or not of_another_input[name]]


def within_lines(covariates: pd.DataFrame, lines: Indices) -> list[str]:
    """Lists the covariates that differ between the samples of a line."""
    differs = covariates.groupby(lines).nunique() > 1
    return [name for name in covariates if differs[name].mean() >= WITHIN_LINES]


def with_stated_sex(
    selection: Selection, samples: Indices, covariates: pd.DataFrame
) -> pd.DataFrame:
    """Adds these samples' stated sex if lines have both sexes, which one sample cannot show."""
    if not selection.settings.adjust_for_sex or any(map(SEX_COLUMN.fullmatch, covariates)):
        return covariates
    stated = selection.study.stated_sex.filter(["sex"]).iloc[samples]
    genotype_ids = selection.study.roster.genotype_ids[samples]
    return covariates.join(stated[within_lines(stated, genotype_ids)])


def without_strain_names(
    covariates: pd.DataFrame, genotypes: Indices, dropped: Dropped
) -> pd.DataFrame:
    """Drops any covariate that names the genotypes, as it would absorb every locus's effect."""
    categorical = covariates.select_dtypes(exclude=float)
    names = _columns_that_name(categorical, pd.factorize(genotypes)[0])
    dropped.add("covariate", names, "names the replicated genotypes")
    return covariates.drop(columns=names)


def without_family_names(covariates: pd.DataFrame, families: Indices) -> pd.DataFrame:
    """Leaves out the column that names the families. It is in use, so is not listed as dropped."""
    return covariates.drop(columns=_columns_that_name(covariates, families))


def _columns_that_name(covariates: pd.DataFrame, groups: Indices) -> list[str]:
    """Lists the columns that divide the samples into these groups, numbered as they appear."""
    return [name for name in covariates if (pd.factorize(covariates[name])[0] == groups).all()]


def terms_of(column: pd.Series, levels: Sequence[str] | None = None) -> Floats:
    """Codes a covariate as (terms, samples), with NaN where it is unknown.

    A number is one term. Categories get an indicator for each level but the first.
    """
    if column.dtype == float:
        return np.asarray(column.to_numpy()[np.newaxis])
    if levels is None:
        levels = categories_of(column)
    later_levels = np.array(levels, object)[1:, np.newaxis]
    indicators = column.fillna("").to_numpy(object) == later_levels
    return np.where(column.isna(), np.nan, indicators)


def with_covariates(
    design: Design, covariates: pd.DataFrame, dropped: Dropped
) -> tuple[Design, dict[str, pd.Series]]:
    """Extends the design by the covariates, and returns those that add anything to it."""
    sample_count = len(covariates)
    most_categories = max(sample_count - FEWEST_SAMPLES, sample_count / 2)
    used = {}
    for name, column in covariates.items():
        if column.dtype != float and column.nunique() > most_categories:
            raise InputError(
                f"Too few samples: the covariate {name!r} has {column.nunique():,} categories "
                f"among {sample_count:,} samples. Leave it out if it is an ID."
            )
        terms = mean_filled(terms_of(column))
        terms_before = design.terms
        design = design.with_terms(terms)
        if design.terms == terms_before:
            reason = "determined by earlier covariates" if varies(terms).any() else "constant"
            dropped.add("covariate", [name], reason)
        else:
            used[name] = column
    return design, used


def shuffle_categories(
    covariates: Mapping[str, pd.Series], interacting: Collection[str]
) -> dict[str, pd.Series]:
    """Gives the groupings that shuffles may have to stay within.

    These are each categorical covariate, and the quartiles of a number that interacts with loci.
    """
    categories = {}
    for name, column in covariates.items():
        if column.dtype != float:
            categories[name] = column.fillna("")
        elif name in interacting:
            categories[name] = pd.qcut(column.rank(), 4, labels=False, duplicates="drop")
    return categories
