"""The figures of a regulatory network."""

import pandas as pd
from matplotlib.figure import Figure

from causeqtl.analyses.network.variables import strongest_first
from causeqtl.base import checks
from causeqtl.base.errors import InputError, suggestion
from causeqtl.render.genome import eqtl_map
from causeqtl.render.graphs import draw_network
from causeqtl.results.result import Plots, Result

MOST_NODES = 40
NEIGHBOURS = 15


def network(result: Result, network: int | str = 1) -> Figure:
    nodes, edges = result.drawn(network)
    if len(nodes) > MOST_NODES:
        return neighbourhood(result)
    return draw_network(nodes, edges)


def neighbourhood(result: Result, gene: str | None = None, max_nodes: int = NEIGHBOURS) -> Figure:
    """Draws a gene with its strongest neighbours; by default, the gene with most edges."""
    nodes, edges = result.drawn()
    max_nodes = checks.whole_number("max_nodes", max_nodes, 2, 200)
    genes = nodes[nodes["kind"] == "gene"]
    if gene is None:
        degrees = pd.concat([edges["source"], edges["target"]]).value_counts()
        gene = degrees.reindex(genes["node"], fill_value=0).idxmax()
    names = dict(zip(genes.get("symbol", genes["node"]), genes["node"], strict=True))
    names |= {name: name for name in genes["node"]}
    if gene not in names:
        raise InputError(f"This network has no gene {gene!r}.{suggestion(str(gene), names)}")
    gene = names[gene]
    own = edges[(edges["source"] == gene) | (edges["target"] == gene)]
    own = strongest_first(own)
    near = list(dict.fromkeys([gene, *own[["source", "target"]].to_numpy().ravel()]))
    shown = near[:max_nodes]
    among = edges[edges["source"].isin(shown) & edges["target"].isin(shown)]
    note = f"{len(shown) - 1} strongest of {len(near) - 1} neighbours. " * (len(near) > len(shown))
    return draw_network(nodes[nodes["node"].isin(shown)], among, gene, note)


def eqtls(result: Result) -> Figure:
    pairs, nodes = result.edges.query("kind == 'eqtl'"), result.nodes.set_index("node")
    snps, genes = (
        nodes.loc[pairs[end]].rename_axis(role).reset_index()
        for end, role in (("source", "snp"), ("target", "gene"))
    )
    return eqtl_map(result.tables["chromosomes"], snps, genes, pairs.get("cis_trans"))


PLOTS: Plots = {"network": network, "neighbourhood": neighbourhood, "eqtls": eqtls}
