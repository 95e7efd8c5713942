"""Which SNPs lie near which genes. The tables are a Study's `markers` and `genes`, or parts."""

from typing import Any

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices, Mask
from causeqtl.base.errors import InputError

# How near a SNP must be to count as cis, unless cis_window says otherwise.
CIS_WINDOWS = {"bp": 1e6, "cM": 10.0}


def is_placed(table: pd.DataFrame) -> Mask:
    if not {"chromosome", "position"} <= set(table.columns):
        return np.zeros(len(table), dtype=bool)
    return np.asarray(table["chromosome"].notna() & table["position"].notna())


def unit_of(table: pd.DataFrame) -> str | None:
    placed = is_placed(table)
    return str(table["unit"].iloc[placed.argmax()]) if placed.any() else None


def require_shared_unit(markers: pd.DataFrame, genes: pd.DataFrame) -> None:
    units = {"markers": unit_of(markers), "genes": unit_of(genes)}
    for role, unit in units.items():
        if unit is None:
            raise InputError(f"cis_window needs chromosomes and positions: give them in `{role}`.")
    if units["markers"] != units["genes"] or units["genes"] not in CIS_WINDOWS:
        raise InputError(
            f"cis_window needs positions in one unit, but the markers' is {units['markers']} and "
            f"the genes' is {units['genes']}. Name the columns bp, Mb or cM."
        )


def genome_order(markers: pd.DataFrame) -> Indices:
    chromosomes = pd.factorize(markers["chromosome"], sort=True)[0]
    return np.lexsort((markers["position"].to_numpy(), chromosomes))


def gene_spans(genes: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    start = genes["position"]
    end = genes["end"].fillna(start) if "end" in genes else start
    return np.minimum(start, end), np.maximum(start, end)


def are_near(markers: pd.DataFrame, genes: pd.DataFrame, window: float) -> Mask:
    """Row by row, for two tables with the same index."""
    start, end = gene_spans(genes)
    within = markers["position"].between(start - window, end + window)
    return np.asarray(within & (markers["chromosome"] == genes["chromosome"]))


def cis_ranges(markers: pd.DataFrame, genes: pd.DataFrame, window: float) -> Indices:
    """For each gene, the first and one past the last marker within `window` of it.

    The markers must be placed, and in genome order.
    """
    ranges = np.zeros((len(genes), 2), dtype=np.intp)
    (start, end), placed = gene_spans(genes), is_placed(genes)
    for chromosome, rows in (
        markers.reset_index(drop=True).groupby("chromosome", observed=True).indices.items()
    ):
        here = placed & (genes["chromosome"] == chromosome).to_numpy()
        positions = markers["position"].to_numpy()[rows]
        ranges[here, 0] = rows[0] + np.searchsorted(positions, start[here] - window, "left")
        ranges[here, 1] = rows[0] + np.searchsorted(positions, end[here] + window, "right")
    return ranges


def chromosome_spans(markers: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """The first and last position on each chromosome, among the SNPs and among the genes."""
    rows = [
        (kind, chromosome, places.min(), places.max(), unit)
        for kind, table in (("snp", markers), ("gene", genes))
        if (unit := unit_of(table))
        for chromosome, places in table["position"].groupby(
            table["chromosome"].array, observed=True
        )
        if places.notna().any()
    ]
    layout = {"kind": object, "chromosome": object, "start": float, "end": float, "unit": object}
    return pd.DataFrame(rows, columns=list(layout)).astype(layout)


def place(position: float, unit: str | None) -> str:
    if unit == "bp":
        return f"{position / 1e6:.3f}".rstrip("0").rstrip(".")
    return f"{position:,.1f}" if unit else f"{position:,.10g}"


def unit_name(unit: str | None) -> str:
    return {"bp": "Mb", "cM": "cM"}.get(unit or "", "map units")


def place_in_words(row: Any, unit: str | None) -> str:
    """Of a table's row; empty if it has no place."""
    chromosome, position = getattr(row, "chromosome", ""), getattr(row, "position", np.nan)
    if not chromosome or pd.isna(position):
        return ""
    return f"chr {chromosome}, {place(position, unit)} {unit_name(unit) * bool(unit)}".strip()
