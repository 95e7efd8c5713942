"""Name the variants of a PLINK or VCF file, and decide which of them can be used."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.base.limits import check_count
from causeqtl.formats.annotation.chromosomes import chromosome_names

FIELDS = ("id", "chromosome", "position", "counted_allele", "other_allele")
QUALITY, FAILED = "imputation_r2", "failed FILTER"
QUALITY_KEYS = "R2", "DR2", "INFO"  # in INFO, as Minimac, Beagle, and IMPUTE or GLIMPSE call it
# Besides PASS, these are how Minimac and the imputation servers say where a SNP came from.
_PASSING = {".", "PASS", "GENOTYPED", "GENOTYPED_ONLY", "TYPED", "TYPED_ONLY", "IMPUTED"}
MULTIALLELIC = "more than two alleles"
# As Python strings, the IDs of many SNPs would take more memory than all else about them.
COMPACT_TEXT, MANY_SNPS = "string[pyarrow]", 50_000


def fails(filters: str | None) -> bool:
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
    records = records.drop(
        columns=[QUALITY] * (QUALITY in records and bool(records[QUALITY].isna().all()))
    )
    ids = pd.Series(records["id"].array, dtype=COMPACT_TEXT, copy=True)
    if (unnamed := (ids == ".").to_numpy(bool)).any():
        ids.iloc[np.flatnonzero(unnamed)] = _joined(records[unnamed], "chromosome", "position")
    if (shared := ids.duplicated(keep=False).to_numpy() & ~unnamed).any():
        ids.iloc[np.flatnonzero(shared)] = _joined(records[shared], "id")

    kept, dropped = np.ones(len(ids), dtype=bool), {}
    for reason, marked in unusable.items():
        dropped[reason] = list(ids[kept & marked])
        kept &= ~marked
    rows = np.flatnonzero(kept)
    repeats = ids.iloc[rows].duplicated().to_numpy()
    dropped["repeats the ID and alleles of an earlier SNP"] = list(ids.iloc[rows[repeats]])
    rows = rows[~repeats]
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


def _joined(records: pd.DataFrame, *leading: str) -> list[str]:
    fields = records[[*leading, "other_allele", "counted_allele"]]
    return [":".join(map(str, row)) for row in fields.itertuples(index=False)]
