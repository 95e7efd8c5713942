"""What the columns before the values mean: a plain table, expression BED, GCT or a PLINK table."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, examples
from causeqtl.formats.annotation import standardise
from causeqtl.formats.delimited import DelimitedFile, read_lines
from causeqtl.formats.frames import ID_COLUMN, frame_grid
from causeqtl.formats.grid import Grid, text_index
from causeqtl.formats.text import read_grid, read_plain_grid, without_blank_columns

PLINK_MISSING = -9
FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_RAW_COLUMN = re.compile(r"(.+)_([^_()]+)(?:\(/(.+)\))?")


def text_table(file: DelimitedFile) -> Grid:
    names = _plain_names(file.header)
    if labels := _bed_labels(names):
        return _with_bed_positions(*read_grid(file, labels, 3))
    if names[:6] == FAM_COLUMNS and len(names) > 6:
        return _raw_genotypes(*read_grid(file, 6, 1), file.notes)
    if names[:2] == ["FID", "IID"] or file.header[0].upper() == "#IID":
        labels = sum(name in ("FID", "IID", "SID", "PAT", "MAT") for name in names[:5])
        return _plink_table(*read_grid(file, labels, names.index("IID")), file.notes)
    return read_plain_grid(file)


def frame_table(frame: pd.DataFrame, source: str, notes: list[str]) -> Grid:
    """A data frame, which may have been read from one of the files above."""
    names = _plain_names(list(map(str, frame.columns[:6])))
    labels = _bed_labels(names) if isinstance(frame.index, pd.RangeIndex) else 0
    if not labels and names[:2] != ["FID", "IID"]:
        return frame_grid(frame, source)
    raw = names == FAM_COLUMNS and frame.shape[1] > 6
    count = labels or (6 if raw else 2)
    leading = frame.iloc[:, :count].astype(object).map(identifier).reset_index(drop=True)
    ids = text_index(leading.iloc[:, 3 if labels else 1])
    grid = frame_grid(frame.iloc[:, count:].set_axis(ids), source)
    if labels:
        return _with_bed_positions(grid, leading)
    return (_raw_genotypes if raw else _plink_table)(grid, leading, notes)


def with_sample_ids_first(file: DelimitedFile, samples: pd.Index) -> DelimitedFile:
    """For traits and covariates, whose IDs may be in any column, or follow PLINK's family ID."""
    header = file.header
    rows = [header, *file.examined]
    matches = [
        len({cells[i] for cells in rows if i < len(cells) and cells[i] in samples})
        for i in range(len(header))
    ]
    if sum(name in samples for name in header) > max(matches):
        return file
    if len(header) > 2 and header[1] in samples and matches[1] >= matches[0]:
        names = ["FID", "IID", *(f"PHENO{i + 1}" for i in range(len(header) - 2))]
        file.notes.append(f"no header, so read as PLINK's {', '.join(names[:5])}")
        return file.with_rows(names, [header, *file.records()])
    named = [i for i, name in enumerate(header) if ID_COLUMN.fullmatch(name)]
    best = max(named, key=matches.__getitem__, default=0)
    if "IID" in _plain_names(header[:2]) or (best == 1 and not header[0]):
        return file
    if best == 0 or (matches[best] <= matches[0] and 0 in named) or 2 * matches[best] < matches[0]:
        return file
    order = [best, *(i for i in range(len(header)) if i != best and (i or header[0]))]
    moved = ([cells[i] for i in order] for cells in file.records())
    return file.with_rows([header[i] for i in order], moved)


def gct_table(path: Path, source: str, notes: list[str]) -> Grid:
    """Versions 1.2 and 1.3. The second line counts rows, columns and the annotation of each."""
    lines = read_lines(path, source)
    top = [re.findall(r"[#.\w]+", line) for _, line in islice(lines, 2)]
    sizes = top[1] if len(top) == 2 and top[0] in (["#1.2"], ["#1.3"]) else []
    if len(sizes) not in (2, 4) or not all(map(str.isdigit, sizes)):
        raise InputError(f"{source} does not start as GCT does: #1.2 or #1.3, then its size.")
    genes, samples, gene_fields, sample_fields = [*map(int, sizes), 1, 0][:4]
    file = DelimitedFile(lines, source, notes)
    if skipped := [cells[0] for cells in islice(file.records(), sample_fields)]:
        notes.append(f"passed over the sample annotation {examples(skipped)}")
    grid, leading = read_grid(file, 1 + gene_fields)
    if grid.numbers.shape != (genes, samples):
        raise InputError(
            f"{source} declares {genes:,} genes and {samples:,} samples, but holds "
            f"{len(grid.rows):,} and {len(grid.columns):,}. It may be truncated."
        )
    fields = leading.iloc[:, 1:].set_axis(grid.rows)
    # GTEx puts the symbol there; prose is not one.
    for name in fields.columns[fields.columns.str.lower() == "description"]:
        fields["symbol"] = fields[name].mask(fields[name].str.contains(" |^na$"), "")
    return replace(grid, annotation=standardise(fields, source))


def plink_sample_ids(records: pd.DataFrame, source: str, notes: list[str]) -> pd.Index:
    """The IID, or FID_IID where families share one."""
    records = records.set_axis(_plain_names(list(records.columns)), axis=1)
    if "IID" not in records:
        raise InputError(f"{source} has no column IID.")
    if (
        "FID" not in records
        or len(records.drop_duplicates(["FID", "IID"])) == records["IID"].nunique()
    ):
        return text_index(records["IID"])
    notes.append("IIDs repeat across families, so samples are called FID_IID")
    return text_index(records["FID"] + "_" + records["IID"])


def _plain_names(header: list[str]) -> list[str]:
    return [name.lstrip("# ").upper() for name in header]


def _bed_labels(names: list[str]) -> int:
    if len(names) < 5 or not names[0].startswith("CHR") or names[1:3] != ["START", "END"]:
        return 0
    return 6 if names[5:6] in (["STRAND"], ["STRD"]) else 4


def _with_bed_positions(grid: Grid, leading: pd.DataFrame) -> Grid:
    fields = leading.iloc[:, :3].set_axis(["chromosome", "start", "end"], axis=1)
    table = standardise(fields.set_axis(grid.rows), grid.source)
    if (table[["position", "end"]] % 1 > 0).any(axis=None):
        raise InputError(f"{grid.source}: start and end must be whole numbers, without separators.")
    table["position"] = np.minimum(table["position"] + 1, table["end"])  # BED counts from 0
    return replace(without_blank_columns(grid), annotation=table)


def _plink_table(grid: Grid, leading: pd.DataFrame, notes: list[str]) -> Grid:
    missing = grid.numbers == PLINK_MISSING
    if missing.any():
        notes.append(f"read {PLINK_MISSING} as missing, as PLINK does")
    return replace(
        without_blank_columns(grid),
        rows=plink_sample_ids(leading, grid.source, notes),
        numbers=np.where(missing, np.nan, grid.numbers),
        from_plink=True,
    )


def _raw_genotypes(grid: Grid, leading: pd.DataFrame, notes: list[str]) -> Grid:
    """Columns are called SNP_ALLELE. Those of dominance, SNP_HET, follow from them."""
    grid = grid.take_columns(np.flatnonzero([not c.endswith("_HET") for c in grid.columns]))
    parts = []
    for name in grid.columns:
        if not (found := _RAW_COLUMN.fullmatch(name)):
            raise InputError(f"{grid.source}: the column {name!r} is not called SNP_ALLELE.")
        parts.append(found.groups())
    alleles = pd.DataFrame(parts, columns=["id", "counted_allele", "other_allele"], dtype=object)
    names = text_index(alleles.pop("id"))
    names = names.where(~names.duplicated(keep=False), grid.columns)
    samples = plink_sample_ids(leading, grid.source, notes)
    return replace(
        grid,
        rows=samples,
        sex=leading.iloc[:, FAM_COLUMNS.index("SEX")].set_axis(samples),
        columns=names,
        annotation=alleles.set_axis(names).dropna(axis=1, how="all"),
    )
