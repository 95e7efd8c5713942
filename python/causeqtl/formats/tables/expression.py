"""Read expression as programs write it: BED, GCT, featureCounts and GEO's series matrix."""

import re
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.annotation.columns import standardise
from causeqtl.formats.tables.delimited import NUMBER, DelimitedFile
from causeqtl.formats.tables.grid import Grid, text_index
from causeqtl.formats.tables.raw import Sheet
from causeqtl.formats.tables.splitting import Lines

_FEATURECOUNTS = ["GENEID", "CHR", "START", "END", "STRAND", "LENGTH"]
# The end of the name of an alignment or of a mass spectrometer's run, after the sample's ID.
_FILE_ENDING = re.compile(
    r"([._]?Aligned.*|[._](sorted|sort|dedup))?\.(?i:[bs]am|cram|raw|d|mzml|wiff|dia|htrms)$"
)


def read(sheet: Sheet) -> Grid | None:
    """Read BED or featureCounts output as (samples, genes), or return None for any other table."""
    names = sheet.names
    if len(names) > 4 and names[0].startswith("CHR") and names[1:3] == ["START", "END"]:
        return _bed(sheet)
    if names[:6] == _FEATURECOUNTS:
        return _feature_counts(sheet)
    return None


def _bed(sheet: Sheet) -> Grid:
    """Read a BED file of expression. QTLtools has a group and a strand after the gene's ID."""
    has_strand = len(sheet.names) > 5 and sheet.names[5] in ("STRAND", "STRD")
    grid, leading = sheet.parted(labels=6 if has_strand else 4, ids=3)
    return replace(grid, annotation=_bed_positions(leading, sheet.source)).oriented("columns")


def _feature_counts(sheet: Sheet) -> Grid:
    """Read featureCounts' output, whose cells of chromosome, start and end list every exon."""
    standard_count = len(_FEATURECOUNTS)
    # Further attributes, which are text, may come before the counts.
    columns = list(zip(*sheet.first_rows, strict=False))[sheet.start + standard_count :]
    attributes = list(takewhile(lambda cells: not any(map(NUMBER.fullmatch, cells)), columns))
    grid, leading = sheet.parted(labels=standard_count + len(attributes), ids=0)
    chromosomes = leading.iloc[:, _FEATURECOUNTS.index("CHR")].str.split(";")
    starts = leading.iloc[:, _FEATURECOUNTS.index("START")].str.split(";")
    ends = leading.iloc[:, _FEATURECOUNTS.index("END")].str.split(";")
    places = pd.DataFrame(
        {
            "chromosome": chromosomes.str[0].array,
            "start": starts.str[0].array,
            "end": list(map(_end_of_gene, chromosomes, ends)),
        }
    )
    fields = pd.concat([places, leading.iloc[:, standard_count:].reset_index(drop=True)], axis=1)
    table = standardise(fields.astype(object).set_axis(grid.rows), sheet.source)
    return replace(grid, annotation=table).oriented("columns")


def _end_of_gene(chromosomes: list[str], ends: list[str]) -> str:
    """Return the furthest end among a gene's exons that share the chromosome of its first."""
    exons = zip(chromosomes, ends, strict=False)
    candidates = [end for chromosome, end in exons if chromosome == chromosomes[0]]
    return max(candidates, key=lambda digits: (len(digits), digits))  # the order of whole numbers


def with_whole_header(lines: Lines) -> Lines:
    """Name the columns gid and strand, which the first QTLtools left out of its header."""
    if len(lines) < 2:
        return lines
    header_number, header_line = lines[0]
    header = header_line.split("\t")
    row = lines[1][1].split("\t")
    lacks_two_names = len(header) > 4 and len(row) == len(header) + 2
    if not (lacks_two_names and header[1].lower() == "start" and row[5] in ("+", "-")):
        return lines
    whole_header = "\t".join([*header[:4], "gid", "strand", *header[4:]])
    return [(header_number, whole_header), *lines[1:]]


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
    if names.empty or known.isin(names).any() or not all(map(_FILE_ENDING.search, names)):
        return grid
    paths = (PurePosixPath(name.replace("\\", "/")) for name in names)
    samples = [_FILE_ENDING.sub("", path.name) or path.parent.name for path in paths]
    notes.append(f"took {names[0]!r} for the sample {samples[0]!r}, and so on")
    return replace(grid, columns=text_index(samples))


class _GctSize(NamedTuple):
    """The second line of a GCT file counts its genes and samples, and the annotation of each.

    GCT 1.2 states only the first two, and always has one field, the gene's description.
    """

    genes: int
    samples: int
    gene_fields: int = 1
    sample_fields: int = 0


def _gct_size(lines: Lines, source: str) -> _GctSize:
    words = [re.findall(r"[#.\w]+", line) for _, line in lines[:2]]
    has_version = len(words) == 2 and words[0] in (["#1.2"], ["#1.3"])
    counts = words[1] if has_version else []
    if len(counts) not in (2, 4) or not all(map(str.isdecimal, counts)):
        raise InputError(f"{source} does not start as GCT does: #1.2 or #1.3, then its size.")
    return _GctSize(*map(int, counts))


def gct(lines: Lines, sheet: Sheet) -> Grid:
    """Read GCT 1.2 or 1.3 as (samples, genes)."""
    source = sheet.source
    size = _gct_size(lines, source)
    # The third line is the header, and the annotation of the samples lies between it and the genes.
    first_gene = 3 + size.sample_fields
    sample_fields = [line.split()[0] for _, line in lines[3:first_gene]]
    if sample_fields:
        sheet.notes.append(f"passed over the sample annotation {examples(sample_fields)}")
    file = DelimitedFile(lines[2:3] + lines[first_gene:], source, sheet.notes)
    declared = f"{source} declares {size.genes:,} genes and {size.samples:,} samples"
    if len(file.header) != 1 + size.gene_fields + size.samples or file.header[0] == "":
        raise InputError(f"{declared}, but its header has {len(file.header):,} cells.")
    grid, leading = replace(sheet, cells=file).parted(labels=1 + size.gene_fields, ids=0)
    if len(grid.rows) != size.genes:
        raise InputError(f"{declared}, but holds {len(grid.rows):,} genes. It may be truncated.")
    fields = leading.iloc[:, 1:]
    # GTEx puts the symbol in the description. A description of several words is no symbol.
    for column in np.flatnonzero(fields.columns.str.lower() == "description"):
        descriptions = fields.iloc[:, column]
        symbols = descriptions.mask(descriptions.str.contains(" |^na$"), "")
        fields = fields.assign(symbol=symbols.array)
    return replace(grid, annotation=standardise(fields, source)).oriented("columns")


def refuse_family_soft(lines: Lines, sheet: Sheet) -> Grid:
    raise InputError(
        f"{sheet.source} is a GEO series in SOFT, which has a table for each sample. Give its "
        "series matrix instead. This file can serve as `genes`, since it lists the probes."
    )


def series_matrix(lines: Lines, sheet: Sheet) -> Grid:
    """Read a GEO series matrix as (samples, genes).

    Samples are named by accession, or by title if more titles match the study's sample IDs.
    """
    if not lines[-1][1].lower().startswith("!series_matrix_table_end"):
        raise InputError(f"{sheet.source} is a GEO series matrix without its end: it is truncated.")
    table = [(number, line) for number, line in lines if not line.startswith("!")]
    if len(table) < 2:
        raise InputError(
            f"{sheet.source} is a GEO series matrix without values, as those of RNA-seq are. "
            "Give the series' supplementary file."
        )
    file = DelimitedFile(table, sheet.source, sheet.notes, "\t")
    grid, _ = replace(sheet, cells=file).parted(labels=1, ids=0)
    for _, line in lines:
        if not line.startswith("!Sample_title"):
            continue
        titles = text_index([cell.strip('" ') for cell in line.split("\t")[1:]])
        titles_match_better = sheet.known.isin(titles).sum() > sheet.known.isin(grid.columns).sum()
        if titles_match_better and len(titles) == len(grid.columns):
            sheet.notes.append("called GEO's samples by their titles")
            grid = replace(grid, columns=titles)
    return grid.oriented("columns")
