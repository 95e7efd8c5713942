"""How a locus's effect depends on a covariate or on dominance, in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causeqtl.mapping.dependence import DOMINANCE

GROUPS_NAMED = 4  # with more groups, a sentence refers to the table for their effects


def dependence_sentences(tables: Mapping[str, pd.DataFrame], locus: int) -> list[str]:
    """Says for each covariate in a locus's `interactions` whether its effect depends on it."""
    table = tables.get("interactions")
    if table is None:
        return []
    groups = table[table["locus"] == locus].groupby("covariate", sort=False)
    return [_sentence(name, rows) for name, rows in groups]


def _sentence(name: str, rows: pd.DataFrame) -> str:
    groups = list(rows.itertuples())
    first = groups[0]  # every group's row has the same test
    tested = f"p = {first.p_value:.2g}"
    if name == DOMINANCE:
        if not first.differs:
            return f"No dominance is shown ({tested})."
        departure = _size(groups[-1])
        return f"Heterozygotes differ from the mean of the homozygotes by {departure} ({tested})."
    if not first.differs:
        return f"Its effect is not shown to depend on {name} ({tested})."
    if first.founder or len(rows) > GROUPS_NAMED:
        return f"Its effect depends on {name} ({tested}); the table `interactions` has the sizes."
    sizes = "; ".join(f"{row.group}, {_size(row)}" for row in groups)
    return f"Its effect depends on {name} ({tested}): {sizes}."


def _size(row: Any) -> str:
    return "unknown" if pd.isna(row.effect) else f"{row.effect:.3g} ± {row.standard_error:.2g}"


def model_in_words(terms: list[str]) -> str:
    """Names the scan's model, from the terms that it has beyond the dosage."""
    covariates = [name for name in terms if name != DOMINANCE]
    model = "a model with dominance" if DOMINANCE in terms else "an additive model"
    if covariates:
        model += f" and its interactions with {' and '.join(covariates)}"
    return model
