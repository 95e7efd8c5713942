"""Read the exports that have several rows about their features, and then a row per sample."""

import csv
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.tables.delimited import DelimitedFile
from causeqtl.formats.tables.exports import annotated, find_mark, matching, rejected
from causeqtl.formats.tables.grid import Grid
from causeqtl.formats.tables.identifiers import column_position
from causeqtl.formats.tables.programs import PREAMBLE, STACKED, Stacked
from causeqtl.formats.tables.raw import Sheet
from causeqtl.formats.tables.splitting import Lines

_LINES_BEFORE_FEATURE_IDS = 200  # at most, after any preamble


class _IdRow(NamedTuple):
    """An _IdRow says where a stacked export has its row of the features' IDs."""

    position: int  # among the lines
    label_column: int  # the labels of the rows about features stand here, and the features follow
    separator: str


def read(lines: Lines, sheet: Sheet) -> Grid | None:
    """Read a stacked export as (samples, features), or return None for any other table."""
    opening, end_of_preamble = PREAMBLE
    if lines and re.match(opening, lines[0][1]):
        lines = lines[find_mark(end_of_preamble, lines) :]
    for export in STACKED:
        # Any empty cells, the label, a separator, and a first ID that has a digit.
        pattern = re.compile(rf'(?i)([\t;," ]*){export.features}"?([\t;,])[" ]*\w*\d')
        for position, (_, line) in enumerate(lines[:_LINES_BEFORE_FEATURE_IDS]):
            if match := pattern.match(line):
                empty_cells, separator = match.groups()
                id_row = _IdRow(position, empty_cells.count(separator), separator)
                return _read_export(lines, sheet, export, id_row)
    return None


def _read_export(lines: Lines, sheet: Sheet, export: Stacked, id_row: _IdRow) -> Grid:
    top = _rows_above_samples(lines, export, id_row, sheet.source)
    width = top.shape[1]
    is_feature = (top.iloc[id_row.position] != "") & (np.arange(width) > id_row.label_column)
    labels = list(top[id_row.label_column])
    features = top.loc[:, is_feature].T.set_axis(labels, axis=1)  # (features, their fields)
    name_row = max(matching(export.names, labels), default=id_row.position)

    numbered_header = [str(column) for column in range(width)]
    file = DelimitedFile(
        lines[len(top) :], sheet.source, sheet.notes, id_row.separator, numbered_header
    )
    frame = file.frame(np.flatnonzero(~is_feature).tolist())
    # A column about the samples is named above them if it comes first, and else as features are.
    titles = top.iloc[-1].where(np.arange(width) < id_row.label_column, top.iloc[name_row])
    samples = frame.loc[:, ~is_feature.to_numpy()].set_axis(titles[~is_feature], axis=1)
    sample_fields = list(samples.columns)

    def column_or_first(name: str) -> pd.Series:
        return samples.iloc[:, sample_fields.index(name) if name in sample_fields else 0]

    ids = column_or_first(export.samples) if export.samples else samples.iloc[:, 0]
    chosen = sheet.choices.id_column
    if chosen in labels and chosen:
        name_row = labels.index(chosen)
    elif chosen:
        ids = samples.iloc[:, column_position(sample_fields, chosen, sheet.source)]
    names = features.iloc[:, name_row]
    names = names.where(names != "", features.iloc[:, id_row.position])

    kinds = column_or_first("SampleType")
    is_sample = ~kinds.str.fullmatch(export.others).to_numpy(bool)
    note = f"read as an export of {export.program}"
    if not is_sample.all():
        note += f", without {examples(kinds[~is_sample].unique())}"
    sheet.notes.append(note)
    of_samples = [flag for flag in export.flags if flag.of_samples]
    of_features = [flag for flag in export.flags if not flag.of_samples]
    rows = np.flatnonzero(is_sample)
    rows = rows[~rejected(samples.iloc[rows], of_samples, ids.iloc[rows], "sample", sheet.notes)]
    is_kept = ~rejected(features, of_features, names, "column", sheet.notes)

    features = features[is_kept]
    values = frame.iloc[rows, features.index].set_axis(names[is_kept], axis=1)
    grid = replace(sheet, cells=file).grid(values, ids.iloc[rows])
    return annotated(grid, features, export.symbols, export.accessions).oriented("rows")


def _rows_above_samples(lines: Lines, export: Stacked, id_row: _IdRow, source: str) -> pd.DataFrame:
    """Return the cells of all the lines above the first sample, padded to the table's width.

    They end with the header of the samples' columns or, if there is none, with the row of IDs.
    """
    rows = []
    for position, (_, line) in enumerate(lines):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=id_row.separator))]
        rows.append(cells)
        ends_the_top = not export.samples or export.samples in cells[: id_row.label_column]
        if position >= id_row.position and ends_the_top:
            break
    else:
        raise InputError(f"{source} is {export.program}, but has no column {export.samples}.")
    first_samples = csv.reader(
        (line for _, line in lines[len(rows) :][:3]), delimiter=id_row.separator
    )
    width = max(map(len, [*rows[id_row.position :], *first_samples]))
    return pd.DataFrame([(row + [""] * width)[:width] for row in rows], dtype=object)
