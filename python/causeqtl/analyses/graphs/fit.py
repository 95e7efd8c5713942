"""The search for the best graph on a table."""

import pandas as pd

from causeqtl import _core
from causeqtl.analyses.graphs.result import SearchResult
from causeqtl.analyses.graphs.settings import Pairs, SearchSettings
from causeqtl.base import checks
from causeqtl.base.errors import InputError, suggestion
from causeqtl.data.dropped import Dropped
from causeqtl.execution.runtime import Runtime
from causeqtl.formats.model_string import format_model, require_acyclic
from causeqtl.formats.sources import Provenance, Source
from causeqtl.results.result import describe_run
from causeqtl.triplets.score import MixedTable


def search_graphs(table: pd.DataFrame, settings: SearchSettings) -> SearchResult:
    method, most = settings.method, _core.most_search_nodes[settings.method]
    if not 1 <= table.shape[1] <= most:
        raise InputError(f"method={method!r} takes 1 to {most} columns, not {table.shape[1]}.")
    mixed = MixedTable.from_frame(table)
    prior = mixed.prior(settings.imaginary_size, settings.phi_prior)
    banned = _pairs("banned", settings.banned, mixed)
    required = _pairs("required", settings.required, mixed)
    constraints = _constraints(mixed, banned, required)

    counts, problem = {"samples": mixed.samples}, (mixed.core, prior, constraints)
    with Runtime(settings.threads, settings.progress).stage("Searching") as stage:
        if method == "exact":
            graphs = [_core.exact_search(*problem, stage.job())]
        elif method == "greedy":
            climb = settings.restarts, settings.max_nodes or most, settings.seed
            graphs = [_core.hill_climb(*problem, *climb, stage.job())]
        else:
            graphs, counts["graphs"] = _core.enumerate_graphs(*problem, settings.top, stage.job())

    read = Provenance()
    read.add(Source("table", table))
    resolved = {"banned": banned, "required": required, "imaginary_size": prior.size}
    run = describe_run(SearchResult, settings, read, **resolved)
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
