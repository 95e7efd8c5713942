import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.results.loci import LOCUS_TABLES
from support.assertions import assert_same_tables
from support.studies import tangled


@pytest.fixture
def frames():
    return tangled(1, covariates=True)


def reasons(result, kind):
    rows = result.dropped[result.dropped["kind"] == kind]
    return dict(zip(rows["id"], rows["reason"], strict=True))


def test_whatever_is_left_out_is_listed_and_changes_nothing_else(frames):
    clean = cq.npars(cq.Study(**{role: frame.iloc[3:] for role, frame in frames.items()}))
    frames["phenotypes"].loc["S02"] = np.nan
    kept = {role: frame.drop(["S01", "S03"]) for role, frame in frames.items()}
    with_s02 = cq.npars(cq.Study(**kept))
    rare = (np.arange(70) == 9).astype(float)
    gappy = np.where(np.arange(70) % 2, np.nan, np.arange(70) % 3)
    for name, values in {"A_rare": rare, "A_mono": 1.0, "A_gappy": gappy}.items():
        frames["genotypes"].insert(0, name, values)
    age = frames["covariates"]["age1"]
    for name, values in {"B_flat": 0.1, "B_gappy": gappy, "B_age": 3 * age + 1}.items():
        frames["expression"].insert(0, name, values)
    frames["covariates"] = frames["covariates"].assign(months=12 * age, lab="same")
    frames["genotypes"] = frames["genotypes"].drop("S01")
    frames["covariates"].loc["S03", "site"] = None

    result = cq.npars(cq.Study(**frames))
    # The genes that were left out may still be behind a locus.
    judged = ["dropped", "loci", "genes", "mediators"]
    assert_same_tables(result, with_s02, skip=judged)
    # S02 lacks only the trait, so it still counts in the figures of genes.
    assert_same_tables(
        result, clean, skip=[*judged, "curves", "drops", "gene_summary", "gene_data"]
    )
    pd.testing.assert_series_equal(result.loci["lod"], clean.loci["lod"])
    np.testing.assert_allclose(result.genes["p_causal"], clean.genes["p_causal"], rtol=0.1)
    assert reasons(result, "sample") == {
        "S01": "not in genotypes",
        "S02": "missing the phenotype",
        "S03": "missing the covariate site",
    }
    assert reasons(result, "snp") == {
        "A_gappy": "missing in over 0.3 of samples",
        "A_mono": "monomorphic",
        "A_rare": "minor allele frequency below 0.05",
    }
    assert reasons(result, "gene") == {
        "B_gappy": "missing in over 0.3 of samples",
        "B_flat": "constant",
        "B_age": "determined by the covariates",
    }
    assert reasons(result, "covariate") == {
        "months": "determined by earlier covariates",
        "lab": "constant",
    }


def test_a_gene_as_the_phenotype_leaves_the_candidates(frames):
    expected = cq.scan(cq.Study(**frames), permutations=100)
    frames["expression"] = frames["expression"].join(frames.pop("phenotypes"))
    result = cq.npars(cq.Study(**frames), "D")
    pd.testing.assert_frame_equal(result.triplets[expected.columns], expected)
    assert reasons(result, "gene") == {"D": "is the phenotype"}


def test_categories_may_be_written_as_numbers(frames):
    expected = cq.npars(cq.Study(**frames))
    codes = frames["covariates"]["site"].map({"x": 1, "y": 2, "z": 3})
    frames["covariates"]["site"] = codes.astype("category")
    frames["genotypes"] = frames["genotypes"].astype(int).astype("category")
    assert_same_tables(cq.npars(cq.Study(**frames)), expected)


def test_dosages_become_the_nearest_call(frames):
    calls = frames["genotypes"]
    dosages = (calls + np.random.default_rng(0).uniform(-0.45, 0.45, calls.shape)).clip(0, 2)
    dosages.iloc[5, 0], calls.iloc[5, 0] = 1.5, np.nan
    blurred = cq.Study(**frames | {"genotypes": dosages})
    # The trait's own scan takes the dosages.
    assert_same_tables(cq.npars(blurred), cq.npars(cq.Study(**frames)), skip=list(LOCUS_TABLES))
    np.testing.assert_allclose(blurred.genotypes, dosages, atol=1e-6)


def test_ids_may_be_a_first_column(frames):
    plain = {role: frame.reset_index() for role, frame in frames.items()}
    assert_same_tables(cq.npars(cq.Study(**plain)), cq.npars(cq.Study(**frames)))


def with_cell(value):
    def change(frame):
        frame = frame.astype(object) if isinstance(value, str) else frame.copy()
        frame.iloc[4, 0] = value
        return frame

    return change


@pytest.mark.parametrize(
    ("role", "change", "message"),
    [
        ("expression", lambda f: f.rename(index="other{}".format), "shares no sample ID.*otherS01"),
        ("expression", lambda f: f.rename(index={"S02": "S01"}), "duplicate sample ID 'S01'"),
        ("genotypes", lambda f: f.rename(columns={"L2": "L1"}), "duplicate SNP ID 'L1'"),
        ("genotypes", with_cell(3), "genotype of 'L1' for sample 'S05' is 3"),
        ("genotypes", lambda f: f * 0, "No SNP is left.*14 monomorphic"),
        ("genotypes", lambda f: f.reset_index(drop=True), "never by position"),
        ("genotypes", lambda f: f.to_numpy(), "bare matrix"),
        ("genotypes", lambda f: "nowhere.csv", "nowhere.csv does not exist"),
        ("expression", with_cell(-np.inf), "'E1' for sample 'S05' is -inf"),
        ("expression", with_cell("low"), "'E1' for sample 'S05' is the text 'low'"),
        ("expression", lambda f: f.iloc[:, :0], "holds no gene"),
        ("covariates", with_cell(np.inf), "'age1' for sample 'S05' is inf"),
        ("covariates", with_cell("4O"), "is the text '4O'"),
        ("covariates", lambda f: f.assign(tag=f.index), "'tag' has 70 categories"),
        ("phenotypes", with_cell(np.inf), "'D' for sample 'S05' is inf"),
        ("phenotypes", lambda f: f.assign(D="fat"), "the text 'fat'"),
        ("phenotypes", lambda f: f.assign(D=1.5), "is constant"),
        ("phenotypes", lambda f: f > f.median(), "only two values.*Gaussian"),
        ("phenotypes", lambda f: f.assign(other=1), "Name the phenotype.*'D', 'other'"),
        ("phenotypes", lambda f: f.iloc[:6], "Too few samples: 6"),
        ("phenotypes", lambda f: f.iloc[:11], "Too few samples.*3 covariate terms"),
        ("phenotypes", lambda f: f * np.nan, "Too few samples.*70 missing the phenotype"),
    ],
)
def test_bad_input_names_its_cause(frames, role, change, message):
    with pytest.raises(cq.InputError, match=message):
        cq.npars(cq.Study(**frames | {role: change(frames[role])}))


def test_the_phenotype_cannot_be_a_covariate(frames):
    with pytest.raises(cq.InputError, match="determined by the covariates"):
        cq.npars(cq.Study(**frames | {"covariates": frames["phenotypes"]}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"phenotype": "d"}, "Did you mean 'D'"),
        ({"k1": 0}, "k1 must be a whole number from 1"),
        ({"k2": 2.5}, "k2 must be a whole number"),
        ({"phi_lambda": 2}, "phi_lambda must be a number from 0 to 1"),
        ({"structures": ["causal", "odd"]}, "not 'odd'"),
        ({"transform": "log"}, "rank_normal, none"),
        ({"threads": 0}, "threads"),
        ({"as_published": "no"}, "true or false"),
    ],
)
def test_bad_settings_name_their_cause(frames, settings, message):
    with pytest.raises(cq.InputError, match=message):
        cq.npars(cq.Study(**frames), **settings)


def test_filters_are_settable(frames):
    frequency = frames["genotypes"].mean() / 2
    result = cq.npars(cq.Study(**frames), min_maf=0.35, structures=["causal", "full"])
    assert set(reasons(result, "snp")) == set(frequency.index[(frequency - 0.5).abs() > 0.1501])
    assert set() < set(result.triplets["structure"]) <= {"causal", "full"}
