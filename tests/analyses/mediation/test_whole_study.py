"""All of a study's traits in one run: their loci, what they share, and one folder."""

import shutil
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.mediation import batches, gathering
from causeqtl.mapping import loci as mapping
from support.assertions import assert_same_tables, assert_saved
from support.breeding import on_a_map
from support.mice import MARKERS, PLACES, Mice, mediate
from support.paths import ROOT
from support.populations import POPULATIONS, plant
from support.studies import write_csvs

TARGETS = [f"g{number}" for number in range(30, 36)]


def transcriptome(seed=0):
    """g0 has a local eQTL and drives the TARGETS; g20 has a local eQTL, and g40 a distant one."""
    mice = Mice.bred(seed)
    genes = mice.layer(1.3 * mice.x + mice.noise())
    genes[TARGETS] += 0.6 * genes[["g0"]].to_numpy()
    genes["g20"] += 1.5 * mice.genotypes["m40"]
    genes["g40"] += mice.genotypes["m50"]
    genes.loc[genes.index[:5], "g31"] = np.nan
    return mice, {
        "genotypes": mice.genotypes,
        "expression": genes,
        "markers": MARKERS,
        "genes": PLACES,
    }


@pytest.fixture(scope="module")
def study():
    return cq.Study(**transcriptome()[1])


@pytest.fixture(scope="module")
def results(study):
    return mediate(study, every="expression", permutations=500)


def assert_as_alone(together, alone):
    assert len(alone.loci)
    assert together.run["counts"]["lod_threshold"] == alone.run["counts"]["lod_threshold"]
    for name in (
        "loci",
        "genes",
        "mediators",
        "credible_sets",
        "edges",
        "founder_effects",
        "dropped",
    ):
        pd.testing.assert_frame_equal(together.tables[name], alone.tables[name], obj=name)


def test_distant_loci_are_judged_and_local_ones_are_not(results):
    loci = results.loci.query("q_value <= 0.01").set_index("trait")
    assert set(loci.index[loci["local"]]) == {"g0", "g20"}
    assert list(loci.loc[TARGETS, "best_gene"]) == ["g0"] * len(TARGETS)
    assert results["g0"].genes.empty and "It is local" in results["g0"].summary()
    assert len(results) == 45 and "g44" in results and "g45" not in results


def test_loci_that_cannot_be_told_apart_are_one_group(results):
    strong = results.shared.query("lod > 6")
    assert set(strong.query("group == 1")["trait"]) == {"g0", *TARGETS}
    assert strong.query("group > 1")["group"].is_unique  # g20 and g40 lie 30 cM apart
    assert "traits (" in results.summary() and "The gene is g0" in results.summary()


@pytest.mark.parametrize("trait", ["g0", "g30", "g31", "g40"])
def test_a_trait_has_the_loci_and_genes_that_it_has_alone(study, results, trait):
    assert_as_alone(results[trait], mediate(study, phenotype=trait, permutations=500))


@pytest.mark.parametrize("name", ["outbred founders", "diverse panel", "F2, interaction with sex"])
def test_so_it_has_among_relatives_and_with_founders_or_further_terms(name):
    population = POPULATIONS[name](0)
    inputs, options = plant(population, 0, genes=35).inputs, population.design.for_mediate
    acting = population.variants[:, population.typed][:, [5, 45]]
    inputs["expression"].iloc[:, :2] += 1.3 * (acting / acting.std(axis=0)).sum(
        axis=1, keepdims=True
    )
    study = cq.Study(**inputs)
    results = mediate(study, every="expression", **options)
    for trait in ("g0", "g1"):
        assert_as_alone(results[trait], mediate(study, phenotype=trait, **options))


def test_a_local_qtl_is_judged_against_the_other_layers():
    mice = Mice.bred(0)
    rna = 1.3 * mice.x + mice.noise()
    layers = {"rna": mice.layer(rna), "protein": mice.layer(0.7 * rna + mice.noise())}
    results = mediate(mice.study(layers, mice.noise()), every="protein")
    assert results["g0"].loci[["local", "best_gene"]].values.tolist()[0] == [True, "g0"]
    assert set(results["g0"].mediators.query("locus == 1")["layer"]) == {"rna"}


def test_the_false_discovery_rate_holds_over_null_and_planted_traits():
    false = passing = 0
    for seed in range(3):
        mice = Mice.bred(seed, 100)
        traits = pd.DataFrame(mice.random.normal(size=(100, 300)), mice.x.index).add_prefix("y")
        traits.iloc[:, :20] += 1.2 * mice.x.to_numpy()[:, np.newaxis]
        traits.iloc[:, 250:] = 1.0 * (traits.iloc[:, 250:] > 1)
        study = cq.Study(
            mice.genotypes, mice.layer(mice.noise()).iloc[:, :2], traits, markers=MARKERS
        )
        loci = mediate(study, permutations=500).loci.query("q_value <= 0.1")
        is_true = loci["trait"].isin(traits.columns[:20]) & (loci["chromosome"] == "1")
        false, passing = false + (~is_true).sum(), passing + len(loci)
    assert passing >= 55 and false <= 0.2 * passing


def test_local_and_distant_loci_each_have_their_own_q_values():
    loci = pd.DataFrame({"local": [True, True, True, False, False]})
    p_values = np.array([1e-9, 1e-9, 1e-9, 1e-4, 0.02])
    # Of 100 traits, the local list had 103 searches and the distant one 102.
    expected = [103e-9 / 3] * 3 + [102e-4, 1]
    np.testing.assert_allclose(gathering._q_values(loci, p_values, 100), expected)


def test_distant_loci_do_not_pass_on_the_strength_of_local_ones():
    mice = Mice.bred(0, 150)
    at = np.arange(150) % 30  # all genes are on the first chromosome
    genes = mice.random.normal(size=(150, 150)) + mice.genotypes.to_numpy()[:, at]
    study = on_a_map(mice.genotypes.to_numpy(), "123", genes, at)
    loci = mediate(study, every="expression", permutations=500).loci
    by_chance = loci[loci["chromosome"] != "1"]
    assert len(by_chance) >= 3 and (by_chance["q_value"] <= 0.1).sum() <= 1
    assert (loci.query("local")["q_value"] <= 0.1).sum() >= 140


def test_columns_that_are_no_traits_are_listed_and_named_ones_refused():
    mice, frames = transcriptome()
    sheet = pd.DataFrame({"y": mice.x + mice.noise(), "sex": mice.sex, "flat": 1.0})
    sheet = sheet.assign(cage=[f"c{i}" for i in range(300)], rare=mice.noise()[:4])
    study = cq.Study(**frames, phenotypes=sheet)
    results = mediate(study, interactions="sex")
    assert list(results) == ["y"] and "Dropped traits" in results.summary()
    assert set(results.dropped.query("kind == 'trait'")["id"]) == {"sex", "flat", "cage", "rare"}
    with pytest.raises(cq.InputError, match="'flat' is constant"):
        mediate(study, phenotype=["y", "flat"])


def test_one_folder_and_one_report_from_the_command_line(results, command, tmp_path):
    options = [*write_csvs(transcriptome()[1], tmp_path), "--permutations", 500]
    done = command("mediate", *options, "--every", "expression", "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert_saved(tmp_path / "out", results, exact=False)
    assert cq.load(tmp_path / "out")["g31"].summary() == results["g31"].summary()
    assert "S000" not in "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert 'id="finding0"' in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_killed_run_resumes_and_blocks_and_threads_change_nothing(
    study, results, tmp_path, monkeypatch
):
    started, real = [], batches.map_batch

    def dying(plan, numbers, *rest):
        started.append(plan.prepared.traits[numbers[0]].name)
        if len(started) == 3:
            raise MemoryError
        return real(plan, numbers, *rest)

    monkeypatch.setattr(mapping, "MOST_TRAITS", 10)
    monkeypatch.setattr(batches, "map_batch", dying)
    options = {"every": "expression", "permutations": 500, "output": tmp_path, "threads": 2}
    with pytest.raises(MemoryError):
        cq.mediate(study, **options)
    resumed = cq.mediate(study, **options)
    assert started.count(started[0]) == 1 and not (tmp_path / "unfinished").exists()
    assert_same_tables(resumed, results, exact=False)


@pytest.mark.parametrize("on_a_cluster", [False, True])
def test_threads_and_a_clusters_workers_give_the_same(study, results, monkeypatch, on_a_cluster):
    from distributed import Client

    monkeypatch.setattr(mapping, "MOST_TRAITS", 10)
    cluster = {"processes": False, "n_workers": 2, "dashboard_address": None}
    with Client(**cluster) if on_a_cluster else nullcontext() as client:
        found = mediate(study, every="expression", permutations=500, threads=2, client=client)
    assert_same_tables(found, results, exact=False)


def test_a_folder_for_each_trait_from_release_0_2_opens_as_one(command, tmp_path):
    stored = ROOT / "tests" / "stored" / "format-2" / "mediation"
    for name in ("1_D", "2_other"):
        shutil.copytree(stored, tmp_path / name)
    manifest, old = tmp_path / "2_other" / "run.json", cq.load(stored)
    name = old.run["settings"]["phenotype"]
    manifest.write_text(manifest.read_text().replace(f'"phenotype": "{name}"', '"phenotype": "y"'))
    results = cq.load(tmp_path)
    assert list(results) == [name, "y"] and list(results.shared["trait"]) == [name, "y"]
    assert list(results.groups["traits"]) == [2] and "2 traits" in results.summary()
    assert_same_tables(results[name], old)
    assert results[name].summary() == old.summary()
    assert command("report", tmp_path).returncode == 0 and (tmp_path / "report.html").exists()


@pytest.mark.parametrize("most_traits", [4, 256])
def test_phenotypes_that_are_not_normal_have_the_p_values_that_they_have_alone(
    monkeypatch, most_traits
):
    monkeypatch.setattr(mapping, "MOST_TRAITS", most_traits)
    monkeypatch.setattr(mapping, "MOST_CLASSES", 2)
    mice = Mice.bred(0)
    liabilities = {cut: 0.7 * mice.x + mice.noise() for cut in (0.5, 1.2, 1.4, 1.6, 1.8)}
    traits = pd.DataFrame({f"over {cut}": 1.0 * (y > cut) for cut, y in liabilities.items()})
    study = cq.Study(mice.genotypes, mice.layer(mice.noise()), traits, markers=MARKERS)
    results = mediate(study, at="m10")
    for trait in traits.columns[[1, 4]]:
        assert_as_alone(results[trait], mediate(study, phenotype=trait, at="m10"))
