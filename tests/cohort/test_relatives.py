import numpy as np
import pandas as pd
import pytest
import scipy.linalg

import causeqtl as cq
from causeqtl.stats.design import Design
from causeqtl.stats.relatives import mixed_model
from causeqtl.triplets.rounds import shuffle

SIMULATION = cq.simulate("npars1", 120, effect=2, families=10, missing=0.02)
FAMILY = SIMULATION.covariates["family"]
UNRELATED = cq.Study(SIMULATION.genotypes, SIMULATION.expression, SIMULATION.phenotypes)
MEMBERS = pd.get_dummies(FAMILY, dtype=float)
KINSHIP = (MEMBERS @ MEMBERS.T + np.eye(120)) / 2


def test_shuffles_stay_within_families():
    families = np.random.default_rng(0).integers(0, 7, 100)
    orders = shuffle([0], 0, families)
    for order in orders:
        assert sorted(order) == list(range(100)) and (families[order] == families).all()
        assert (order != np.arange(100)).mean() > 0.7
    assert (orders[0] != orders[1]).any()


def test_families_are_adjusted_for_however_they_are_given(tmp_path):
    expected = cq.scan(SIMULATION.study, permutations=20, families="family")
    assert len(expected) > 1
    as_covariate = cq.scan(SIMULATION.study)
    np.testing.assert_allclose(expected["evidence"], as_covariate["evidence"], atol=1e-7)
    FAMILY.to_csv(tmp_path / "families.csv")
    (tmp_path / "a.fam").write_text("".join(f"{f} {i} 0 0 1 -9\n" for i, f in FAMILY.items()))
    numbered = FAMILY.str[1:].astype(int)
    for given in (FAMILY[::-1], numbered, tmp_path / "families.csv", tmp_path / "a.fam"):
        pd.testing.assert_frame_equal(cq.scan(UNRELATED, permutations=20, families=given), expected)


def test_samples_without_relatives_listed_are_dropped_in_the_open():
    result = cq.npars(UNRELATED, families=FAMILY[1:], kinship=KINSHIP.iloc[:-1, :-1])
    assert list(result.dropped["reason"]) == ["without a family", "not in the kinship matrix"]


def test_decorrelation_equals_a_direct_reml_fit():
    random, kinship = np.random.default_rng(1), KINSHIP.to_numpy()
    design = np.c_[np.ones(120), random.normal(size=120)]
    free = scipy.linalg.null_space(design.T)
    related = free.T @ kinship @ free
    related /= related.diagonal().mean()
    values = (
        random.multivariate_normal(np.zeros(120), kinship, 4, method="cholesky") @ free
    ) @ free.T
    adjusted = Design.of_means(120).extended(design[:, 1])
    found = mixed_model.MixedModel.of_matrix(kinship, adjusted).decorrelated(values)
    covariances = [h * related + (1 - h) * np.eye(118) for h in mixed_model.HERITABILITIES]
    for row, whitened in zip(values @ free, found, strict=True):
        deviances = [
            118 * np.log(row @ np.linalg.solve(v, row)) + np.linalg.slogdet(v)[1]
            for v in covariances
        ]
        assert np.argmin(deviances) > 20
        expected = free @ np.linalg.solve(
            scipy.linalg.sqrtm(covariances[np.argmin(deviances)]), row
        )
        np.testing.assert_allclose(
            whitened, expected * np.linalg.norm(row) / np.linalg.norm(expected), atol=1e-8
        )


def test_kinship_from_the_genotypes_equals_that_matrix_given(tmp_path):
    standard = UNRELATED.genotypes.apply(lambda snp: (snp - snp.mean()) / snp.std(ddof=0)).fillna(0)
    (standard @ standard.T).iloc[::-1].to_csv(tmp_path / "kinship.csv")
    found = cq.scan(UNRELATED, kinship=True)
    pd.testing.assert_frame_equal(cq.scan(UNRELATED, kinship=tmp_path / "kinship.csv"), found)
    assert not found.equals(cq.scan(UNRELATED))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"families": "famliy"}, "Did you mean 'family'"),
        ({"families": FAMILY.index.to_series()}, "beyond one a family"),
        ({"families": FAMILY.add_prefix("x")}, "shares no sample ID"),
        ({"kinship": KINSHIP.iloc[:, 1:]}, "only in one"),
        ({"kinship": KINSHIP * np.tri(120)}, "symmetric"),
        ({"kinship": KINSHIP * 0 + 1}, "constant"),
    ],
)
def test_bad_relatives_name_their_cause(options, message):
    with pytest.raises(cq.InputError, match=message):
        cq.scan(SIMULATION.study, **options)
