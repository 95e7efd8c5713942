"""What the default preparation finds in a flawed cohort, and what it does about it."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import labelled
from causeqtl.stats.shuffles import choose_strata
from support import cohorts
from support.assertions import assert_same_tables
from support.cohorts import make
from support.studies import from_folder

QUICK = {"permutations": 0, "bootstraps": 0, "k1": 3}


def said(study, analysis=cq.npars, **options):
    return " ".join(
        analysis(study, **(QUICK if analysis is cq.npars else {}) | options).run["adjustments"]
    )


def planted(seed=0):
    random = np.random.default_rng(seed)
    calls, genes = random.binomial(2, 0.4, (200, 60)), random.normal(size=(200, 40))
    genes[:, 0] += calls[:, 0]
    return calls, genes, 0.7 * genes[:, 0] + random.normal(size=200)


@pytest.mark.parametrize(
    ("name", "off"),
    [
        ("sex a covariate, 2-fold spread", {"stratify": False}),
        ("sibships, five chromosomes", {"kinship": False}),
        ("X SNPs, sex undeclared", {"adjust_for_sex": False}),
    ],
)
def test_false_findings_stay_at_their_level(name, off):
    """At most 20 of 240 pass with probability 0.99 at a rate of 5%, and 0.001 at 15%."""

    def false(seed, **options):
        options |= {"permutations": 19, "top": 1, "seed": seed, "threads": 1}
        return (cq.scan(make(name, seed), **options)["p_fwer"] <= 0.05).any()

    assert sum(map(false, range(240))) <= 20
    assert sum(false(seed, **off) for seed in range(30)) >= 6


@pytest.mark.parametrize(
    ("name", "words", "off"),
    [
        ("ancestry a component, 2-fold spread", "ancestry groups", {"stratify": False}),
        ("two populations, undeclared", "mixed model", {"kinship": "none"}),
        ("sibships, five chromosomes", "own chromosome", {"kinship": False}),
        ("X SNPs, sex undeclared", "sex, taken from the X chromosome", {"adjust_for_sex": False}),
        ("X SNPs, no annotation", "sex, taken from the X chromosome", {"adjust_for_sex": False}),
        ("a fifth duplicates", "showed 40 sets", {"drop_duplicates": False}),
        ("batch coded 1 to 8", "batch as 8 categories", {"numeric_covariates": "batch"}),
        ("heterozygotes drop out", "calls are missing more", {"check_missing_calls": False}),
        ("ancestry a covariate, low counts", "ties were ranked", {"check_genes": False}),
    ],
)
def test_each_safeguard_is_reported_and_can_be_turned_off(name, words, off):
    study = make(name)
    assert words in cq.npars(study, **QUICK).summary()
    assert words not in said(study, **off) + said(study, as_published=True)


def test_networks_get_the_safeguards_too():
    for name in ("two populations, undeclared", "sibships, undeclared", "a fifth duplicates"):
        safe = cq.network(study := make(name)).edges
        unsafe = cq.network(study, kinship=False, drop_duplicates=False, factors=0).edges
        assert len(safe) <= 3 < len(unsafe)  # none is true; a hidden trait acts on 20 genes
    assert "sex, taken from" in said(make("X SNPs, sex undeclared"), cq.network)


@pytest.mark.parametrize("folder", ["mouse_bxh_liver", "yeast_smith2008"])
@pytest.mark.parametrize("annotation", [["markers"], []])
def test_no_structure_is_found_in_a_plain_cross(folder, annotation, data):
    study = from_folder(data / folder, *annotation)
    options = {
        "phenotype": study.gene_ids[0],
        "genes": study.gene_ids[:20],
        "check_missing_calls": False,
    }
    # Two of the mice share 96% of their genotypes; the next pair, 70%.
    checks = said(study, **options).partition("The genotypes are those of")[0].strip()
    twins = "The 131 samples have 130 genotypes. Replicates were averaged. Their calls showed 1 set"
    assert checks == f"{twins} of them." * ("mouse" in folder)
    one_chromosome = cq.Study(study.genotypes.iloc[:, :50], study.expression)
    assert said(one_chromosome, **options) == ""


def test_a_scan_leaves_its_own_chromosome_out_of_the_kinship(monkeypatch):
    monkeypatch.setattr("causeqtl.cohort.checks.traits.MOST_INFLATION", np.inf)
    random = np.random.default_rng(0)
    population = Population(random, 200, families=20)
    calls, genes = population.genotypes(np.full(60, 0.4)), population.noise(8, 1)
    genes[:, :2] += 1.5 * calls[:, [0, 30]]
    trait = genes[:, :2].sum(axis=1) + population.noise(1, 1)[:, 0]
    chromosomes = np.arange(60) // 20
    study = cohorts.study(calls, genes, trait, None, chromosomes + 1)
    found, standard = (
        cq.scan(study, clump=False),
        study.genotypes.apply(lambda x: (x - x.mean()) / x.std(ddof=0)),
    )
    for chromosome in (0, 1):
        others, snps = (
            standard.loc[:, chromosomes != chromosome],
            study.snps[chromosomes == chromosome],
        )
        expected = cq.scan(study, clump=False, kinship=others @ others.T, snps=snps)
        at_snps = found[found["snp"].isin(snps)].reset_index(drop=True)
        assert len(at_snps) and at_snps["evidence"].max() > 5
        pd.testing.assert_frame_equal(at_snps.drop(columns="rank"), expected.drop(columns="rank"))


def test_duplicates_count_as_one_sample_with_their_mean():
    calls, genes, trait = planted()
    calls[[5, 9]] = calls[1]
    genes[[1, 9], 3] = np.nan
    found = cq.scan(cohorts.study(calls, genes, trait))
    genes[1], trait[1] = np.nanmean(genes[[1, 5, 9]], axis=0), trait[[1, 5, 9]].mean()
    averaged = (np.delete(table, [5, 9], axis=0) for table in (calls, genes, trait))
    pd.testing.assert_frame_equal(found, cq.scan(cohorts.study(*averaged)))


def test_samples_that_match_by_chance_at_a_few_snps_are_kept():
    calls, genes, trait = planted()
    linked = np.repeat(calls[:, :4], 15, axis=1)
    assert cq.npars(cohorts.study(linked, genes, trait), **QUICK).run["counts"]["samples"] == 200


def f2_cross(path, with_sex):
    random, male = np.random.default_rng(0), np.arange(120) % 2
    rows = [
        f"m{i},{'fm'[male[i]]},{male[i] + random.normal():.3f},{'AHHB'[random.integers(4)]},"
        f"{['AH', 'AB'][male[i]][random.integers(2)]}\n"
        for i in range(120)
    ]
    path.write_text(
        f"id,{'sex' if with_sex else 'cage'},y,auto,onX\n,,,1,X\n,,,0,0\n{''.join(rows)}"
    )
    genes = labelled(random.normal(size=(120, 3)), "E").set_axis([f"m{i}" for i in range(120)])
    return cq.Study(path, genes)


def test_sex_comes_from_a_cross_or_else_its_x_is_left_out(tmp_path):
    stated = cq.npars(f2_cross(tmp_path / "a.csv", True), "y", **QUICK)
    assert "sex, taken from the files" in stated.summary() and stated.dropped.empty
    unknown = cq.npars(f2_cross(tmp_path / "b.csv", False), "y", **QUICK)
    assert unknown.dropped.to_numpy().tolist() == [
        ["snp", "onX", "on X, which needs sex as a covariate"]
    ]


def test_sex_in_a_plink_file_equals_that_covariate(tmp_path):
    (calls, genes, trait), sex = planted(), np.arange(200) % 3
    declared = cohorts.study(calls, genes, trait + sex, {"sex": np.array(["?", "m", "f"])[sex]})
    leading = pd.DataFrame(
        {"FID": 0, "IID": declared.samples, "PAT": 0, "MAT": 0, "SEX": sex, "PHENOTYPE": -9}
    )
    raw = leading.join(declared.genotypes.add_suffix("_A").reset_index(drop=True))
    raw.to_csv(tmp_path / "a.raw", sep=" ", index=False)
    study = cq.Study(tmp_path / "a.raw", declared.expression, declared.phenotypes)
    np.testing.assert_allclose(cq.scan(study)["evidence"], cq.scan(declared)["evidence"], atol=1e-7)


def test_males_written_with_one_copy_are_recognised():
    random, male = np.random.default_rng(0), np.arange(200) % 2
    calls = random.binomial(2 - male[:, None], 0.5, (200, 60))
    assert "sex, taken from the X" in said(cohorts.study(calls, *planted()[1:], None, "X"))
    females = random.binomial(2, 0.5, (200, 60))
    assert said(cohorts.study(females, *planted()[1:], None, "X")) == ""


def test_whole_numbers_are_categories_if_they_cost_little_or_act_so():
    random = np.random.default_rng(0)
    covariates = {
        "plate": np.arange(200) % 30 + 1,
        "age": random.integers(20, 70, 200),
        "dose": np.arange(200) % 4 * 5,
    }
    calls, genes, trait = planted()
    study = cohorts.study(calls, genes, trait + 2 * (covariates["plate"] % 3), covariates)
    uses = "; age as a number; dose as 4 categories ('0', '10', '15', '5')"
    assert f"plate as 30 categories{uses}" in said(study)
    assert (
        "plate as a number, or as 30 categories if" in study.account() and uses in study.account()
    )
    assert (
        cq.npars(study, numeric_covariates=["dose"], **QUICK).run["counts"]["covariate_terms"] == 31
    )
    with pytest.raises(cq.InputError, match="Did you mean 'dose'"):
        cq.npars(study, numeric_covariates="doses")


@pytest.mark.parametrize(
    ("spellings", "levels"),
    [
        (["F", "f", "M", "m", "Male"], 2),
        (["North", "north.", "é", "e\u0301"], 2),
        (["AA", "Aa", "aa"], 3),
    ],
)
def test_spellings_of_one_category_are_merged(spellings, levels):
    frames = [*map(labelled, planted()[:2], "LE")]
    covariates = pd.DataFrame({"group": np.resize(spellings, 200)}, frames[0].index)
    study = cq.Study(*frames, covariates=covariates)
    assert study.covariates["group"].nunique() == levels
    assert ("for one category" in study.account()) == (levels < len(spellings))
    apart = cq.Study(*frames, covariates=covariates, merge_spellings=False)
    assert apart.covariates["group"].nunique() == len(spellings)


def test_strata_stay_large_and_follow_the_spread():
    random, none = np.random.default_rng(0), np.zeros(200, int)
    factors = {name: pd.Series(random.integers(25, size=200)) for name in ("plate", "site")}
    residuals = random.normal(size=200) * np.exp(factors["site"].to_numpy() / 8)
    strata, used = choose_strata(none, factors, residuals)
    assert used == ["site"] and len(set(zip(strata, factors["site"], strict=True))) == 25
    few = {name: column % 2 for name, column in factors.items()}
    assert choose_strata(none, few, residuals)[0].max() == 3


@pytest.mark.parametrize("kind", ["one count", "sparse", "copy", "log copy", "near copy"])
def test_an_odd_gene_does_not_void_a_true_triplet(kind):
    (calls, genes, trait), random = planted(), np.random.default_rng(1)
    calls[:, 30:] = random.binomial(2, 0.1, (200, 30))
    before = cq.npars(cohorts.study(calls, genes, trait), bootstraps=0)
    odd = {
        "one count": np.eye(200)[:, :10],
        "sparse": random.poisson(0.15, (200, 10)),
        "copy": trait[:, None],
        "log copy": np.exp(trait[:, None]),
        "near copy": trait[:, None] + random.normal(0, 0.1, (200, 1)),
    }[kind]
    after = cq.npars(cohorts.study(calls, np.c_[genes, odd], trait), bootstraps=0)
    assert after.triplets.query("snp == 'L1' and gene == 'E1'")["p_fwer"].item() <= 0.02
    highest = [
        result.tables["permutations"]["evidence"].quantile(0.9) for result in (before, after)
    ]
    assert highest[1] < highest[0] + 2
    assert (after.dropped["kind"] == "gene").any() == (kind not in ("sparse", "near copy"))


def test_a_trait_named_like_a_gene_keeps_that_gene():
    study = cohorts.study(*planted())
    named = cq.Study(study.genotypes, study.expression, study.phenotypes.set_axis(["E1"], axis=1))
    result = cq.npars(named, "E1")
    assert result.triplets.loc[0, ["gene", "phenotype"]].tolist() == ["E1", "E1 (trait)"]
    assert result.nodes.query("network == 1")["node"].is_unique
    assert_same_tables(cq.npars(named, ["E1"])["E1"], result)


def test_the_chromosome_is_left_out_where_the_others_describe_the_relatives():
    def leaves_out(snps, seed):
        population = Population(np.random.default_rng(seed), 200, families=20)
        calls, trait = population.genotypes(np.full(snps, 0.4)), population.noise(1, 1)[:, 0]
        places = np.arange(snps) * 5 // snps + 1
        study = cohorts.study(calls, population.noise(3, 1), trait + calls[:, 0], None, places)
        return "leaves out its own chromosome" in said(study, cq.mediate, permutations=19)

    assert sum(leaves_out(3000, seed) for seed in range(8)) >= 6
    assert sum(leaves_out(50, seed) for seed in range(8)) <= 2
