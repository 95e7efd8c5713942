import itertools
import math

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl import _core
from causeqtl.analyses.network import posterior, snps
from causeqtl.simulation.truth import labelled
from support.assertions import assert_same_tables
from support.studies import from_folder

PAIR = ["source", "target"]
FEW = {"chains": 6, "rounds": 16}


def pairs(table):
    return [*zip(table["source"], table["target"], strict=True)]


def enumerated(table, genes):
    """Each gene edge's probability, from the score of every acyclic network."""
    n, snp_count, fits = len(table) - 1, table.shape[1] - len(genes), {}
    for gene in genes:
        others = table.columns.drop(gene)
        for size in range(len(others) + 1):
            for parents in itertools.combinations(others, size):
                design = np.c_[np.ones(len(table)), table[list(parents)]]
                rss = np.linalg.lstsq(design, table[gene], rcond=None)[1][0]
                fits.setdefault(gene, {})[parents] = -n / 2 * np.log(rss) - size / 2 * np.log(n)
    scores = {}
    for order in itertools.permutations(genes):
        allowed = [
            [parents for parents in fits[gene] if not {*parents} & {*order[place:]}]
            for place, gene in enumerate(order)
        ]
        for families in itertools.product(*allowed):
            edges = frozenset((p, g) for g, own in zip(order, families, strict=True) for p in own)
            score = sum(fits[gene][own] for gene, own in zip(order, families, strict=True))
            for source in table:
                targets, is_snp = sum(p == source for p, _ in edges), source not in genes
                room = len(genes) - 1 + is_snp
                score -= 2 * np.log(1 + targets) + np.log(math.comb(room, targets))
                score -= np.log(max(snp_count / len(genes), 1)) * (is_snp and targets > 0)
            scores[edges] = score
    weights = np.exp(np.array([*scores.values()]) - max(scores.values()))
    return {
        pair: weights[[pair in edges for edges in scores]].sum() / weights.sum()
        for pair in itertools.permutations(genes, 2)
    }


@pytest.mark.parametrize("seed", range(4))
def test_probabilities_equal_a_sum_over_every_network(seed):
    random = np.random.default_rng(seed)
    calls, genes = random.binomial(2, 0.5, (60, 2)), random.normal(size=(60, 3))
    genes[:, 0] += 0.6 * calls[:, 0]
    genes[:, 1] += 0.5 * genes[:, 0] + 0.3 * calls[:, 1]
    genes[:, 2] += 0.4 * genes[:, 1] + 0.2 * genes[:, 0]
    calls, genes = labelled(calls, "L"), labelled(genes, "E")
    options = {"transform": "none", "drop_duplicates": False, "chains": 4, "rounds": 6000}
    found = cq.network(cq.Study(calls, genes), **options).candidates.set_index(PAIR)["probability"]
    for pair, expected in enumerated(calls.join(genes), list(genes)).items():
        assert found.get(pair, 0) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    "design",
    [
        {"scenario": "ial", "noise_variance": 1, "edges_per_gene": 3},
        {"scenario": "ial", "samples": 100},
        {"scenario": "network", "genes": 80, "factors": 2},
    ],
)
def test_recovers_linear_networks(design):
    truth = cq.simulate(**design)
    edges = cq.network(truth.study, chains=8).edges
    for kind in ("gene", "eqtl"):
        assert truth.score(edges, kind).tpr >= 0.93 and truth.score(edges, kind).fdr <= 0.05
    both = truth.edges.merge(edges, on=PAIR)
    errors = (both["weight_y"] - both["weight_x"]) / both["standard_error"]
    assert 0.7 < errors.std() < 1.4 and edges["probability"].between(0.5, 1).all()


def test_a_nonlinear_network_is_found_far_better_than_by_one_fit(nonlinear):
    truth = set(pairs(nonlinear.edges.query("kind == 'gene'")))
    result = cq.network(nonlinear.study, chains=12)
    true = np.array([pair in truth for pair in pairs(result.candidates)])
    best = pairs(cq.network(nonlinear.study, "likelihood").edges.query("kind == 'gene'"))
    assert true[: len(best)].sum() > 1.5 * len(truth.intersection(best))
    stated = result.candidates["probability"]
    for chosen in (stated < 0.2, stated > 0.8):
        assert true[chosen].mean() == pytest.approx(stated[chosen].mean(), abs=0.15)
    assert stated.min() > 0.01 and "chains agree on" in result.summary()


def test_threads_and_vector_paths_change_nothing(monkeypatch):
    study = cq.simulate("nonlinear", 75, genes=70, missing=0.02).study
    expected = cq.network(study, threads=1, factors=0, **FEW)
    for path in _core.vector_paths():
        monkeypatch.setenv("CAUSEQTL_VECTOR_PATH", path)
        assert_same_tables(cq.network(study, threads=4, factors=0, **FEW), expected)
    assert not cq.network(study, seed=1, factors=0, **FEW).candidates.equals(expected.candidates)


@pytest.mark.parametrize("method", ["posterior", "likelihood", "ial", "sml"])
def test_names_and_order_change_nothing_on_real_data(method, data):
    yeast, random = from_folder(data / "yeast_smith2008"), np.random.default_rng(0)
    calls = yeast.genotypes.iloc[:, ::40].T.drop_duplicates().T
    genes = yeast.expression.iloc[:, : 150 if method in ("posterior", "likelihood") else 30]
    names = [*calls.index, *calls, *genes]
    renamed = {
        name: f"n{number}"
        for name, number in zip(names, random.permutation(len(names)), strict=True)
    }
    options = FEW if method == "posterior" else {}
    expected = cq.network(cq.Study(calls, genes), method, **options).edges
    tables = (t.rename(index=renamed, columns=renamed).iloc[::-1, ::-1] for t in (calls, genes))
    edges = cq.network(cq.Study(*tables), method, **options).edges
    edges[PAIR] = edges[PAIR].map({new: old for old, new in renamed.items()}.get)
    edges = edges.sort_values(["kind", "target", "source"], ignore_index=True)
    assert (expected["kind"] == "gene").sum() > 5
    pd.testing.assert_frame_equal(edges, expected, check_dtype=False, rtol=1e-4)


@pytest.mark.parametrize("method", ["posterior", "likelihood", "ial", "sml"])
def test_edges_that_the_data_cannot_direct_say_so(method):
    random = np.random.default_rng(0)
    calls, genes = random.binomial(2, 0.5, (500, 3)), random.normal(size=(500, 7))
    genes[:, 1] += genes[:, 0]
    genes[:, 2] += calls[:, 0]
    genes[:, 3] += genes[:, 2]
    genes[:, 6] += genes[:, 4] + genes[:, 5]
    edges = cq.network(cq.Study(labelled(calls, "L"), labelled(genes, "E")), method).edges
    directed = set(pairs(edges[edges["directed"] & (edges["kind"] == "gene")]))
    true = {("E3", "E4"), ("E5", "E7"), ("E6", "E7")}
    assert directed <= true and (directed == true or method in ("ial", "sml"))
    assert {"E1", "E2"} in map(set, pairs(edges))


@pytest.mark.parametrize("method", ["posterior", "likelihood"])
def test_independent_genes_as_raw_counts_get_no_network(method):
    random = np.random.default_rng(0)
    depths, levels = random.normal(0, 0.5, (200, 1)), random.normal(0, 0.6, (200, 100))
    counts = random.poisson(np.exp(random.uniform(2, 7, 100) + levels + depths))
    study = cq.Study(labelled(random.binomial(2, 0.3, (200, 50)), "L"), labelled(counts, "E"))
    result = cq.network(study, method)
    assert len(result.edges) <= 5 and "rank-normalised" in result.summary()
    assert "rank" not in cq.network(cq.simulate("ial", genes=5).study, method).summary()


def test_a_killed_run_resumes_with_the_chains_that_were_done(tmp_path, monkeypatch):
    study, original, started = cq.simulate("ial", genes=12).study, posterior.run_chains, []
    expected = cq.network(study, **FEW)

    def run_chains(problem, numbers, *rest):
        started.extend(numbers)
        if len(started) == 4:
            raise SystemExit
        return original(problem, numbers, *rest)

    monkeypatch.setattr("causeqtl.execution.checkpoint.WORK_PER_WRITE", 0)
    monkeypatch.setattr(posterior, "run_chains", run_chains)
    with pytest.raises(SystemExit):
        cq.network(study, output=tmp_path, threads=1, **FEW)
    assert_same_tables(cq.network(study, output=tmp_path, threads=2, **FEW), expected)
    assert started == [0, 1, 2, 3, 3, 4, 5]
    assert_same_tables(cq.load(tmp_path), expected, exact=False)


def test_many_snps_are_screened_and_only_a_few_held(monkeypatch):
    truth, original, held = cq.simulate("network", genes=40), posterior.Problem.of, []
    noise = labelled(np.random.default_rng(0).binomial(2, 0.3, (500, 3000)), "N")
    monkeypatch.setattr(snps, "ALL_HELD", 1000)
    monkeypatch.setattr("causeqtl.data.loci.CALLS_PER_BLOCK", 200_000)
    monkeypatch.setattr(posterior.Problem, "of", lambda s: held.append(s.snps.ids) or original(s))
    result = cq.network(cq.Study(noise.join(truth.genotypes), truth.expression), chains=8)
    assert len(held[0]) <= 3 * 40 and result.run["counts"]["snps"] == 3200
    assert truth.score(result.edges, "gene").f1 > 0.9 < truth.score(result.edges, "eqtl").f1


def test_snps_in_ld_share_one_eqtl():
    random = np.random.default_rng(0)
    calls = random.binomial(2, 0.5, (200, 2))[:, [0, 0, 0, 1]]
    genes = random.normal(size=(200, 2)) + calls[:, [0]] * [1, 0]
    study = cq.Study(labelled(calls, "L"), labelled(genes, "E"))
    (edge,) = cq.network(study, drop_duplicates=False).edges.itertuples()
    assert edge.source in ("L1", "L2", "L3") and edge.probability > 0.99


def test_settings_of_other_methods_are_refused():
    study = cq.simulate("ial", genes=5).study
    for options in ({"feedback": True}, {"method": "likelihood", "chains": 3}):
        with pytest.raises(cq.InputError, match="would ignore"):
            cq.network(study, **options)
    with pytest.raises(cq.InputError, match="posterior"):
        _ = cq.network(study, "likelihood").candidates


def test_factors_are_estimated_until_no_hub_stands_in_for_one():
    truth = cq.simulate("network", factors=5, seed=1001)  # one that settles slowly
    assert truth.score(cq.network(truth.study, "likelihood").edges, "gene").fdr < 0.03
