"""Read what instruments and their programs export. Each layout is an entry in a table here."""

import csv
import re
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


class Export(NamedTuple):
    """Each field is a pattern for columns, in any case. Of A|B|C, the first that fits counts.

    A table that has `features` and `values` is recognised. It is in long form if it has `samples`;
    else the first group of `values` is each sample's name.
    """

    program: str
    features: str
    values: str
    symbols: str = ""
    samples: str = ""
    flags: str = ""  # a row with + in any of these is no feature
    zero_is_missing: bool = False
    names: str = ""  # what the features go by, if not by their IDs


_ABOUT = r"(?:first.)?protein.\w+|genes|n.\w+.sequences|\w+.sequences?|proteotypic|precursor.\w+"
_RUN = r"(.+\.(?:raw|d|mzml|wiff|dia))"
EXPORTS = (
    Export(
        "MaxQuant",
        "protein.ids|majority.protein.ids",
        r"lfq.intensity.(.+)|reporter.intensity.corrected.(.+)|intensity.(.+)",
        "gene.names",
        flags="reverse|(?:potential.)?contaminant|only.identified.by.site",
        zero_is_missing=True,
    ),
    Export("DIA-NN", "protein.group", "pg.maxlfq", "genes", "run", zero_is_missing=True),
    Export(
        "DIA-NN",
        "precursor.id|protein.group",
        f"(?!(?:{_ABOUT})$)(.+)",
        "genes",
        zero_is_missing=True,
    ),
    Export("DIA-NN", "genes", _RUN, zero_is_missing=True),
    Export("Olink", "olinkid|assay", "npx|quantified.value", "assay", "sample.?id", names="assay"),
    Export("GenomeStudio", "targetid|id_ref", r"(.+)\.avg_beta|(.+)\.avg_signal", "symbol"),
    Export("GEO's SOFT", "id_ref", r"(gsm\d+)", "identifier"),
)


class Stacked(NamedTuple):
    """These exports have rows about the features, each with a label, and then a row a sample."""

    program: str
    features: str  # the label of the row of IDs
    symbols: str
    names: str = ""
    samples: str = ""  # their column, in a header of their own; else they are under the labels
    others: str = ""  # a pattern for the IDs, or the SampleType, of rows that are no samples


STACKED = (
    Stacked(
        "SomaScan's ADAT",
        "SeqId",
        "entrezgenesymbol|target",
        samples="SampleId",
        others="Calibrator|QC|Buffer",
    ),
    Stacked(
        "Olink",
        "OlinkID",
        "assay",
        "assay",
        others=r"(?i)(\w+ )?(lod|l?[lu]loq)|missing data.*|normalization|unit",
    ),
)
# A table may stand between two lines of its file, as in Illumina's manifests and GEO's SOFT.
SECTIONS = (r"\[assay\]", r"\[controls\]"), (r"!\w+_table_begin", r"!\w+_table_end")
LINES_SEARCHED = 5000  # for a start; SOFT has a line of remarks for each sample


def section(lines: Lines) -> Lines:
    """Return the lines of the table that a file marks as such, or else all of them."""
    for marks in SECTIONS:
        begin, end = (re.compile(rf'"?{mark}[\s,;"]*$', re.IGNORECASE) for mark in marks)
        for first in (
            i for i, (_, line) in enumerate(lines[:LINES_SEARCHED], 1) if begin.match(line)
        ):
            return lines[
                first : next((i for i in range(first, len(lines)) if end.match(lines[i][1])), None)
            ]
    return lines


def _found(pattern: str, header: list[str]) -> dict[int, str]:
    """Map the places of the columns that fit a pattern's first alternative to their groups."""
    for own in (
        re.split(r"\|(?![^(]*\))", pattern) if pattern and "(?!" not in pattern else [pattern]
    ):
        fits = {i: re.fullmatch(own, name, re.IGNORECASE) for i, name in enumerate(header) if name}
        if found := {i: fit[fit.lastindex or 0] for i, fit in fits.items() if fit}:
            return found
    return {}


def read(sheet: Sheet) -> Grid | None:
    """Read an export, or a table whose long form the user states, as (samples, features)."""
    header, stated = sheet.header, sheet.choices.stated_roles
    if stated and stated.keys() != {"sample", "feature", "value"}:
        raise InputError(f"{sheet.source}: in long form, the roles are sample, feature and value.")
    names = {
        role: re.escape(header[column_position(header, name, sheet.source)])
        for role, name in stated.items()
    }
    known = EXPORTS * (sheet.role != "genotypes")
    for own in (
        [Export("", names["feature"], names["value"], samples=names["sample"])] if stated else known
    ):
        if all(
            _found(pattern, header)
            for pattern in filter(None, (own.features, own.samples, own.values))
        ):
            sheet.notes.extend([f"read as an export of {own.program}"] * bool(own.program))
            return _read(sheet, own)
    return None


def _read(sheet: Sheet, own: Export) -> Grid:
    header, values = sheet.header, _found(own.values, sheet.header)
    frame = sheet.frame([place for place in range(len(header)) if place not in values])

    def text(pattern: str) -> np.ndarray:
        return np.array(frame_records(frame.iloc[:, list(_found(pattern, header))]), object)

    flags = [text(pattern) == "+" for pattern in own.flags.split("|")]
    if (flagged := np.hstack(flags).any(axis=1)).any():
        sheet.notes.append(
            f"left out {counted(flagged.sum(), 'row')} marked as decoy or contaminant"
        )
        frame = frame[~flagged]
    ids, symbols, names = (
        np.c_[text(p), text(own.features)][:, 0] for p in (own.features, own.symbols, own.names)
    )
    about = pd.DataFrame({"symbol": symbols}, text_index(names))
    if own.samples:
        long = pd.DataFrame(
            {
                "sample": text(own.samples)[:, 0],
                "id": ids,
                "value": frame.iloc[:, min(values)].array,
            }
        )
        long = long[long["id"] != ""].drop_duplicates()
        # A repeated sample stays so, and is refused later if the study has it.
        wide = long.assign(repeat=long.groupby(["sample", "id"]).cumcount()).pivot(
            index=["sample", "repeat"], columns="id", values="value"
        )
        about = about.iloc[firsts := long.drop_duplicates("id").index]
        grid = sheet.grid(
            wide[ids[firsts]].set_axis(about.index, axis=1), wide.index.get_level_values(0)
        )
    else:
        named = frame.iloc[:, list(values)].set_axis(list(values.values()), axis=1)
        grid = sheet.grid(named, about.index).transposed()
    if own.zero_is_missing and (zeros := grid.numbers == 0).any():
        sheet.notes.append(f"read {counted(zeros.sum(), 'zero')} as not measured")
        grid = replace(grid, numbers=np.where(zeros, np.nan, grid.numbers))
    return _with_symbols(grid, about["symbol"] if _found(own.symbols, header) else None)


def _with_symbols(grid: Grid, symbols: pd.Series | None) -> Grid:
    """Give each feature the first of its genes, which exports list as A;B, A|B or A B."""
    first = None if symbols is None else symbols.str.extract(r"^([^\s;|,]+)")[0].astype(object)
    return replace(
        grid, annotation=first if first is None else first.to_frame("symbol").set_axis(grid.columns)
    ).oriented("rows")


def read_stacked(lines: Lines, sheet: Sheet) -> Grid | None:
    """Read an export that has several rows about its features, as (samples, features)."""
    for own in STACKED:
        start = re.compile(rf'(?i)([\t;," ]*){own.features}"?([\t;,])[" ]*\w*\d')
        for at, fit in (
            (i, fit) for i, (_, line) in enumerate(lines[:200]) if (fit := start.match(line))
        ):
            rows = [
                [cell.strip() for cell in next(csv.reader([line], delimiter=fit[2]))]
                for _, line in lines[: at + 100]
            ]
            column = fit[1].count(fit[2])
            last = next(
                (i for i, row in enumerate(rows) if i > at and own.samples in row[:column]),
                None if own.samples else at,
            )
            if last is None:
                raise InputError(
                    f"{sheet.source} is {own.program}, but has no column {own.samples}."
                )
            width = max(map(len, rows[at:]))
            about = pd.DataFrame(
                [(row + [""] * width)[:width] for row in rows[: last + 1]], dtype=object
            )
            kept = np.flatnonzero((about.iloc[at] != "") & (np.arange(width) > column))
            labels = list(about[column])
            symbols, names = (
                about.iloc[max(_found(p, labels), default=at), kept]
                for p in (own.symbols, own.names)
            )
            file = DelimitedFile(
                lines[last + 1 :], sheet.source, sheet.notes, fit[2], list(map(str, range(width)))
            )
            frame, header = file.frame(range(column + 1)), list(about.iloc[last, :column])
            ids, kinds = (
                frame.iloc[:, header.index(n) if n in header else 0]
                for n in (own.samples, "SampleType")
            )
            others = kinds.str.fullmatch(own.others).to_numpy(bool)
            sheet.notes.append(
                f"read as an export of {own.program}"
                + f", without {examples(kinds[others].unique())}" * bool(others.any())
            )
            values = frame.iloc[~others, kept].set_axis(list(names), axis=1)
            return _with_symbols(replace(sheet, cells=file).grid(values, ids[~others]), symbols)
    return None
