"""How a locus's effect depends on a covariate or on dominance, in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causeqtl.mapping.dependence import DOMINANCE

GROUPS_NAMED = 4


def dependence_sentences(tables: Mapping[str, pd.DataFrame], locus: int) -> list[str]:
    """Says for each covariate in a locus's `interactions` whether its effect depends on it."""
    if (table := tables.get("interactions")) is None:
        return []
    groups = table[table["locus"] == locus].groupby("covariate", sort=False)
    return [_sentence(name, rows) for name, rows in groups]


def _sentence(name: str, rows: pd.DataFrame) -> str:
    first, last = next(rows.itertuples()), next(rows.tail(1).itertuples())
    tested = f"p = {first.p_value:.2g}"
    if name == DOMINANCE:
        if not first.differs:
            return f"No dominance is shown ({tested})."
        return f"Heterozygotes differ from the mean of the homozygotes by {_size(last)} ({tested})."
    if not first.differs:
        return f"Its effect is not shown to depend on {name} ({tested})."
    if first.founder or len(rows) > GROUPS_NAMED:
        return f"Its effect depends on {name} ({tested}); the table `interactions` has the sizes."
    sizes = "; ".join(f"{row.group}, {_size(row)}" for row in rows.itertuples())
    return f"Its effect depends on {name} ({tested}): {sizes}."


def _size(row: Any) -> str:
    return "unknown" if pd.isna(row.effect) else f"{row.effect:.3g} ± {row.standard_error:.2g}"


def model_in_words(terms: list[str]) -> str:
    """Names the scan's model, from the terms that it has beyond the dosage."""
    covariates = [name for name in terms if name != DOMINANCE]
    model = "a model with dominance" if DOMINANCE in terms else "an additive model"
    return model + f" and its interactions with {' and '.join(covariates)}" * bool(covariates)
