"""Read the sex and the direction of a cross's samples, by the rules of R/qtl's getsex."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Mask
from causeqtl.base.checks import identifier
from causeqtl.data.covariates import merge_spellings
from causeqtl.formats.tables.grid import ANY_MISSING


def design_levels(column: pd.Series) -> pd.Series:
    """Write a column of sex or direction as text, with one spelling a level and NaN for unknown."""
    text = column.astype(object).map(identifier)
    unknown = {"-9", "u", *ANY_MISSING}
    if (text == "2").any():  # PLINK's codes are 1 and 2, with 0 unknown; R/qtl's are 0 and 1
        unknown.add("0")
    known = text.mask(text.str.casefold().isin(unknown)).astype(object)
    levels, _ = merge_spellings(known)
    return levels


def is_male(sex: pd.Series) -> Mask | None:
    """Read 0 and 1, or words that start with f and m. Any other coding gives None."""
    numbers = pd.to_numeric(sex.astype(object), errors="coerce")
    initials = sex.astype(str).str[0].str.lower()
    return _flags(sex, numbers.fillna(initials.map({"f": 0.0, "m": 1.0})))


def is_reverse(direction: pd.Series) -> Mask | None:
    """Read 0 and 1, or a factor whose second level is the reverse. Any other coding gives None."""
    numbers = pd.to_numeric(direction.astype(object), errors="coerce")
    if direction.dtype == "category" or numbers.isna().all():
        numbers = direction.astype("category").cat.codes
    return _flags(direction, numbers)


def _flags(written: pd.Series, numbers: pd.Series) -> Mask | None:
    """Mark the samples whose number is 1, or return None unless all are 0 or 1.

    A sample without a value is marked only if all the others are.
    """
    known = written.notna().to_numpy()
    if not known.any() or not numbers[known].isin([0, 1]).all():
        return None
    flags = (numbers == 1).to_numpy(bool)
    return np.asarray(np.where(known, flags, flags[known].all()))
