"""Score and rank triplets one at a time."""

import itertools
import math

import numpy as np
import pandas as pd
from scipy.stats import norm

from reference.graphs import Scorer, enumerate_network

CONNECTED = {
    "reactive": {"D": "L", "E": "D"},
    "converge_phenotype": {"D": "LE"},
    "independent": {"E": "L", "D": "L"},
    "converge_gene": {"E": "LD"},
    "causal": {"E": "L", "D": "E"},
    "full": {"E": "L", "D": "LE"},
}
UNCONNECTED = [{}, {"E": "L"}, {"D": "L"}, {"D": "E"}]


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
