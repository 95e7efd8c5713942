"""A locus's other targets, in whole transcriptomes that are drawn from one causal system."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.mice import MARKERS, PLACES, Mice, mediate
from support.planted import scoring
from support.planted.system import draw_system, small_map

SYSTEM = draw_system(small_map(), 200, seed=0)


@pytest.fixture(scope="module")
def everything():
    return cq.mediate(SYSTEM.study(), every="expression", permutations=200)


def test_a_traits_genes_are_the_same_alone_as_in_any_run(everything):
    crowded = everything.loci.query("targets >= 3")["trait"].unique()
    assert len(crowded) >= 9
    for trait in crowded[:: len(crowded) // 3]:
        alone = cq.mediate(SYSTEM.study(), trait, permutations=200, threads=1)
        for table in ("loci", "genes", "mediators"):
            pd.testing.assert_frame_equal(alone.tables[table], everything[trait].tables[table])


def test_shortlists_hold_the_gene(everything):
    loci = scoring.judged_distant_loci(everything.loci)
    truth = [
        SYSTEM.true_genes(*locus) for locus in loci[["trait", "chromosome", "position"]].values
    ]
    scores = scoring.locus_scores(scoring.locus_outcomes(loci, everything.genes, truth))
    assert scores["listed"] >= 0.9 and scores["loci"] >= 30


def test_a_hotspot_has_the_shortlist_of_its_targets(everything):
    found = cq.hotspots(SYSTEM.study(), permutations=99)
    outcomes = scoring.hotspot_outcomes(SYSTEM, found.hotspots, found.targets, found.drivers)
    assert len(outcomes) >= 2 and outcomes["listed"].all() and not outcomes["repeats"].any()
    shared = everything.shared[everything.shared["chromosome"] == found.hotspots["chromosome"][0]]
    members = shared[shared["trait"].isin(found.targets.query("hotspot == 1")["gene"])]
    genes = everything.group_genes[everything.group_genes["group"] == members["group"].mode()[0]]
    of_hotspot = set(found.drivers.query("hotspot == 1 and shortlisted")["gene"])
    of_traits = set(genes["gene"][genes["shortlisted"]])
    assert len(of_hotspot & of_traits) >= 0.6 * len(of_hotspot | of_traits)


def test_only_distant_features_whose_curves_fit_the_locus_are_its_targets():
    mice = Mice.bred(0, 800)
    layer = mice.layer(2 * mice.x + mice.noise())  # g0 is local
    causes = ["m15"] * 4 + ["m21"] * 3  # the second lies 18 cM away, where its targets still pass
    for number, marker in enumerate(causes):
        layer[f"far{number}"] = mice.genotypes[marker] + mice.noise()
    far = MARKERS.iloc[40:47].set_axis(layer.columns[-7:])
    study = mice.study(layer, mice.x + mice.noise(), genes=pd.concat([PLACES, far]))
    result = mediate(study)
    assert list(result.loci["targets"]) == [4]
    assert "It is shared by 4 distant features" in result.summary()
    assert np.isfinite(result.loci["p_same_cause"]).all()
