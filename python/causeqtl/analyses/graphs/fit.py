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
    method = settings.method
    most = _core.most_search_nodes[method]
    if not 1 <= table.shape[1] <= most:
        raise InputError(f"method={method!r} takes 1 to {most} columns, not {table.shape[1]}.")
    mixed = MixedTable.from_frame(table)
    prior = mixed.prior(settings.imaginary_size, settings.phi_prior)
    banned = _pairs("banned", settings.banned, mixed)
    required = _pairs("required", settings.required, mixed)
    constraints = _constraints(mixed, banned, required)

    counts = {"samples": mixed.samples}
    with Runtime(settings.threads, settings.progress).stage("Searching") as stage:
        if method == "exact":
            graphs = [_core.exact_search(mixed.core, prior, constraints, stage.job())]
        elif method == "greedy":
            most_connected = settings.max_nodes or most
            best = _core.hill_climb(
                mixed.core,
                prior,
                constraints,
                settings.restarts,
                most_connected,
                settings.seed,
                stage.job(),
            )
            graphs = [best]
        else:
            graphs, counts["graphs"] = _core.enumerate_graphs(
                mixed.core, prior, constraints, settings.top, stage.job()
            )

    provenance = Provenance()
    provenance.add(Source("table", table))
    run = describe_run(
        SearchResult,
        settings,
        provenance,
        banned=banned,
        required=required,
        imaginary_size=prior.size,
    )
    is_incomplete = table.isna().to_numpy().any(axis=1)
    dropped = Dropped()
    dropped.filter("sample", table.index.map(str), {"incomplete": is_incomplete})
    tables = _tables(mixed, prior, [_core.list_edges(graph, constraints) for graph in graphs])
    return SearchResult(run | {"counts": counts}, tables | {"dropped": dropped.table()})


def _pairs(role: str, given: Pairs, mixed: MixedTable) -> list[list[str]]:
    """Checks the banned or the required edges, and lists each as [source, target]."""
    if given is None:
        return []
    if isinstance(given, pd.DataFrame):
        given = given.iloc[:, :2].to_numpy()
    pairs = [checks.names(pair) for pair in given]
    for pair in pairs:
        if len(pair) != 2:
            raise InputError(f"{role} must hold (source, target) pairs, not {pair!r}.")
        for name in pair:
            if name not in mixed.nodes:
                hint = suggestion(name, mixed.nodes)
                raise InputError(f"{role} names {name!r}, no column.{hint}")
    return pairs


def _constraints(
    mixed: MixedTable, banned: list[list[str]], required: list[list[str]]
) -> _core.Constraints:
    """Gives each node its allowed and its required parents, as masks with a bit for each node."""
    bit = {node: 1 << position for position, node in enumerate(mixed.nodes)}
    all_nodes = sum(bit.values())
    discrete_nodes = sum(bit[node] for node in mixed.nodes if mixed.is_discrete(node))
    allowed = {}
    for node in mixed.nodes:
        possible_parents = discrete_nodes if mixed.is_discrete(node) else all_nodes
        allowed[node] = possible_parents & ~bit[node]
    for source, target in banned:
        allowed[target] &= ~bit[source]
    parents: dict[str, list[str]] = {node: [] for node in mixed.nodes}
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
    networks = []
    nodes = []
    edges = []
    for rank, graph in enumerate(graphs, 1):
        parents: list[list[int]] = [[] for _ in names]
        parent_names: dict[str, list[str]] = {name: [] for name in names}
        for edge in graph:
            parents[edge.target].append(edge.source)
            parent_names[names[edge.target]].append(names[edge.source])
        score = _core.network_score(mixed.core, prior, parents)
        networks.append((rank, format_model(parent_names), score))
        nodes += [(rank, name, kind) for name, kind in zip(names, kinds, strict=True)]
        edges += [(rank, names[edge.source], names[edge.target], edge.directed) for edge in graph]
    edge_table = pd.DataFrame(edges, columns=["network", "source", "target", "directed"])
    return {
        "networks": pd.DataFrame(networks, columns=["rank", "model", "score"]),
        "nodes": pd.DataFrame(nodes, columns=["network", "node", "kind"]),
        "edges": edge_table.astype({"network": int, "directed": bool}),
    }
