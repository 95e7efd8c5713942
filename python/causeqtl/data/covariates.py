"""Which covariates are categories, and how their levels are spelled."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.errors import examples
from causeqtl.data.classes import FEWEST_SUMMARISED

MOST_CODED_LEVELS = 16  # more whole numbers are codes only if they count up without gaps
SAMPLES_PER_CODE = 3  # whole numbers that repeat less often, on average, are measurements
# Further terms that number this share of the samples take 2% off a LOD, and under 0.02 off the
# power.
CHEAP_SHARE_OF_TERMS = 0.02
_MOST_LISTED_LEVELS = 5
SEX_COLUMN = re.compile(r"sex|gender", re.IGNORECASE)
_SEXES = {"f": "f", "female": "f", "m": "m", "male": "m"}


def may_be_codes(column: pd.Series) -> bool:
    """Says whether a column of numbers may be the codes of categories, such as batches.

    Codes are whole numbers that repeat. They are few, or count up from 0 or 1 without gaps.
    """
    if column.dtype != float:
        return False
    values = column.dropna().to_numpy()
    codes = np.unique(values)
    if not len(codes) or (codes % 1).any() or len(values) < SAMPLES_PER_CODE * len(codes):
        return False
    counts_up = codes[0] in (0, 1) and codes[-1] - codes[0] == len(codes) - 1
    return bool(len(codes) <= MOST_CODED_LEVELS or counts_up)


def has_cheap_categories(column: pd.Series) -> bool:
    """Says whether taking a column as categories, not as a number, costs next to no power."""
    further_terms = column.nunique() - 2  # beyond an intercept and a slope
    return bool(further_terms <= CHEAP_SHARE_OF_TERMS * column.count())


def as_categories(column: pd.Series) -> pd.Series:
    """Writes a column of whole numbers as text."""
    return column.map("{:.0f}".format, na_action="ignore").astype(object)


def categories_of(column: pd.Series) -> list[str]:
    """Lists a covariate's categories. A numeric covariate has none."""
    return [] if column.dtype == float else sorted(column.dropna().unique())


def named_categories(column: pd.Series) -> list[str]:
    """Lists the categories that a result may name. A rare one, such as a diagnosis, is personal."""
    sizes = column.value_counts()
    return [level for level in categories_of(column) if sizes[level] >= FEWEST_SUMMARISED]


class Categories(NamedTuple):
    """A result says this much of a covariate's categories. A numeric covariate has none."""

    total: int
    named: list[str]

    @classmethod
    def of(cls, column: pd.Series) -> "Categories":
        return cls(len(categories_of(column)), named_categories(column))


def describe_covariate(name: str, categories: Categories) -> str:
    if not categories.total:
        return f"{name} as a number"
    description = f"{name} as {categories.total:,} categories"
    if categories.total > _MOST_LISTED_LEVELS or not categories.named:
        return description
    listed = examples(categories.named)
    rare_count = categories.total - len(categories.named)
    if rare_count:
        listed += f", and {rare_count} with under {FEWEST_SUMMARISED} samples"
    return f"{description} ({listed})"


def describe_default(name: str, column: pd.Series) -> str:
    """Says how the analyses take a covariate by default."""
    if not may_be_codes(column):
        return describe_covariate(name, Categories.of(column))
    if has_cheap_categories(column):
        return describe_covariate(name, Categories.of(as_categories(column)))
    return (
        f"{name} as a number, or as {column.nunique():,} categories if those explain "
        "more of the expression or the trait"
    )


def is_mendelian(words: Iterable[str]) -> bool:
    """Says whether letter case tells alleles apart, as in Mendel's AA, Aa and aa."""
    return any(re.fullmatch(r"(?i)(\w)\W?\1", word) and word[0] != word[-1] for word in words)


def merge_spellings(column: pd.Series) -> tuple[pd.Series, list[list[str]]]:
    """Gives each level its commonest spelling. Also returns the spellings that were merged."""
    counts = column.value_counts().sort_index()
    commonest_first = list(counts.sort_values(ascending=False, kind="stable").index)
    if is_mendelian(commonest_first):
        return column, []
    levels = [_plain_spelling(word) for word in commonest_first]
    if set(levels) <= _SEXES.keys():
        levels = [_SEXES[level] for level in levels]
    spellings: dict[str, list[str]] = {}
    for word, level in zip(commonest_first, levels, strict=True):
        spellings.setdefault(level, []).append(word)
    usual = {word: words[0] for words in spellings.values() for word in words}
    merged = [words for words in spellings.values() if len(words) > 1]
    return column.map(usual, na_action="ignore").astype(object), merged


def _plain_spelling(word: str) -> str:
    """Removes differences of Unicode form, letter case and spacing, and any final full stop."""
    folded = unicodedata.normalize("NFKC", word).casefold()
    return " ".join(folded.split()).rstrip(".")
