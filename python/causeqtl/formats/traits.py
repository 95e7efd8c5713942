"""Read a column of the phenotypes as a quantitative or a binary trait."""

import re

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, counted, examples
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
_TWO_LEVELS = ({0, 1}, {1, 2}, {-1, 1})
# Questionnaires write 7, 8 and 9, or 77, 98, 999 and the like, and negative numbers.
_UNKNOWN_CODE = re.compile(r"9*[789]|7+|8+|-\d+")


def read_trait(column: Grid, case: str | None) -> Trait:
    """Make a trait from a Grid of (samples, 1).

    Of two words, the case is the one that `case` names, or else the one whose meaning suggests it,
    or else the later in the alphabet, as in R.
    """
    name = column.columns[0]
    if column.word_cells().any() and np.isnan(column.numbers).all():
        trait = _trait_of_words(column, case)
        if trait is not None:
            return trait
    values = column.only_numbers()[:, 0]
    _refuse_stray_codes(values, column.source, name)
    refuse_missing_codes(values, column.source, repr(name))
    return Trait.of(name, values, case)


def _trait_of_words(column: Grid, case: str | None) -> Trait | None:
    """Make a binary trait from a column of two words. Return None if they may be bad numbers."""
    name = column.columns[0]
    words, _ = merge_spellings(column.column_values(0))
    if words.nunique() > 2:
        words = words.mask(words.str.casefold().isin(MISSING_AMONG_NUMBERS))
    levels = sorted(words.dropna().unique(), key=_likeness_to_a_case)
    if len(levels) == 2:
        values = np.where(words.isna(), np.nan, words == levels[1])
        return Trait.binary(name, values, tuple(levels), case)
    if 2 < len(levels) <= _FEW_LEVELS:
        raise InputError(
            f"{column.source}: {name!r} has {len(levels)} levels ({examples(levels)}). A trait "
            "needs numbers, or exactly two levels."
        )
    return None


def _refuse_stray_codes(values: Floats, source: str, name: str) -> None:
    """Refuse a trait that would be binary, but for codes that look as if they meant unknown."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if _is_signed_score(distinct, counts):
        return
    for levels in _TWO_LEVELS:
        has_both_and_more = levels < set(distinct)
        if not has_both_and_more:
            continue
        strays = [identifier(value) for value in distinct if value not in levels]
        if all(map(_UNKNOWN_CODE.fullmatch, strays)):
            affected = counts[~np.isin(distinct, list(levels))].sum()
            raise InputError(
                f"{source}: {name!r} is {min(levels)} or {max(levels)}, but {' or '.join(strays)} "
                f"in {counted(affected, 'sample')}, which looks like a code for missing in a "
                "binary trait. Write NA instead or, if it is a count or a score, add 10 throughout."
            )


def _is_signed_score(distinct: Floats, counts: np.ndarray) -> bool:
    """Say whether negative values are steps of a scale, such as worse, the same and better."""
    if distinct.tolist() == [-1, 0, 1]:  # a code for unknown is much rarer than such a step
        minus_ones, _, plus_ones = counts
        return bool(minus_ones >= max(plus_ones / 2, counts.sum() / 10))
    has_even_steps = (np.diff(distinct) == 1).all()
    is_symmetric = (distinct == -distinct[::-1]).all()
    return bool(has_even_steps or is_symmetric)


def _likeness_to_a_case(word: str) -> tuple[int, str]:
    """Give a key that sorts words for a control first, those for a case last, and ties by name."""
    likeness = 0
    if _CASE.fullmatch(word):
        likeness += 1
    if _CONTROL.fullmatch(word):
        likeness -= 1
    return likeness, word.casefold()
