"""Summaries and reports say what happened, for one trait and for many."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses import restore
from causeqtl.results.wording.preparations import dropped_for_some
from causeqtl.simulation.truth import labelled
from support import cohorts, gwas_files
from support.breeding import f2


@pytest.mark.parametrize("name", ["families_income", "mixed model"])
def test_a_covariates_name_cannot_pass_for_a_finding(name):
    random = np.random.default_rng(0)
    study = cohorts.study(*cohorts.unrelated(random), {name: random.normal(size=cohorts.SAMPLES)})
    result = cq.mediate(study, permutations=20)
    older = {key: value for key, value in result.run.items() if key != "relatedness"}
    for checks in (result.checks(), restore(older, result.tables).checks()):
        assert checks["Ancestry and relatives"] == ["None was found in the genotypes."]
        assert (
            checks["Adjustments"]
            == result.run["adjustments"]
            == [f"Covariates: {name} as a number."]
        )


def test_relatives_are_reported_as_such_also_from_an_older_folder():
    result = cq.mediate(cohorts.make("sibships, undeclared"), permutations=20)
    older = {key: value for key, value in result.run.items() if key != "relatedness"}
    (sentence,) = result.checks()["Ancestry and relatives"]
    assert "removed by a mixed model" in sentence and sentence in result.run["adjustments"]
    assert restore(older, result.tables).checks() == result.checks()


@pytest.fixture(scope="module")
def two_traits():
    """Two mice are one, a trait lacks some others, and most genes are not listed."""
    random = np.random.default_rng(0)
    calls = f2(random, 200, 10, 40, 2)
    calls[1] = calls[0]
    genotypes = labelled(calls, "L")
    markers = pd.DataFrame({"chr": np.arange(400) // 40 + 1, "Mb": 2 * (np.arange(400) % 40 + 1)})
    markers.index = genotypes.columns
    expression = labelled(calls[:, ::10] + random.normal(size=(200, 40)), "E")
    genes = markers.iloc[::10].set_axis(expression.columns)
    traits = labelled(calls[:, [15, 65]] + random.normal(size=(200, 2)), "").set_axis(
        [*"ab"], axis=1
    )
    traits["b"] = np.where(traits["b"] > 1, "affected", "well")
    traits.iloc[50:60, 0] = np.nan
    study = cq.Study(genotypes, expression, traits, markers=markers, genes=genes)
    return cq.mediate(study, permutations=50, threads=1)


def test_several_traits_say_of_a_locus_what_each_says_alone(two_traits):
    lines = two_traits.summary().splitlines()
    for trait in two_traits:
        sentences = [
            line for line in two_traits[trait].summary().splitlines() if line[:4] == " " * 4
        ]
        assert any("none of the candidates" in line for line in sentences)
        assert set(sentences) <= set(lines)


def test_several_traits_say_what_was_done_for_any(two_traits):
    checks = " ".join(two_traits.checks()["Adjustments"])
    for text in (two_traits.summary(), checks, " ".join(two_traits.methods().sentences)):
        assert "Replicates were averaged" in text and "'affected' is the case" in text
        assert "For 'a': The trait was mapped on 189 samples" in text
    assert "on 189–199 samples" in two_traits.summary()


def test_relatives_of_some_traits_are_not_denied(two_traits):
    first, second = two_traits.run["preparations"]
    preparations = [first, second | {"relatedness": ["The means of 3 families were removed."]}]
    results = restore(two_traits.run | {"preparations": preparations}, two_traits.tables)
    (sentence,) = results.checks()["Ancestry and relatives"]
    assert sentence.startswith("For '") and sentence.endswith("3 families were removed.")


def test_what_only_some_traits_lost_is_counted():
    rows = [("snp", "rare", preparation, "") for preparation in (0, 1, 1, 1, 2)]
    rows += [("gene", "the trait itself", 0, trait) for trait in "ab"]
    assert dropped_for_some(
        pd.DataFrame(rows, columns=["kind", "reason", "preparation", "trait"])
    ) == [
        "Dropped SNPs, for some traits: up to 3 rare.",
        "Dropped genes, for some traits: up to 1 the trait itself.",
    ]


def test_the_methods_of_a_gwas_tell_its_people_from_the_cohort():
    _, gwas = gwas_files.made_up()
    first, second, *_ = cq.mediate(gwas_files.study(), "height", gwas=gwas).methods().sentences
    assert "GWAS of height in 40,000 individuals" in first and "cohort of 400 samples" in second
