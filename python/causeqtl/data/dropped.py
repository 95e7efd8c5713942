"""The record of everything that an analysis left out, and why."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Mask


class Dropped:
    def __init__(self, rows: Iterable[tuple[str, str, str]] = ()) -> None:
        self.rows = list(rows)  # each has a kind, an ID and a reason

    def add(self, kind: str, ids: Sequence[str], reasons: str | Sequence[str]) -> None:
        self.rows += zip(
            repeat(kind), list(ids), repeat(reasons) if isinstance(reasons, str) else reasons
        )

    def copy(self) -> "Dropped":
        return Dropped(self.rows)

    def filter(self, kind: str, ids: pd.Index, failures: Mapping[str, Mask]) -> Mask:
        """Records each ID under the first reason that marks it. Returns which are kept."""
        kept = np.ones(len(ids), dtype=bool)
        for reason, failed in failures.items():
            if (lost := kept & failed).any():
                self.add(kind, ids[lost], reason)
            kept &= ~failed
        return kept

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=["kind", "id", "reason"], dtype=object)

    def describe(self, kind: str) -> str:
        return describe_dropped(self.table(), kind)


def describe_dropped(table: pd.DataFrame, kind: str) -> str:
    counts = table.loc[table["kind"] == kind, "reason"].value_counts(sort=False)
    return "; ".join(f"{count:,} {reason}" for reason, count in counts.items())


def closing_lines(dropped: pd.DataFrame, notes: Sequence[str] = ()) -> list[str]:
    """Says what was dropped, and what the readers noted."""
    nouns = {"sample": "samples", "snp": "SNPs", "gene": "genes", "covariate": "covariates"}
    nouns |= {"trait": "traits", "locus": "loci"}
    described = {noun: describe_dropped(dropped, kind) for kind, noun in nouns.items()}
    lines = [f"Dropped {noun}: {reasons}." for noun, reasons in described.items() if reasons]
    return lines + [f"Note on the {note}." for note in notes]
