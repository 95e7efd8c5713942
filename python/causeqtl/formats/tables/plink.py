"""Read PLINK's text tables: fam, psam, phenotype and covariate files, and raw or traw genotypes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.formats.annotation.columns import ALSO_IN_CM, standardise
from causeqtl.formats.tables.delimited import NUMBER, DelimitedFile
from causeqtl.formats.tables.grid import NO_WORD, Grid, text_index
from causeqtl.formats.tables.raw import Sheet
from causeqtl.formats.tables.splitting import BLANKS, Lines

PLINK_MISSING = -9
FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_TRAW_COLUMNS = ["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT"]
_RAW_COLUMN = re.compile(r"(.+)_([^_()]+)(?:\(/(.+)\))?")  # SNP_A, or SNP_A(/G)
# FID_IID splits safely if its halves are the same, if the FID is 0, or if it has one underscore.
# The last group that matches is the IID.
_TRAW_SAMPLE = re.compile(r"(.+)_(\1)|(0)_(.+)|([^_]+)_([^_]+)")
_HEADER = re.compile(r"#?FID[ \t]+IID([ \t]|$)|#IID([ \t]|$)", re.IGNORECASE)


def samples_file(lines: Lines, source: str, notes: list[str], is_fam: bool) -> DelimitedFile | None:
    """Open a table of samples in PLINK's layout, or return None for any other table.

    As in PLINK, any run of spaces and tabs separates cells, and comments above the header are
    skipped. With `is_fam`, a file that has no header gets the columns of a fam file.
    """
    start = _first_line_after_comments(lines)
    first_line = lines[start][1] if lines else ""
    if _HEADER.match(first_line):
        # A spreadsheet may leave cells empty or put blanks within one. Then only tabs separate.
        widths = {len(line.split()) for _, line in lines[start:]}
        is_tabbed = len(widths) > 1 and "\t" in first_line
        return DelimitedFile(lines[start:], source, notes, "\t" if is_tabbed else BLANKS)
    if not is_fam:
        return None
    phenotype_count = len(first_line.split()) - FAM_COLUMNS.index("PHENOTYPE")
    further_phenotypes = [f"PHENOTYPE{number}" for number in range(2, phenotype_count + 1)]
    return DelimitedFile(lines[start:], source, notes, BLANKS, FAM_COLUMNS + further_phenotypes)


def _first_line_after_comments(lines: Lines) -> int:
    """Return the position of the first line that is no comment. A header may also start with #."""
    for position, (_, line) in enumerate(lines):
        if _HEADER.match(line) or not line.startswith("#"):
            return position
    return 0


def without_header(file: DelimitedFile, lines: Lines, known: pd.Index) -> DelimitedFile:
    """Reopen a PLINK phenotype file that has no header, and return any other file unchanged.

    The first line is a sample's row if its second cell, the IID, is among the `known` samples. It
    also is if its further cells are numbers, and most of the IIDs below it are known.
    """
    first_row = file.header
    if len(first_row) < 3 or first_row[2] in known:  # too narrow, or with samples in columns
        return file
    is_known = [row[1] in known for row in file.examined if len(row) > 2]
    most_are_known = 2 * sum(is_known) > len(is_known)
    has_values = all(map(NUMBER.fullmatch, first_row[2:]))
    is_sample_row = first_row[1] in known or (has_values and most_are_known)
    if not is_sample_row:
        return file
    names = ["FID", "IID", *(f"PHENO{number + 1}" for number in range(len(first_row) - 2))]
    file.notes.append(f"no header, so read as PLINK's {', '.join(names[:5])}")
    return DelimitedFile(lines, file.source, file.notes, file.separator, names)


def read(sheet: Sheet) -> Grid | None:
    """Read a table with one of PLINK's headers and its missing-value codes, or return None."""
    names = sheet.names
    if names[:6] == _TRAW_COLUMNS:
        return _traw(sheet)
    if names[:6] == FAM_COLUMNS and sheet.role == "genotypes":
        return _raw(sheet)
    if names[:2] != ["FID", "IID"] and sheet.header[sheet.start].upper() != "#IID":
        return None
    label_count = sum(name in ("FID", "IID", "SID", "PAT", "MAT") for name in names[:5])
    grid, leading = sheet.parted(label_count, names.index("IID"))
    grid = _without_missing_codes(grid, sheet.notes)
    return replace(grid, rows=sample_ids(leading, grid.source, sheet.notes), from_plink=True)


def _without_missing_codes(grid: Grid, notes: list[str]) -> Grid:
    """Mark as missing what PLINK takes to be so: -9, the sex 0, and the category NONE."""
    numbers = grid.numbers
    is_missing = numbers == PLINK_MISSING
    if is_missing.any():
        notes.append(f"read {PLINK_MISSING} as missing, as PLINK does")
    # PLINK codes the sexes as 1 and 2. In a column without any 2, the 0 may be one of the sexes.
    is_plink_sex = (grid.columns.str.upper() == "SEX") & (numbers == 2).any(axis=0)
    is_unknown_sex = (numbers == 0) & is_plink_sex
    if is_unknown_sex.any():
        notes.append("read the sex 0 as missing, as PLINK does")
    codes = grid.word_codes
    if codes is not None and "NONE" in grid.words:
        codes = np.where(codes == list(grid.words).index("NONE"), NO_WORD, codes)
        notes.append("read NONE as missing, as PLINK does")
    numbers = np.where(is_missing | is_unknown_sex, np.nan, numbers)
    return replace(grid, numbers=numbers, word_codes=codes)


def sample_ids(records: pd.DataFrame, source: str, notes: list[str]) -> pd.Index:
    """Return each sample's IID, or FID_IID for all samples if families share an IID."""
    records = records.set_axis([name.lstrip("# ").upper() for name in records.columns], axis=1)
    records = records.loc[:, ~records.columns.duplicated()]
    if "IID" not in records:
        raise InputError(f"{source} has no column IID.")
    if (
        "FID" in records
        and len(records.drop_duplicates(["FID", "IID"])) != records["IID"].nunique()
    ):
        notes.append("IIDs repeat across families, so samples are called FID_IID")
        return text_index(records["FID"] + "_" + records["IID"])
    return text_index(records["IID"])


def _raw(sheet: Sheet) -> Grid:
    """Read a raw file as (samples, SNPs), with IDs and alleles from its column names, SNP_ALLELE.

    The dominance columns, SNP_HET, are left out, because the allele counts determine them.
    """
    grid, leading = sheet.parted(len(FAM_COLUMNS), FAM_COLUMNS.index("IID"))
    grid = grid.take_columns(np.flatnonzero([not name.endswith("_HET") for name in grid.columns]))
    parts = []
    for name in grid.columns:
        if not (match := _RAW_COLUMN.fullmatch(name)):
            raise InputError(f"{grid.source}: the column {name!r} is not called SNP_ALLELE.")
        parts.append(match.groups())
    alleles = pd.DataFrame(parts, columns=["id", "counted_allele", "other_allele"], dtype=object)
    names = text_index(alleles.pop("id"))
    names = names.where(~names.duplicated(keep=False), grid.columns)  # repeats keep their allele
    samples = sample_ids(leading, grid.source, sheet.notes)
    return replace(
        grid,
        rows=samples,
        sex=leading.iloc[:, FAM_COLUMNS.index("SEX")].set_axis(samples),
        columns=names,
        annotation=alleles.set_axis(names).dropna(axis=1, how="all"),
    )


def _traw(sheet: Sheet) -> Grid:
    """Read a traw file as (samples, SNPs), shortening FID_IID to the IID if that is unambiguous."""
    grid, leading = sheet.parted(len(_TRAW_COLUMNS), _TRAW_COLUMNS.index("SNP"))
    fields = leading.set_axis(_TRAW_COLUMNS, axis=1)
    # PLINK writes 0 for an unknown chromosome or position.
    places = fields[["CHR", "POS"]].set_axis(["chromosome", "bp"], axis=1)
    table = standardise(places.mask(places == "0", ""), sheet.source)
    if fields["(C)M"].nunique() > 1:
        table[ALSO_IN_CM] = pd.to_numeric(fields["(C)M"], "coerce")
    table["counted_allele"] = fields["COUNTED"].to_numpy()
    table["other_allele"] = fields["ALT"].to_numpy()
    matches = map(_TRAW_SAMPLE.fullmatch, grid.columns)
    iids = text_index([match[match.lastindex or 0] for match in matches if match])
    samples = iids if iids.nunique() == len(grid.columns) else grid.columns
    return replace(grid, columns=samples, annotation=table).oriented("columns")
