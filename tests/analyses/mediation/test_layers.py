"""Expression on some of the samples, in several layers, by several probes, with hidden factors."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.assertions import assert_same_tables, assert_saved, called
from support.mice import PLACES, Mice, lods, mediate
from support.populations.designs import with_factors


def chain(seed):
    mice = Mice.bred(seed, 400)
    rna = 1.2 * mice.x + mice.noise()
    protein = rna + mice.noise()
    layers = {"rna": mice.layer(rna), "protein": mice.layer(protein)}
    return mice, layers, 0.6 * protein + mice.noise()


@pytest.fixture(scope="module")
def two_layers():
    mice, layers, trait = chain(0)
    return mediate(mice.study(layers, trait))


def test_the_trait_is_mapped_on_all_samples_that_have_it():
    mice, layers, trait = chain(0)
    whole, part = (
        mediate(mice.study(own, trait)) for own in (layers["protein"], layers["protein"][:150])
    )
    pd.testing.assert_series_equal(lods(part), lods(whole))
    assert called(part) == ["g0"] and part.dropped.empty
    assert "mapped on 400 samples, and the expression on 150" in part.summary()


def test_a_gene_is_mapped_on_all_samples_that_have_it():
    mice, layers, trait = chain(0)
    whole, part = (
        mediate(mice.study(layers["rna"], own), at="m15") for own in (trait, trait[:150])
    )
    for column in ("lod_eqtl", "eqtl_effect"):
        of_whole, of_part = (own.mediators.set_index("gene")[column]["g0"] for own in (whole, part))
        assert of_part == pytest.approx(of_whole, rel=0.05)


def test_without_a_shared_sample_a_gene_leads_but_is_no_mediator(tmp_path):
    mice, layers, trait = chain(0)
    result = mediate(mice.study(layers["rna"][:150], trait[150:]), output=tmp_path)
    assert result.loci["best_gene"][0] == "g0" and not called(result)
    assert result.mediators["effect"].isna().all()
    assert_saved(tmp_path, result)


@pytest.mark.usefixtures("toy_genome_is_whole")
def test_no_one_shared_sample_moves_the_probabilities_far():
    counts = range(3, 12)  # the first that show a correlation at all are among these
    chances = np.zeros((8, len(counts)))
    for seed, step in np.ndindex(chances.shape):
        mice, layers, trait = chain(seed)
        study = mice.study(layers["protein"][:200], trait[200 - counts[step] :])
        genes = mediate(study, at="m15", permutations=0).genes.set_index("gene")
        chances[seed, step] = genes["p_causal"]["g0"]
    assert np.abs(np.diff(chances.mean(axis=0))).max() < 0.08


def test_the_gene_is_judged_and_then_its_nearest_layer(two_layers, tmp_path):
    best = two_layers.genes.iloc[0]
    assert (best["gene"], best["layer"]) == ("g0", "protein") and best["p_expression"] > 0.9
    assert not two_layers.genes.duplicated(["locus", "gene"]).any()
    verdicts = two_layers.mediators.query("gene == 'g0'").set_index("layer")["verdict"]
    assert verdicts["protein"] == "mediator" and verdicts["rna"] != "bystander"
    assert "Nearest to the trait is its protein" in two_layers.summary()
    two_layers.save(tmp_path)
    assert_saved(tmp_path, two_layers)
    cq.load(tmp_path).report(tmp_path / "report.html")
    assert "Nearest to the trait" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_order_of_the_layers_changes_nothing(two_layers):
    mice, layers, trait = chain(0)
    result = mediate(mice.study(dict(reversed(layers.items())), trait))
    pd.testing.assert_frame_equal(result.genes, two_layers.genes)


def test_one_layer_of_a_study_equals_a_study_of_that_layer():
    mice, layers, trait = chain(0)
    layers = {name: own.iloc[:, :6] for name, own in layers.items()}
    both, alone = mice.study(layers, trait), mice.study(layers["protein"], trait)
    for analysis in (cq.mediate, cq.npars, cq.hotspots, cq.network):
        options = {"snps": both.snps[::5]}
        assert_same_tables(analysis(both, layer="protein", **options), analysis(alone, **options))
    with pytest.raises(cq.InputError, match=r"layer.*rna.*protein"):
        cq.hotspots(both)
    with pytest.raises(cq.InputError, match="'liver'"):
        cq.mediate(both, layer="liver")


def test_a_protein_is_a_trait_that_its_transcript_mediates():
    mice, layers, trait = chain(0)
    study = mice.study(layers, trait)
    assert mediate(study, phenotype="protein:g0").genes.iloc[0]["layer"] == "rna"
    with pytest.raises(cq.InputError, match=r"rna:g0.*protein:g0"):
        cq.mediate(study, "g0")


@pytest.mark.parametrize("column", ["symbol", "gene_id"])
def test_probes_of_one_gene_are_no_rivals(column):
    mice = Mice.bred(1, 400)
    gene = 1.2 * mice.x + mice.noise()
    probes = {f"p{number}": gene + 0.4 * mice.noise() for number in range(3)}
    places = pd.concat(
        [PLACES[1:], PLACES.iloc[[0] * 3].set_axis(list(probes)).assign(**{column: "Abc"})]
    )
    genes = mice.layer(gene).drop(columns="g0").assign(**probes)
    result = mediate(mice.study(genes, 0.6 * gene + mice.noise(), genes=places))
    assert result.loci["best_gene"][0] == "Abc" and result.loci["p_none"][0] < 0.2
    own = result.mediators.query("parent_gene == 'Abc'")
    assert len(own) == 3 and own["p_nearest"].sum() == pytest.approx(1)
    assert "bystander" not in set(own["verdict"])


def test_rows_are_one_gene_only_if_a_real_symbol_joins_them_in_one_place():
    mice = Mice.bred(0, 20)
    symbols = {"g1": "Near", "g2": "Near", "g3": "Far", "g30": "Far", "g4": "---", "g5": "---"}
    study = mice.study(mice.layer(mice.x), mice.x, genes=PLACES.assign(symbol=pd.Series(symbols)))
    parents = pd.Series(study.parent_genes, study.annotation.index)
    assert parents[parents != parents.index].to_dict() == {"g1": "Near", "g2": "Near"}


def test_the_command_takes_layers(two_layers, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mice, layers, trait = chain(0)
    study = mice.study(layers, trait)
    tables = {"genotypes": mice.genotypes, "phenotypes": study.phenotypes, "genes": PLACES}
    tables["markers"] = study.markers[["chromosome", "position"]].rename(columns={"position": "cM"})
    for name, table in (tables | {"a": layers["rna"], "b": layers["protein"]}).items():
        table.to_csv(tmp_path / f"{name}.csv")
    words = [f"--{name}={name}.csv" for name in tables]
    words += ["--expression", "rna=a.csv", "--expression", "protein=b.csv", "--permutations", 99]
    done = command("mediate", *words, "-o", "out")
    assert done.returncode == 0, done.stderr
    assert_saved(tmp_path / "out", two_layers, exact=False)


@pytest.mark.parametrize("is_mediator", [True, False])
def test_hidden_factors_in_the_measurement_hide_no_mediator_and_make_none(is_mediator):
    found = []
    for seed in range(4):
        mice = Mice.bred(seed, 400)
        gene = 1.2 * mice.x + mice.noise()
        others = pd.DataFrame(mice.random.normal(size=(400, 200)), gene.index).add_prefix("u")
        genes = with_factors(mice.random, mice.layer(gene).join(others))[0]
        trait = 0.6 * (gene if is_mediator else 1.2 * mice.x) + mice.noise()
        found.append(called(mediate(mice.study(genes, trait), at="m15", permutations=0)))
    assert found.count(["g0"]) >= 3 if is_mediator else not np.concatenate(found).size
