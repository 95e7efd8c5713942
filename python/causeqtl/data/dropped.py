"""The record of everything that an analysis left out, and why."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Mask

PLURALS = {
    "sample": "samples",
    "snp": "SNPs",
    "gene": "genes",
    "covariate": "covariates",
    "trait": "traits",
    "locus": "loci",
}


class Dropped:
    """Dropped collects the samples, SNPs, genes and so on that were left out, with the reasons."""

    def __init__(self, rows: Iterable[tuple[str, str, str]] = ()) -> None:
        self.rows = list(rows)  # each has a kind, an ID and a reason

    def add(self, kind: str, ids: Sequence[str], reasons: str | Sequence[str]) -> None:
        """Records IDs of one kind, with one reason for all of them or a reason for each."""
        reason_of_each = repeat(reasons) if isinstance(reasons, str) else reasons
        self.rows += zip(repeat(kind), list(ids), reason_of_each)

    def copy(self) -> "Dropped":
        return Dropped(self.rows)

    def filter(self, kind: str, ids: pd.Index, failures: Mapping[str, Mask]) -> Mask:
        """Records each ID under the first reason that marks it. Returns which are kept."""
        kept = np.ones(len(ids), dtype=bool)
        for reason, failed in failures.items():
            lost = kept & failed
            if lost.any():
                self.add(kind, ids[lost], reason)
            kept &= ~failed
        return kept

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=["kind", "id", "reason"], dtype=object)

    def describe(self, kind: str) -> str:
        return describe_dropped(self.table(), kind)


def describe_dropped(table: pd.DataFrame, kind: str) -> str:
    """Says how many of one kind were dropped for each reason, or gives an empty string."""
    counts = table.loc[table["kind"] == kind, "reason"].value_counts(sort=False)
    return "; ".join(f"{count:,} {reason}" for reason, count in counts.items())


def closing_lines(dropped: pd.DataFrame, notes: Sequence[str] = ()) -> list[str]:
    """Says what was dropped, and what the readers noted."""
    lines = []
    for kind, plural in PLURALS.items():
        reasons = describe_dropped(dropped, kind)
        if reasons:
            lines.append(f"Dropped {plural}: {reasons}.")
    return lines + [f"Note on the {note}." for note in notes]
