"""eQTLs, hotspots and their drivers."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

import causeqtl as cq
from causeqtl.analyses.hotspots import mapping
from causeqtl.analyses.hotspots.peaks import HotspotSearch
from causeqtl.simulation.truth import labelled
from support.assertions import assert_same_tables, assert_saved
from support.mice import AT, PLACES, Mice
from support.studies import from_folder


def cross(seed, effect=0.0, direct=False, modules=0.0):
    """E1 has a local eQTL at L1. That, or E1, changes E21 to E50."""
    random = np.random.default_rng(seed)
    calls = random.binomial(2, 0.4, (150, 40)) * 1.0
    genes = random.normal(size=(150, 100)) + modules * random.normal(size=(150, 1))
    genes[:, 0] += 1.5 * calls[:, 0]
    source = 1.5 * calls[:, :1] if direct else genes[:, :1]
    genes[:, 20:50] += effect * source * random.choice([-1, 1], 30)
    genotypes, expression = labelled(calls, "L"), labelled(genes, "E")
    markers = pd.DataFrame(
        {"chr": np.arange(40) // 10, "Mb": np.arange(40) % 10}, genotypes.columns
    )
    places = pd.DataFrame(
        {"chr": np.arange(100) // 20, "Mb": np.arange(100) % 10}, expression.columns
    )
    return {"genotypes": genotypes, "expression": expression, "markers": markers, "genes": places}


FRAMES = cross(0, 0.6)


def run(frames, **options):
    return cq.hotspots(cq.Study(**frames), permutations=99, **options)


@pytest.fixture(scope="module")
def found():
    return run(FRAMES, transform="none")


def test_lods_and_effects_equal_least_squares(found):
    lods = pd.DataFrame(
        np.corrcoef(FRAMES["genotypes"].T, FRAMES["expression"].T)[:40, 40:],
        FRAMES["genotypes"].columns,
        FRAMES["expression"].columns,
    ).map(lambda r: -75 * np.log10(1 - r * r))
    for row in found.eqtls.itertuples():
        peer = linregress(FRAMES["genotypes"][row.snp], FRAMES["expression"][row.gene])
        assert (row.lod, row.effect) == pytest.approx((lods.loc[row.snp, row.gene], peer.slope))
    distant = lods.loc["L1", "E21":]
    assert set(found.targets["gene"]) == set(distant.index[distant >= 3])
    assert found.eqtls.iloc[0][["snp", "gene", "kind"]].tolist() == ["L1", "E1", "local"]
    assert (found.eqtls.query("snp == 'L1'")["kind"] == "distant").sum() == 30


@pytest.mark.usefixtures("toy_genome_is_whole")
def test_a_driver_stands_out_and_a_bystander_does_not():
    def chances(direct):
        results = [run(cross(seed, 0.6, direct)) for seed in range(6)]
        assert all(result.hotspots["snp"][0] == "L1" for result in results)
        return [result.drivers.query("gene == 'E1'")["probability"].iloc[0] for result in results]

    # The bystander's eQTL is so strong that it could be switched off, which no slope would show.
    assert min(chances(direct=False)) > 0.9 and max(chances(direct=True)) < 0.5


def test_a_called_driver_stands_between_the_snp_and_the_targets():
    result = run(cross(4, 0.3))
    assert "The gene is E1" in result.summary()
    assert result.edges["source"].value_counts().to_dict() == {"E1": len(result.targets), "L1": 1}


def test_co_expression_makes_no_hotspot_and_few_false_eqtls():
    results = [run(cross(seed, modules=2), threads=1) for seed in range(50)]
    assert sum(len(result.hotspots) > 0 for result in results) <= 5
    assert sum((result.eqtls["kind"] == "distant").any() for result in results) <= 10


def test_two_hotspots_on_one_chromosome_are_told_apart():
    calls, genes = FRAMES["genotypes"].copy(), FRAMES["expression"].copy()
    calls["L2"] = calls["L1"].where(np.arange(150) % 10 > 0, calls["L2"])  # an echo
    genes.loc[:, "E61":"E70"] += 1.5 * calls[["L8"]].to_numpy()
    assert list(run(FRAMES | {"genotypes": calls, "expression": genes}).hotspots["snp"]) == [
        "L1",
        "L8",
    ]


def test_threads_and_blocks_change_nothing(found, monkeypatch):
    monkeypatch.setattr(mapping, "SNPS_PER_TASK", 3)
    assert_same_tables(run(FRAMES, transform="none", threads=1), found, exact=False)


def test_missing_values_covariates_and_kinship():
    random, genes = np.random.default_rng(1), FRAMES["expression"]
    batch = pd.DataFrame({"batch": np.arange(150) % 3}, genes.index)
    frames = {
        "genotypes": FRAMES["genotypes"].mask(random.random((150, 40)) < 0.03),
        "expression": (genes + 3 * batch.to_numpy()).mask(random.random(genes.shape) < 0.05),
        "markers": FRAMES["markers"].iloc[:-1],
        "genes": FRAMES["genes"].iloc[:-1],
    }
    result = run(frames | {"covariates": batch}, kinship=True)
    assert list(result.hotspots["snp"]) == ["L1"] and result.drivers["gene"][0] == "E1"
    assert result.eqtls["effect"][0] == pytest.approx(1.5, abs=0.3)
    assert "Shuffles stay within batch" in result.summary() and list(result.dropped["id"]) == [
        "L40"
    ]


@pytest.mark.parametrize("effect", [0, 0.6])
def test_it_is_saved_drawn_and_exported(effect, tmp_path):
    result = run(cross(0, effect), output=tmp_path)
    assert_saved(tmp_path, result)
    loaded = cq.load(tmp_path)
    loaded.report(tmp_path / "report.html")
    assert [text.get_text()[:5] for text in loaded.plot().axes[0].texts] == ["1: E1"] * (effect > 0)
    assert loaded.to_networkx().has_node("E21") == (effect > 0)


def test_the_figure_names_no_gene_that_is_probably_wrong():
    result = run(cross(0, 0.6))
    result.drivers["p_causal"] *= 0.4
    result.hotspots["shortlist"] = 7
    assert [text.get_text() for text in result.plot().axes[0].texts] == ["1: one of 7"]


def test_it_needs_positions():
    with pytest.raises(cq.InputError, match="needs chromosomes and positions"):
        cq.hotspots(cq.Study(FRAMES["genotypes"], FRAMES["expression"]))


def test_yeasts_known_drivers_rank_first_or_second(data):
    result = cq.hotspots(from_folder(data / "yeast_smith2008", "markers", "genes"), permutations=99)
    assert {"AMN1", "HAP1", "GPA1"} <= set(result.drivers.groupby("hotspot").head(2)["symbol"])
    # LEU2 and the mating type are linked, but each has targets of its own.
    places = result.hotspots.query("chromosome == '3'")["position"]
    assert sorted(places) == pytest.approx([92_000, 200_000], abs=15_000)


def test_the_command_gives_the_same(found, command, tmp_path):
    for role, frame in FRAMES.items():
        frame.to_csv(tmp_path / f"{role}.csv")
    files = [word for role in FRAMES for word in (f"--{role}", tmp_path / f"{role}.csv")]
    command("hotspots", *files, "--permutations", 99, "--transform", "none", "-o", tmp_path / "out")
    assert_same_tables(cq.load(tmp_path / "out"), found, exact=False)


def test_a_killed_run_resumes(found, tmp_path, monkeypatch):
    scanned, real = [], mapping.shuffle_block

    def dying(shared, values, first, *rest):
        scanned.append(first)
        if scanned == [0, 10, 20]:
            raise MemoryError
        return real(shared, values, first, *rest)

    monkeypatch.setattr(mapping, "shuffle_block", dying)
    with pytest.raises(MemoryError):
        run(FRAMES, transform="none", output=tmp_path)
    assert_same_tables(run(FRAMES, transform="none", output=tmp_path), found)
    assert scanned.count(0) == 1


def test_workers_give_the_same(found):
    from distributed import Client

    with Client(processes=False, n_workers=2, dashboard_address=None) as client:
        assert_same_tables(run(FRAMES, transform="none", client=client), found)


def test_a_gene_whose_curve_fits_a_stronger_hotspot_is_that_ones(monkeypatch):
    """A marker beside a hotspot can pass by the luck of the same targets."""
    mice = Mice.bred(0, 100)
    layer = mice.layer(mice.noise())
    distant = PLACES.index[PLACES["chromosome"] != "1"]
    layer[distant] += np.outer(mice.x, np.full(len(distant), 0.8))
    leads = [(AT, 0.01), (AT + 1, 0.01)]
    monkeypatch.setattr(HotspotSearch, "hotspots", lambda _: iter(leads))
    result = cq.hotspots(mice.study(layer, mice.noise()), permutations=99, hidden_factors=False)
    assert result.hotspots["snp"].tolist() == [f"m{AT}"] and len(result.targets) > 20
