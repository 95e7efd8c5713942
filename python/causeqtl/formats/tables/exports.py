"""Read what instruments and their programs export, by the entries of the table in `programs`."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Mask
from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, counted, examples
from causeqtl.formats.tables.grid import NO_WORD, Grid, text_index
from causeqtl.formats.tables.identifiers import column_position
from causeqtl.formats.tables.programs import EXPORTS, SECTIONS, Export, Flag, Patterns
from causeqtl.formats.tables.raw import Sheet
from causeqtl.formats.tables.splitting import Lines

_LINES_BEFORE_SECTION = 5000  # at most; SOFT has a line of remarks for each sample


def section(lines: Lines) -> Lines:
    """Return the lines of the table that a file marks as such, or else all of them."""
    for begin_mark, end_mark in SECTIONS:
        begin = find_mark(begin_mark, lines[:_LINES_BEFORE_SECTION])
        if begin is not None:
            below = lines[begin + 1 :]
            return below[: find_mark(end_mark, below)]
    return lines


def find_mark(mark: str, lines: Lines) -> int | None:
    """Return the position of the first line that holds only the mark, or None if none does."""
    pattern = re.compile(rf'"?{mark}[\s,;"]*$', re.IGNORECASE)
    return next((position for position, (_, line) in enumerate(lines) if pattern.match(line)), None)


def matching(patterns: Patterns, names: list[str]) -> dict[int, str]:
    """Find the names that match, by the first of the patterns that any name matches.

    The result maps the position of each to the group that was captured, or else to the whole name.
    """
    for pattern in patterns:
        # A header may have a million names, so they are first searched together.
        if not re.search(f"(?im)^(?:{pattern})$", "\n".join(names)):
            continue
        matches = enumerate(map(re.compile(pattern, re.IGNORECASE).fullmatch, names))
        captured = {
            place: match[match.lastindex or 0] for place, match in matches if match and match[0]
        }
        if captured:
            return captured
    return {}


def read(sheet: Sheet) -> Grid | None:
    """Read an export, or a table whose long form the user states, as (samples, features)."""
    export: Export | None = None
    if sheet.choices.stated_roles:
        export = _stated_long_form(sheet)
    elif sheet.role != "genotypes":
        export = next((known for known in EXPORTS if _fits(known, sheet.header)), None)
    if export is None:
        return None
    if export.program:
        sheet.notes.append(f"read as an export of {export.program}")
    return _read_export(sheet, export)


def _fits(export: Export, header: list[str]) -> bool:
    required = (export.signature, export.features, export.samples, export.values)
    return all(matching(patterns, header) for patterns in required if patterns)


def _exactly(name: str) -> Patterns:
    return (f"(?-i:{re.escape(name)})",)


def _stated_long_form(sheet: Sheet) -> Export:
    """Describe the long form whose columns the user named. A known program keeps its flags."""
    stated = sheet.choices.stated_roles
    if stated.keys() != {"sample", "feature", "value"} or not all(stated.values()):
        raise InputError(f"{sheet.source}: in long form, the roles are sample, feature and value.")
    for name in stated.values():
        column_position(sheet.header, name, sheet.source)  # refuses a name that is not there
    values = _exactly(stated["value"])
    known = (
        export
        for export in EXPORTS
        if export.samples and _fits(export._replace(values=values), sheet.header)
    )
    return next(known, Export("", (), ()))._replace(
        features=_exactly(stated["feature"]),
        values=values,
        samples=_exactly(stated["sample"]),
        names=(),
    )


def _read_export(sheet: Sheet, export: Export) -> Grid:
    header = sheet.header
    chosen = sheet.choices.id_column
    chosen_column = None if chosen is None else column_position(header, chosen, sheet.source)
    value_columns = matching(export.values, header)
    if not export.samples and chosen_column in value_columns:
        del value_columns[chosen_column]
    frame = sheet.frame([column for column in range(len(header)) if column not in value_columns])

    def first_column(patterns: Patterns) -> pd.Series:
        """Return the text of the first column that matches, or else the features' IDs."""
        return _text_of(frame, min(matching(patterns, header) or matching(export.features, header)))

    ids = first_column(export.features)
    names = first_column(export.names)
    samples = first_column(export.samples)
    if chosen_column is not None:
        labels = _text_of(frame, chosen_column)
        # In long form, the user may choose among the names of the samples as well.
        if export.samples and labels.groupby(samples).nunique().max() == 1 < samples.nunique():
            samples = labels
        else:
            names = labels
    names = names.where(names != "", ids)

    is_kept = np.ones(len(frame), bool)
    for of_samples, labels in ((True, samples), (False, names)):
        flags = [flag for flag in export.flags if flag.of_samples == of_samples]
        is_kept[is_kept] = ~rejected(frame[is_kept], flags, labels[is_kept], "row", sheet.notes)
    if not is_kept.any():
        raise InputError(f"{sheet.source} has no row that its program accepts: {sheet.notes[-1]}.")

    if export.samples:
        long = pd.DataFrame(
            {"sample": samples, "id": ids, "value": frame.iloc[:, min(value_columns)]}
        )
        long = long[is_kept & (ids != "")].drop_duplicates()
        rows = long.drop_duplicates("id").index.to_numpy()
        values = _widened(long)[ids[rows]].set_axis(text_index(names[rows]), axis=1)
        grid = sheet.grid(values, values.index.get_level_values("sample"))
    else:
        rows = np.flatnonzero(is_kept)
        values = frame.iloc[rows, list(value_columns)].set_axis(
            list(value_columns.values()), axis=1
        )
        grid = sheet.grid(values, text_index(names[rows])).transposed()
    grid = _without_unmeasured(grid, export, sheet.notes)
    return annotated(grid, frame.iloc[rows], export.symbols, export.accessions).oriented("rows")


def _text_of(frame: pd.DataFrame, column: int) -> pd.Series:
    """Return a column as text. A long report repeats few values, so each is converted once."""
    codes, distinct = pd.factorize(frame.iloc[:, column])
    text = np.array([*map(identifier, distinct), ""], object)  # a missing cell's code is -1
    return pd.Series(text[codes], frame.index, object)


def rejected(
    fields: pd.DataFrame, flags: Sequence[Flag], labels: pd.Series, noun: str, notes: list[str]
) -> Mask:
    """Mark the rows of `fields` that any flag rejects, and note them by their `labels`."""
    is_rejected = np.zeros(len(fields), bool)
    for reason, only_warns in dict.fromkeys((flag.reason, flag.only_warns) for flag in flags):
        is_flagged = np.zeros(len(fields), bool)
        for flag in flags:
            if flag.reason == reason:
                is_flagged |= _flagged(fields, flag)
        is_flagged &= ~is_rejected
        if is_flagged.any():
            notes.append(
                f"{'kept' if only_warns else 'left out'} {counted(is_flagged.sum(), noun)} "
                f"{reason} ({examples(labels[is_flagged].unique(), 3)})"
            )
        if not only_warns:
            is_rejected |= is_flagged
    return is_rejected


def _flagged(fields: pd.DataFrame, flag: Flag) -> Mask:
    is_flagged = np.zeros(len(fields), bool)
    for column in matching((flag.name,), list(fields.columns)):
        codes, distinct = pd.factorize(fields.iloc[:, column])
        cells = pd.Series([*map(identifier, distinct), ""], dtype=object)
        if flag.above is None:
            rejects = cells.str.fullmatch(flag.cells, case=False)
        else:
            rejects = pd.to_numeric(cells.str.replace(",", "."), "coerce") > flag.above
        is_flagged |= rejects.to_numpy(bool)[codes]
    return is_flagged


def _widened(long: pd.DataFrame) -> pd.DataFrame:
    """Turn the columns sample, id and value into a table of (samples, features).

    A sample with two values of a feature gets two rows, and is refused later if the study has it.
    """
    numbered = long.assign(repeat=long.groupby(["sample", "id"]).cumcount())
    return numbered.pivot(index=["sample", "repeat"], columns="id", values="value")


def _without_unmeasured(grid: Grid, export: Export, notes: list[str]) -> Grid:
    if grid.word_codes is not None and export.missing_word in grid.words:
        is_missing = grid.cells_with(export.missing_word)
        notes.append(
            f"read {export.missing_word!r} as not measured, {counted(is_missing.sum(), 'time')}"
        )
        grid = replace(grid, word_codes=np.where(is_missing, NO_WORD, grid.word_codes))
    is_zero = grid.numbers == 0
    if not export.zero_is_missing or not is_zero.any():
        return grid
    notes.append(f"read {counted(is_zero.sum(), 'zero')} as not measured")
    return replace(grid, numbers=np.where(is_zero, np.nan, grid.numbers))


def annotated(grid: Grid, features: pd.DataFrame, symbols: Patterns, accessions: Patterns) -> Grid:
    """Give each feature the first of its genes and proteins, of lists such as A;B, A|B or A B."""
    annotation = {}
    for name, patterns, first in (
        ("symbol", symbols, r"^([^\s;|,]+)"),
        ("uniprot", accessions, r"^([^\W_]{6,})"),
    ):
        if columns := matching(patterns, list(features.columns)):
            lists = _text_of(features, min(columns))
            annotation[name] = lists.str.extract(first)[0].to_numpy(object)
    return replace(grid, annotation=pd.DataFrame(annotation, grid.columns)) if annotation else grid
