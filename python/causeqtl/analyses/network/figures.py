"""The figures of a regulatory network."""

import pandas as pd
from matplotlib.figure import Figure

from causeqtl.analyses.network.variables import strongest_first
from causeqtl.base import checks
from causeqtl.base.errors import InputError, suggestion
from causeqtl.render.genome import eqtl_map
from causeqtl.render.graphs import MOST_NODES, draw_network
from causeqtl.results.result import Plots, Result

MOST_DRAWN_WHOLE = 40  # of a network's nodes
NEIGHBOURS = 15


def network(result: Result, network: int | str = 1) -> Figure:
    nodes, edges = result.drawn(network)
    if len(nodes) > MOST_DRAWN_WHOLE:
        return neighbourhood(result)
    return draw_network(nodes, edges)


def neighbourhood(result: Result, gene: str | None = None, max_nodes: int = NEIGHBOURS) -> Figure:
    """Draws a gene with its strongest neighbours; by default, the gene with most edges."""
    nodes, edges = result.drawn()
    max_nodes = checks.whole_number("max_nodes", max_nodes, 2, MOST_NODES)
    genes = nodes[nodes["kind"] == "gene"]
    if gene is None:
        degrees = pd.concat([edges["source"], edges["target"]]).value_counts()
        gene = degrees.reindex(genes["node"], fill_value=0).idxmax()
    centre = _node_called(gene, genes)
    touching = strongest_first(edges[(edges["source"] == centre) | (edges["target"] == centre)])
    ends = touching[["source", "target"]].to_numpy().ravel()
    near = list(dict.fromkeys([centre, *ends]))
    shown = near[:max_nodes]
    shown_edges = edges[edges["source"].isin(shown) & edges["target"].isin(shown)]
    note = ""
    if len(near) > len(shown):
        note = f"{len(shown) - 1} strongest of {len(near) - 1} neighbours. "
    return draw_network(nodes[nodes["node"].isin(shown)], shown_edges, centre, note)


def _node_called(name: str, genes: pd.DataFrame) -> str:
    """Finds a gene's node by its ID or, failing that, its symbol."""
    symbols = genes.get("symbol", genes["node"])
    node_of: dict[str, str] = dict(zip(symbols, genes["node"], strict=True))
    node_of |= {node: node for node in genes["node"]}
    if name not in node_of:
        raise InputError(f"This network has no gene {name!r}.{suggestion(str(name), node_of)}")
    return node_of[name]


def eqtls(result: Result) -> Figure:
    pairs = result.edges.query("kind == 'eqtl'")
    nodes = result.nodes.set_index("node")
    snps = nodes.loc[pairs["source"]].rename_axis("snp").reset_index()
    genes = nodes.loc[pairs["target"]].rename_axis("gene").reset_index()
    return eqtl_map(result.tables["chromosomes"], snps, genes, pairs.get("cis_trans"))


PLOTS: Plots = {"network": network, "neighbourhood": neighbourhood, "eqtls": eqtls}
