"""Remove the entries of an expression table that are not genes, and make gene names unique."""

import re

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.tables.grid import Grid, text_index

# What HTSeq and STAR add to their counts.
_UNASSIGNED = re.compile(
    r"(__|N_)?(no_?feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique|unmapped|multimapping)",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?[-./ ](mar|sep|oct|dec|feb|nov|apr)|(mar|sep|oct|dec)-\d\d",
    re.IGNORECASE,
)


def without_summaries(grid: Grid, notes: list[str]) -> Grid:
    """Drop the counts of unassigned reads from (samples, genes), and refuse a final total."""
    if grid.columns[-1].casefold() in ("total", "grand total", "sum", "mean", "average"):
        raise InputError(
            f"{grid.source} ends with {grid.columns[-1]!r}, which looks like a summary of the "
            "genes. Remove it, or rename it if it is a gene."
        )
    unassigned = np.array([bool(_UNASSIGNED.fullmatch(name)) for name in grid.columns])
    if not unassigned.any():
        return grid
    notes.append(f"left out {examples(grid.columns[unassigned])}, which count reads of no gene")
    return grid.take_columns(np.flatnonzero(~unassigned))


def distinct_names(genes: pd.Index, notes: list[str]) -> pd.Index:
    """Number repeated names, as in Abc (2), and note names that Excel turned into dates."""
    dates = [name for name in genes if _DATE.fullmatch(name)]
    if dates:
        notes.append(
            f"the genes {examples(dates, 3)} are dates, as Excel makes of SEPT2 and MARCH1; their "
            "values are kept, but not their names"
        )
    if not genes.has_duplicates:
        return genes
    repeated = genes[genes.duplicated()].unique()
    notes.append(f"numbered the repeats of {examples(repeated, 3)}, as in {repeated[0] + ' (2)'!r}")
    taken = set(genes)
    names = []
    for name, is_repeat in zip(genes, genes.duplicated(), strict=True):
        distinct = _numbered(name, taken) if is_repeat else name
        names.append(distinct)
        taken.add(distinct)
    return text_index(names)


def _numbered(name: str, taken: set[str]) -> str:
    """Add to a name the lowest number, from 2, that makes it new."""
    number = 2
    while f"{name} ({number})" in taken:
        number += 1
    return f"{name} ({number})"
