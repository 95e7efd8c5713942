import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.execution import runtime
from support.assertions import assert_same_tables
from support.studies import from_folder

METHODS = ["posterior", "likelihood", "ial", "sml"]
PAIR = ["source", "target"]


@pytest.fixture(scope="module")
def simulation():
    return cq.simulate("ial", 150, genes=12, edges_per_gene=1.5, noise_variance=0.05, seed=3)


def frames_of(simulation):
    return {"genotypes": simulation.genotypes.copy(), "expression": simulation.expression.copy()}


@pytest.mark.parametrize(
    ("method", "given", "published"),
    [
        ("ial", True, False),
        ("ial", False, False),
        ("sml", True, False),
        ("sml", True, True),
        ("sml", False, False),
    ],
)
def test_recovers_the_papers_networks(method, given, published):
    scores = []
    for seed in range(9):
        simulation = cq.simulate(
            "ial", 100 + 50 * seed, genes=20, edges_per_gene=1 + seed % 3, seed=seed
        )
        eqtls = simulation.eqtls if given else None
        edges = cq.network(simulation.study, method, eqtls, as_published=published).edges
        gene, eqtl = simulation.score(edges, "gene"), simulation.score(edges, "eqtl")
        scores.append((1 - gene.tpr, gene.fdr, 1 - eqtl.tpr, eqtl.fdr))
    assert np.mean(scores, axis=0).max() <= (0.05 if given else 0.1)


@pytest.mark.parametrize("method", METHODS)
def test_weights_are_in_the_inputs_units(method, simulation):
    edges = cq.network(simulation.study, method, simulation.eqtls).edges
    both = simulation.edges.merge(edges, on=[*PAIR, "kind"])
    assert len(both) == len(simulation.edges)
    assert (both["weight_y"] - both["weight_x"]).abs().quantile(0.9) < 0.1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", [0.01, 1])
def test_units_threads_and_order_change_no_edge(method, noise):
    simulation = cq.simulate("ial", 60, genes=15, edges_per_gene=1, noise_variance=noise)
    frames = frames_of(simulation)
    frames["genotypes"] = frames["genotypes"].assign(
        copy=lambda f: f["L1"], mirror=lambda f: 2 - f["L2"]
    )
    expected = cq.network(cq.Study(**frames), method, threads=1)
    assert_same_tables(cq.network(cq.Study(**frames), method, threads=3), expected)

    units = pd.Series(np.geomspace(1e-3, 1e4, 15), frames["expression"].columns)
    frames["expression"] = (frames["expression"] * units + 7).iloc[::-1, ::-1]
    edges = cq.network(cq.Study(**frames), method).edges
    factors = edges["target"].map(units) / edges["source"].map(units).fillna(1)
    pd.testing.assert_frame_equal(edges[PAIR], expected.edges[PAIR])
    np.testing.assert_allclose(edges["weight"] / factors, expected.edges["weight"], rtol=1e-4)


def test_sml_finds_a_feedback_loop(simulation):
    random, loop = np.random.default_rng(0), 0.7 * np.roll(np.eye(3), 1, axis=0)
    calls = simulation.genotypes.iloc[:, :3]
    values = np.linalg.solve(np.eye(3) - loop, (calls + random.normal(0, 0.2, calls.shape)).T)
    study = cq.Study(calls, pd.DataFrame(values.T, calls.index, ["E1", "E2", "E3"]))
    edges = cq.network(study, "sml", simulation.eqtls[:3]).edges.query("kind == 'gene'")
    assert edges[PAIR].to_numpy().tolist() == [["E3", "E1"], ["E1", "E2"], ["E2", "E3"]]
    np.testing.assert_allclose(edges["weight"], 0.7, atol=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_more_genes_and_snps_than_samples(method):
    simulation = cq.simulate("ial", 60, genes=80, edges_per_gene=1)
    assert simulation.score(cq.network(simulation.study, method).edges, "eqtl").tpr > 0.7


@pytest.mark.parametrize("method", METHODS)
def test_covariates_are_regressed_out(method, simulation):
    frames = frames_of(simulation)
    batch = pd.DataFrame({"batch": np.resize(["a", "b", "c"], 150)}, simulation.expression.index)
    expected = cq.network(cq.Study(**frames, covariates=batch), method)
    frames["expression"] = frames["expression"].add(9.0 * (batch["batch"] == "b"), axis=0)
    assert_same_tables(
        cq.network(cq.Study(**frames, covariates=batch), method), expected, exact=False
    )


@pytest.mark.parametrize("method", METHODS)
def test_missing_values_take_the_mean_and_are_counted(method, simulation):
    frames = {role: frame.astype(float) for role, frame in frames_of(simulation).items()}
    frames["genotypes"].iloc[:3, 0] = frames["expression"].iloc[:2, 1:3] = np.nan
    filled = cq.Study(**{role: frame.fillna(frame.mean()) for role, frame in frames.items()})
    frames["expression"].insert(0, "A_flat", 1.0)
    result = cq.network(cq.Study(**frames), method)
    pd.testing.assert_frame_equal(result.edges, cq.network(filled, method).edges, rtol=1e-4)
    assert "3 genotypes and 4 expression values" in result.summary()
    assert result.dropped.to_numpy().tolist() == [["gene", "A_flat", "constant"]]


def test_a_choice_of_genes_and_snps(simulation, tmp_path):
    genes, snps = ["E1", "E5", "E7", "E9"], ["L1", "L5", "L7", "L9", "L2"]
    (tmp_path / "genes.txt").write_text("gene\r\n" + "\r\n".join(genes[::-1]) + "\r\n\r\n")
    result = cq.network(simulation.study, "ial", genes=tmp_path / "genes.txt", snps=snps)
    part = cq.Study(simulation.genotypes[snps], simulation.expression[genes])
    assert_same_tables(result, cq.network(part, "ial"))
    given = cq.network(simulation.study, "ial", simulation.eqtls, genes=genes)
    assert "Used 4 of the 12 eQTLs given" in given.summary()


def annotated(simulation, marker_unit="bp"):
    """Each gene lies beside its own SNP, but E1 is far from any and E2 has no position."""
    place = {"chr": np.resize(["1", "2"], 12), marker_unit: np.arange(12) * 10**6}
    markers = pd.DataFrame(place, simulation.genotypes.columns).drop("L12")
    genes = pd.DataFrame(
        {
            "Chromosome": np.resize(["chr1", "Chr2"], 12),
            "Mb": np.r_[50, np.nan, np.arange(2, 12) + 0.1],
        },
        simulation.expression.columns,
    )
    return cq.Study(**frames_of(simulation), markers=markers, genes=genes)


@pytest.mark.parametrize("method", METHODS)
def test_a_cis_window_limits_the_eqtls(method, simulation):
    result = cq.network(annotated(simulation), method, cis_window=2e5)
    eqtls = result.edges.query("kind == 'eqtl'")
    assert sorted(eqtls[PAIR].to_numpy().tolist()) == sorted(
        [f"L{i}", f"E{i}"] for i in range(3, 12)
    )
    assert result.dropped.to_numpy().tolist() == [["snp", "L12", "without a position"]]
    assert "no SNP in the cis window: 3 genes" in result.summary()
    with pytest.raises(cq.InputError, match="markers' is cM"):
        cq.network(annotated(simulation, "cM"), method, cis_window=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eqtls": pd.DataFrame({"snp": ["rs9", "L1"], "gene": ["E1", "Nnt"]})}, "'rs9'.*'Nnt'"),
        ({"eqtls": pd.DataFrame({"a": ["L1"], "b": ["E1"]})}, "called 'snp'"),
        ({"genes": ["E1", "E99"]}, "not in the study: 'E99'"),
        ({"snps": []}, "empty"),
        ({"cis_window": 1000}, "needs chromosomes and positions"),
        ({"folds": 80}, "80 folds"),
        ({"alpha": -1}, "alpha"),
        ({"method": "lasso"}, "method must be"),
    ],
)
def test_bad_arguments_name_their_cause(options, message, simulation):
    with pytest.raises(cq.InputError, match=message):
        cq.network(simulation.study, **{"method": "ial"} | options)


def test_too_many_genes_are_refused(simulation):
    wide = pd.DataFrame(np.zeros((150, 5001)), simulation.genotypes.index)
    with pytest.raises(cq.InputError, match="at most 5,000 genes"):
        cq.network(cq.Study(simulation.genotypes, wide), "sml")


def test_ial_settings_take_effect():
    study = cq.simulate("ial", 100, genes=20, noise_variance=1).study
    expected = cq.network(study, "ial").edges
    for setting in ({"alpha": 0.5}, {"beta": 3}, {"folds": 3}, {"candidates": 1}, {"seed": 1}):
        assert not cq.network(study, "ial", **setting).edges.equals(expected), setting


@pytest.mark.parametrize("method", ["ial", "sml"])
def test_failure_to_converge_is_reported(method, simulation, monkeypatch):
    monkeypatch.setattr(runtime, "MOST_SWEEPS", 2)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        result = cq.network(simulation.study, method)
    assert "did not converge" in result.summary()


def test_simulate_and_network_on_the_command_line(command, tmp_path):
    simulated = ["simulate", "--scenario", "ial", "--genes", 8, "--samples", 100, "-o", tmp_path]
    assert command(*simulated).returncode == 0
    assert command(*simulated).returncode == 2
    files = [f"--{role}={tmp_path / role}.csv" for role in ("genotypes", "expression", "eqtls")]
    options = ["--method", "sml", "--select-genes", "E1,E2,E3,E4", "-o", tmp_path / "out"]
    done = command("network", *files, *options)
    assert done.returncode == 0, done.stderr
    simulation, loaded = cq.simulate("ial", 100, genes=8), cq.load(tmp_path / "out")
    expected = cq.network(simulation.study, "sml", simulation.eqtls, genes=["E1", "E2", "E3", "E4"])
    assert_same_tables(loaded, expected, exact=False)
    assert done.stdout == loaded.summary() + "\n"


@pytest.mark.parametrize("method", METHODS)
def test_yeast_eqtls_are_often_on_their_genes_chromosome(method, data):
    study = from_folder(data / "yeast_smith2008", "markers", "genes")
    edges = cq.network(study, method, genes=study.expression.var().nlargest(40).index).edges
    eqtls = edges.query("kind == 'eqtl'")
    places = (study.markers.loc[eqtls["source"]], study.genes.loc[eqtls["target"]])
    assert np.equal(*(place["chromosome"].to_numpy() for place in places)).mean() > 0.4


@pytest.mark.parametrize("method", ["likelihood", "ial", "sml"])
def test_a_pair_of_genes_is_listed_twice_only_as_feedback(method):
    study = cq.simulate("ial", genes=15, samples=110, noise_variance=1, seed=1).study
    edges = cq.network(study, method).edges.query("kind == 'gene'")
    pairs = edges[["source", "target"]].apply(frozenset, axis=1)
    assert len(edges) > 5
    assert edges.loc[pairs.duplicated(keep=False), "directed"].all()
