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
_SHAPES = {"snp": "box", "discrete": "box", "phenotype": "doubleoctagon", "unknown": "diamond"}


def to_networkx(nodes: pd.DataFrame, edges: pd.DataFrame) -> Any:
    graph = nx.DiGraph()
    for row in map(_without_missing, nodes.to_dict("records")):
        graph.add_node(row.pop("node"), **row)
    for row in map(_without_missing, edges.to_dict("records")):
        graph.add_edge(row.pop("source"), row.pop("target"), **row)
    return graph


def _without_missing(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if value != "" and not pd.isna(value)}


def write_graph(graph: Any, path: Path) -> None:
    if path.suffix.lower() == ".graphml":
        _graphml(graph).write(path, encoding="utf-8", xml_declaration=True)
    elif path.suffix.lower() in (".dot", ".gv"):
        path.write_text(_dot(graph), encoding="utf-8")
    else:
        raise InputError(f"Name the file .graphml or .dot, not {path.name!r}.")


def _graphml(graph: Any) -> ElementTree:
    """Builds GraphML.

    NetworkX's writer is not used: it gives one key to a node's and an edge's attribute of the same
    name, and writes `True` where GraphML has `true`.
    """
    body = Element("graph", edgedefault="directed")
    declarations: dict[str, dict[str, str]] = {}  # of each attribute, by its key

    def add_data(element: Element, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            key = f"{element.tag}_{name}"
            value_type = _GRAPHML_TYPES[type(value)]
            declarations[key] = {"for": element.tag, "attr.name": name, "attr.type": value_type}
            text = printable(value) if value_type == "string" else str(value).lower()
            SubElement(element, "data", key=key).text = text

    for node, row in graph.nodes(data=True):
        names = {"name": node, "label": row.get("symbol", node)}  # Cytoscape shows `name`
        add_data(SubElement(body, "node", id=printable(node)), row | names)
    for source, target, row in graph.edges(data=True):
        add_data(SubElement(body, "edge", source=printable(source), target=printable(target)), row)

    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for key, declaration in declarations.items():
        SubElement(root, "key", {"id": key, **declaration})
    root.append(body)
    indent(root)
    return ElementTree(root)


def _dot(graph: Any) -> str:
    lines = ["digraph {", "  rankdir=LR;"]
    for node, row in graph.nodes(data=True):
        # The label is escaped because Graphviz would read &amp; in it as an HTML entity.
        label = _quoted(html.escape(row.get("symbol", node), quote=False))
        shape = _SHAPES.get(row["kind"], "ellipse")
        lines.append(f"  {_quoted(node)} [label={label}, shape={shape}];")
    for source, target, row in graph.edges(data=True):
        head = "forward" if row["directed"] else "none"
        line = "dashed" if row.get("sign", row.get("weight", 0)) < 0 else "solid"
        lines.append(f"  {_quoted(source)} -> {_quoted(target)} [dir={head}, style={line}];")
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'
