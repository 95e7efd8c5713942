"""The posterior method reports a module whose regulator is not measured as having none known."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.assertions import assert_same_tables

SAMPLES = 400
GENES = 40
TARGETS = [f"E{number}" for number in range(2, 22)]
WEIGHTS = np.resize([0.6, -0.7, 0.8, -0.9], len(TARGETS))
OPTIONS = {"chains": 8, "rounds": 30}
UNKNOWN = "unknown regulator 1"


def module_study(is_measured):
    """E1 has the local eQTL L1, and regulates the TARGETS. The other genes are noise."""
    random = np.random.default_rng(0)
    calls = random.binomial(2, 0.5, (SAMPLES, GENES))
    levels = random.normal(size=(SAMPLES, GENES))
    levels[:, 0] += calls[:, 0]
    levels[:, 1 : 1 + len(TARGETS)] += np.outer(levels[:, 0], WEIGHTS)
    genotypes = labelled(calls, "L")
    expression = labelled(levels, "E")
    places = pd.DataFrame({"chr": np.arange(GENES) + 1, "bp": 1_000_000})
    return cq.Study(
        genotypes,
        expression if is_measured else expression.drop(columns="E1"),
        markers=places.set_axis(genotypes.columns),
        genes=places.set_axis(expression.columns),
    )


@pytest.fixture(scope="module")
def unmeasured():
    return cq.network(module_study(is_measured=False), threads=1, **OPTIONS)


def test_the_targets_of_an_unmeasured_gene_get_one_unknown_regulator(unmeasured):
    assert list(unmeasured.nodes.query("kind == 'unknown'")["node"]) == [UNKNOWN]
    assert unmeasured.edges.query("kind == 'gene'").empty
    assert list(unmeasured.edges.query("target == @UNKNOWN")["source"]) == ["L1"]
    weights = unmeasured.edges.query("source == @UNKNOWN").set_index("target")["weight"]
    assert set(weights.index) == set(TARGETS)
    # E1's standard deviation is the unit, and the sign of an unknown activity is arbitrary.
    oriented = weights[TARGETS].to_numpy() * np.sign(weights[TARGETS[0]])
    assert oriented == pytest.approx(WEIGHTS * np.sqrt(1.5), abs=0.2)


def test_a_measured_regulator_keeps_its_targets():
    result = cq.network(module_study(is_measured=True), **OPTIONS)
    assert set(result.edges.query("source == 'E1'")["target"]) == set(TARGETS)
    assert "unknown" not in set(result.nodes["kind"])


def test_unknown_regulators_are_in_every_output(unmeasured, tmp_path):
    assert "The regulator is unknown for 1 module, of up to 20 genes." in unmeasured.summary()
    unmeasured.report(tmp_path / "report.html")
    assert UNKNOWN in (tmp_path / "report.html").read_text()
    unmeasured.export(tmp_path / "network.graphml")
    assert nx.read_graphml(tmp_path / "network.graphml").out_degree(UNKNOWN) == len(TARGETS)


def test_threads_and_saving_change_no_unknown_regulator(unmeasured, tmp_path):
    study = module_study(is_measured=False)
    assert_same_tables(cq.network(study, threads=3, output=tmp_path, **OPTIONS), unmeasured)
    assert_same_tables(cq.load(tmp_path), unmeasured, exact=False)


def test_a_bootstrap_gives_no_share_to_the_edges_of_an_unknown_regulator():
    result = cq.network(module_study(is_measured=False), bootstraps=1, **OPTIONS)
    assert result.edges.query("kind == 'unknown'")["bootstrap"].isna().all()
    result.plot("neighbourhood")
