"""The public functions `score` and `search`."""

import pandas as pd

from causeqtl import _core
from causeqtl.analyses.graphs.fit import search_graphs
from causeqtl.analyses.graphs.result import SearchResult
from causeqtl.analyses.graphs.settings import ScoreSettings, SearchSettings
from causeqtl.base.settings import with_keywords
from causeqtl.formats.model_string import parse_model
from causeqtl.triplets.score import MixedTable, with_text_columns


@with_keywords(ScoreSettings)
def score(table: pd.DataFrame, settings: ScoreSettings) -> float:
    """Says how well one graph fits a table, as R's deal does.

    Categorical, text and boolean columns are discrete, and numeric ones continuous. Only the
    columns that the model names count, on the rows where all are present.

    Returns:
        The log marginal likelihood. The difference between two graphs is a log Bayes factor.

    Example:
        >>> table = cq.simulate("two_path").expression.eval("twin = E1 + E2")
        >>> cq.score(table, "[E1][twin|E1]") > cq.score(table, "[E1][twin]")
        True
    """
    table = with_text_columns(table)
    parents = parse_model(settings.model, list(table.columns))
    mixed = MixedTable.from_frame(table[[name for name in table.columns if name in parents]])
    for node, sources in parents.items():
        for source in sources:
            mixed.check_edge(source, node)
    prior = mixed.prior(settings.imaginary_size, settings.phi_prior)
    numbered = [[mixed.nodes.index(source) for source in parents[node]] for node in mixed.nodes]
    return _core.network_score(mixed.core, prior, numbered)


@with_keywords(SearchSettings)
def search(table: pd.DataFrame, settings: SearchSettings) -> SearchResult:
    """Finds the graph with the highest `score`, with every column of a table as a node.

    Returns:
        A SearchResult, with the best graph's `model` and `score`, and its `edges`.

    Example:
        >>> simulated = cq.simulate("two_path")
        >>> cq.search(simulated.expression[["E1", "E2"]].join(simulated.phenotypes)).model
        '[E1][E2][D|E1:E2]'
    """
    return search_graphs(with_text_columns(table), settings)
