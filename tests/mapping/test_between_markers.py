"""A cross is recognised, filled in, and mapped between its markers. Nothing else is."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.intervals import coverage
from support.populations import BRED, REAL
from support.populations.bred import cross, four_way_cross, haploids, inbred_lines
from support.prepared import genome_of
from support.studies import noise_for

CROSSES = {
    "F2": partial(cross, f2=True, males=0.5, samples=300),
    "backcross": partial(cross, f2=False, males=0.5, samples=300),
    "lines": partial(inbred_lines, lines=300),
}


def gappy(genotypes, share=0.4):
    return genotypes.mask(np.random.default_rng(0).random(genotypes.shape) < share)


def study_of(genotypes, markers, trait):
    traits = pd.DataFrame({"y": trait}, genotypes.index)
    return cq.Study(genotypes, noise_for(genotypes.index, 5), traits, markers=markers)


def errors(genome, true):
    """Gives each marker's squared error and the share that it claims, of the true variance."""
    loci = np.flatnonzero(~genome.between)
    true = true.loc[genome.cohort.samples, genome.ids[loci]].to_numpy().T
    dosages = genome.matrices(loci)[:, 0]
    squares = np.where(np.isnan(dosages), true.var(axis=1)[:, np.newaxis], (dosages - true) ** 2)
    return squares.mean(axis=1) / true.var(axis=1), genome.unseen(loci)


@pytest.mark.parametrize("kind", CROSSES)
@pytest.mark.parametrize("flaw", ["none", "bp", "alleles", "scale", "order", "unnamed X"])
def test_missing_calls_follow_their_flanks_whatever_the_input_lacks(kind, flaw):
    population = CROSSES[kind](0, unit="bp" if flaw == "bp" else "cM")
    true, markers = population.genotypes.copy(), population.markers.copy()
    if flaw == "alleles":
        true.iloc[:, ::3] = 2 - true.iloc[:, ::3]
    elif flaw == "scale":
        markers["cM"] /= 10
    elif flaw == "order":
        markers.iloc[[5, 30]] = markers.iloc[[30, 5]].to_numpy()
    elif flaw == "unnamed X":
        markers["chromosome"] = markers["chromosome"].replace("X", "20")
    sex = None if kind == "lines" else population.covariates.set_axis(true.index)
    genome = genome_of(gappy(true), markers, sex)
    made, claimed = errors(genome, true)
    assert genome.markers == len(markers)
    assert made.mean() < 0.12  # the mean would leave 0.4
    assert made.max() < 0.5
    assert claimed.mean() == pytest.approx(made.mean(), rel=0.2)


def test_a_dense_map_gets_no_points_and_is_filled_in_from_fewer_markers():
    population = haploids(0, step=0.2)
    true = population.genotypes.copy()
    true.iloc[:, ::3] = 2 - true.iloc[:, ::3]
    assert genome_of(true, population.markers).imputed is None
    genome = genome_of(gappy(true, 0.1), population.markers)
    assert not genome.between.any()
    assert errors(genome, true)[0].mean() < 0.003
    assert len(genome.imputed.dosages) < len(genome) / 2


@pytest.mark.parametrize("kind", ["people", "panel", "unlinked", "dosages", "two ancestries"])
def test_nothing_else_is_taken_for_a_cross(kind):
    random, named = (
        np.random.default_rng(0),
        {"people": "unrelated people", "panel": "diverse panel"},
    )
    population = BRED[named.get(kind, "F2, females")](0)
    calls = population.genotypes.copy()
    if kind == "unlinked":
        calls[:] = random.binomial(2, 0.5, calls.shape)
    elif kind == "dosages":
        calls = 0.9 * calls + 0.1
    elif kind == "two ancestries":
        calls[:] = 2 * (
            random.random(calls.shape) < np.tile([[0.02], [0.98]], (len(calls) // 2, 1))
        )
    assert genome_of(gappy(calls, 0.05), population.markers).imputed is None


@pytest.mark.parametrize("step", [0.5, 2, 10, 20])
@pytest.mark.parametrize("parents", [(1, 2), (1,), (2,)])
def test_a_four_way_cross_is_not_taken_for_one_of_two_parents(step, parents):
    for seed in range(4):
        population = four_way_cross(seed, step=step, parents=parents)
        assert genome_of(gappy(population.genotypes, 0.02), population.markers).imputed is None


def test_a_cross_that_is_only_recognised_keeps_every_call():
    population = cross(0, f2=True, males=0, step=0.5)
    calls = gappy(population.genotypes, 0.05)
    calls.iloc[:10, 30] = 2 - calls.iloc[:10, 30]  # double crossovers within 1 cM
    genome = genome_of(calls, population.markers)
    assert genome.imputed is not None
    loci = np.flatnonzero(~genome.between)
    given = calls[genome.ids[loci]].loc[genome.cohort.samples].to_numpy().T
    called = ~np.isnan(given)
    np.testing.assert_array_equal(genome.matrices(loci)[:, 0][called], given[called])


@pytest.fixture(scope="module")
def sparse():
    """Gives an F2 whose one QTL is far from any marker, its study, and the result."""
    population = cross(3, f2=True, males=0, step=20, samples=500)
    trait = 2 * population.variants[:, 3] + np.random.default_rng(0).normal(size=500)
    study = study_of(gappy(population.genotypes, 0.3), population.markers, trait)
    return population, study, cq.mediate(study, threads=1)


def test_a_peak_between_markers_is_one_locus_named_after_the_nearest(sparse):
    population, study, result = sparse
    (locus,), place = result.loci.itertuples(), population.places["cM"].iloc[3]
    markers = population.markers.query("chromosome == '1'")["cM"]
    assert locus.start < place < locus.end <= locus.start + 20
    assert locus.snp == (markers - locus.position).abs().idxmin()
    assert locus.position not in markers.to_numpy()
    assert locus.lod == result.tables["profile"]["lod"].max()
    for name in ("profile", "curves", "credible_sets"):
        named = result.tables[name].query("snp != ''")
        assert list(named["position"]) == list(population.markers["cM"][named["snp"]])
    assert result.run["counts"]["snps"] == len(population.markers)
    at = cq.mediate(study, at=[locus.snp, f"1:{locus.position}"], permutations=0, threads=1).loci
    assert list(at["position"]) == [markers[locus.snp], locus.position]


def test_npars_has_the_same_loci_although_its_triplets_lose_markers(sparse):
    _, study, result = sparse
    triplets = cq.npars(study, permutations=1, bootstraps=0, threads=1)
    assert triplets.run["counts"]["snps"] < result.run["counts"]["snps"]
    pd.testing.assert_frame_equal(triplets.loci, result.loci)
    pd.testing.assert_frame_equal(triplets.mediators, result.mediators)


@pytest.mark.parametrize("lowest", [-1, -np.inf])
def test_selective_genotyping_raises_the_threshold_and_fills_nothing_cautiously(lowest):
    population = cross(0, f2=False, males=0, step=20, samples=300)
    trait = np.random.default_rng(0).normal(size=300)
    calls = population.genotypes.copy()
    calls[(trait > lowest) & (trait < 1)] = np.nan
    study = study_of(calls, population.markers, trait)
    run, plain = (cq.mediate(study, stratify=own, threads=1).run for own in (True, False))
    assert run["counts"]["snps"] == len(population.markers)
    if lowest == -1:  # both ends, which are about 2.5 times as spread as all the samples
        assert run["counts"]["lod_threshold"] > 2 * plain["counts"]["lod_threshold"]
    assert "typed alike" in (said := " ".join(run["adjustments"]))
    assert "weakens" not in said


@pytest.mark.parametrize(
    ("step", "explained", "widest"), [(2, 0.1, 20), (2, 0.7, 8), (20, 0.4, 20)]
)
def test_intervals_hold_an_untyped_variant_in_a_cross(step, explained, widest):
    population = cross(0, f2=True, males=0, step=step, samples=300)
    held, width = coverage(population, population.typed, explained)
    assert held >= 0.93
    assert width < widest


def test_intervals_hold_an_untyped_variant_in_a_sparsely_typed_panel():
    population = BRED["diverse panel"](0)
    assert coverage(population, population.typed, 0.6, loci=300)[0] >= 0.9


def test_an_interval_reaches_past_the_last_marker():
    population = cross(0, f2=True, males=0, step=10, samples=300)
    outer = population.places["cM"].isin([1, 81]).to_numpy()
    kept = population.typed
    population = replace(
        population,
        variants=population.variants[:, kept],
        calls=population.calls[:, kept],
        places=population.places[kept],
    )
    assert coverage(population, ~outer[kept], 0.4)[0] >= 0.93


def test_intervals_hold_an_untyped_variant_in_people(data):
    population = REAL["human chr22"](0, samples=358)
    held, width = coverage(population, np.arange(len(population.places)) % 3 > 0, 0.4)
    assert held >= 0.93
    assert width < 0.75 * np.ptp(population.places["bp"])
