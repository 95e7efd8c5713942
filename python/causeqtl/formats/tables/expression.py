"""Read expression as programs write it: BED, GCT, featureCounts and GEO's series matrix."""

import re
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.annotation.columns import standardise
from causeqtl.formats.tables.delimited import NUMBER, DelimitedFile, Lines
from causeqtl.formats.tables.grid import Grid, text_index
from causeqtl.formats.tables.raw import Sheet

_FEATURECOUNTS = ["GENEID", "CHR", "START", "END", "STRAND", "LENGTH"]
_ALIGNMENT = re.compile(
    r"([._]?Aligned.*|[._](sorted|sort|dedup))?\.(?i:[bs]am|cram|raw|d|mzml|wiff|dia)$"
)


def read(sheet: Sheet) -> Grid | None:
    """Read BED or featureCounts output as (samples, genes), or return None for any other table."""
    names = sheet.names
    if len(names) > 4 and names[0].startswith("CHR") and names[1:3] == ["START", "END"]:
        grid, leading = sheet.parted(6 if names[5:6] in (["STRAND"], ["STRD"]) else 4, 3)
        return replace(grid, annotation=_bed_positions(leading, sheet.source)).oriented("columns")
    if names[:6] != _FEATURECOUNTS:
        return None
    # It has a cell for each exon, and may have further attributes before the counts.
    columns = list(zip(*sheet.first_rows, strict=False))[sheet.start + 6 :]
    further = takewhile(lambda cells: not any(map(NUMBER.fullmatch, cells)), columns)
    grid, leading = sheet.parted(6 + len(list(further)), 0)
    exons = [leading.iloc[:, column].str.split(";") for column in (1, 2, 3)]
    firsts = [own.str[0] for own in exons]
    ends = [
        max((end for name, end in zip(*pair, strict=False) if name == pair[0][0]), key=_by_size)
        for pair in zip(exons[0], exons[2], strict=True)
    ]
    fields = pd.DataFrame({"chromosome": firsts[0].array, "start": firsts[1].array, "end": ends})
    fields = pd.concat([fields, leading.iloc[:, 6:].reset_index(drop=True)], axis=1)
    table = standardise(fields.astype(object).set_axis(grid.rows), sheet.source)
    return replace(grid, annotation=table).oriented("columns")


def with_whole_header(lines: Lines) -> Lines:
    """Name the columns gid and strand, which the first QTLtools left out of its header."""
    header, row = ([line.split("\t") for _, line in lines[:2]] + [[], []])[:2]
    if len(row) == len(header) + 2 > 6 and header[1].lower() == "start" and row[5] in ("+", "-"):
        return [(lines[0][0], "\t".join([*header[:4], "gid", "strand", *header[4:]])), *lines[1:]]
    return lines


def _by_size(number: str) -> tuple[int, str]:
    return len(number), number


def _bed_positions(leading: pd.DataFrame, source: str) -> pd.DataFrame:
    fields = leading.iloc[:, :3].set_axis(["chromosome", "start", "end"], axis=1)
    table = standardise(fields, source)
    if (table[["position", "end"]] % 1 > 0).any(axis=None):
        raise InputError(f"{source}: start and end must be whole numbers, without separators.")
    table["position"] = np.minimum(table["position"] + 1, table["end"])  # BED counts from 0
    return table


def without_file_names(grid: Grid, known: pd.Index, notes: list[str]) -> Grid:
    """Shorten column names such as bam/S1.bam, which read counters write, to sample IDs."""
    names = grid.columns
    if names.empty or known.isin(names).any() or not all(map(_ALIGNMENT.search, names)):
        return grid
    paths = (PurePosixPath(name.replace("\\", "/")) for name in names)
    samples = [_ALIGNMENT.sub("", path.name) or path.parent.name for path in paths]
    notes.append(f"took {names[0]!r} for the sample {samples[0]!r}, and so on")
    return replace(grid, columns=text_index(samples))


def gct(lines: Lines, sheet: Sheet) -> Grid:
    """Read GCT 1.2 or 1.3 as (samples, genes).

    Its second line counts the genes and samples and, in 1.3, the annotation fields of each.
    """
    source, notes = sheet.source, sheet.notes
    top = [re.findall(r"[#.\w]+", line) for _, line in lines[:2]]
    sizes = top[1] if len(top) == 2 and top[0] in (["#1.2"], ["#1.3"]) else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(f"{source} does not start as GCT does: #1.2 or #1.3, then its size.")
    genes, samples, gene_fields, sample_fields = [*map(int, sizes), 1, 0][:4]
    if skipped := [line.split()[0] for _, line in lines[3 : 3 + sample_fields]]:
        notes.append(f"passed over the sample annotation {examples(skipped)}")
    file = DelimitedFile(lines[2:3] + lines[3 + sample_fields :], source, notes)
    declared = f"{source} declares {genes:,} genes and {samples:,} samples"
    if len(file.header) != 1 + gene_fields + samples or file.header[0] == "":
        raise InputError(f"{declared}, but its header has {len(file.header):,} cells.")
    grid, leading = replace(sheet, cells=file).parted(1 + gene_fields, 0)
    if len(grid.rows) != genes:
        raise InputError(f"{declared}, but holds {len(grid.rows):,} genes. It may be truncated.")
    fields = leading.iloc[:, 1:]
    # GTEx puts the symbol there; prose is not one.
    for column in np.flatnonzero(fields.columns.str.lower() == "description"):
        words = fields.iloc[:, column]
        fields = fields.assign(symbol=words.mask(words.str.contains(" |^na$"), "").array)
    return replace(grid, annotation=standardise(fields, source)).oriented("columns")


def series_matrix(lines: Lines, sheet: Sheet) -> Grid:
    """Read a GEO series matrix as (samples, genes).

    Samples are named by accession, or by title if more titles match the study's sample IDs.
    """
    if not lines[-1][1].lower().startswith("!series_matrix_table_end"):
        raise InputError(f"{sheet.source} is a GEO series matrix without its end: it is truncated.")
    table = [line for line in lines if not line[1].startswith("!")]
    if len(table) < 2:
        raise InputError(
            f"{sheet.source} is a GEO series matrix without values, as those of RNA-seq are. "
            "Give the series' supplementary file."
        )
    file = DelimitedFile(table, sheet.source, sheet.notes, "\t")
    grid = replace(sheet, cells=file).parted(1, 0)[0]
    for line in (line for _, line in lines if line.startswith("!Sample_title")):
        titles = text_index([cell.strip('" ') for cell in line.split("\t")[1:]])
        better = sheet.known.isin(titles).sum() > sheet.known.isin(grid.columns).sum()
        if better and len(titles) == len(grid.columns):
            sheet.notes.append("called GEO's samples by their titles")
            grid = replace(grid, columns=titles)
    return grid.oriented("columns")
