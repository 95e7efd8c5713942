"""Name the variants of a PLINK or VCF file, and decide which of them can be used."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.base.limits import check_count
from causeqtl.formats.annotation.chromosomes import chromosome_names

FIELDS = ("id", "chromosome", "position", "counted_allele", "other_allele")
QUALITY = "imputation_r2"
# The keys of that quality in INFO, as Minimac, Beagle, and IMPUTE or GLIMPSE call it.
QUALITY_KEYS = ("R2", "DR2", "INFO")
FAILED = "failed FILTER"
# Besides PASS, these are how Minimac and the imputation servers say where a SNP came from.
_PASSING = {".", "PASS", "GENOTYPED", "GENOTYPED_ONLY", "TYPED", "TYPED_ONLY", "IMPUTED"}
MULTIALLELIC = "more than two alleles"
# As Python strings, the IDs of many SNPs would take more memory than all else about them.
COMPACT_TEXT = "string[pyarrow]"
MANY_SNPS = 50_000


def fails(filters: str | None) -> bool:
    """Say whether a variant's FILTER field names any filter that it failed."""
    return not _PASSING.issuperset((filters or ".").split(";"))


def describe_variants(
    records: pd.DataFrame, unusable: Mapping[str, Mask], source: str
) -> tuple[pd.DataFrame, Indices, dict[str, list[str]]]:
    """Return the usable variants, their rows in `records`, and the dropped IDs by reason.

    `records` has the columns FIELDS. `unusable` maps each reason to a mask of (records,).
    """
    if records.empty:
        raise InputError(f"{source} holds no SNP.")
    check_count(source, "SNPs", len(records))
    records = records.assign(chromosome=chromosome_names(records["chromosome"]))
    if QUALITY in records and records[QUALITY].isna().all():
        records = records.drop(columns=QUALITY)
    ids = _variant_ids(records)
    rows, dropped = _usable_rows(ids, unusable)
    if len(rows) == 0:
        reasons = "; ".join(f"{len(lost):,} {reason}" for reason, lost in dropped.items() if lost)
        raise InputError(f"{source} holds no usable SNP: {reasons}.")

    table = records.iloc[rows, 1:].set_axis(id_index(ids.iloc[rows]))
    # PLINK writes 0 for an unknown chromosome or position.
    placed = (table["chromosome"] != "0") & (table["position"] > 0)
    table = table.assign(
        chromosome=table["chromosome"].where(placed),
        position=table["position"].astype(float).where(placed),
        unit=pd.Categorical.from_codes(np.zeros(len(rows), np.int8), ["bp"]),
    )
    return table, rows.astype(np.int32), dropped


def id_index(ids: pd.Series | pd.Index) -> pd.Index:
    return pd.Index(ids, dtype=COMPACT_TEXT if len(ids) >= MANY_SNPS else object)


def _variant_ids(records: pd.DataFrame) -> pd.Series:
    """Name a variant without an ID by its place and alleles, and add the alleles to a shared ID."""
    ids = pd.Series(records["id"].array, dtype=COMPACT_TEXT, copy=True)
    unnamed = (ids == ".").to_numpy(bool)
    if unnamed.any():
        names = _with_alleles(records[unnamed], "chromosome", "position")
        ids.iloc[np.flatnonzero(unnamed)] = names
    shared = ids.duplicated(keep=False).to_numpy() & ~unnamed
    if shared.any():
        ids.iloc[np.flatnonzero(shared)] = _with_alleles(records[shared], "id")
    return ids


def _with_alleles(records: pd.DataFrame, *leading: str) -> list[str]:
    """Join each record's `leading` fields and its two alleles with colons."""
    fields = records[[*leading, "other_allele", "counted_allele"]]
    return [":".join(map(str, row)) for row in fields.itertuples(index=False)]


def _usable_rows(
    ids: pd.Series, unusable: Mapping[str, Mask]
) -> tuple[Indices, dict[str, list[str]]]:
    """Return the rows that are kept, and the other IDs under the first reason that applies."""
    kept = np.ones(len(ids), dtype=bool)
    dropped = {}
    for reason, marked in unusable.items():
        dropped[reason] = list(ids[kept & marked])
        kept &= ~marked
    rows = np.flatnonzero(kept)
    repeats = ids.iloc[rows].duplicated().to_numpy()
    dropped["repeats the ID and alleles of an earlier SNP"] = list(ids.iloc[rows[repeats]])
    return rows[~repeats], dropped
