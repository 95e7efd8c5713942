"""The scan of traits and their shuffles, and the p-values that the shuffles give."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr

import causeqtl as cq
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import select
from causeqtl.execution.checkpoint import Checkpoint
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import Runtime
from causeqtl.mapping.scanning import Progress, Responses, Scanner
from causeqtl.mapping.shuffles import Null, share_shuffles
from causeqtl.stats.error_rates import p_fwer
from causeqtl.stats.large_deviations import tail_exponents
from support.breeding import on_a_map
from support.mice import MARKERS, Mice, mediate
from support.populations import POPULATIONS, plant
from support.studies import noise_for


def prepared_from(genotypes, traits, markers=None, covariates=None):
    study = cq.Study(genotypes, noise_for(genotypes.index, 2), traits, covariates, markers)
    selection = select(study, MediationSettings(kinship=False))
    (prepared,) = prepare(selection, study.traits(list(traits)), Runtime(1, False))
    return prepared


def shuffled_scan(prepared, count, seed=0):
    """Gives the shuffles of the first trait's class, and the highest LOD of each."""
    heritabilities = np.zeros(len(prepared.traits))
    by_class, classes = share_shuffles(prepared, heritabilities, count, seed)
    responses = Responses(prepared.genome, prepared.phenotypes.values, heritabilities, by_class)
    scanner = Scanner(prepared.genome, Engine(Runtime(2, False)), Checkpoint(Progress()))
    return by_class[classes[0]], scanner.scan(responses, 0, "Scanning").maxima[classes[0]]


def test_the_shuffles_maxima_equal_scanning_each_shuffle():
    random = np.random.default_rng(0)
    samples = [f"s{number}" for number in range(80)]
    calls = pd.DataFrame(random.integers(0, 3, (80, 700)), samples).add_prefix("m")
    calls = calls.mask(random.random(calls.shape) < 0.02)
    batch = pd.DataFrame({"batch": ["a", "b"] * 40}, samples)
    mostly_zero = pd.DataFrame({"y": random.normal(size=80).clip(0.7)}, samples)
    prepared = prepared_from(calls, mostly_zero, covariates=batch)
    shuffles, maxima = shuffled_scan(prepared, 30)

    dosages = pd.DataFrame(prepared.genome.matrices(np.arange(700))[:, 0].T)
    dosages = dosages.fillna(dosages.mean())
    dosages -= dosages.groupby(prepared.strata).transform("mean")
    responses = shuffles.responses(prepared.cohort.design, kinship=None)
    in_first_batch = prepared.strata == 0
    assert in_first_batch.sum() == 40
    for maximum, shuffled in zip(maxima, responses, strict=True):
        best = (dosages.corrwith(pd.Series(shuffled)) ** 2).max()
        assert maximum == pytest.approx(-40 * np.log10(1 - best), abs=1e-7)
        np.testing.assert_allclose(
            np.sort(shuffled[in_first_batch]), np.sort(responses[0][in_first_batch])
        )


def test_only_a_normal_trait_takes_the_shuffles_of_normal_scores():
    mice = Mice.bred(0)
    traits = pd.DataFrame(
        {
            "normal": mice.noise(),
            "skewed, but ranked": np.exp(mice.noise()),
            "rare": 1.0 * (mice.noise() > 1.5),
            "balanced": 1.0 * (mice.noise() > 0),
        }
    )
    prepared = prepared_from(mice.genotypes, traits, MARKERS)
    by_class, classes = share_shuffles(prepared, np.zeros(4), 10, 0)
    assert classes[0] == classes[1] and len(by_class) == 3
    distinct_values = [len(np.unique(by_class[number].residuals.round(9))) for number in classes]
    assert distinct_values == [300, 300, 2, 2]


def test_the_extended_tail_gives_what_far_more_shuffles_do():
    mice = Mice.bred(0, 100)
    prepared = prepared_from(mice.genotypes, mice.noise().to_frame("y"), MARKERS)
    _, many_maxima = shuffled_scan(prepared, 60_000, seed=1)
    lods = np.quantile(many_maxima, [1 - 1e-3, 1 - 3e-4])
    # Each set of shuffles is an independent try, and one that reaches the LODs needs no extension.
    nulls = [Null(maxima) for maxima in many_maxima[:5000].reshape(-1, 250)]
    extended = [
        null.p_extended(prepared.genome, lods) for null in nulls if null.maxima.max() < lods[0]
    ]
    ratios = np.median(extended, axis=0) / p_fwer(many_maxima, lods)
    assert (ratios > 1 / 2).all() and (ratios < 2).all(), ratios


def test_a_heavy_tail_is_extended_as_far_more_shuffles_show_it():
    random = np.random.default_rng(0)
    samples = [f"s{number}" for number in range(200)]
    rare_calls = pd.DataFrame(random.binomial(2, 0.07, (200, 60)), samples).add_prefix("m")
    mostly_zero = pd.DataFrame({"y": random.normal(size=200).clip(1.3)}, samples)
    prepared = prepared_from(rare_calls, mostly_zero)
    shuffles, many_maxima = shuffled_scan(prepared, 60_000, seed=1)
    lods = np.quantile(many_maxima, [1 - 3e-4])
    nulls = [Null(maxima, shuffles.residuals) for maxima in many_maxima.reshape(-1, 1000)]
    extended = [null.p_extended(prepared.genome, lods) for null in nulls]
    assert 1 / 2 < np.median(extended) / p_fwer(many_maxima, lods).item() < 3

    far_lods = many_maxima.max() * np.array([1.5, 2, 4, 8])
    far_p_values = nulls[0].p_extended(prepared.genome, far_lods)
    assert (np.diff(far_p_values) < 0).all() and far_p_values[-1] < 1e-6


@pytest.mark.parametrize(("samples", "cases"), [(30, 5), (40, 4), (40, 20), (100, 6)])
def test_cases_that_are_a_markers_carriers_have_the_chance_that_counting_gives(samples, cases):
    random = np.random.default_rng(0)
    carries = random.random((samples, 200)) < random.uniform(0.08, 0.5, 200)
    carries[:, 0] = np.arange(samples) < cases
    calls = pd.DataFrame(2 * carries).rename(index="s{}".format, columns="m{}".format)
    study = cq.Study(calls, noise_for(calls.index, 2), (calls[["m0"]] // 2).set_axis(["y"], axis=1))
    best = cq.mediate(study, ["y"], kinship=False, permutations=200, threads=1).loci.iloc[0]

    # Each distinct way for a marker to split the samples so is one arrangement that matches.
    splits = np.unique(np.hstack([carries, ~carries]), axis=1)
    exact = (splits.sum(axis=0) == cases).sum() / math.comb(samples, cases)
    searches = 2  # the second found nothing
    assert best["snp"] == "m0" and exact / 3 < best["q_value"] / searches < exact**0.7


def test_large_deviations_equal_the_binomials_exponent():
    is_case = np.arange(400) < 40
    values = (is_case - 0.1) / np.linalg.norm(is_case - 0.1)
    marker = np.where(np.arange(400) < 100, 3.0, -1.0) / np.sqrt(1200)
    z_scores = np.array([3.0, 6.0, 10.0])

    def exponent(z):
        """Finds the likeliest shares of cases, in carriers and in the others, with this score."""
        in_others = np.linspace(1e-9, 1 - 1e-9, 20_001)
        in_carriers = in_others + z * 0.3 * np.sqrt(1200) / 300
        shares = np.array([in_carriers, in_others])
        return ([100, 300] @ (rel_entr(shares, 0.1) + rel_entr(1 - shares, 0.9))).min()

    expected = [-np.log((np.exp(-exponent(z)) + np.exp(-exponent(-z))) / 2) for z in z_scores]
    found = tail_exponents(values, marker[np.newaxis], z_scores)
    np.testing.assert_allclose(found, expected, rtol=0.01)


@pytest.mark.parametrize("kind", ["normal", "binary", "mostly zero", "wider in one sex"])
def test_the_q_values_of_two_traits_go_beyond_the_shuffles(kind):
    mice = Mice.bred(0)
    values = 2 * mice.x + mice.noise()
    strong = {
        "normal": mice.x + mice.noise(),
        "binary": 1.0 * (values > values.quantile(0.85)),
        "mostly zero": values.clip(values.quantile(0.8)),
        "wider in one sex": values * (1 + (mice.sex == mice.sex.iloc[0])),
    }
    traits = pd.DataFrame({"strong": strong[kind], "null": mice.noise()})
    sex = mice.sex.to_frame("sex")
    study = cq.Study(mice.genotypes, mice.layer(mice.noise()), traits, sex, MARKERS)
    best = mediate(study, permutations=200).loci.iloc[0]
    assert best["p_fwer"] == 1 / 201 and 0 < best["q_value"] < 1e-5


def test_a_later_peak_is_rated_beyond_the_first_but_kept_if_it_passes_alone():
    random = np.random.default_rng(0)
    first, second = random.binomial(2, 0.5, (2, 200))
    second[:30] = first[:30]  # so that each takes a little from the other
    others = random.binomial(2, 0.5, (200, 38))
    effects = np.linspace(0.1, 0.6, 26)
    values = (0.8 * first + random.normal(size=200))[:, np.newaxis] + np.outer(second, effects)
    traits = {f"y{number}": trait for number, trait in enumerate(values.T)}
    study = on_a_map(np.column_stack([first, others, second]), "12", traits=traits)
    results = mediate(study, transform="none", kinship=False)
    later = results.loci.query("snp == 'm39' and locus == 2")

    def unexplained(*markers):
        design = np.column_stack([np.ones(200), *markers])
        traits = values[:, later["trait"].str[1:].astype(int)]
        return np.linalg.lstsq(design, traits, rcond=None)[1]

    beyond = 100 * np.log10(unexplained(first) / unexplained(first, second))
    threshold = results.tables["traits"]["lod_threshold"].iloc[0]
    assert beyond.min() < threshold < beyond.max() and (later["lod"] > threshold).all()
    np.testing.assert_allclose(later["lod_tested"], np.maximum(beyond, threshold))
    assert (later["p_fwer"][beyond < threshold] == 0.05).all()


@pytest.mark.parametrize("points", [20_000, 40])
def test_among_relatives_the_profile_of_one_trait_is_exact(monkeypatch, points):
    monkeypatch.setattr("causeqtl.analyses.mediation.rows.PROFILE_POINTS", points)
    monkeypatch.setattr("causeqtl.analyses.mediation.rows.FEWEST_PROFILE_POINTS", 0)
    study = cq.Study(**plant(POPULATIONS["diverse panel"](0), 0).inputs)
    result = mediate(study, kinship=True)
    shown = result.profile.iloc[:: len(result.profile) // 4]
    refitted = mediate(study, kinship=True, at=list(shown["snp"]))
    np.testing.assert_allclose(shown["lod"], refitted.loci["lod"], atol=1e-8)
