"""Read the covariates as columns of numbers or of categories."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import examples
from causeqtl.data.covariates import SEX_COLUMN, merge_spellings, named_categories
from causeqtl.formats.genes import distinct_names
from causeqtl.formats.tables.grid import Grid, refuse_missing_codes

_MOST_CODES_AMONG_WORDS = 10  # a column with more distinct numbers holds measurements


def typed_columns(grid: Grid) -> pd.DataFrame:
    """Convert a Grid of (samples, columns) to a data frame whose columns are floats or text."""
    names = distinct_names(grid.columns, notes=[])
    return pd.DataFrame({name: grid.column_values(column) for column, name in enumerate(names)})


def covariate_table(grid: Grid) -> pd.DataFrame:
    """Convert the covariates to a data frame, refusing stray words and codes for missing."""
    if grid.word_codes is not None:
        _refuse_words_among_measurements(grid)
    table = typed_columns(grid)
    for name, column in table.select_dtypes(float).items():
        refuse_missing_codes(column.to_numpy(), "The covariates", repr(name))
    return table


def _refuse_words_among_measurements(grid: Grid) -> None:
    """Refuse a stray word, which would turn ages or doses into dozens of categories."""
    is_measured = [
        name not in grid.categorical and _are_measurements(numbers)
        for name, numbers in zip(grid.columns, grid.numbers.T, strict=True)
    ]
    grid.take_columns(np.flatnonzero(is_measured)).only_numbers()


def _are_measurements(numbers: Floats) -> bool:
    finite = numbers[np.isfinite(numbers)]
    return bool(len(np.unique(finite)) > _MOST_CODES_AMONG_WORDS or (finite % 1).any())


def zero_sex_as_missing(table: pd.DataFrame, notes: list[str]) -> None:
    """Change 0 to missing, in place, in any column of sex that has PLINK's codes 0, 1 and 2."""
    for name in filter(SEX_COLUMN.fullmatch, table.select_dtypes(float)):
        if set(table[name].dropna()) == {0, 1, 2}:
            table[name] = table[name].mask(table[name] == 0)
            notes.append(f"read {name} 0 as missing, as PLINK does")


def merge_categories(table: pd.DataFrame, notes: list[str]) -> None:
    """Merge, in place, the categories of each covariate that differ only in their spelling."""
    for name in table.select_dtypes(exclude=float):
        table[name], merged = merge_spellings(table[name])
        named = named_categories(table[name])
        for words in merged:
            spellings = examples(words) if words[0] in named else f"{len(words)} rare spellings"
            notes.append(f"in {name}, took {spellings} for one category")
