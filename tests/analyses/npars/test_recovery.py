"""Known answers: planted networks, and real studies."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.studies import from_folder


def test_recovers_the_two_paths():
    recoveries = []
    for seed in range(30):
        simulation = cq.simulate("two_path", 500, seed=seed)
        edges = cq.npars(simulation.study, permutations=0).edges
        recoveries.append(simulation.score(edges[edges["network"] == 1]))
    assert np.mean([recovery.tpr for recovery in recoveries]) >= 0.9
    assert np.mean([recovery.fdr for recovery in recoveries]) <= 0.1


def test_ancestry_does_not_bend_the_structure():
    structures = []
    for seed in range(60):
        random = np.random.default_rng(seed)
        group = np.arange(1000)[:, None] % 2
        calls = random.binomial(2, 0.2 + 0.6 * group)
        gene, trait = (calls + group + random.normal(size=(1000, 1)) for _ in range(2))
        study = cq.Study(*map(labelled, (calls, gene, trait, group), "LEDC"))
        structures += list(cq.scan(study)["structure"])
    assert structures.count("independent") >= 57


def test_a_gene_that_responds_to_the_trait_is_no_mediator():
    random = np.random.default_rng(0)
    calls, trait = random.binomial(2, 0.4, (200, 200)), random.normal(size=(200, 1))
    genes = 0.6 * calls + 0.3 * trait + random.normal(size=(200, 200))
    triplets = cq.scan(cq.Study(*map(labelled, (calls, genes, trait), "LED")), permutations=5)
    assert (triplets["structure"] == "causal").sum() > 20
    assert not triplets["mediator"].any()


def test_nnt_mediates_the_tmem68_locus(data):
    result = cq.npars(from_folder(data / "mouse_do_tmem68", "phenotypes", "covariates"))
    best = result.triplets.iloc[0]
    assert (best["snp"], best["gene"]) == ("chr13_qtl_founderB", "ENSMUSP00000096753")
    assert result.mediators["gene"][0] == best["gene"] in result.summary().split("\n\n")[1]


@pytest.fixture(scope="module")
def liver(data):
    return from_folder(data / "mouse_bxh_liver", "phenotypes")


def test_genes_point_to_mouse_weight(liver):
    result = cq.npars(liver, "weight_g", permutations=19)
    assert (result.triplets["p_fwer"] <= 0.05).any()
    edges = result.edges
    causes = edges[(edges["target"] == "weight_g") & edges["directed"]]
    assert set(causes.loc[causes["source"].isin(liver.gene_ids), "network"]) >= set(range(1, 11))


def test_hdl_maps_to_its_known_locus(liver):
    calls = liver.genotypes
    assert calls[cq.scan(liver, "HDL_Chol")["snp"][0]].corr(calls["p45338"]) ** 2 > 0.5


def test_the_loci_are_those_of_mediate_although_replicates_and_gaps_are_prepared_otherwise(liver):
    of_npars = cq.npars(liver, "HDL_Chol", k1=5, permutations=1, bootstraps=0)
    of_mediate = cq.mediate(liver, "HDL_Chol")
    assert of_mediate.loci["lod"][0] == pytest.approx(6.4, abs=0.05)
    for name in ("loci", "genes", "mediators", "profile"):
        pd.testing.assert_frame_equal(of_npars.tables[name], of_mediate.tables[name], obj=name)
