"""Slow, obvious versions of the score, the search and the ranking."""

import itertools
import math
from functools import cache
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd
from scipy.stats import norm

CONNECTED = {
    "reactive": {"D": "L", "E": "D"},
    "converge_phenotype": {"D": "LE"},
    "independent": {"E": "L", "D": "L"},
    "converge_gene": {"E": "LD"},
    "causal": {"E": "L", "D": "E"},
    "full": {"E": "L", "D": "LE"},
}
UNCONNECTED = [{}, {"E": "L"}, {"D": "L"}, {"D": "E"}]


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


def score_triplet(snp, gene, trait):
    scorer = Scorer(pd.DataFrame({"L": snp, "E": gene, "D": trait}), "L")
    connected = {name: scorer(graph) for name, graph in CONNECTED.items()}
    empty, snp_gene, snp_trait, gene_trait = unconnected = [scorer(g) for g in UNCONNECTED]
    structure = max(connected, key=connected.get)
    best, null = connected[structure], scorer(CONNECTED[structure] | {"D": ""})
    return {
        "structure": structure,
        "evidence": round(best - max(unconnected), 8),
        "bf_snp_gene": snp_gene - empty,
        "bf_snp_phenotype": snp_trait - empty,
        "bf_gene_phenotype": gene_trait - empty,
        "posterior": 1 / sum(math.exp(s - best) for s in [*unconnected, *connected.values()]),
        "score": best,
        "null_score": null,
        "phi": round((0.5 * (best - null) + 0.5 * best) / 3, 8),
        "n": scorer.n,
        "min_class": np.unique(scorer.columns["L"], return_counts=True)[1].min(),
        "gain": round(best - empty, 8),
        "snp_cut": round(best - max(empty, gene_trait), 8),
    }


def adjusted(column, covariates, snps=None):
    """Less the covariates' effects, which are estimated together with any SNPs' classes."""
    design = pd.get_dummies(covariates.assign(intercept=1.0), drop_first=True).astype(float)
    rows = column.notna() if snps is None else column.notna() & snps.notna().all(axis=1)
    design = full = design[rows]
    if snps is not None:
        full = design.join(pd.get_dummies(snps[rows].astype(str), drop_first=True).astype(float))
    effects = np.linalg.lstsq(full, column[rows], rcond=None)[0]
    return (column[rows] - design @ effects[: design.shape[1]]).reindex(column.index)


class Npars:
    """Every triplet scored, clumped and ranked; every pair of triplets enumerated."""

    def __init__(self, frames, as_published=False):
        self.as_published = as_published
        rows = frames["phenotypes"]["D"].notna()
        calls = frames["genotypes"][rows]
        frequency = calls.mean() / 2
        self.calls = calls.loc[:, np.minimum(frequency, 1 - frequency) >= (0.05, 0.1)[as_published]]
        values = frames["expression"].join(frames["phenotypes"])[rows]
        if not as_published:
            values = ((values.rank() - 0.5) / values.count()).apply(norm.ppf)
        self.values = values
        self.covariates = frames.get("covariates", pd.DataFrame(index=rows.index))[rows]
        self.residuals = values.apply(adjusted, covariates=self.covariates)
        scored = [
            {"snp": snp, "gene": gene}
            | score_triplet(self.calls[snp], self.residuals[gene], self.residuals["D"])
            for snp in self.calls
            for gene in values.columns[:-1]
        ]
        self.connected = [row for row in scored if row["evidence"] > 0]

    def table(self, snps, genes, joint=False):
        calls = self.calls[list(snps)]
        if not joint or self.covariates.empty:
            return calls.join(self.residuals[[*genes, "D"]])
        values = self.values[[*genes, "D"]].dropna().reindex(calls.index)
        return calls.join(values.apply(adjusted, covariates=self.covariates, snps=calls))

    def in_ld(self, first, second):
        return self.calls[first].corr(self.calls[second]) ** 2 >= 0.5

    def _clumped(self):
        kept = []
        for row in sorted(self.connected, key=lambda row: (-row["snp_cut"], row["snp"])):
            for lead in (lead for lead in kept if lead["gene"] == row["gene"]):
                table = self.table([lead["snp"], row["snp"]], [row["gene"]])
                if (
                    self.in_ld(lead["snp"], row["snp"])
                    or enumerate_network(table, 2)[2][row["snp"]] <= 0
                ):
                    lead["proxies"] += 1
                    break
            else:
                kept.append(row | {"proxies": 0})
        return kept

    def triplets(self):
        rows = (
            [r | {"proxies": 0} for r in self.connected] if self.as_published else self._clumped()
        )
        for row in rows:
            joint = self.table([row["snp"]], [row["gene"]], joint=True)
            rescored = score_triplet(*(column for _, column in joint.items()))
            row.update(
                {k: rescored[k] for k in ("structure", "posterior", "score", "null_score", "phi")}
            )
        rows = [row for row in rows if self.as_published or row["structure"] != "converge_gene"]
        key = "phi" if self.as_published else "evidence"
        rows.sort(key=lambda row: (-row[key], -row["gain"], row["snp"], row["gene"]))
        return pd.DataFrame(rows).drop(columns=["gain", "snp_cut"])

    def supported_node_sets(self, triplets):
        """Each pair of triplets, less the nodes without support."""
        found = set()
        for first, second in itertools.combinations(triplets.itertuples(), 2):
            snps = {first.snp} if self.in_ld(first.snp, second.snp) else {first.snp, second.snp}
            snps, genes = sorted(snps), sorted({first.gene, second.gene})
            while snps and genes:
                support = enumerate_network(self.table(snps, genes), len(snps))[2]
                if min(support.values()) > 0:
                    found.add(frozenset(support))
                    break
                snps, genes = ([n for n in kind if support[n] > 0] for kind in (snps, genes))
        return found
