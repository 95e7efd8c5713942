"""Decide which column of a table holds its IDs."""

import re

import numpy as np
import pandas as pd

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, examples, suggestion
from causeqtl.formats.tables.declared import how_to_say

ID_COLUMN = re.compile(
    r"#?(id|iid|ind|taxa|(sample|subject|individual|mouse|animal|strain|line|snp|marker|gene)s?"
    r"[ _.]?(id|name)?)",
    re.IGNORECASE,
)
UNNAMED = ("", "Unnamed: 0")
MATCHING = 0.3  # the share of a column that must be samples of the study, for it to be a reading
_LEADING = 3


def possible_ids(header: list[str], narrow: bool, chosen: str | None) -> list[int]:
    """List the positions of the columns that may hold the IDs.

    In a narrow table, any column may. In a wide one, only the first few may, with the `chosen` one
    and those whose names suggest IDs.
    """
    return [
        position
        for position, name in enumerate(header)
        if narrow or position < _LEADING or name == chosen or ID_COLUMN.fullmatch(name)
    ]


def labels_of(column: pd.Series) -> pd.Index:
    return pd.Index([identifier(cell) for cell in column], dtype=object)


def are_whole(labels: pd.Index) -> bool:
    """Say whether every label is a whole number, written without a sign or leading zeros."""
    return all(re.fullmatch(r"0|[1-9]\d{0,14}", label) for label in labels)


def column_position(header: list[str], name: str, source: str) -> int:
    if name not in header:
        raise InputError(f"{source} has no column {name!r}.{suggestion(name, header)}")
    return header.index(name)


def id_position(
    header: list[str],
    columns: dict[int, pd.Index],
    known: pd.Index,
    chosen: str | None,
    role: str,
    source: str,
    counts_rows: bool,
) -> int:
    """Return the position of the column of IDs, refusing a table that is ambiguous.

    `columns` maps the position of each candidate to its labels. `known` holds the samples of the
    inputs read so far, and `chosen` is the user's choice, if any. With `counts_rows`, an unnamed
    first column may be row numbers that pandas or R generated.
    """
    if chosen is not None:
        return column_position(header, chosen, source)
    numbered = header[0] in UNNAMED and are_whole(columns[0])
    distinct = [i for i, own in columns.items() if own[own != ""].nunique() >= 0.9 * len(own)]
    named = [i for i in distinct if ID_COLUMN.fullmatch(header[i])]
    least = max(MATCHING * min(len(columns[0]), len(known)), 3)
    matches = {i: known.isin(columns[i]).sum() for i in distinct}
    readings = [i for i in distinct if matches[i] >= least]
    if known.isin(header).sum() > max(matches.values(), default=0):  # the rows are no samples
        readings = []
    if numbered and counts_rows and set(named) & set(readings):
        readings = [i for i in readings if i]
    if other := next((i for i in readings if not columns[i].equals(columns[readings[0]])), None):
        first = "its row numbers" if numbered and not readings[0] else repr(header[readings[0]])
        raise InputError(
            f"{source} could have its sample IDs in {first} ({examples(columns[readings[0]], 3)}) "
            f"or in {header[other]!r} ({examples(columns[other], 3)}): both match the other "
            f"inputs. Say which: {how_to_say(role, 'id_column', header[other])}"
        )
    in_order = numbered and counts_rows and _count_up(columns[0])
    if readings and (readings[0] or not in_order):
        return readings[0]
    if numbered and 1 in columns and len(header) > 2:
        is_text = 1 in distinct and pd.to_numeric(columns[1], errors="coerce").isna().all()
        if counts_rows and (ID_COLUMN.fullmatch(header[1]) or is_text):
            return 1
    if in_order:
        raise InputError(
            f"{source} has only automatic row numbers ({examples(columns[0], 3)}). Samples are "
            "matched by ID, never by position: put the IDs in the first column, or in the index "
            f"(row names in R). If these are the IDs, {how_to_say(role, 'id_column', header[0])}"
        )
    return named[0] if named and 0 not in distinct and not len(known) else 0


def _count_up(labels: pd.Index) -> bool:
    """Say whether the labels increase as row numbers do, even after some rows were removed."""
    numbers = labels.to_numpy(np.int64)
    rising = len(numbers) > 1 and (np.diff(numbers) > 0).all()
    return bool(rising and numbers[-1] <= 3 * len(numbers))
