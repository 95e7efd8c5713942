"""Where a network's nodes, edges and edge labels go, in inches."""

from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from causeqtl.base.arrays import Floats, Indices

MOST_GENE_COLUMNS = 4
COLUMN_GAP = 1.0
ROW_GAP = 0.8
TALLEST = 6.0  # rows move closer to keep a column within this height, if the boxes allow it
# How far a curve's control point lies to the side, as a share of the edge's length.
_BENDS = (0, 0.12, -0.12, 0.25, -0.25, 0.4, -0.4, 0.6, -0.6)
_ALONG = np.linspace(0, 1, 161)[:, np.newaxis]  # a curve's points, from its start to its end
# Where along its curve a label may stand, from the middle outwards.
_LABEL_SHARES = 0.5 + np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5]) * 0.06


@dataclass(frozen=True)
class Boxes:
    centres: Floats
    halves: Floats  # half the width and the height

    def holding(self, points: Floats, margin: Floats | float = 0.0) -> np.ndarray:
        """Says which boxes hold which points, as (points, boxes)."""
        inside = np.abs(points[:, np.newaxis] - self.centres) < self.halves + margin
        return np.asarray(inside.all(axis=2))


def place_nodes(kinds: list[str], edges: list[tuple[int, int]], halves: Floats) -> Boxes:
    """Places the nodes in columns: the SNPs, the genes by their depth, the phenotype."""
    graph = nx.DiGraph(edges)
    graph.add_nodes_from(range(len(kinds)))
    columns = _columns(kinds, graph)
    longest_column = max(map(len, columns))
    centres = np.zeros((len(kinds), 2))

    column_gap = COLUMN_GAP * max(1, longest_column / 7)
    left = 0.0
    for members in columns:
        half_width = halves[members, 0].max()
        centres[members, 0] = left + half_width
        left = left + 2 * half_width + column_gap

    roomy_gap = ROW_GAP * (1 + len(edges) / len(kinds) / 4)
    tightest_gap = 2 * halves[:, 1].max() + 0.14
    row_gap = max(min(roomy_gap, TALLEST / longest_column), tightest_gap)
    for _ in range(6):  # each node moves towards its neighbours, which uncrosses most edges
        for members in columns:
            depths = [-_height_of_neighbours(graph, node, centres) for node in members]
            rows = np.argsort(np.argsort(depths, kind="stable"))
            centres[members, 1] = row_gap * ((len(members) - 1) / 2 - rows)
    return Boxes(centres, halves)


def _columns(kinds: list[str], graph: Any) -> list[Indices]:
    """Lists the nodes of each column, from the left. The genes of a cycle share a column."""
    genes = [
        node for node, kind in enumerate(kinds) if kind not in ("snp", "discrete", "phenotype")
    ]
    components = nx.condensation(graph.subgraph(genes))
    levels = list(nx.topological_generations(components))
    gene_columns = min(len(levels), MOST_GENE_COLUMNS)
    column_of_node = np.array([MOST_GENE_COLUMNS if kind == "phenotype" else -1 for kind in kinds])
    for depth, level in enumerate(levels):
        at_depth = [node for component in level for node in components.nodes[component]["members"]]
        column_of_node[at_depth] = depth * gene_columns // len(levels)
    return [np.flatnonzero(column_of_node == column) for column in np.unique(column_of_node)]


def _height_of_neighbours(graph: Any, node: int, centres: Floats) -> float:
    """Gives the mean height of a node's neighbours, or its own if it has none."""
    neighbours = list(nx.all_neighbors(graph, node))
    return float(centres[neighbours, 1].mean() if neighbours else centres[node, 1])


def route(boxes: Boxes, source: int, target: int, two_way: bool) -> Floats:
    """Finds the straightest curve that keeps clear of other nodes, from border to border."""
    start = boxes.centres[source]
    end = boxes.centres[target]
    normal = (end - start)[::-1] * [1, -1]
    bends = _BENDS[1:] if two_way else _BENDS  # two straight edges would hide each other
    curves = [_bezier(start, (start + end) / 2 + bend * normal, end) for bend in bends]

    def points_in_other_nodes(curve: Floats) -> int:
        return int(np.delete(boxes.holding(curve, 0.08), [source, target], axis=1).sum())

    clearest = min(curves, key=points_in_other_nodes)
    within_ends = boxes.holding(clearest, 0.03)[:, [source, target]].any(axis=1)
    return np.asarray(clearest[~within_ends])


def _bezier(start: Floats, control: Floats, end: Floats) -> Floats:
    """Gives the points of a quadratic Bézier curve."""
    return (1 - _ALONG) ** 2 * start + 2 * _ALONG * (1 - _ALONG) * control + _ALONG**2 * end


def place_labels(boxes: Boxes, curves: list[Floats], halves: Floats) -> list[Floats | None]:
    """Places a label on each curve, clear of nodes and labels and far from other curves.

    A label for which there is no room gets None.
    """
    places: list[Floats | None] = []
    for index, (curve, half) in enumerate(zip(curves, halves, strict=True)):
        spots = curve[(_LABEL_SHARES * len(curve)).astype(int)]
        free_spots = spots[~boxes.holding(spots, half + 0.02).any(axis=1)]
        if not len(free_spots):
            places.append(None)
            continue
        other_curves = np.vstack([np.empty((0, 2)), *curves[:index], *curves[index + 1 :]])
        points_covered = Boxes(free_spots, half[np.newaxis]).holding(other_curves).sum(axis=0)
        spot = free_spots[points_covered.argmin()]
        boxes = Boxes(np.vstack([boxes.centres, spot]), np.vstack([boxes.halves, half]))
        places.append(spot)
    return places
