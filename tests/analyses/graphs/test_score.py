import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.formats.model_string import format_model, parse_model
from causeqtl_r import deal_scores
from causeqtl_r.session import robjects
from reference import deal_cases
from reference.graphs import Scorer


@pytest.fixture(scope="module")
def table():
    return deal_cases.table()


@pytest.fixture(scope="module")
def stored():
    return pd.read_csv(deal_cases.STORED / "deal_scores.csv.gz").groupby("case")


def test_the_stored_cases_cover_every_graph(stored):
    assert stored.size()[["triplet", "five nodes"]].tolist() == [12, 4800]


@pytest.mark.parametrize("name", deal_cases.CASES)
def test_equals_stored_deal_scores(name, table, stored):
    case = stored.get_group(name)
    ours = [cq.score(table, model, *deal_cases.CASES[name][2:]) for model in case["model"]]
    np.testing.assert_allclose(ours, case["deal"], rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", deal_cases.CASES)
def test_stored_scores_are_deals(name, stored, deal):
    live = deal_cases.live_scores(name)
    np.testing.assert_allclose(live, stored.get_group(name)["deal"], rtol=0, atol=1e-9)


def deal_dataset(name):
    r = robjects().r
    frame = r(f'get(utils::data("{name}", package = "deal"))')
    return pd.DataFrame(
        {
            label: pd.Categorical(list(column)) if r["is.factor"](column)[0] else list(column)
            for label, column in zip(frame.names, frame, strict=True)
        }
    )


def random_graph(random, table):
    discrete = list(random.permutation(table.select_dtypes("category").columns))
    order = discrete + list(random.permutation(table.columns.difference(discrete)))
    return {node: [p for p in order[:i] if random.random() < 0.4] for i, node in enumerate(order)}


@pytest.mark.parametrize("name", ["ksl", "rats"])
@pytest.mark.parametrize("prior", [(None, "bottcher"), (100, "heckerman")])
def test_equals_deal_on_its_own_data(name, prior, deal):
    table, random = deal_dataset(name), np.random.default_rng(0)
    models = [format_model(random_graph(random, table)) for _ in range(6)]
    ours = [cq.score(table, model, *prior) for model in models]
    np.testing.assert_allclose(ours, deal_scores(table, models, *prior), rtol=0, atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_npars_prior_follows_the_formulas(seed, table):
    table = table.drop(columns=["unused"])
    graph = random_graph(np.random.default_rng(seed), table)
    expected = Scorer(table, table.select_dtypes("category").columns)(graph)
    assert cq.score(table, format_model(graph), phi_prior="npars") == pytest.approx(
        expected, abs=1e-9
    )


def test_a_large_mean_or_prior_costs_no_digits(table):
    model = "[L1][E1|L1][D|E1]"
    shifted = table.assign(E1=table["E1"] + 1e6)
    assert cq.score(shifted, model) == pytest.approx(cq.score(table, model), abs=1e-7)
    assert cq.score(table, model, 1e14) == pytest.approx(cq.score(table, model, 1e12), abs=1e-7)


def test_text_and_boolean_columns_are_discrete(table):
    model, two = "[two][D|two]", table["two"].astype(int)
    for column in (two.astype(str), two > 0):
        assert cq.score(table.assign(two=column), model) == cq.score(table, model)


def test_any_name_survives_a_model_string():
    names = ["1:12345:A:G", "a|b", "[x]", "HLA-DRB1", "50%", "a%7Cb", "with space"]
    graph = {name: names[:i] for i, name in enumerate(names)}
    assert parse_model(format_model(graph), names) == graph


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("L1 -> D", {}, "not of the form"),
        ("[L1][e1|L1]", {}, "Did you mean 'E1'"),
        ("[D|E1]", {}, "no bracket for 'E1'"),
        ("[D][D]", {}, "twice"),
        ("[D|E1][E1|D]", {}, "cycle"),
        ("[D][L1|D]", {}, "continuous parent"),
        ("[L1][D]", {"imaginary_size": 3}, "above 3"),
        ("[L1][D]", {"phi_prior": "heckerman"}, "above 6"),
        ("[L1][D]", {"phi_prior": "flat"}, "one of bottcher"),
    ],
)
def test_refuses_a_bad_model(model, options, message, table):
    with pytest.raises(cq.InputError, match=message):
        cq.score(table, model, **options)


@pytest.mark.parametrize(("value", "message"), [(1.5, "constant"), (np.inf, "infinite")])
def test_refuses_a_bad_column(value, message, table):
    with pytest.raises(cq.InputError, match=message):
        cq.score(table.assign(D=value), "[L1][D|L1]")
