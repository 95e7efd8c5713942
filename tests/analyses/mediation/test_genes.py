"""Which gene is behind a locus, by each route, and what must not mislead that answer."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.assertions import assert_same_tables, assert_saved, called
from support.breeding import f2
from support.planted.proven import judged, proven_genes
from support.studies import from_folder

AT, MARKERS = 25, 150


def cross(seed, samples=300):
    """Gives an F2's calls, its genotype at the locus, and noise for 60 genes and the trait."""
    random = np.random.default_rng(seed)
    calls = f2(random, samples, 3, 50, 2)
    return calls, calls[:, AT], random.normal(size=(samples, 60)), random.normal(size=samples)


def study_of(calls, genes, trait, hidden=(), unplaced=(), covariates=None):
    """Gene g0 lies on the locus, and the others are spread over the genome."""
    ids, names = [f"S{i}" for i in range(len(calls))], [f"g{i}" for i in range(60)]
    places = {"chromosome": np.repeat([*"123"], 50), "cM": 2.0 * (np.arange(MARKERS) % 50)}
    markers = pd.DataFrame(places, [f"m{i}" for i in range(MARKERS)])
    at = np.r_[AT, np.setdiff1d(np.arange(0, MARKERS, 2), [AT - 1, AT + 1])[:59]]
    annotation = markers.iloc[at].set_axis(names).assign(symbol=[f"Sym{i}" for i in range(60)])
    return cq.Study(
        pd.DataFrame(calls, ids, markers.index),
        pd.DataFrame(genes, ids, names).drop(columns=list(hidden)),
        pd.DataFrame({"y": trait}, ids),
        covariates and pd.DataFrame(covariates, ids),
        markers,
        annotation.drop(list(unplaced)),
    )


def judge(study, **options):
    return cq.mediate(study, at=f"m{AT}", permutations=0, threads=1, **options)


def g0(result):
    return result.genes.set_index("gene").loc["g0"]


def mediated(seed):
    calls, x, genes, noise = cross(seed)
    genes[:, 0] += 1.5 * x
    return calls, genes, 0.6 * genes[:, 0] + noise


@pytest.fixture(scope="module")
def coding():
    """Two genes on other chromosomes have local eQTLs, which show that the samples are matched."""
    calls, x, genes, noise = cross(0)
    genes[:, [30, 55]] += calls[:, [62, 112]]
    return calls, genes, x + noise


def test_the_tables_agree_with_each_other(tmp_path):
    result = judge(study_of(*mediated(0), hidden=["g12"]))
    genes, (locus,) = result.genes, result.loci.itertuples()
    assert (locus.best_gene, locus.shortlist) == ("g0", 1) and locus.p_best > 0.9
    assert genes["p_causal"].is_monotonic_decreasing and genes["p_causal"].sum() <= 1
    assert (genes["p_expression"] <= genes["p_causal"]).all()
    assert list(genes.loc[~genes["measured"], "gene"]) == ["g12"]
    local = result.mediators.query("local").set_index("gene")["probability"]
    assert local.to_dict() == genes.query("measured").set_index("gene")["p_expression"].to_dict()
    assert locus.p_none == pytest.approx(1 - local.sum())
    result.save(tmp_path)
    assert_saved(tmp_path, result)


@pytest.mark.parametrize("hidden", [[], ["g0"]])
def test_a_coding_variant_points_to_its_gene_measured_or_not(coding, hidden):
    result = judge(study_of(*coding, hidden))
    assert result.loci["best_gene"][0] == "g0" and result.loci["p_none"][0] > 0.8
    assert g0(result)["measured"] != bool(hidden) and "changed protein" in result.summary()


@pytest.mark.usefixtures("toy_genome_is_whole")
def test_a_gene_that_is_switched_off_is_undecided_and_not_ruled_out():
    undecided = 0
    for seed in range(6):
        calls, x, genes, noise = cross(seed)
        genes[:, 0] += 5 * x
        result = judge(study_of(calls, genes, x + noise))
        assert result.loci["best_gene"][0] == "g0" and result.loci["p_none"][0] < 0.5
        undecided += "route is undecided" in result.summary()
    assert undecided >= 5


def test_a_very_strong_mediator_is_called():
    calls, x, genes, noise = cross(0)
    genes[:, 0] += 6 * x
    gene = g0(judge(study_of(calls, genes, genes[:, 0] * 2 / 3 + noise)))
    assert gene["p_causal"] > 0.95 and gene["p_expression"] > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_a_locus_that_acts_in_one_sex_makes_no_mediator(seed):
    (calls, x, genes, noise), male = cross(seed), np.arange(300) % 2
    genes[:, 0] += 2.5 * x * male
    sex = {"sex": np.where(male, "M", "F")}
    assert not called(judge(study_of(calls, genes, 2 * x * male + noise, covariates=sex)))


@pytest.mark.parametrize("seed", range(3))
def test_missing_calls_make_no_mediator_and_no_second_locus(seed):
    calls, x, genes, noise = cross(seed, samples=600)
    genes[:, 0], trait = genes[:, 0] + 2 * x, 1.2 * x + noise
    calls[np.random.default_rng(seed).random(calls.shape) < 0.25] = np.nan
    calls[:, AT - 4 : AT + 5] = np.nan
    result = cq.mediate(study_of(calls, genes, trait), threads=1)
    assert not called(result) and (result.loci["chromosome"] == "1").sum() == 1


@pytest.mark.parametrize("flaw", ["the gene", "the trait", "skew"])
def test_an_outlier_or_skew_leaves_the_call_and_its_effect(flaw):
    calls, genes, trait = mediated(1)
    if flaw == "skew":
        genes = np.exp(genes)
    else:
        (trait if flaw == "the trait" else genes[:, 0])[calls[:, AT].argmax()] = -800
    result = judge(study_of(calls, genes, trait))
    assert called(result) == ["g0"]
    assert flaw == "skew" or result.mediators["effect"][0] == pytest.approx(0.6, abs=0.12)


def test_a_candidate_that_was_dropped_still_competes_and_is_named():
    calls, genes, trait = mediated(0)
    genes[::2, 0] = np.nan
    result = judge(study_of(calls, genes, trait))
    assert g0(result)["shortlisted"] and not g0(result)["measured"]
    assert "The expression of Sym0 (g0) was left out: missing in over" in result.summary()


def test_a_locus_counts_its_candidates_without_a_position():
    result = judge(study_of(*mediated(0), unplaced=["g0"]))
    assert result.loci["unplaced"][0] == 1 and result.loci["best_gene"][0] == "g0"
    assert "Candidates without a position: 1." in result.summary()


def test_weights_scale_the_odds_between_genes(coding, tmp_path):
    study = study_of(*coding, ["g0", "g12"])
    plain, weighted = judge(study), judge(study, gene_weights={"g12": 50, "Sym13": 0})
    before, after = (own.genes.set_index("gene")["p_causal"] for own in (plain, weighted))
    assert after["g12"] / after["g0"] == pytest.approx(50 * before["g12"] / before["g0"])
    assert before["g13"] > 0 == after["g13"]
    (tmp_path / "weights.csv").write_text("Gene;Weight;why\ng12;50;stop\nSym13;0;same in both\n")
    assert_same_tables(judge(study, gene_weights=tmp_path / "weights.csv"), weighted)


@pytest.mark.parametrize(
    ("weights", "message"),
    [({"g1": -1}, "at least 0"), ({"g1": np.nan}, "at least 0"), ({"Abc": 2}, "no gene|Abc")],
)
def test_bad_weights_are_refused(coding, weights, message):
    with pytest.raises(cq.InputError, match=message):
        judge(study_of(*coding), gene_weights=weights)


def test_yeasts_proven_genes_are_shortlisted_and_no_other_is_called(data):
    rows = proven_genes().groupby("symbol").head(2).to_dict("records")
    trials = pd.DataFrame(map(judged, rows))
    assert trials["listed"].mean() >= 0.8 and trials.query("gene_measured")["first"].mean() >= 0.5
    assert trials.query("not first")["p_best"].max() < 0.8


@pytest.mark.parametrize("trait", ["BXD_10678", "BXD_11280"])
def test_myo5a_leads_the_shortlist_for_coat_colour(data, trait):
    study = from_folder(data / "mouse_bxd_eye", "phenotypes", "markers", "genes")
    genes = cq.mediate(study, trait, at="9:75000000", permutations=0).genes
    assert genes["symbol"][0] == "Myo5a" and genes["shortlisted"][0]
