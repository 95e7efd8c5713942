"""A trait may be cases and controls."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import causeqtl as cq
from support import cohorts
from support.assertions import assert_same_tables, called
from support.two_loci import FRAMES, SIMULATED

SICK = SIMULATED.phenotypes["D"] > SIMULATED.phenotypes["D"].quantile(0.6)


@pytest.fixture(scope="module")
def disease():
    return cq.mediate(cq.Study(**FRAMES, phenotypes=SICK[1:].astype(int)))


def test_the_mediator_of_a_disease_is_called_and_changes_its_log_odds():
    simulated = cq.simulate("two_loci", samples=800, seed=0)
    liability = simulated.phenotypes["D"]
    frames = {role: getattr(simulated, role) for role in FRAMES}
    result = cq.mediate(cq.Study(**frames, phenotypes=liability > liability.quantile(0.6)))
    assert called(result) == ["E25"] and "the log odds change" in result.summary()


@pytest.mark.parametrize(
    ("control", "case", "missing"),
    [
        (0, 1, "NA"),
        (1, 2, -9),
        ("healthy", "affected", "NA"),
        ("FALSE", "TRUE", ""),
        ("control", "Case", "unknown"),
    ],
)
def test_every_coding_of_a_disease_gives_one_result(control, case, missing, disease, tmp_path):
    column = SICK.map({False: control, True: case}).astype(object)
    column.iloc[0] = missing
    column.to_csv(tmp_path / "a.csv")
    study = cq.Study(**FRAMES, phenotypes=tmp_path / "a.csv")
    result = cq.mediate(study)
    assert_same_tables(result, disease, skip=["dropped"])
    assert "E25" in result.loci.query("p_best > 0.8")["best_gene"].to_list()
    assert (
        f"'{case}' is the case (320 samples)" in result.summary()
        and f"is '{case}'" in study.account()
    )
    with pytest.raises(cq.InputError, match=r"use cq\.mediate"):
        cq.npars(study)


def test_plinks_zero_is_missing_and_the_case_can_be_chosen(disease, tmp_path):
    status = (SICK + 1).where(np.arange(800) > 0, 0)
    (tmp_path / "a.fam").write_text("".join(f"0 {i} 0 0 0 {s}\n" for i, s in status.items()))
    study = cq.Study(**FRAMES, phenotypes=tmp_path / "a.fam")
    np.testing.assert_allclose(
        cq.mediate(study, "PHENOTYPE").loci["effect"], disease.loci["effect"]
    )
    np.testing.assert_allclose(
        cq.mediate(study, "PHENOTYPE", case=1).loci["effect"], -disease.loci["effect"]
    )
    with pytest.raises(cq.InputError, match="levels '1', '2'"):
        cq.mediate(study, "PHENOTYPE", case="yes")


def test_a_third_level_is_named():
    status = SICK.map({False: "control", True: "case"}).mask(np.arange(800) == 5, "csae")
    with pytest.raises(cq.InputError, match=r"3 levels .*'csae'"):
        cq.mediate(cq.Study(**FRAMES, phenotypes=status))


def with_age(**options):
    age = pd.DataFrame({"age": np.random.default_rng(0).normal(size=800) + SICK})
    found = cq.mediate(
        cq.Study(**FRAMES, phenotypes=SICK, covariates=age), at="L147", permutations=0, **options
    )
    return found, age.assign(x=FRAMES["genotypes"]["L147"], y=SICK * 1)


def test_effects_are_log_odds():
    found, table = with_age()
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(table[["x", "age"]], table["y"])
    assert found.loci["effect"][0] == pytest.approx(peer.coef_[0, 0], rel=1e-4)
    row = found.mediators.query("gene == 'E25'").iloc[0]
    assert row["effect_low"] < row["effect"] < row["effect_high"]
    table["x"] = FRAMES["genotypes"][row["snp"]]
    peer.fit(table[["x", "age"]], table["y"])
    # The gene's variant is not the lead, where linear effects are scaled to log odds.
    assert row["effect"] * row["eqtl_effect"] == pytest.approx(peer.coef_[0, 0], rel=0.1)


def test_a_genes_effect_is_exactly_in_log_odds_if_its_variant_is_the_lead():
    found, table = with_age(snps=["L147"])
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(table[["x", "age"]], table["y"])
    row = found.mediators.query("gene == 'E25'").iloc[0]
    assert row["effect"] * row["eqtl_effect"] == pytest.approx(peer.coef_[0, 0], rel=1e-4)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_logistic_results_equal_glm(tmp_path):
    found, table = with_age()
    table.to_csv(tmp_path / "a.csv")
    code = """f <- glm(y ~ age + x, binomial, read.csv("a.csv"), epsilon = 1e-12)
    lod <- anova(f)["x", "Deviance"] / 2 / log(10)
    cat(format(c(coef(summary(f))["x", 1:2], lod), digits = 12))"""
    printed = subprocess.check_output(["Rscript", "-e", code], cwd=tmp_path, text=True)
    ours = found.loci.loc[0, ["effect", "standard_error", "lod"]].astype(float)
    np.testing.assert_allclose(ours, np.array(printed.split(), float), rtol=1e-6)


def test_separation_gives_a_finite_effect():
    calls, genes, _ = cohorts.unrelated(np.random.default_rng(0))
    calls[:, 0] = np.minimum(calls[:, 0], 1)
    sick = calls[:, 0] * (np.arange(200) % 2)  # no case lacks the allele
    locus = cq.mediate(cohorts.study(calls, genes, sick)).loci.iloc[0]
    (a, b), (c, d) = pd.crosstab(calls[:, 0], sick).to_numpy() + 0.5  # Firth's, for a 2 by 2 table
    assert locus["snp"] == "L1" and locus["effect"] == pytest.approx(
        np.log(a * d / b / c), abs=1e-3
    )


def test_rare_cases_give_no_more_false_loci():
    studies = (cohorts.rare_cases(np.random.default_rng(seed)) for seed in range(100))
    assert (
        sum(len(cq.mediate(study, permutations=99, threads=1).loci) > 0 for study in studies) <= 10
    )
