"""Where a network's nodes, edges and edge labels go, in inches."""

from dataclasses import dataclass

import networkx as nx
import numpy as np

from causeqtl.base.arrays import Floats

MOST_GENE_COLUMNS = 4
COLUMN_GAP, ROW_GAP, TALLEST = 1.0, 0.8, 6.0
_BENDS = (0, 0.12, -0.12, 0.25, -0.25, 0.4, -0.4, 0.6, -0.6)
_ALONG = np.linspace(0, 1, 161)[:, np.newaxis]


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
    genes = [
        node for node, kind in enumerate(kinds) if kind not in ("snp", "discrete", "phenotype")
    ]
    graph = nx.DiGraph(edges)
    graph.add_nodes_from(range(len(kinds)))
    loops = nx.condensation(graph.subgraph(genes))
    levels = list(nx.topological_generations(loops))
    column = np.array([MOST_GENE_COLUMNS if kind == "phenotype" else -1 for kind in kinds])
    for depth, level in enumerate(levels):
        at_depth = [node for loop in level for node in loops.nodes[loop]["members"]]
        column[at_depth] = depth * min(len(levels), MOST_GENE_COLUMNS) // len(levels)
    columns = [np.flatnonzero(column == value) for value in np.unique(column)]

    centres, left = np.zeros((len(kinds), 2)), 0.0
    spacing = COLUMN_GAP * max(1, max(map(len, columns)) / 7)
    for members in columns:
        half = halves[members, 0].max()
        centres[members, 0], left = left + half, left + 2 * half + spacing
    gap = ROW_GAP * (1 + len(edges) / len(kinds) / 4)
    gap = max(min(gap, TALLEST / max(map(len, columns))), 2 * halves[:, 1].max() + 0.14)
    for _ in range(6):  # each node moves towards its neighbours, which uncrosses most edges
        for members in columns:
            pull = [-centres[list(nx.all_neighbors(graph, n)) or [n], 1].mean() for n in members]
            rows = np.argsort(np.argsort(pull, kind="stable"))
            centres[members, 1] = gap * ((len(members) - 1) / 2 - rows)
    return Boxes(centres, halves)


def route(boxes: Boxes, source: int, target: int, two_way: bool) -> Floats:
    """Finds the straightest curve that keeps clear of other nodes, from border to border."""
    start, end = boxes.centres[source], boxes.centres[target]
    normal = (end - start)[::-1] * [1, -1]
    curves = [
        (1 - _ALONG) ** 2 * start
        + 2 * _ALONG * (1 - _ALONG) * ((start + end) / 2 + bend * normal)
        + _ALONG**2 * end
        for bend in _BENDS[two_way:]
    ]
    curve = min(curves, key=lambda c: np.delete(boxes.holding(c, 0.08), [source, target], 1).sum())
    return np.asarray(curve[~boxes.holding(curve, 0.03)[:, [source, target]].any(axis=1)])


def place_labels(boxes: Boxes, curves: list[Floats], halves: Floats) -> list[Floats | None]:
    """Places a label on each curve, clear of nodes and labels and far from other curves."""
    places: list[Floats | None] = []
    for index, (curve, half) in enumerate(zip(curves, halves, strict=True)):
        shares = 0.5 + np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5]) * 0.06
        spots = curve[(shares * len(curve)).astype(int)]
        spots = spots[~boxes.holding(spots, half + 0.02).any(axis=1)]
        if not len(spots):
            places.append(None)
            continue
        others = np.vstack([np.empty((0, 2)), *curves[:index], *curves[index + 1 :]])
        spot = spots[Boxes(spots, half[np.newaxis]).holding(others).sum(axis=0).argmin()]
        boxes = Boxes(np.vstack([boxes.centres, spot]), np.vstack([boxes.halves, half]))
        places.append(spot)
    return places
