"""The best Bayesian network on any table of discrete and continuous columns."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import pandas as pd

from causeqtl import _core, checks
from causeqtl.dropped import Dropped, closing_lines
from causeqtl.errors import InputError, counted, suggestion
from causeqtl.inputs.sources import Source
from causeqtl.model_string import format_model, require_acyclic
from causeqtl.results.base import Result, describe_run
from causeqtl.runtime import Runtime
from causeqtl.scoring import MixedTable, with_text_columns

Pairs: TypeAlias = "pd.DataFrame | Iterable[Sequence[str]] | None"


class SearchResult(Result):
    """The graphs that `search` found, best first."""

    analysis = "search"

    @property
    def networks(self) -> pd.DataFrame:
        return self.tables["networks"]

    @property
    def model(self) -> str:
        return str(self.networks["model"][0])

    @property
    def score(self) -> float:
        return float(self.networks["score"][0])

    def summary(self) -> str:
        counts = self.run["counts"]
        among = f" of {counted(counts['graphs'], 'graph')}" if "graphs" in counts else ""
        lines = [
            f"The best{among} by {self.run['settings']['method']} search, on "
            f"{counts['samples']:,} samples, scores {self.score:.4f}:",
            self.model,
        ]
        return "\n".join(lines + closing_lines(self.dropped, self.run["notes"]))


def search(
    table: pd.DataFrame,
    method: str = "exact",
    *,
    banned: Pairs = None,
    required: Pairs = None,
    imaginary_size: float | None = None,
    phi_prior: str = "bottcher",
    restarts: int = 10,
    max_nodes: int | None = None,
    top: int = 100,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> SearchResult:
    """Searches for the graph with the highest `score` on the table's complete rows.

    Args:
        table: As for `score`; every column is a node.
        method: exact (up to 20 columns), greedy (hill climbing; 64) or exhaustive (6).
        banned: Edges that may not be used: (source, target) pairs, or a table of two columns.
        required: Edges that must be.
        imaginary_size: As for `score`.
        phi_prior: As for `score`.
        restarts: How often hill climbing starts again, after random changes to its best graph.
        max_nodes: Hill climbing stops when this many nodes have an edge.
        top: How many graphs an exhaustive search reports.
        seed: For the restarts.
        threads: By default, every processor available.
        progress: Report on standard error. By default, only on a terminal.
    """
    most = _core.most_search_nodes[checks.choice("method", method, _core.most_search_nodes)]
    table = with_text_columns(table)
    if not 1 <= table.shape[1] <= most:
        raise InputError(f"method={method!r} takes 1 to {most} columns, not {table.shape[1]}.")
    if max_nodes is not None and method != "greedy":
        raise InputError("max_nodes applies to method='greedy' alone.")
    mixed, runtime = MixedTable.from_frame(table), Runtime(threads, progress)
    prior, seed = mixed.prior(imaginary_size, phi_prior), checks.seed(seed)
    banned, required = _pairs("banned", banned, mixed), _pairs("required", required, mixed)
    constraints = _constraints(mixed, banned, required)
    restarts = checks.whole_number("restarts", restarts, 0, 10**6)
    max_nodes = most if max_nodes is None else checks.whole_number("max_nodes", max_nodes, 2, most)
    top = checks.whole_number("top", top, 1, 10**5)

    counts, problem = {"samples": mixed.samples}, (mixed.core, prior, constraints)
    with runtime.stage("Searching") as stage:
        if method == "exact":
            graphs = [_core.exact_search(*problem, stage.job())]
        elif method == "greedy":
            graphs = [_core.hill_climb(*problem, restarts, max_nodes, seed, stage.job())]
        else:
            graphs, counts["graphs"] = _core.enumerate_graphs(*problem, top, stage.job())

    settings = {
        "method": method,
        "banned": banned,
        "required": required,
        "imaginary_size": prior.size,
        "phi_prior": phi_prior,
        "restarts": restarts,
        "max_nodes": max_nodes,
        "top": top,
    }
    run = describe_run("search", settings, seed, {"table": Source("table", table).provenance()})
    dropped = Dropped()
    dropped.filter("sample", table.index.map(str), {"incomplete": table.isna().to_numpy().any(1)})
    tables = _tables(mixed, prior, [_core.list_edges(graph, constraints) for graph in graphs])
    return SearchResult(run | {"counts": counts}, tables | {"dropped": dropped.table()})


def _pairs(role: str, given: Pairs, mixed: MixedTable) -> list[list[str]]:
    if isinstance(given, pd.DataFrame):
        given = given.iloc[:, :2].to_numpy()
    pairs = [checks.names(pair) for pair in (() if given is None else given)]
    for pair in pairs:
        if len(pair) != 2:
            raise InputError(f"{role} must hold (source, target) pairs, not {pair!r}.")
        for name in set(pair) - set(mixed.nodes):
            raise InputError(f"{role} names {name!r}, no column.{suggestion(name, mixed.nodes)}")
    return pairs


def _constraints(
    mixed: MixedTable, banned: list[list[str]], required: list[list[str]]
) -> _core.Constraints:
    bit = {node: 1 << position for position, node in enumerate(mixed.nodes)}
    pool = {node: len(mixed.levels if mixed.is_discrete(node) else bit) for node in bit}
    allowed = {node: ((1 << pool[node]) - 1) & ~bit[node] for node in bit}
    for source, target in banned:
        allowed[target] &= ~bit[source]
    parents: dict[str, list[str]] = {node: [] for node in bit}
    for source, target in required:
        mixed.check_edge(source, target)
        if [source, target] in banned:
            raise InputError(f"The edge {source} → {target} is both banned and required.")
        parents[target].append(source)
    require_acyclic(parents, "The set of required edges")
    masks = [sum(bit[source] for source in set(sources)) for sources in parents.values()]
    return _core.Constraints(list(allowed.values()), masks)


def _tables(
    mixed: MixedTable, prior: _core.Prior, graphs: list[list[_core.Edge]]
) -> dict[str, pd.DataFrame]:
    names = mixed.nodes
    kinds = ["discrete" if mixed.is_discrete(name) else "continuous" for name in names]
    networks, nodes, edges = [], [], []
    for rank, graph in enumerate(graphs, 1):
        parents = [[e.source for e in graph if e.target == node] for node in range(len(names))]
        named = {names[node]: [names[i] for i in sources] for node, sources in enumerate(parents)}
        networks.append(
            (rank, format_model(named), _core.network_score(mixed.core, prior, parents))
        )
        nodes += [(rank, *node) for node in zip(names, kinds, strict=True)]
        edges += [(rank, names[edge.source], names[edge.target], edge.directed) for edge in graph]
    edge_table = pd.DataFrame(edges, columns=["network", "source", "target", "directed"])
    return {
        "networks": pd.DataFrame(networks, columns=["rank", "model", "score"]),
        "nodes": pd.DataFrame(nodes, columns=["network", "node", "kind"]),
        "edges": edge_table.astype({"network": int, "directed": bool}),
    }
