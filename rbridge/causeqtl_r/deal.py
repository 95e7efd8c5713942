"""Scores from the real deal."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from causeqtl import InputError
from causeqtl.base import checks
from causeqtl.formats.model_string import parse_model
from causeqtl.triplets.score import MixedTable, is_discrete, with_text_columns
from causeqtl_r.session import r_function, require_package, robjects


def deal_scores(
    table: pd.DataFrame,
    models: Sequence[str],
    imaginary_size: float | None = None,
    phi_prior: str = "bottcher",
) -> list[float]:
    """Scores graphs in R's deal itself, with the arguments of `causeqtl.score`.

    All the models must name the same columns.

    Returns:
        deal's score of each model.

    Example:
        >>> table = cq.simulate("two_path", samples=50).expression
        >>> (theirs,) = causeqtl_r.deal_scores(table, ["[E1][E2|E1]"])
        >>> abs(theirs - cq.score(table, "[E1][E2|E1]")) < 1e-8
        True
    """
    require_package("deal")
    checks.choice("phi_prior", phi_prior, ("bottcher", "heckerman"))
    table = with_text_columns(table)
    graphs = [parse_model(model, list(table.columns)) for model in checks.names(models)]
    if len({frozenset(graph) for graph in graphs}) != 1:
        raise InputError("Give one or more models that all name the same columns.")
    nodes = [name for name in table.columns if name in graphs[0]]
    table = table[nodes].dropna()
    prior_size = MixedTable.from_frame(table).prior(imaginary_size, phi_prior).size

    columns, level_counts = _columns_for_r(table)
    parents = robjects().r["list"](*(_parents_for_r(graph, nodes) for graph in graphs))
    score_in_r = r_function("deal_scores", "deal_scores")
    return list(score_in_r(columns, level_counts, parents, prior_size, phi_prior))


def _columns_for_r(table: pd.DataFrame) -> tuple[Any, Any]:
    """Gives the columns as an R list, and the number of levels of each: 0 if it is continuous."""
    r = robjects()
    columns = []
    level_counts = []
    for _, column in table.items():
        if is_discrete(column):
            factor = pd.Categorical(column)
            columns.append(r.IntVector([int(code) + 1 for code in factor.codes]))
            level_counts.append(len(factor.categories))
        else:
            # Centring changes no score, and deal loses digits when a mean is large.
            columns.append(r.FloatVector((column - column.mean()).tolist()))
            level_counts.append(0)
    return r.r["list"](*columns), r.IntVector(level_counts)


def _parents_for_r(graph: Mapping[str, Sequence[str]], nodes: list[str]) -> Any:
    """Gives an R list with the parents of each node, as positions in `nodes` that count from 1."""
    r = robjects()
    parents = [r.IntVector([nodes.index(parent) + 1 for parent in graph[node]]) for node in nodes]
    return r.r["list"](*parents)
