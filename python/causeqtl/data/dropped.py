"""The record of everything that an analysis left out, and why."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Mask


class Dropped:
    def __init__(self) -> None:
        self._kinds: list[str] = []
        self._ids: list[str] = []
        self._reasons: list[str] = []

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Dropped":
        dropped = cls()
        dropped._kinds, dropped._ids, dropped._reasons = (list(own) for _, own in table.items())
        return dropped

    def add(self, kind: str, ids: Sequence[str], reasons: str | Sequence[str]) -> None:
        self._kinds += [kind] * len(ids)
        self._ids += list(ids)
        self._reasons += [reasons] * len(ids) if isinstance(reasons, str) else reasons

    def copy(self) -> "Dropped":
        other = Dropped()
        other._kinds, other._ids, other._reasons = self._kinds[:], self._ids[:], self._reasons[:]
        return other

    def filter(self, kind: str, ids: pd.Index, failures: Mapping[str, Mask]) -> Mask:
        """Records each ID under the first reason that marks it. Returns which are kept."""
        kept = np.ones(len(ids), dtype=bool)
        for reason, failed in failures.items():
            self.add(kind, ids[kept & failed], reason)
            kept &= ~failed
        return kept

    def table(self) -> pd.DataFrame:
        columns = {"kind": self._kinds, "id": self._ids, "reason": self._reasons}
        return pd.DataFrame(columns, dtype=object)

    def describe(self, kind: str) -> str:
        return describe_dropped(self.table(), kind)


def describe_dropped(table: pd.DataFrame, kind: str) -> str:
    counts = table.loc[table["kind"] == kind, "reason"].value_counts(sort=False)
    return "; ".join(f"{count:,} {reason}" for reason, count in counts.items())


def closing_lines(dropped: pd.DataFrame, notes: Sequence[str] = ()) -> list[str]:
    """Says what was dropped, and what the readers noted."""
    nouns = {"sample": "samples", "snp": "SNPs", "gene": "genes", "covariate": "covariates"}
    nouns |= {"trait": "traits"}
    described = {noun: describe_dropped(dropped, kind) for kind, noun in nouns.items()}
    lines = [f"Dropped {noun}: {reasons}." for noun, reasons in described.items() if reasons]
    return lines + [f"Note on the {note}." for note in notes]
