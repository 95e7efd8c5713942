"""Which SNPs lie near which genes. The tables are a Study's `markers` and `genes`, or parts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.errors import InputError

# How near a SNP must be to count as cis, unless cis_window says otherwise.
CIS_WINDOWS = {"bp": 1e6, "cM": 10.0}
BASE_PAIRS = "bp"  # the column of a physical map that is kept beside the genetic one in use


def is_placed(table: pd.DataFrame) -> Mask:
    """Marks the rows that have both a chromosome and a position."""
    if not {"chromosome", "position"} <= set(table.columns):
        return np.zeros(len(table), dtype=bool)
    return np.asarray(~(pd.isna(table["chromosome"].array) | pd.isna(table["position"].array)))


def unit_of(table: pd.DataFrame) -> str | None:
    """Gives the unit of a table's positions, or None if no row has a place."""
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


@dataclass(frozen=True)
class Spans:
    """Spans say where genes lie.

    Each array has one entry for each gene. A gene without a place starts and ends at NaN.
    """

    chromosomes: np.ndarray
    starts: Floats
    ends: Floats

    @classmethod
    def of(cls, genes: pd.DataFrame) -> "Spans":
        """Reads gene annotation, in which a gene on the minus strand may end before it starts."""
        known = genes.reindex(columns=["chromosome", "position", "end"])
        start = np.where(is_placed(genes), known["position"].to_numpy(float), np.nan)
        end = np.where(known["end"].isna(), start, known["end"].to_numpy(float))
        chromosomes = known["chromosome"].to_numpy(object)
        return cls(chromosomes, np.minimum(start, end), np.maximum(start, end))

    @cached_property
    def placed(self) -> Mask:
        return ~np.isnan(self.starts)

    def on(self, chromosomes: object) -> Mask:
        """Marks the genes that lie on a chromosome: one for all genes, or an array of one each."""
        return np.asarray(self.placed & (self.chromosomes == chromosomes))

    def distances(self, places: Floats) -> Floats:
        """Gives the distance from each gene to places on its chromosome, which is 0 within it.

        `places` has the shape (..., genes).
        """
        return np.asarray(np.maximum(np.maximum(self.starts - places, places - self.ends), 0))


def chromosome_spans(markers: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """Lists the first and last position on each chromosome, among SNPs and among genes."""
    rows = []
    for kind, table in {"snp": markers, "gene": genes}.items():
        unit = unit_of(table)
        if not unit:
            continue
        by_chromosome = table["position"].groupby(table["chromosome"].array, observed=True)
        extremes = by_chromosome.agg(["min", "max"]).dropna()
        for chromosome, start, end in extremes.itertuples():
            rows.append((kind, chromosome, start, end, unit))
    layout = {"kind": object, "chromosome": object, "start": float, "end": float, "unit": object}
    return pd.DataFrame(rows, columns=list(layout)).astype(layout)


def place(position: float, unit: str | None) -> str:
    """Writes a position in the unit that `unit_name` names, so base pairs as megabases."""
    if unit == "bp":
        return f"{position / 1e6:.3f}".rstrip("0").rstrip(".")
    return f"{position:,.1f}" if unit else f"{position:,.10g}"


def unit_name(unit: str | None) -> str:
    return {"bp": "Mb", "cM": "cM"}.get(unit or "", "map units")


def place_in_words(row: Any, unit: str | None) -> str:
    """Says where a table's row lies, or gives an empty string if it has no place."""
    chromosome = getattr(row, "chromosome", "")
    position = getattr(row, "position", np.nan)
    if not chromosome or pd.isna(position):
        return ""
    words = f"chr {chromosome}, {place(position, unit)}"
    return f"{words} {unit_name(unit)}" if unit else words
