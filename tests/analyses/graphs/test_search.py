import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.formats.model_string import format_model, parse_model
from reference import deal_cases
from reference.graphs import Scorer, all_graphs, edge_set
from support.assertions import assert_saved

DISCRETE, CONTINUOUS = ("L1", "two"), ("E1", "E2", "D")
CONSTRAINTS = [
    {},
    {"banned": [("E1", "D"), ("D", "E1"), ("L1", "E1")]},
    {"required": [("D", "E2"), ("two", "L1")], "banned": [("two", "D")]},
]


@pytest.fixture(scope="module")
def table():
    return deal_cases.table()[[*CONTINUOUS, *DISCRETE]]


@pytest.fixture(scope="module")
def scored(table):
    scorer = Scorer(table, DISCRETE)
    return [(scorer(graph), edge_set(graph)) for graph in all_graphs(DISCRETE, CONTINUOUS)]


@pytest.mark.parametrize("method", ["exact", "greedy", "exhaustive"])
@pytest.mark.parametrize("constraints", CONSTRAINTS)
def test_equals_enumeration(method, constraints, table, scored):
    banned, required = (set(constraints.get(key, ())) for key in ("banned", "required"))
    legal = [(score, edges) for score, edges in scored if required <= edges and not banned & edges]
    scores = sorted((score for score, _ in legal), reverse=True)
    result = cq.search(table, method, **constraints)
    np.testing.assert_allclose(result.networks["score"], scores[: len(result.networks)], atol=1e-8)
    assert cq.score(table, result.model) == pytest.approx(result.score)

    tied = [edges for score, edges in legal if score > scores[0] - 1e-8]
    found = result.graph()[1]
    pairs = list(zip(found["source"], found["target"], strict=True))
    assert set(pairs) in tied
    assert list(found["directed"]) == [all(pair in edges for edges in tied) for pair in pairs]
    if method == "exhaustive":
        assert (len(result.networks), result.run["counts"]["graphs"]) == (100, len(legal))


def planted(seed, discrete, continuous, samples=300):
    random, columns, parents = np.random.default_rng(seed), {}, {}
    for i in range(discrete):
        columns[f"L{i}"], parents[f"L{i}"] = random.binomial(2, 0.5, samples), []
    for i in range(continuous):
        parents[f"E{i}"] = list(random.choice(list(columns), 2, replace=False))
        columns[f"E{i}"] = sum(columns[p] for p in parents[f"E{i}"]) + random.normal(size=samples)
    return pd.DataFrame(columns).astype({f"L{i}": "category" for i in range(discrete)}), parents


@pytest.mark.parametrize("seed", range(3))
def test_nothing_beats_the_exact_search_on_15_variables(seed):
    table, truth = planted(seed, 3, 12)
    best = cq.search(table, phi_prior="npars")
    assert best.score >= cq.score(table, format_model(truth), phi_prior="npars") - 1e-8
    climbs = [cq.search(table, "greedy", restarts=r, phi_prior="npars").score for r in (0, 300)]
    assert climbs[0] <= climbs[1] <= best.score + 1e-8
    assert climbs[1] > best.score - 10


def test_hill_climbing_takes_64_columns_and_can_stop_early():
    table, _ = planted(0, 2, 62, samples=100)
    assert len(parse_model(cq.search(table, "greedy", restarts=0).model, list(table))) == 64
    edges = cq.search(table, "greedy", max_nodes=5, restarts=0).edges
    assert len({*edges["source"], *edges["target"]}) == 5


def test_incomplete_rows_are_listed_and_the_result_saves(tmp_path):
    table = deal_cases.table()[["L1", "gaps", "D"]]
    result = cq.search(table, "exhaustive")
    assert len(result.dropped) == table["gaps"].isna().sum() > 0
    result.save(tmp_path)
    assert_saved(tmp_path, result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"banned": [("E1", "X")]}, "'X', no column"),
        ({"banned": ["E1", "D"]}, "pairs"),
        ({"required": [("D", "L1")]}, "continuous parent"),
        ({"required": [("D", "E1"), ("E1", "D")]}, "cycle"),
        ({"required": [("D", "E1")], "banned": [("D", "E1")]}, "both banned and required"),
        ({"max_nodes": 3}, "greedy"),
    ],
)
def test_bad_constraints_name_their_cause(options, message, table):
    with pytest.raises(cq.InputError, match=message):
        cq.search(table, **options)


def test_too_many_columns_are_refused():
    with pytest.raises(cq.InputError, match="1 to 20 columns"):
        cq.search(planted(0, 2, 19)[0])


def test_never_scores_below_deals_autosearch(deal):
    from rpy2 import robjects

    score, path = robjects.r(
        """local({
          data(ksl, package = "deal", envir = environment())
          ksl <- ksl[1:300, c("FEV", "Kol", "Hyp", "logBMI", "Smok", "Sex")]
          write.csv(ksl, path <- tempfile(), row.names = FALSE)
          capture.output({
            prior <- deal::jointprior(network <- deal::network(ksl))
            network <- deal::getnetwork(deal::learn(network, ksl, prior))
            found <- deal::getnetwork(deal::autosearch(network, ksl, prior, trace = FALSE))
          })
          c(format(deal::getnetwork(deal::learn(found, ksl, prior))$score, digits = 15), path)
        })"""
    )
    table = pd.read_csv(path).astype({"Smok": "category", "Sex": "category"})
    for method in ("exact", "greedy"):
        assert -1e-6 <= cq.search(table, method).score - float(score) < 10
