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
MATCHING = 0.3  # a column may hold the sample IDs if this share of them match the study's
_FEWEST_MATCHES = 3
_DISTINCT_SHARE = 0.9  # a column of IDs has few repeats or blanks
_LEADING_COLUMNS = 3


def possible_ids(header: list[str], narrow: bool, chosen: str | None) -> list[int]:
    """List the positions of the columns that may hold the IDs.

    In a narrow table, any column may. In a wide one, only the first few may, with the `chosen` one
    and those whose names suggest IDs.
    """
    if narrow:
        return list(range(len(header)))
    return [
        position
        for position, name in enumerate(header)
        if position < _LEADING_COLUMNS or name == chosen or ID_COLUMN.fullmatch(name)
    ]


def labels_of(column: pd.Series) -> pd.Index:
    return pd.Index(list(map(identifier, column.tolist())), dtype=object)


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
    is_numbered = header[0] in UNNAMED and are_whole(columns[0])
    may_be_row_numbers = is_numbered and counts_rows
    distinct = [position for position, labels in columns.items() if _are_distinct(labels)]
    named_as_ids = [position for position in distinct if ID_COLUMN.fullmatch(header[position])]
    matching = _matching_columns(header, columns, distinct, known)
    if may_be_row_numbers and set(named_as_ids) & set(matching):
        matching = [position for position in matching if position != 0]
    _refuse_rival_columns(header, columns, matching, is_numbered, role, source)

    are_row_numbers = may_be_row_numbers and _count_up(columns[0])
    if matching and not (matching[0] == 0 and are_row_numbers):
        return matching[0]
    if may_be_row_numbers and 1 in columns and len(header) > 2:
        is_text = 1 in distinct and pd.to_numeric(columns[1], errors="coerce").isna().all()
        if ID_COLUMN.fullmatch(header[1]) or is_text:
            return 1
    if are_row_numbers:
        raise InputError(
            f"{source} has only automatic row numbers ({examples(columns[0], 3)}). Samples are "
            "matched by ID, never by position: put the IDs in the first column, or in the index "
            f"(row names in R). If these are the IDs, {how_to_say(role, 'id_column', header[0])}"
        )
    if named_as_ids and 0 not in distinct and len(known) == 0:
        return named_as_ids[0]
    return 0


def _are_distinct(labels: pd.Index) -> bool:
    return bool(labels[labels != ""].nunique() >= _DISTINCT_SHARE * len(labels))


def _matching_columns(
    header: list[str], columns: dict[int, pd.Index], candidates: list[int], known: pd.Index
) -> list[int]:
    """Return those of the candidate columns that list enough of the `known` samples."""
    matches = {position: known.isin(columns[position]).sum() for position in candidates}
    samples_are_in_header = known.isin(header).sum() > max(matches.values(), default=0)
    if samples_are_in_header:
        return []
    enough = max(MATCHING * min(len(columns[0]), len(known)), _FEWEST_MATCHES)
    return [position for position in candidates if matches[position] >= enough]


def _refuse_rival_columns(
    header: list[str],
    columns: dict[int, pd.Index],
    matching: list[int],
    is_numbered: bool,
    role: str,
    source: str,
) -> None:
    """Refuse a table in which two different columns both match the study's samples."""
    for rival in matching[1:]:
        first = matching[0]
        if columns[rival].equals(columns[first]):
            continue
        first_name = "its row numbers" if is_numbered and first == 0 else repr(header[first])
        raise InputError(
            f"{source} could have its sample IDs in {first_name} ({examples(columns[first], 3)}) "
            f"or in {header[rival]!r} ({examples(columns[rival], 3)}): both match the other "
            f"inputs. Say which: {how_to_say(role, 'id_column', header[rival])}"
        )


def _count_up(labels: pd.Index) -> bool:
    """Say whether the labels increase as row numbers do, even after some rows were removed."""
    numbers = labels.to_numpy(np.int64)
    rising = len(numbers) > 1 and (np.diff(numbers) > 0).all()
    return bool(rising and numbers[-1] <= 3 * len(numbers))
