import functools
import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.optimize

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.assertions import assert_same_tables

network = functools.partial(cq.network, method="likelihood")


def mean_recovery(given=False, **design):
    rates = []
    for seed in range(5):
        truth = cq.simulate(seed=seed, **design)
        edges = network(truth.study, eqtls=truth.eqtls if given else None).edges
        gene, eqtl = truth.score(edges, "gene"), truth.score(edges, "eqtl")
        rates.append((1 - gene.tpr, gene.fdr, 1 - eqtl.tpr, eqtl.fdr))
    return np.mean(rates, axis=0)


@pytest.mark.parametrize(
    "design",
    [
        {"scenario": "ial", "noise_variance": 1, "edges_per_gene": 3},
        {"scenario": "ial", "noise_variance": 1, "samples": 100},
        {"scenario": "network", "genes": 60},
        {"scenario": "network", "genes": 30, "loops": 3, "given": True},
    ],
)
def test_recovers_planted_networks(design):
    assert mean_recovery(**design).max() <= 0.1


def regression(table, target, sources):
    design = np.c_[np.ones(len(table)), table[list(sources)]]
    slopes = np.linalg.lstsq(design, table[target], rcond=None)[0]
    rss = ((table[target] - design @ slopes) ** 2).sum()
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * rss / (len(table) - len(slopes)))
    penalty = np.log(len(table)) / 2 + np.log(table.shape[1])
    return -len(table) / 2 * np.log(rss) - penalty * len(sources), slopes[1:], errors[1:]


@pytest.mark.parametrize("seed", range(4))
def test_equals_a_search_of_every_order_and_subset(seed):
    truth = cq.simulate("ial", 80, genes=4, edges_per_gene=1.25, noise_variance=1, seed=seed)
    table, genes = truth.genotypes.join(truth.expression * [1, 10, 0.1, 3]), list(truth.expression)
    scores = {
        (gene, frozenset(parents)): regression(table, gene, parents)[0]
        for gene in genes
        for size in range(6)
        for parents in itertools.combinations(table.columns.drop(gene), size)
    }
    best = max(
        sum(
            max(
                s
                for (g, parents), s in scores.items()
                if g == gene and parents.isdisjoint(order[i:])
            )
            for i, gene in enumerate(order)
        )
        for order in itertools.permutations(genes)
    )
    edges = network(cq.Study(truth.genotypes, table[genes]), feedback=False).edges
    families = {gene: edges[edges["target"] == gene] for gene in genes}
    assert sum(scores[g, frozenset(f["source"])] for g, f in families.items()) == pytest.approx(
        best
    )
    for gene, family in families.items():
        score, slopes, errors = regression(table, gene, family["source"])
        gains = [score - scores[gene, frozenset(family["source"]) - {s}] for s in family["source"]]
        measures = family[["weight", "standard_error", "gain"]].T
        np.testing.assert_allclose(measures, [slopes, errors, gains], rtol=1e-5)


def test_a_loops_weights_maximise_the_full_likelihood():
    random = np.random.default_rng(0)
    calls, loop = (
        random.binomial(2, 0.5, (800, 3)),
        np.array([[0, 0, -0.8], [0.7, 0, 0], [0, 0.9, 0]]),
    )
    genes = (calls + random.normal(size=(800, 3))) @ np.linalg.inv(np.eye(3) - loop).T
    study = cq.Study(labelled(calls, "L"), labelled(genes, "E"))
    eqtls = pd.DataFrame({"snp": study.snps, "gene": study.gene_ids})
    edges = network(study, eqtls=eqtls).edges
    assert list(edges["source"]) == ["L1", "L2", "L3", "E3", "E1", "E2"] and edges["directed"].all()

    def deviance(weights):
        left = genes - calls * weights[:3] - genes[:, [2, 0, 1]] * weights[3:]
        return np.log(left.var(axis=0)).sum() / 2 - np.log(1 - weights[3:].prod())

    best = scipy.optimize.minimize(deviance, np.full(6, 0.1)).x
    np.testing.assert_allclose(edges["weight"], best, atol=1e-3)
    assert network(study, feedback=False).model_string()


def test_noise_gives_few_edges_and_no_factor():
    random = np.random.default_rng(0)
    noise = random.binomial(2, 0.3, (100, 300)), random.normal(size=(100, 200))
    result = network(cq.Study(*map(labelled, noise, "LE")))
    assert len(result.edges) < 10 and result.run["counts"]["factors"] == 0


def test_hidden_factors_go_and_a_hotspot_stays():
    random = np.random.default_rng(0)
    calls, hidden = random.binomial(2, 0.5, (400, 50)), random.normal(size=(400, 2))
    genes = random.normal(size=(400, 200)) + hidden @ random.normal(0, 0.5, (2, 200))
    genes[:, :100] += calls[:, :1] * np.linspace(0.1, 0.9, 100)
    study = cq.Study(labelled(calls, "L"), labelled(genes, "E"))
    result, plain = network(study), network(study, factors=0)
    assert result.run["counts"]["factors"] >= 2
    assert (result.edges["kind"] == "gene").sum() < 20 < 100 < (plain.edges["kind"] == "gene").sum()
    hotspot = result.edges.query("source == 'L1'").set_index("target")["weight"]
    assert hotspot.reindex([f"E{i}" for i in range(71, 101)]).mean(skipna=False) == pytest.approx(
        0.78, abs=0.08
    )


def test_threads_change_nothing_and_stability_is_reported():
    truth = cq.simulate("network", 120, genes=60, loops=3, factors=2, missing=0.02)
    first, second = (network(truth.study, bootstraps=4, threads=t) for t in (1, 3))
    assert_same_tables(first, second)
    edges = first.edges
    assert (edges["bootstrap_directed"] <= edges["bootstrap"]).all()
    strong = edges["gain"] > edges["gain"].median()
    assert edges["bootstrap"][strong].mean() > edges["bootstrap"][~strong].mean()


def test_duplicate_genes_a_single_gene_and_a_cis_window():
    truth = cq.simulate("ial", 200, genes=8, edges_per_gene=1, noise_variance=0.5)
    doubled = cq.Study(truth.genotypes, truth.expression.assign(twin=lambda t: 3 * t["E1"]))
    edges = network(doubled).edges
    assert {"E1", "twin"} in map(set, edges[["source", "target"]].to_numpy())
    assert np.isfinite(edges[["weight", "standard_error", "gain"]]).all(axis=None)
    assert set(network(truth.study, genes=["E2"]).edges["target"]) == {"E2"}

    places = {"chr": 1, "bp": 1000 * np.arange(1, 9)}
    markers, genes = (pd.DataFrame(places, t.columns) for t in (truth.genotypes, truth.expression))
    markers.loc["L1", "chr"] = 2
    study = cq.Study(truth.genotypes, truth.expression, markers=markers, genes=genes)
    eqtls = network(study, cis_window=10).edges.query("kind == 'eqtl'")
    assert list(eqtls["source"]) == [f"L{i}" for i in range(2, 9)]
