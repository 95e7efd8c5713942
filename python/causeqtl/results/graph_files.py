"""A network for other programs: NetworkX, GraphML and DOT."""

import html
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from causeqtl.base.errors import InputError

_SHAPES = {"snp": "box", "discrete": "box", "phenotype": "doubleoctagon"}


def to_networkx(nodes: pd.DataFrame, edges: pd.DataFrame) -> Any:
    graph = nx.DiGraph()
    for row in map(_known, nodes.to_dict("records")):
        graph.add_node(row.pop("node"), **row)
    for row in map(_known, edges.to_dict("records")):
        graph.add_edge(row.pop("source"), row.pop("target"), **row)
    return graph


def _known(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if value != "" and not pd.isna(value)}


def write_graph(graph: Any, path: Path) -> None:
    if path.suffix.lower() == ".graphml":
        for node, attributes in graph.nodes(data=True):  # Cytoscape shows `name`
            attributes.update(name=node, label=attributes.get("symbol", node))
        nx.write_graphml(graph, path, named_key_ids=True)
    elif path.suffix.lower() in (".dot", ".gv"):
        path.write_text(_dot(graph), encoding="utf-8")
    else:
        raise InputError(f"Name the file .graphml or .dot, not {path.name!r}.")


def _dot(graph: Any) -> str:
    lines = ["digraph {", "  rankdir=LR;"]
    for node, row in graph.nodes(data=True):
        # Graphviz reads entities in a label.
        label = _quoted(html.escape(row.get("symbol", node), quote=False))
        lines.append(
            f"  {_quoted(node)} [label={label}, shape={_SHAPES.get(row['kind'], 'ellipse')}];"
        )
    for source, target, row in graph.edges(data=True):
        head = "forward" if row["directed"] else "none"
        line = "dashed" if row.get("sign", row.get("weight", 0)) < 0 else "solid"
        lines.append(f"  {_quoted(source)} -> {_quoted(target)} [dir={head}, style={line}];")
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
