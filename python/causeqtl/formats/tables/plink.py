"""Read PLINK's text tables: fam, psam, phenotype and covariate files, and raw or traw genotypes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.formats.annotation.columns import ALSO_IN_CM, standardise
from causeqtl.formats.tables.delimited import BLANKS, NUMBER, DelimitedFile, Lines
from causeqtl.formats.tables.grid import NO_WORD, Grid, text_index
from causeqtl.formats.tables.raw import Sheet

PLINK_MISSING = -9
FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_TRAW_COLUMNS = ["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT"]
_RAW_COLUMN = re.compile(r"(.+)_([^_()]+)(?:\(/(.+)\))?")
_HEADER = re.compile(r"#?FID[ \t]+IID([ \t]|$)|#IID([ \t]|$)", re.IGNORECASE)


def samples_file(lines: Lines, source: str, notes: list[str], is_fam: bool) -> DelimitedFile | None:
    """Open a table of samples in PLINK's layout, or return None for any other table.

    As in PLINK, any run of spaces and tabs separates cells, and comments above the header are
    skipped. With `is_fam`, a file that has no header gets the columns of a fam file.
    """
    start = next((i for i, (_, t) in enumerate(lines) if _HEADER.match(t) or t[0] != "#"), 0)
    first = lines[start][1] if lines else ""
    if _HEADER.match(first):
        # Not if a spreadsheet wrote it, with empty cells or blanks within one.
        widths = {len(line.split()) for _, line in lines[start:]}
        tabbed = len(widths) > 1 and "\t" in first
        return DelimitedFile(lines[start:], source, notes, "\t" if tabbed else BLANKS)
    if not is_fam:
        return None
    more = [f"PHENOTYPE{number}" for number in range(2, len(first.split()) - 4)]
    return DelimitedFile(lines[start:], source, notes, BLANKS, FAM_COLUMNS + more)


def without_header(file: DelimitedFile, lines: Lines, known: pd.Index) -> DelimitedFile:
    """Reopen a PLINK phenotype file that has no header, and return any other file unchanged.

    The header is taken to be absent if its second cell, the IID, is among the `known` samples;
    or if those below it are, and it goes on with numbers.
    """
    header = file.header
    listed = [row[1] in known for row in file.examined if len(row) > 2]
    has_values = all(map(NUMBER.fullmatch, header[2:])) and 2 * sum(listed) > len(listed)
    if len(header) < 3 or not (header[1] in known or has_values) or header[2] in known:
        return file
    names = ["FID", "IID", *(f"PHENO{i + 1}" for i in range(len(header) - 2))]
    file.notes.append(f"no header, so read as PLINK's {', '.join(names[:5])}")
    return DelimitedFile(lines, file.source, file.notes, file.separator, names)


def read(sheet: Sheet) -> Grid | None:
    """Read a table with one of PLINK's headers and its missing-value codes, or return None."""
    names = sheet.names
    if names[:6] == _TRAW_COLUMNS:
        return _traw(sheet)
    if names[:6] == FAM_COLUMNS and sheet.role == "genotypes":
        return _raw(*sheet.parted(6, 1), sheet.notes)
    if names[:2] != ["FID", "IID"] and sheet.header[sheet.start].upper() != "#IID":
        return None
    labels = sum(name in ("FID", "IID", "SID", "PAT", "MAT") for name in names[:5])
    grid, leading = sheet.parted(labels, names.index("IID"))
    codes, numbers = grid.word_codes, grid.numbers
    if (missing := numbers == PLINK_MISSING).any():
        sheet.notes.append(f"read {PLINK_MISSING} as missing, as PLINK does")
    no_sex = (numbers == 0) & (grid.columns.str.upper() == "SEX") & (numbers == 2).any(0)
    if no_sex.any():
        sheet.notes.append("read the sex 0 as missing, as PLINK does")
    if codes is not None and "NONE" in grid.words:
        codes = np.where(codes == list(grid.words).index("NONE"), NO_WORD, codes)
        sheet.notes.append("read NONE as missing, as PLINK does")
    return replace(
        grid,
        rows=sample_ids(leading, grid.source, sheet.notes),
        numbers=np.where(missing | no_sex, np.nan, numbers),
        word_codes=codes,
        from_plink=True,
    )


def sample_ids(records: pd.DataFrame, source: str, notes: list[str]) -> pd.Index:
    """Return each sample's IID, or FID_IID for all samples if families share an IID."""
    records = records.set_axis([name.lstrip("# ").upper() for name in records.columns], axis=1)
    records = records.loc[:, ~records.columns.duplicated()]
    if "IID" not in records:
        raise InputError(f"{source} has no column IID.")
    if (
        "FID" not in records
        or len(records.drop_duplicates(["FID", "IID"])) == records["IID"].nunique()
    ):
        return text_index(records["IID"])
    notes.append("IIDs repeat across families, so samples are called FID_IID")
    return text_index(records["FID"] + "_" + records["IID"])


def _raw(grid: Grid, leading: pd.DataFrame, notes: list[str]) -> Grid:
    """Take the SNP IDs and alleles of a raw file from its column names, SNP_ALLELE.

    The dominance columns, SNP_HET, are left out, because the allele counts determine them.
    """
    grid = grid.take_columns(np.flatnonzero([not c.endswith("_HET") for c in grid.columns]))
    parts = []
    for name in grid.columns:
        if not (found := _RAW_COLUMN.fullmatch(name)):
            raise InputError(f"{grid.source}: the column {name!r} is not called SNP_ALLELE.")
        parts.append(found.groups())
    alleles = pd.DataFrame(parts, columns=["id", "counted_allele", "other_allele"], dtype=object)
    names = text_index(alleles.pop("id"))
    names = names.where(~names.duplicated(keep=False), grid.columns)
    samples = sample_ids(leading, grid.source, notes)
    return replace(
        grid,
        rows=samples,
        sex=leading.iloc[:, FAM_COLUMNS.index("SEX")].set_axis(samples),
        columns=names,
        annotation=alleles.set_axis(names).dropna(axis=1, how="all"),
    )


def _traw(sheet: Sheet) -> Grid:
    """Read a traw file as (samples, SNPs), shortening FID_IID to the IID if that is unambiguous."""
    grid, leading = sheet.parted(6, 1)
    fields = leading.iloc[:, [0, 3]].set_axis(["chromosome", "bp"], axis=1)
    table = standardise(fields.mask(fields == "0", ""), sheet.source)
    if leading.iloc[:, 2].nunique() > 1:  # PLINK's unknown is 0
        table[ALSO_IN_CM] = pd.to_numeric(leading.iloc[:, 2], "coerce")
    table["counted_allele"], table["other_allele"] = leading.iloc[:, 4:].to_numpy().T
    pattern = re.compile(r"(.+)_(\1)|(0)_(.+)|([^_]+)_([^_]+)")
    found = [pattern.fullmatch(name) for name in grid.columns]
    own = text_index([match[match.lastindex or 0] for match in found if match])
    samples = own if own.nunique() == len(found) else grid.columns
    return replace(grid, columns=samples, annotation=table).oriented("columns")
