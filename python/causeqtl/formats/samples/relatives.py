"""Read the families, or the kinship matrix, that are given with a study."""

import os
from collections.abc import Mapping

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats
from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, examples, suggestion
from causeqtl.formats.readers import read_grid, read_records
from causeqtl.formats.samples.matching import samples_in_rows, shared_samples
from causeqtl.formats.samples.roster import Roster
from causeqtl.formats.sources import Provenance, Source, TableLike
from causeqtl.formats.tables.containers import PARQUET, WORKBOOKS
from causeqtl.formats.tables.data_frames import frame_grid
from causeqtl.formats.tables.delimited import NUMBER, DelimitedFile, read_lines
from causeqtl.formats.tables.grid import Grid, check_labels
from causeqtl.formats.tables.plink import sample_ids
from causeqtl.formats.tables.splitting import BLANKS


def read_families(
    given: TableLike, roster: Roster, columns: Mapping[str, pd.Series], read: Provenance
) -> pd.Series:
    """Return each sample's family, from one of the study's `columns` or from a table."""
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
    if name in columns:
        labels = columns[name]
        read.inputs["families"] = {"name": f"the column {name}"}
    elif name and not os.path.exists(os.path.expanduser(name)):  # noqa: PTH110, PTH111
        raise InputError(
            f"families is {name!r}: no file, and no column of the covariates or "
            f"phenotypes.{suggestion(name, columns)}"
        )
    else:
        source = Source("families", given)
        known = roster.samples.union(roster.genotype_ids)
        labels = _family_column(known, source)
        _require_match(known, labels.index, source)
        read.add(source)
    rows = roster.rows_in(labels.index)
    text = labels.iloc[rows].set_axis(roster.samples).astype(object).map(identifier)
    return text.where((text != "") & (rows >= 0)).astype(object)


def read_kinship(given: TableLike, roster: Roster, genotyped: pd.Index, read: Provenance) -> Floats:
    """Read a kinship matrix as (samples, samples), with NaN for the samples that it lacks."""
    source = Source("kinship", given)
    samples = roster.samples.union(roster.genotype_ids)
    grid = _gcta(source) or _without_header(source, genotyped) or read_grid(source, samples)
    _require_match(samples, grid.rows, source)
    check_labels(source.name, "sample", grid.columns)
    unpaired = grid.rows.symmetric_difference(grid.columns)
    if len(unpaired):
        raise InputError(
            f"{source.name} must have the same sample IDs as its rows and its columns; "
            f"{examples(unpaired, 3)} is only in one."
        )
    values = grid.only_numbers()[:, grid.columns.get_indexer(grid.rows)]
    if not np.allclose(values, values.T, rtol=0, atol=1e-3 * np.nanmax(np.abs(values))):
        raise InputError(f"{source.name} must be complete and symmetric.")
    read.add(source)
    rows = roster.rows_in(grid.rows)
    # A sample that the matrix lacks has the row -1, which is the added row of NaN.
    padded = np.pad((values + values.T) / 2, (0, 1), constant_values=np.nan)
    return padded[np.ix_(rows, rows)]


def _gcta(source: Source) -> Grid | None:
    """Read GCTA's GRM, a lower triangle in single precision, or return None for any other."""
    if source.path is None or not source.has_suffix(".grm.bin"):
        return None
    lines = read_lines(source.path.with_suffix(".id"), source.name)
    lines = [(number, text) for number, text in lines if not text.startswith("#")]
    records = DelimitedFile(lines, source.name, [], BLANKS, ["FID", "IID"]).frame()
    ids = sample_ids(records, source.name, source.notes)
    triangle = np.fromfile(source.path, "<f4")
    if 2 * len(triangle) != len(ids) * (len(ids) + 1):
        raise InputError(
            f"{source.name} is GCTA's GRM, but not of the {len(ids):,} samples in its .grm.id."
        )
    lower = np.tril_indices(len(ids))
    values = np.empty((len(ids), len(ids)))
    values[lower] = triangle
    values.T[lower] = triangle
    return Grid(source.name, ids, ids, values)


def _without_header(source: Source, genotyped: pd.Index) -> Grid | None:
    """Read a kinship matrix that has no header, or return None for any other.

    GAPIT writes IDs only before the rows. GEMMA writes none, and keeps the genotypes' order.
    """
    if source.path is None or source.has_suffix(*WORKBOOKS, *PARQUET):
        return None
    lines = read_lines(source.path, source.name)
    preview = DelimitedFile(lines, source.name, [], header=[""])
    first_row = [cell for cell in preview.examined[0] if cell]
    id_columns = len(first_row) - len(lines)  # since the matrix itself is square
    if id_columns not in (0, 1):
        return None
    numbers = first_row[id_columns:]
    # A header of numbered samples is numbers too, but whole and distinct.
    is_header = len(set(numbers)) == len(numbers) and all(map(str.isdecimal, numbers))
    if is_header or not all(map(NUMBER.fullmatch, numbers)):
        return None
    header = [str(column) for column in range(len(first_row))]
    file = DelimitedFile(lines, source.name, [], preview.separator, header)
    frame = file.frame(range(id_columns))
    if id_columns:
        ids = pd.Index(frame.iloc[:, 0])
    elif len(frame) == len(genotyped):
        ids = genotyped
        source.notes.append("no IDs, so it was read in the order of the genotypes' samples")
    else:
        raise InputError(
            f"{source.name} has no header and no IDs, so it must follow the genotypes' order; "
            f"but it has {len(frame):,} samples, and they have {len(genotyped):,}."
        )
    return frame_grid(frame.iloc[:, id_columns:].set_axis(ids, axis=1), ids, source.name)


def _require_match(samples: pd.Index, listed: pd.Index, source: Source) -> None:
    """Refuse an input that lists too few of the study's samples."""
    ids = {"study": samples, source.role: listed}
    shared_samples(ids, {"study": "The study", source.role: source.name})


def _family_column(samples: pd.Index, source: Source) -> pd.Series:
    """Read each sample's family from PLINK's FID, or from a table's only column."""
    records = read_records(source)
    if [name.lstrip("#").upper() for name in records.columns[:2]] == ["FID", "IID"]:
        ids = sample_ids(records, source.name, source.notes)
        families = records.iloc[:, 0]
        alone = families == "0"
        if alone.all():
            raise InputError(f"{source.name} names no family: every FID is 0. Leave out families.")
        if alone.any():
            source.notes.append("took each sample with the FID 0 for a family of its own")
        return families.mask(alone, "0 " + ids.to_numpy()).set_axis(ids)
    grid: Grid = samples_in_rows({"": read_grid(source, samples)}, samples)[""]
    if len(grid.columns) != 1:
        raise InputError(
            f"{source.name} must have sample IDs and one other column, or PLINK's FID and IID; it "
            f"has {examples(grid.columns)}."
        )
    return grid.column_values(0)
