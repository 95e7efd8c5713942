"""Which covariates are categories, and how their levels are spelled."""

import re
import unicodedata

import numpy as np
import pandas as pd

from causeqtl.base.errors import examples

MOST_CODED_LEVELS = 16
SAMPLES_PER_CODE = 3
CHEAP = 0.02  # of the samples: so many more terms take 2% off a LOD, and under 0.02 off the power
SEX_COLUMN = re.compile(r"sex|gender", re.IGNORECASE)
_SEXES = {"f": "f", "female": "f", "m": "m", "male": "m"}


def may_be_codes(column: pd.Series) -> bool:
    """Says whether a column is whole numbers that repeat: few, or a count without gaps."""
    if column.dtype != float:
        return False
    seen = column.dropna().to_numpy()
    codes = np.unique(seen)
    if not len(codes) or (codes % 1).any() or len(seen) < SAMPLES_PER_CODE * len(codes):
        return False
    numbered = codes[0] in (0, 1) and codes[-1] - codes[0] == len(codes) - 1
    return bool(len(codes) <= MOST_CODED_LEVELS or numbered)


def has_cheap_categories(column: pd.Series) -> bool:
    """Says whether a term for each of a column's values costs next to nothing beyond one slope."""
    return bool(column.nunique() - 2 <= CHEAP * column.count())


def as_categories(column: pd.Series) -> pd.Series:
    return column.map("{:.0f}".format, na_action="ignore").astype(object)


def categories_of(column: pd.Series) -> list[str]:
    """Lists a covariate's categories; one that is a number has none."""
    return [] if column.dtype == float else sorted(column.dropna().unique())


def describe_covariate(name: str, levels: list[str]) -> str:
    if not levels:
        return f"{name} as a number"
    return f"{name} as {len(levels):,} categories" + f" ({examples(levels)})" * (len(levels) <= 5)


def describe_default(name: str, column: pd.Series) -> str:
    """Says how the analyses take a covariate by default."""
    if not may_be_codes(column):
        return describe_covariate(name, categories_of(column))
    if has_cheap_categories(column):
        return describe_covariate(name, categories_of(as_categories(column)))
    return (
        f"{describe_covariate(name, [])}, or as {column.nunique():,} categories if those explain "
        "more of the expression or the trait"
    )


def merge_spellings(column: pd.Series) -> tuple[pd.Series, list[list[str]]]:
    """Gives each level its commonest spelling. Also returns the spellings that were merged."""
    written = list(
        column.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    )
    # In Mendel's AA, Aa and aa, the case is the meaning.
    if any(re.fullmatch(r"(?i)(\w)\W?\1", word) and word[0] != word[-1] for word in written):
        return column, []
    plain = [
        " ".join(unicodedata.normalize("NFKC", word).casefold().split()).rstrip(".")
        for word in written
    ]
    spellings: dict[str, list[str]] = {}
    for word, key in zip(written, plain, strict=True):
        spellings.setdefault(_SEXES[key] if set(plain) <= _SEXES.keys() else key, []).append(word)
    usual = {word: words[0] for words in spellings.values() for word in words}
    merged = [words for words in spellings.values() if len(words) > 1]
    return column.map(usual, na_action="ignore").astype(object), merged
