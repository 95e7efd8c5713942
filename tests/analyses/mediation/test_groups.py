"""The loci that traits share: where they lie, their genes, and whether chance can explain them."""

import shutil

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.mediation.coincidences import p_chance
from support.breeding import gametes
from support.mice import MARKERS, PLACES, Mice, mediate
from support.paths import STORED

SAMPLES = 100
TRAITS = 80


def groups_of(draw_traits, seed, has_map=True):
    """Maps traits in inbred lines. Without a map, groups are made from credible sets."""
    random = np.random.default_rng(seed)
    calls = 2.0 * gametes(random, SAMPLES, 3, 30, 15)
    ids = [f"S{number:03}" for number in range(SAMPLES)]
    genotypes = pd.DataFrame(calls, ids, MARKERS.index)
    values = draw_traits(random, calls) + random.normal(size=(SAMPLES, TRAITS))
    traits = pd.DataFrame(values, ids).add_prefix("y")
    genes = pd.DataFrame(random.normal(size=(SAMPLES, 2)), ids, ["g0", "g1"])
    study = cq.Study(genotypes, genes, traits, markers=MARKERS if has_map else None)
    return mediate(study, permutations=500, seed=seed).groups


def coexpressed(random, calls):
    """Gives 30 traits one hidden factor: of twenty, that which luck ties most to a marker.

    The other traits have real loci, which let weak ones pass the false discovery rate.
    """
    factors = random.normal(size=(20, SAMPLES))
    correlations = np.corrcoef(factors, calls.T)[:20, 20:]
    luckiest = factors[np.abs(correlations).max(axis=1).argmax()]
    effects = unrelated(random, calls)
    effects[:, :30] = 5 * luckiest[:, np.newaxis]
    return effects


def unrelated(random, calls):
    return random.uniform(0.4, 1, TRAITS) * calls[:, random.integers(90, size=TRAITS)]


def weak_hotspot(random, calls):
    effects = unrelated(random, calls)
    effects[:, :30] = 0.5 * calls[:, [15]]
    return effects


@pytest.mark.parametrize("has_map", [True, False])
@pytest.mark.parametrize(("draw_traits", "crowd"), [(coexpressed, 15), (unrelated, 4)])
def test_groups_that_luck_has_gathered_seldom_pass(draw_traits, crowd, has_map):
    studies = [groups_of(draw_traits, seed, has_map) for seed in range(6)]
    assert sum(groups["traits"].max() >= crowd for groups in studies) >= 2
    assert sum((groups["p_chance"] <= 0.05).any() for groups in studies) <= 1


@pytest.mark.parametrize("has_map", [True, False])
def test_a_hotspot_of_weak_targets_passes_among_unrelated_loci(has_map):
    assert list(groups_of(weak_hotspot, 0, has_map).query("p_chance <= 0.05")["group"]) == [1]


@pytest.mark.parametrize("real_members", [1, 2, 5])
def test_a_few_real_loci_do_not_carry_a_crowd_of_false_ones(real_members):
    p_values = np.r_[np.full(100, 0.005), np.full(200, 1e-12)]
    members = np.arange(100 + real_members)
    assert p_chance([members], p_values, np.full(300, 0.01), 4000) > 0.5


@pytest.fixture(scope="module")
def results():
    """g0 drives eight genes. The neighbours g20 and g21 have only their local eQTLs."""
    mice = Mice.bred(0)
    genes = mice.layer(1.3 * mice.x + mice.noise())
    genes[[f"g{number}" for number in range(30, 38)]] += 0.6 * genes[["g0"]].to_numpy()
    for gene in ("g20", "g21"):
        genes[gene] += 1.5 * mice.genotypes["m41"]
    places = PLACES.assign(symbol=PLACES.index.str.upper())
    study = cq.Study(mice.genotypes, genes, markers=MARKERS, genes=places)
    return mediate(study, every="expression", permutations=500)


def test_a_group_lies_at_its_median_peak_and_has_the_mean_of_its_genes(results):
    group = results.groups.iloc[0]
    members = results.shared.query("group == 1")
    assert group["position"] == members["position"].median() == pytest.approx(45, abs=2)
    assert (group["traits"], group["distant"]) == (9, 8)
    genes = results.genes.merge(members[["trait", "locus"]])
    by_trait = genes.pivot(index="trait", columns="gene", values="p_causal").fillna(0)
    lods = members.set_index("trait")["lod"][by_trait.index]
    by_lod = lods @ by_trait / lods.sum()
    overlaps = np.sqrt(by_trait * by_lod).sum(axis=1) / np.sqrt(by_trait.sum(axis=1) * by_lod.sum())
    weights = lods * overlaps**2
    means = weights @ by_trait / weights.sum()
    group_genes = results.group_genes.query("group == 1").set_index("gene")
    assert group_genes["p_causal"].to_dict() == pytest.approx(means.to_dict())
    assert (group["best_gene"], group["p_best"]) == ("g0", group_genes["p_causal"].iloc[0])
    assert group["shortlist"] == group_genes["shortlisted"].sum()


def test_the_summary_and_the_report_say_which_groups_chance_can_explain(results):
    hotspot, neighbours = results.summary().split("traits share:\n")[1].splitlines()[:2]
    assert "8 of them distant. The gene is G0 (g0)" in hotspot
    assert "0 of them distant. Chance alone could have gathered them." in neighbours
    assert "`hotspots` tests only the markers near each gene" in results.summary()
    (card,) = [card for card in results.findings().cards if card.key == "shared_loci"]
    assert "The gene is G0" in card.rows[1][2] and "Chance alone" in card.rows[2][2]


def test_a_smaller_group_comes_first_if_only_it_is_beyond_chance(results):
    groups = results.groups.assign(p_chance=np.where(results.groups["group"] == 2, 0.01, 1))
    summary = type(results)(results.run, results.tables | {"groups": groups}).summary()
    assert "traits share:\n  chr 2," in summary


def test_a_folder_without_the_tables_of_groups_opens(results, tmp_path):
    tables = {name: table for name, table in results.tables.items() if "group" not in name}
    type(results)(results.run, tables).save(tmp_path)
    earlier = cq.load(tmp_path)
    assert "9 traits (" in earlier.summary() and "Chance" not in earlier.summary()
    assert earlier.findings().cards


def test_saved_traits_of_format_3_get_their_group_and_its_gene(tmp_path):
    stored = STORED / "format-3" / "mediation"
    for name in ("1_D", "2_other"):
        shutil.copytree(stored, tmp_path / name)
    manifest = tmp_path / "2_other" / "run.json"
    name = cq.load(stored).run["settings"]["phenotype"]
    manifest.write_text(manifest.read_text().replace(f'"phenotype": "{name}"', '"phenotype": "y"'))
    groups = cq.load(tmp_path).groups
    assert groups[["traits", "best_gene", "p_chance"]].values.tolist() == [[2, "E25", 1]]
