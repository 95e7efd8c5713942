"""A local eQTL is no distant one, wherever it echoes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.hotspots import mapping
from support.assertions import assert_same_tables, assert_saved
from support.populations import POPULATIONS, REAL, plant
from support.populations.bred import SPARSE, cross, diverse_panel, outbred
from support.populations.population import standard


def run(inputs, **options):
    return cq.hotspots(cq.Study(**inputs), permutations=99, threads=1, **options)


def kinds(result):
    return result.eqtls["kind"].value_counts().reindex(mapping.KINDS, fill_value=0)


def with_hotspot(population, variant, targets, effect, genes=200):
    """One variant changes the genes whose places `targets` marks, which are returned too."""
    inputs = dict(plant(population, 0, genes=genes).inputs)
    changed = inputs["genes"].query(targets).index
    source = standard(population.variants[:, [variant]])
    inputs["expression"][changed] += effect * source * np.resize([1, -1], len(changed))
    return inputs, set(changed)


def assert_only_local(population, genes=600):
    found = kinds(result := run(plant(population, 0, genes=genes).inputs))
    assert found["local"] > 0.3 * genes and found["distant"] <= 3 and result.hotspots.empty


@pytest.mark.parametrize(
    "population",
    [
        cross(0, f2=True, males=0.5, unit="bp", samples=500),
        cross(0, f2=True, males=0, unit="bp", samples=500, step=SPARSE),
        cross(0, f2=False, males=1, samples=1500, step=SPARSE),
        diverse_panel(0),
    ],
    ids=["F2 in bp", "sparse F2 in bp", "large backcross in cM", "relatives"],
)
def test_local_eqtls_make_no_distant_ones(population):
    assert_only_local(population)


def test_nor_do_they_in_a_real_f2(data):
    assert_only_local(REAL["B6xBTBR"](0, samples=544))


def test_nor_where_ld_reaches_far_in_one_region():
    population = POPULATIONS["unrelated people"](0)
    variants, random = population.variants.copy(), np.random.default_rng(0)
    variants[:, :161] = np.where(
        random.random((150, 161)) < 0.8, variants[:, :1], variants[:, :161]
    )
    places = population.places.assign(bp=3 * population.places["bp"])
    assert_only_local(replace(population, variants=variants, calls=variants, places=places))


def test_a_hotspot_keeps_the_unlinked_targets_on_its_own_chromosome():
    population = cross(0, f2=True, males=0, unit="bp", samples=300)
    targets = "chromosome == '2' and bp > 80e6 or chromosome == '1' and bp > 125e6"
    inputs, changed = with_hotspot(population, 0, targets, 0.6)
    result = run(inputs)
    assert list(result.hotspots["snp"]) == ["m0"]
    assert (inputs["genes"].loc[list(changed), "chromosome"] == "1").sum() >= 5
    assert len(changed ^ set(result.targets["gene"])) <= 2


def test_a_strong_local_eqtl_hides_no_distant_one():
    population = cross(0, f2=True, males=0, samples=300)
    inputs, changed = with_hotspot(population, 0, "chromosome == '2'", 0.5)
    for gene in changed:
        (own,) = np.flatnonzero((population.places == inputs["genes"].loc[gene]).all(axis=1))
        inputs["expression"][gene] += 6 * population.variants[:, own]
    targets = run(inputs, transform="none").targets.query("gene in @changed")
    assert len(targets) > 0.8 * len(changed) and targets["lod"].median() < 3


def test_genes_without_a_place_keep_their_eqtls_and_make_no_hotspot(tmp_path):
    inputs = plant(cross(0, f2=True, males=0), 0, genes=600).inputs
    local = set(run(inputs).eqtls.query("lod > 5")["gene"]) - set(inputs["genes"].index[:100])
    result = run(inputs | {"genes": inputs["genes"][:100]}, output=tmp_path)
    assert result.hotspots.empty and kinds(result)["distant"] <= 1
    assert local <= set(result.eqtls.query("kind == 'unplaced'")["gene"])
    assert f"(500) have {kinds(result)['unplaced']} more eQTLs" in result.summary()
    assert_saved(tmp_path, result)


def test_founders_have_eqtls_and_hotspots(tmp_path, monkeypatch):
    inputs, changed = with_hotspot(outbred(0), 20, "chromosome == '2'", 0.8, genes=100)
    result = run(inputs, kinship=False, transform="none", output=tmp_path)
    assert list(result.hotspots["snp"]) == ["m20"] and result.eqtls["effect"].isna().all()
    assert len(changed ^ set(result.targets["gene"])) <= 3
    assert "from LOD 6.1" in " ".join(result.methods().sentences)
    for row in result.eqtls.head(3).itertuples():
        founders = (
            cq.Study(**inputs).genotypes.loc[inputs["expression"].index, row.snp].to_numpy(float)
        )
        values = inputs["expression"][row.gene]
        left = values - founders @ np.linalg.lstsq(founders, values, rcond=None)[0]
        assert row.lod == pytest.approx(len(left) / 2 * np.log10(values.var() / left.var()))
    monkeypatch.setattr(mapping, "SNPS_PER_TASK", 13)
    assert_same_tables(run(inputs, kinship=False, transform="none"), result, exact=False)


def test_the_mouse_livers_main_hotspot_is_on_chromosome_2(data):
    roles = "genotypes", "expression", "markers", "genes"
    result = run({role: data / "mouse_bxh_liver" / f"{role}.csv.gz" for role in roles})
    assert result.hotspots["chromosome"][0] == "2" and len(result.hotspots) <= 3
    assert pd.Series(["Aif1", "Itgal", "Myo1f"]).isin(result.targets["symbol"]).all()
