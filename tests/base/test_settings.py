"""What follows from declaring each setting once, and the examples in the docstrings."""

import doctest
import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
import causeqtl_r
from support.assertions import assert_same_tables
from support.studies import tangled, write_csvs

FRAMES = tangled(1, samples=90)
STUDY = cq.Study(**FRAMES)
FAMILY = pd.Series(np.arange(90) // 3, FRAMES["genotypes"].index, name="family")


def functions(package):
    members = (getattr(package, name) for name in package.__all__)
    return [member for member in members if inspect.isfunction(member)]


@pytest.mark.parametrize(
    "function", [cq.Study, cq.Haplotypes, *functions(cq), *functions(causeqtl_r)]
)
def test_each_docstring_has_an_example_that_runs(function, request, tmp_path, monkeypatch):
    if function.__module__.startswith("causeqtl_r"):
        request.getfixturevalue("deal")
    monkeypatch.chdir(tmp_path)
    text, names = inspect.getdoc(function), {"cq": cq, "causeqtl_r": causeqtl_r, "pd": pd, "np": np}
    assert "Returns:" in text or inspect.isclass(function)
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, names, "", "", 0)
    )
    assert outcome.attempted and not outcome.failed


def test_help_shows_each_keyword_with_its_default():
    parameters = inspect.signature(cq.npars).parameters
    assert list(parameters)[:4] == ["study", "phenotype", "k1", "k2"]
    assert (parameters["min_maf"].default, parameters["min_maf"].annotation) == (0.05, float)
    assert "min_maf: Drop SNPs with a rarer minor allele. As published: 0.1." in cq.npars.__doc__
    assert list(inspect.signature(cq.Study).parameters)[:2] == ["genotypes", "expression"]


@pytest.mark.parametrize(
    ("analysis", "options", "message"),
    [
        (cq.network, {"alpha": 3}, "alpha is for method ial; posterior would ignore it"),
        (cq.network, {"method": "sml", "feedback": False}, "feedback is for method likelihood"),
        (cq.network, {"force": "no"}, "force must be true or false"),
        (cq.network, {"factors": "some"}, "a whole number of at least 0 or auto"),
        (cq.npars, {"force": "no"}, "force must be true or false"),
        (cq.npars, {"k1": True}, "k1 must be a whole number"),
        (cq.npars, {"k1": "5"}, "k1 must be a whole number"),
        (cq.npars, {"cis_window": np.nan}, "cis_window must be a number"),
        (cq.npars, {"permutation": 5}, "Did you mean 'permutations'"),
        (cq.scan, {"max_nodes": 7}, "no setting called 'max_nodes'"),
    ],
)
def test_what_would_be_ignored_or_misread_is_refused(analysis, options, message):
    with pytest.raises(cq.InputError, match=message):
        analysis(STUDY, **options)


def test_numbers_may_come_as_r_and_numpy_give_them():
    result = cq.npars(STUDY, k1=5.0, k2=np.int64(2), clump=np.False_, min_maf=0, transform=None)
    settings = result.run["settings"]
    assert [settings[name] for name in ("k1", "k2", "clump", "min_maf")] == [5, 2, False, 0]
    assert [type(settings[name]) for name in ("k1", "k2", "clump")] == [int, int, bool]
    assert settings["transform"] == "rank_normal"


@pytest.mark.parametrize("analysis", [cq.npars, cq.network, cq.mediate])
def test_every_analysis_takes_the_preparations_settings(analysis):
    genes, snps = [f"E{i}" for i in range(1, 8)], [f"L{i}" for i in range(1, 10)]
    part = FRAMES | {
        "genotypes": FRAMES["genotypes"][snps],
        "expression": FRAMES["expression"][genes],
    }
    chosen, judged = analysis(STUDY, genes=genes, snps=snps), ["loci", "genes", "mediators"]
    # The other genes still compete at a locus, as genes that were not measured.
    assert_same_tables(chosen, analysis(cq.Study(**part)), skip=judged)
    assert analysis is cq.network or set(chosen.mediators["gene"]) <= set(genes)

    # Families are a covariate, and unrelated samples need no mixed model.
    plain = analysis(STUDY).edges.drop(columns=["bootstrap", "bootstrap_directed"], errors="ignore")
    as_covariate = analysis(cq.Study(**FRAMES, covariates=FAMILY.astype("category")))
    unrelated = pd.DataFrame(np.eye(90), FAMILY.index, FAMILY.index)
    for options, expected in (
        ({"families": FAMILY}, as_covariate.edges),
        ({"kinship": unrelated}, plain),
    ):
        pd.testing.assert_frame_equal(
            analysis(STUDY, **options).edges[plain.columns], expected[plain.columns]
        )

    cubed = cq.Study(**FRAMES | {"expression": FRAMES["expression"] ** 3})
    ranked = (analysis(study, transform="rank_normal").edges for study in (STUDY, cubed))
    pd.testing.assert_frame_equal(*(edges[["source", "target"]] for edges in ranked))


def test_the_command_line_needs_no_docstrings(tmp_path):
    options = [
        *write_csvs(FRAMES, tmp_path)[:4],
        "--factors",
        0,
        "--no-feedback",
        "-o",
        tmp_path / "a",
    ]
    line = [sys.executable, "-OO", "-m", "causeqtl", "network", *map(str, options)]
    subprocess.run(line, check=True, capture_output=True)
    settings = cq.load(tmp_path / "a").run["settings"]
    assert (settings["factors"], settings["feedback"]) == (0, False)


def test_a_users_subclass_of_result_does_not_break_loading(tmp_path):
    class Nameless(cq.Result):
        pass

    class Impostor(cq.Result):
        analysis = "network"

    cq.network(STUDY, output=tmp_path)
    assert type(cq.load(tmp_path)) is cq.NetworkResult
