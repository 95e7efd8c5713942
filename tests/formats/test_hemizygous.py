"""One copy of X goes on the scale of 0 to 2, by the stated sex."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.studies import noise_for

MALE = np.arange(120) % 2 == 0
WORDS = np.where(MALE, "M", "F")


def people(pseudo_autosomal=4):
    """Gives the dosages from 0 to 2, and the same with one copy counted once."""
    random = np.random.default_rng(0)
    frequencies = random.uniform(0.02, 0.5, 40)
    frequencies[:pseudo_autosomal] = 0.5
    first, second = 1.0 * (random.random((2, 120, 40)) < frequencies)
    first[random.random(first.shape) < 0.02] = np.nan
    is_haploid = MALE[:, np.newaxis] & (np.arange(40) >= pseudo_autosomal)
    right = first + np.where(is_haploid, first, second)
    return right, np.where(is_haploid, first, right)


def read(dosages, sex=WORDS, chromosome="X"):
    genotypes = labelled(dosages, "L")
    markers = pd.DataFrame({"chr": chromosome, "bp": np.arange(1, 41) * 10**6}, genotypes.columns)
    covariates = pd.DataFrame({"sex": sex}, genotypes.index)
    study = cq.Study(genotypes, noise_for(genotypes.index), None, covariates, markers)
    return study.genotypes.loc[genotypes.index, genotypes.columns].to_numpy()


@pytest.mark.parametrize("certainty", [1, 0.9])
@pytest.mark.parametrize(
    ("sex", "chromosome"),
    [(WORDS, "X"), (2 - MALE, "X"), (1 * MALE, "X"), (np.where(MALE, "female", "male"), "Z")],
)
def test_one_copy_is_doubled_outside_the_pseudo_autosomal_region(sex, chromosome, certainty):
    right, written = people()
    np.testing.assert_allclose(read(certainty * written, sex, chromosome), certainty * right, 1e-6)


def test_a_female_stated_to_be_male_keeps_her_dosages():
    right, written = people()
    sex = WORDS.copy()
    sex[1] = "M"
    np.testing.assert_array_equal(read(written, sex), right)


def test_other_codings_stay_as_they_are():
    right, written = people()
    backcross = np.where(MALE[:, np.newaxis], right, np.minimum(right, 1))
    for dosages in (right, backcross, np.minimum(right, 1)):
        np.testing.assert_array_equal(read(dosages), dosages)
    np.testing.assert_array_equal(read(written, chromosome="7"), written)
