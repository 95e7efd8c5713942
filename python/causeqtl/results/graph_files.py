"""A network for other programs: NetworkX, GraphML and DOT."""

import html
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import networkx as nx
import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.base.text import printable

_GRAPHML_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}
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
        _graphml(graph).write(path, encoding="utf-8", xml_declaration=True)
    elif path.suffix.lower() in (".dot", ".gv"):
        path.write_text(_dot(graph), encoding="utf-8")
    else:
        raise InputError(f"Name the file .graphml or .dot, not {path.name!r}.")


def _graphml(graph: Any) -> ElementTree:
    """NetworkX's own writer gives a node's and an edge's attribute one key, and writes `True`."""
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    body, keys = Element("graph", edgedefault="directed"), {}
    # Cytoscape shows `name`.
    items = [
        ("node", {"id": node}, row | {"name": node, "label": row.get("symbol", node)})
        for node, row in graph.nodes(data=True)
    ]
    items += [("edge", {"source": a, "target": b}, row) for a, b, row in graph.edges(data=True)]
    for tag, ends, row in items:
        item = SubElement(body, tag, {end: printable(name) for end, name in ends.items()})
        for name, value in row.items():
            kind = _GRAPHML_TYPES[type(value)]
            keys[f"{tag}_{name}"] = {"for": tag, "attr.name": name, "attr.type": kind}
            text = printable(value) if kind == "string" else str(value).lower()
            SubElement(item, "data", key=f"{tag}_{name}").text = text
    root.extend([*(Element("key", {"id": key, **about}) for key, about in keys.items()), body])
    indent(root)
    return ElementTree(root)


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
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'
