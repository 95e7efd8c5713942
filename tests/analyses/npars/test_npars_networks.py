"""nPARS networks are measured and grown after they are chosen."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.integrate
import scipy.stats

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.assertions import assert_same_tables
from support.studies import tangled

GRAPHS = {
    "empty": "[L][E][D]",
    "snp_gene": "[L][E|L][D]",
    "snp_phenotype": "[L][E][D|L]",
    "gene_phenotype": "[L][E][D|E]",
    "reactive": "[L][E|D][D|L]",
    "converge_phenotype": "[L][E][D|L:E]",
    "independent": "[L][E|L][D|L]",
    "converge_gene": "[L][E|L:D][D]",
    "causal": "[L][E|L][D|E]",
    "full": "[L][E|L][D|L:E]",
}


def test_posteriors_over_the_ten_classes():
    result = cq.npars(cq.Study(**tangled(3, covariates=True)), k1=1, permutations=0)
    table = result.data(1).set_axis(list("LED"), axis=1)
    scores = np.array([cq.score(table, model) for model in GRAPHS.values()])
    expected = pd.Series(np.exp(scores - scores.max()), GRAPHS)
    np.testing.assert_allclose(
        result.posteriors[list(GRAPHS)].iloc[0], expected / expected.sum(), rtol=1e-6
    )
    assert result.triplets["posterior"][0] == result.posteriors[result.triplets["structure"][0]][0]


def test_adjusted_r2_and_the_f_test_go_beyond_the_covariates():
    frames = tangled(3, covariates=True, missing=0.05)
    result = cq.npars(cq.Study(**frames), transform="none", permutations=0)
    for network in result.networks.itertuples():
        scored = result.data(network.rank)
        raw = frames["genotypes"].astype("category").join(frames["expression"])
        nodes = pd.get_dummies(raw.loc[scored.index, scored.columns[:-1]], dtype=float)
        known = pd.get_dummies(frames["covariates"].loc[scored.index], dtype=float)
        trait, fits = frames["phenotypes"]["D"][scored.index], []
        for design in (known.to_numpy(), known.join(nodes).to_numpy()):
            left = trait - design @ np.linalg.pinv(design, 1e-10) @ trait
            fits.append((left @ left, len(trait) - np.linalg.matrix_rank(design)))
        (rss0, df0), (rss1, df1) = fits
        assert network.adj_r2 == pytest.approx(1 - rss1 / df1 / (rss0 / df0))
        statistic = (rss0 - rss1) / (df0 - df1) / (rss1 / df1)
        assert network.f_pvalue == pytest.approx(scipy.stats.f.sf(statistic, df0 - df1, df1))
    assert "after selection" in result.summary()


def test_bootstrap_support_agrees_with_resampling_by_hand():
    result = cq.npars(cq.Study(**tangled(5)), k2=1, permutations=0, bootstraps=2000)
    table, draws = result.data(1), 150
    snps = list(table.select_dtypes("category"))
    present, directed = np.zeros((2, len(result.edges)))
    for seed in range(draws):
        drawn = table.sample(frac=1, replace=True, random_state=seed)
        drawn[snps] = drawn[snps].astype(str)
        found = cq.search(drawn, banned=itertools.permutations(snps, 2)).edges
        ways = {(edge.source, edge.target): edge.directed for edge in found.itertuples()}
        pairs = list(zip(result.edges["source"], result.edges["target"], strict=True))
        present += [pair in ways or pair[::-1] in ways for pair in pairs]
        directed += [ways.get(pair, False) for pair in pairs]
    np.testing.assert_allclose(result.edges["bootstrap"], present / draws, atol=0.13)
    np.testing.assert_allclose(result.edges["bootstrap_directed"], directed / draws, atol=0.13)
    assert result.edges["bootstrap_directed"].min() < 0.85


def test_growth_recovers_seven_paths_whatever_the_threads():
    random = np.random.default_rng(0)
    calls = random.binomial(2, 0.5, (1500, 12))
    genes = calls + random.normal(size=(1500, 12))
    signs = np.array([1, -1] * 4)[:7]
    trait = genes[:, :7] @ signs[:, None] + random.normal(size=(1500, 1))
    study = cq.Study(*map(labelled, (calls, genes, trait), "LED"))
    options = {"k2": 2, "permutations": 0, "bootstraps": 2}
    result = cq.npars(study, max_nodes=15, **options)
    edges = result.graph()[1]
    planted = {(f"L{i}", f"E{i}", 1) for i in range(1, 8)} | {
        (f"E{i + 1}", "D1", s) for i, s in enumerate(signs)
    }
    assert set(zip(edges["source"], edges["target"], edges["sign"], strict=True)) == planted
    assert cq.search(result.data(1), phi_prior="npars").score == pytest.approx(
        result.networks["score"][0]
    )
    smaller = [cq.npars(study, max_nodes=9, threads=threads, **options) for threads in (1, 3)]
    assert smaller[0].nodes.groupby("network").size().max() == 9
    assert_same_tables(*smaller)


def test_the_filter_for_intermediates():
    study, options = cq.Study(**tangled(2)), {"k2": 1000, "networks_per_gene": 0, "permutations": 0}
    result = cq.npars(study, **options)
    for network in result.networks.itertuples():
        nodes, edges = result.graph(network.rank)
        graph = nx.from_pandas_edgelist(edges[edges["directed"]], create_using=nx.DiGraph)
        graph.add_nodes_from(nodes["node"])
        assert network.all_intermediate == all(
            nx.has_path(graph, gene, "D")
            and any(a.startswith("L") for a in nx.ancestors(graph, gene))
            for gene in nodes.loc[nodes["kind"] == "gene", "node"]
        )
    expected = result.networks.query("all_intermediate")["model"]
    assert 0 < len(expected) < len(result.networks)
    assert list(cq.npars(study, intermediates_only=True, **options).networks["model"]) == list(
        expected
    )


def test_the_consensus_marks_conflicts():
    result = cq.npars(cq.Study(**tangled(2)), k2=1000, networks_per_gene=0, permutations=0)
    directed = result.edges[result.edges["directed"]].value_counts(["source", "target"])
    assert result.consensus["networks"].sum() == len(result.edges)
    for edge in result.consensus.itertuples():
        ways = (
            directed.get((edge.source, edge.target), 0),
            directed.get((edge.target, edge.source), 0),
        )
        assert (edge.forward, edge.backward) == ways == tuple(sorted(ways, reverse=True))
        assert (edge.conflict, edge.directed) == (min(ways) > 0, ways[0] > ways[1] == 0)
    assert result.consensus["conflict"].any()


@pytest.mark.parametrize("scenario", range(1, 8))
def test_the_papers_scenarios_are_recovered_when_signals_are_strong(scenario):
    simulation = cq.simulate(f"npars{scenario}", 3000, effect=1.2)
    edges = cq.npars(simulation.study, k2=1, permutations=0, bootstraps=0).edges
    assert simulation.score(edges).f1 == simulation.score_nodes(edges).f1 == 1


def test_realistic_variants():
    simulation = cq.simulate(
        "two_path", 2000, heavy_tails=True, missing=0.1, families=200, ancestry_groups=2
    )
    assert simulation.expression.isna().mean(axis=None) == pytest.approx(0.1, abs=0.01)
    assert simulation.expression.iloc[:, 20:].kurt().median() > 2
    for column, lowest in (("family", 0.4), ("ancestry", 0.03)):
        means = simulation.genotypes.groupby(simulation.covariates[column]).transform("mean")
        assert (means.var() / simulation.genotypes.var()).mean() > lowest


def test_area_under_the_log_dose_curve(command, tmp_path):
    doses = [10, 0.1, 1, 100]
    curve, logs = np.array([30.0, 95, 80, 5]), np.log(sorted(doses))
    table = pd.DataFrame([curve] * 3, ["whole", "gap", "sparse"], [f"{dose} nM" for dose in doses])
    table.iloc[1, 1] = table.iloc[2, :3] = np.nan
    first = np.polyval(np.polyfit(logs[1:], [80, 30, 5], 1), logs[0])
    expected = [scipy.integrate.trapezoid([start, 80, 30, 5], logs) for start in (95, first)]
    np.testing.assert_allclose(cq.dose_response_area(table), [*expected, np.nan])
    table.set_axis(list("abcd"), axis=1).to_csv(tmp_path / "doses.csv")
    printed = command(
        "dose-response", "--responses", tmp_path / "doses.csv", "--doses", "10,0.1,1,100"
    )
    assert float(printed.stdout.splitlines()[1].split(",")[1]) == pytest.approx(expected[0])
    for names in (
        ["1nM", "10nM", "1uM", "10uM"],
        ["dose1", "dose2", "dose3", "dose4"],
        [0, 1, 2, 4],
    ):
        with pytest.raises(cq.InputError, match="dose"):
            cq.dose_response_area(table.set_axis(names, axis=1))
