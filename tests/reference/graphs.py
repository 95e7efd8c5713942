"""Score a graph by its formula, and search by listing every graph."""

import itertools
import math
from functools import cache
from graphlib import CycleError, TopologicalSorter

import numpy as np


class Scorer:
    """The nPARS score on a table's complete rows, straight from the formulas."""

    def __init__(self, table, discrete):
        table = table.dropna()
        self.columns = {name: column.to_numpy() for name, column in table.items()}
        self.discrete, self.n = set(discrete), len(table)
        self.levels = {name: len(set(self.columns[name])) for name in discrete}
        self.size = min(2 * math.prod(self.levels.values()), 18)
        self.node = cache(self._node)

    def _cells(self, names):
        cells = {}
        for row in range(self.n):
            cells.setdefault(tuple(self.columns[name][row] for name in names), []).append(row)
        return cells.values(), self.size / math.prod(self.levels[name] for name in names)

    def _g(self, names):
        cells, a = self._cells(names)
        return sum(math.lgamma(a + len(rows)) - math.lgamma(a) for rows in cells)

    def _f(self, continuous, discrete):
        if not continuous:
            return 0
        z = np.array([self.columns[name] for name in continuous]).T
        z = (z - z.mean(axis=0)) / z.std(axis=0)
        (cells, a), d, total = self._cells(discrete), len(continuous), 0
        for rows in cells:
            m, s, t = len(rows), z[rows].sum(axis=0), a / 2
            p = t * np.eye(d) + z[rows].T @ z[rows] - np.outer(s, s) / (a + m)
            total += d / 2 * (math.log(a / (a + m)) - m * math.log(math.pi))
            total += sum(math.lgamma((a + i + m) / 2) - math.lgamma((a + i) / 2) for i in range(d))
            total += (a + d - 1) * d / 2 * math.log(t)
            total -= (a + d - 1 + m) / 2 * math.log(np.linalg.det(p))
        return total

    def _node(self, name, parents):
        if name in self.discrete:
            return self._g([*parents, name]) - self._g(parents)
        discrete = [parent for parent in parents if parent in self.discrete]
        continuous = [parent for parent in parents if parent not in self.discrete]
        units = self.n * math.log(self.columns[name].std())
        return self._f([*continuous, name], discrete) - self._f(continuous, discrete) - units

    def __call__(self, graph):
        return sum(self.node(name, tuple(graph.get(name, ()))) for name in self.columns)


@cache
def all_graphs(discrete, continuous, discrete_edges=True):
    nodes = discrete + continuous
    choices = []
    for node in nodes:
        pool = nodes if node in continuous else discrete if discrete_edges else ()
        pool = [other for other in pool if other != node]
        choices.append([c for k in range(len(pool) + 1) for c in itertools.combinations(pool, k)])
    graphs = [dict(zip(nodes, parents, strict=True)) for parents in itertools.product(*choices)]
    return [graph for graph in graphs if _is_acyclic(graph)]


def _is_acyclic(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return False
    return True


def edge_set(graph):
    return {(source, target) for target, sources in graph.items() for source in sources}


def enumerate_network(table, snps, snp_edges=False):
    """The best score, the graphs that reach it, and each node's support. The trait comes last."""
    names = dict(enumerate(table.columns))
    scorer = Scorer(table.set_axis(list(names), axis=1), range(snps))
    nodes = tuple(names)
    graphs = all_graphs(nodes[:snps], nodes[snps:], snp_edges)
    scores = np.array([scorer(graph) for graph in graphs])
    best, support = scores.max(), dict.fromkeys(table.columns[:-1], math.inf)
    for side, uncut in _splits(nodes, snps, snp_edges):
        for node in side:
            support[names[node]] = min(support[names[node]], round(best - scores[uncut].max(), 8))
    tied = [edge_set(graphs[i]) for i in np.flatnonzero(scores > best - 1e-9)]
    return best, [{(names[a], names[b]) for a, b in edges} for edges in tied], support


@cache
def _splits(nodes, snps, snp_edges):
    edges = [edge_set(graph) for graph in all_graphs(nodes[:snps], nodes[snps:], snp_edges)]
    sides = [s for k in range(1, len(nodes)) for s in itertools.combinations(nodes[:-1], k)]
    return [
        (side, np.array([all((a in side) == (b in side) for a, b in graph) for graph in edges]))
        for side in sides
    ]
