"""Genes on another build than the markers are refused, and no ordinary study is."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.cohort.placement import place_genes
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import select
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime
from causeqtl.simulation.truth import labelled
from support.breeding import f2
from support.studies import from_folder

GENES = np.arange(2, 600, 4)  # the marker at each


def place(study, window=None):
    trait = Trait.of("y", np.random.default_rng(0).normal(size=len(study.samples)))
    (prepared,) = prepare(select(study, MediationSettings()), [trait], Runtime(1))
    return place_genes(prepared, window)


def study_of(shifts, eqtls=GENES, centimorgans=10, gap=50_000):
    random = np.random.default_rng(0)
    genotypes = labelled(f2(random, 200, 3, 200, centimorgans), "L")
    expression = labelled(genotypes.to_numpy()[:, eqtls] + random.normal(size=(200, 150)), "E")
    places = {"chr": np.arange(600) // 200 + 1, "bp": (np.arange(600) % 200 + 100) * gap}
    markers = pd.DataFrame(places, genotypes.columns)
    genes = markers.iloc[GENES].set_axis(expression.columns)
    genes["bp"] += shifts
    return cq.Study(genotypes, expression, markers=markers, genes=genes)


@pytest.mark.parametrize(
    "shifts",
    [1_500_000, -400_000, np.repeat([0, 300_000, -2_000_000, -1_000_000, 700_000, 0], 25)],
    ids=["far", "near", "by stretches"],
)
def test_shifted_genes_are_refused(shifts):
    with pytest.raises(cq.InputError, match="different genome builds"):
        place(study_of(shifts))


def test_a_shift_within_the_users_window_is_accepted():
    assert place(study_of(400_000), window=1e6).reach == 1e6


@pytest.mark.parametrize(
    "design",
    [
        {"shifts": 0},
        {"shifts": np.random.default_rng(0).integers(-(10**6), 10**6, 150)},
        {"shifts": 900_000, "gap": 2_000_000},
        {"shifts": 0, "centimorgans": 0.1, "gap": 500_000},
        {"shifts": 0, "centimorgans": 0.1, "eqtls": GENES // 200 * 200 + 10},
    ],
    ids=["exact", "far enhancers", "between markers", "long linkage", "only hotspots"],
)
def test_one_build_is_accepted(design):
    assert place(study_of(**design)).placed.all()


@pytest.mark.parametrize(
    "name", ["yeast_smith2008", "mouse_bxh_liver", "mouse_bxd_eye", "arabidopsis_bayxsha"]
)
def test_real_studies_are_accepted(data, name):
    assert place(from_folder(data / name, "markers", "genes")).placed.any()
