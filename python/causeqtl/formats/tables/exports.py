"""Read what instruments and their programs export. Each layout is an entry in a table here."""

import csv
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, counted, examples
from causeqtl.formats.tables.data_frames import frame_records
from causeqtl.formats.tables.delimited import DelimitedFile, Lines
from causeqtl.formats.tables.grid import Grid, text_index
from causeqtl.formats.tables.identifiers import column_position
from causeqtl.formats.tables.raw import Sheet

# Regular expressions for the whole name of a column, in any case. They are alternatives, in order
# of preference: the first that matches any column counts.
Patterns = tuple[str, ...]


class Export(NamedTuple):
    """An Export says by which columns a program's table is recognised, and what they hold.

    A table is recognised if it has the columns of `features`, `values` and any `samples`. With
    `samples` it is in long form. Otherwise each column of `values` is one sample, whose name is the
    group that the pattern captures.
    """

    program: str
    features: Patterns  # the features' IDs
    values: Patterns
    symbols: Patterns = ()  # the features' genes
    samples: Patterns = ()
    names: Patterns = ()  # what the features are called, if not by their IDs
    flags: Patterns = ()  # here every pattern counts: a row with + in any such column is left out
    zero_is_missing: bool = False


_DIA_NN_ANNOTATION = (
    r"(?:first.)?protein.\w+|genes|n.\w+.sequences|\w+.sequences?|proteotypic|precursor.\w+"
)
EXPORTS = (
    Export(
        "MaxQuant",
        features=("protein.ids", "majority.protein.ids"),
        values=("lfq.intensity.(.+)", "reporter.intensity.corrected.(.+)", "intensity.(.+)"),
        symbols=("gene.names",),
        flags=("reverse", "(?:potential.)?contaminant", "only.identified.by.site"),
        zero_is_missing=True,
    ),
    Export(
        "DIA-NN",
        features=("protein.group",),
        values=("pg.maxlfq",),
        symbols=("genes",),
        samples=("run",),
        zero_is_missing=True,
    ),
    Export(
        "DIA-NN",
        features=("precursor.id", "protein.group"),
        values=(f"(?!(?:{_DIA_NN_ANNOTATION})$)(.+)",),  # every column that is not annotation
        symbols=("genes",),
        zero_is_missing=True,
    ),
    Export(
        "DIA-NN",
        features=("genes",),
        values=(r"(.+\.(?:raw|d|mzml|wiff|dia))",),  # the file of each run
        zero_is_missing=True,
    ),
    Export(
        "Olink",
        features=("olinkid", "assay"),
        values=("npx", "quantified.value"),
        symbols=("assay",),
        samples=("sample.?id",),
        names=("assay",),
    ),
    Export(
        "GenomeStudio",
        features=("targetid", "id_ref"),
        values=(r"(.+)\.avg_beta", r"(.+)\.avg_signal"),
        symbols=("symbol",),
    ),
    Export("GEO's SOFT", features=("id_ref",), values=(r"(gsm\d+)",), symbols=("identifier",)),
)


class Stacked(NamedTuple):
    """A Stacked export has labelled rows that describe the features, and then a row per sample."""

    program: str
    features: str  # the label of the row of IDs
    symbols: Patterns  # for the label of the row of genes
    names: Patterns = ()  # for the label of the row of names, if features do not go by their IDs
    samples: str = ""  # the column of sample IDs, if it has a name; otherwise it is the first
    others: str = ""  # a pattern for the ID, or the SampleType, of a row that is no sample


STACKED = (
    Stacked(
        "SomaScan's ADAT",
        features="SeqId",
        symbols=("entrezgenesymbol", "target"),
        samples="SampleId",
        others="Calibrator|QC|Buffer",
    ),
    Stacked(
        "Olink",
        features="OlinkID",
        symbols=("assay",),
        names=("assay",),
        others=r"(?i)(\w+ )?(lod|l?[lu]loq)|missing data.*|normalization|unit",
    ),
)
# Patterns for the lines before and after a table that is only a part of its file.
SECTIONS = (
    (r"\[assay\]", r"\[controls\]"),  # Illumina's manifests
    (r"!\w+_table_begin", r"!\w+_table_end"),  # GEO's SOFT
)
_LINES_BEFORE_SECTION = 5000  # at most; SOFT has a line of remarks for each sample
_LINES_BEFORE_FEATURE_IDS = 200  # at most, in a stacked export
_LINES_ABOUT_FEATURES = 100  # at most, from the row of IDs on


def section(lines: Lines) -> Lines:
    """Return the lines of the table that a file marks as such, or else all of them."""
    for begin_mark, end_mark in SECTIONS:
        begin = _find_mark(begin_mark, lines[:_LINES_BEFORE_SECTION])
        if begin is not None:
            below = lines[begin + 1 :]
            return below[: _find_mark(end_mark, below)]
    return lines


def _find_mark(mark: str, lines: Lines) -> int | None:
    """Return the position of the first line that holds only the mark, or None if none does."""
    pattern = re.compile(rf'"?{mark}[\s,;"]*$', re.IGNORECASE)
    return next((position for position, (_, line) in enumerate(lines) if pattern.match(line)), None)


def _matching(patterns: Patterns, names: list[str]) -> dict[int, str]:
    """Find the names that match, by the first of the patterns that any name matches.

    The result maps the position of each to the group that was captured, or else to the whole name.
    """
    for pattern in patterns:
        captured = {}
        for position, name in enumerate(names):
            if name and (match := re.fullmatch(pattern, name, re.IGNORECASE)):
                captured[position] = match[match.lastindex or 0]
        if captured:
            return captured
    return {}


def read(sheet: Sheet) -> Grid | None:
    """Read an export, or a table whose long form the user states, as (samples, features)."""
    if sheet.choices.stated_roles:
        candidates = [_stated_long_form(sheet)]
    elif sheet.role == "genotypes":
        return None
    else:
        candidates = list(EXPORTS)
    for export in candidates:
        required = (export.features, export.samples, export.values)
        if all(_matching(patterns, sheet.header) for patterns in required if patterns):
            if export.program:
                sheet.notes.append(f"read as an export of {export.program}")
            return _read_export(sheet, export)
    return None


def _stated_long_form(sheet: Sheet) -> Export:
    """Describe the long form whose columns the user named, as an export of no program."""
    stated = sheet.choices.stated_roles
    if stated.keys() != {"sample", "feature", "value"}:
        raise InputError(f"{sheet.source}: in long form, the roles are sample, feature and value.")
    patterns: dict[str, Patterns] = {}
    for role, name in stated.items():
        column_position(sheet.header, name, sheet.source)  # refuses a name that is not there
        patterns[role] = (re.escape(name),) if name else ()
    return Export(
        "", features=patterns["feature"], values=patterns["value"], samples=patterns["sample"]
    )


def _read_export(sheet: Sheet, export: Export) -> Grid:
    header = sheet.header
    value_columns = _matching(export.values, header)
    frame = sheet.frame([column for column in range(len(header)) if column not in value_columns])
    frame = _without_flagged_rows(frame, export.flags, sheet)

    def first_column(patterns: Patterns) -> np.ndarray:
        """Return the text of the first column that matches, or else the features' IDs."""
        columns = _matching(patterns, header) or _matching(export.features, header)
        return _text_of(frame, columns)[:, 0]

    names = text_index(list(first_column(export.names)))
    features = pd.DataFrame({"symbol": first_column(export.symbols)}, names)
    if export.samples:
        ids = first_column(export.features)
        long = pd.DataFrame(
            {
                "sample": first_column(export.samples),
                "id": ids,
                "value": frame.iloc[:, min(value_columns)].array,
            }
        )
        long = long[long["id"] != ""].drop_duplicates()
        first_rows = long.drop_duplicates("id").index
        features = features.iloc[first_rows]
        values = _widened(long)[ids[first_rows]].set_axis(features.index, axis=1)
        grid = sheet.grid(values, values.index.get_level_values("sample"))
    else:
        samples = list(value_columns.values())
        values = frame.iloc[:, list(value_columns)].set_axis(samples, axis=1)
        grid = sheet.grid(values, features.index).transposed()
    if export.zero_is_missing:
        grid = _without_zeros(grid, sheet.notes)
    if _matching(export.symbols, header):
        grid = _with_symbols(grid, features["symbol"])
    return grid.oriented("rows")


def _text_of(frame: pd.DataFrame, columns: Iterable[int]) -> np.ndarray:
    """Return the cells of these columns as text, in an array of (rows, columns)."""
    return np.array(frame_records(frame.iloc[:, list(columns)]), object)


def _without_flagged_rows(frame: pd.DataFrame, flags: Patterns, sheet: Sheet) -> pd.DataFrame:
    is_flagged = np.zeros(len(frame), dtype=bool)
    for flag in flags:
        is_flagged |= (_text_of(frame, _matching((flag,), sheet.header)) == "+").any(axis=1)
    if not is_flagged.any():
        return frame
    rows = counted(is_flagged.sum(), "row")
    sheet.notes.append(f"left out {rows} marked as decoy or contaminant")
    return frame[~is_flagged]


def _widened(long: pd.DataFrame) -> pd.DataFrame:
    """Turn the columns sample, id and value into a table of (samples, features).

    A sample with two values of a feature gets two rows, and is refused later if the study has it.
    """
    numbered = long.assign(repeat=long.groupby(["sample", "id"]).cumcount())
    return numbered.pivot(index=["sample", "repeat"], columns="id", values="value")


def _without_zeros(grid: Grid, notes: list[str]) -> Grid:
    is_zero = grid.numbers == 0
    if not is_zero.any():
        return grid
    notes.append(f"read {counted(is_zero.sum(), 'zero')} as not measured")
    return replace(grid, numbers=np.where(is_zero, np.nan, grid.numbers))


def _with_symbols(grid: Grid, symbols: pd.Series) -> Grid:
    """Give each feature the first of its genes, which exports list as A;B, A|B or A B."""
    first_symbols = symbols.str.extract(r"^([^\s;|,]+)")[0].astype(object)
    return replace(grid, annotation=first_symbols.to_frame("symbol").set_axis(grid.columns))


class _IdRow(NamedTuple):
    """An _IdRow says where a stacked export has its row of the features' IDs."""

    position: int  # among the lines
    label_column: int  # the labels of the rows about features stand here, and the features follow
    separator: str


def read_stacked(lines: Lines, sheet: Sheet) -> Grid | None:
    """Read an export that has several rows about its features, as (samples, features)."""
    for export in STACKED:
        # Any empty cells, the label, a separator, and a first ID that has a digit.
        pattern = re.compile(rf'(?i)([\t;," ]*){export.features}"?([\t;,])[" ]*\w*\d')
        for position, (_, line) in enumerate(lines[:_LINES_BEFORE_FEATURE_IDS]):
            if match := pattern.match(line):
                empty_cells, separator = match.groups()
                id_row = _IdRow(position, empty_cells.count(separator), separator)
                return _read_stacked_export(lines, sheet, export, id_row)
    return None


def _read_stacked_export(lines: Lines, sheet: Sheet, export: Stacked, id_row: _IdRow) -> Grid:
    top = _rows_above_samples(lines, export, id_row, sheet.source)
    width = top.shape[1]
    has_id = top.iloc[id_row.position] != ""
    feature_columns = np.flatnonzero(has_id & (np.arange(width) > id_row.label_column))
    labels = list(top[id_row.label_column])
    symbol_row = max(_matching(export.symbols, labels), default=id_row.position)
    name_row = max(_matching(export.names, labels), default=id_row.position)

    numbered_header = [str(column) for column in range(width)]
    file = DelimitedFile(
        lines[len(top) :], sheet.source, sheet.notes, id_row.separator, numbered_header
    )
    frame = file.frame(range(id_row.label_column + 1))
    sample_header = list(top.iloc[-1, : id_row.label_column])

    def column_or_first(name: str) -> pd.Series:
        return frame.iloc[:, sample_header.index(name) if name in sample_header else 0]

    kinds = column_or_first("SampleType")
    is_sample = ~kinds.str.fullmatch(export.others).to_numpy(bool)
    note = f"read as an export of {export.program}"
    if not is_sample.all():
        note += f", without {examples(kinds[~is_sample].unique())}"
    sheet.notes.append(note)

    names = list(top.iloc[name_row, feature_columns])
    values = frame.iloc[is_sample, feature_columns].set_axis(names, axis=1)
    samples = column_or_first(export.samples)[is_sample]
    grid = replace(sheet, cells=file).grid(values, samples)
    return _with_symbols(grid, top.iloc[symbol_row, feature_columns]).oriented("rows")


def _rows_above_samples(lines: Lines, export: Stacked, id_row: _IdRow, source: str) -> pd.DataFrame:
    """Return the cells of all the lines above the first sample, padded to the table's width.

    They end with the header of the samples' columns or, if there is none, with the row of IDs.
    """
    rows = []
    for _, line in lines[: id_row.position + _LINES_ABOUT_FEATURES]:
        cells = next(csv.reader([line], delimiter=id_row.separator))
        rows.append([cell.strip() for cell in cells])
    for last_row in range(id_row.position + 1, len(rows)):
        if export.samples in rows[last_row][: id_row.label_column]:
            break
    else:
        if export.samples:
            raise InputError(f"{source} is {export.program}, but has no column {export.samples}.")
        last_row = id_row.position
    width = max(map(len, rows[id_row.position :]))
    return pd.DataFrame(
        [(row + [""] * width)[:width] for row in rows[: last_row + 1]], dtype=object
    )
