"""Read a column of the phenotypes as a quantitative or a binary trait."""

import re

import numpy as np

from causeqtl.base.errors import InputError, examples
from causeqtl.data.covariates import merge_spellings
from causeqtl.data.traits import Trait
from causeqtl.formats.tables.grid import MISSING_AMONG_NUMBERS, Grid, refuse_missing_codes

_FEW_LEVELS = 5  # more words than this are likelier to be misspelt numbers
_CONTROL = re.compile(
    r"controls?|ctr?l|healthy|normal|no|n|false|negative|neg|absent|wt|wild.?type"
    r"|(un|non|not?)\W?\w+",
    re.IGNORECASE,
)
_CASE = re.compile(
    r"cases?|affected|diseased?|patients?|yes|y|true|positive|pos|present", re.IGNORECASE
)


def read_trait(column: Grid, case: str | None) -> Trait:
    """Make a trait from a Grid of (samples, 1).

    Of two words, the case is the one that `case` names, or else the one whose meaning suggests it,
    or else the later in the alphabet, as in R.
    """
    name = column.columns[0]
    if column.word_cells().any() and np.isnan(column.numbers).all():
        words = merge_spellings(column.column_values(0))[0]
        if words.nunique() > 2:
            words = words.mask(words.str.casefold().isin(MISSING_AMONG_NUMBERS))
        if len(levels := sorted(words.dropna().unique(), key=_likeness_to_a_case)) == 2:
            values = np.where(words.isna(), np.nan, words == levels[1])
            return Trait.binary(name, values, tuple(levels), case)
        if 2 < len(levels) <= _FEW_LEVELS:
            raise InputError(
                f"{column.source}: {name!r} has {len(levels)} levels ({examples(levels)}). A trait "
                "needs numbers, or exactly two levels."
            )
    values = column.only_numbers()[:, 0]
    refuse_missing_codes(values, column.source, repr(name))
    return Trait.of(name, values, case)


def _likeness_to_a_case(word: str) -> tuple[int, str]:
    return bool(_CASE.fullmatch(word)) - bool(_CONTROL.fullmatch(word)), word.casefold()
