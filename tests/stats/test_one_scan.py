"""The scan, its peaks, its error rates and its effects agree with slow versions and with SciPy."""

import numpy as np
import pytest
import scipy.stats

from causeqtl.data.coding import DOSAGE, Coding
from causeqtl.execution.runtime import Runtime
from causeqtl.stats import error_rates
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.components import components_above_noise, principal_components
from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.effects import Estimator
from causeqtl.stats.peaks import Signals, find_peaks, highest
from causeqtl.stats.scan import Scan, lod
from reference import regression

SAMPLES = 90
CODINGS = {
    "dosage": DOSAGE,
    "dominance": Coding(("additive", "dominance"), 2),
    "founders": Coding.of_founders("ABCD"),
}


def made_up(coding, seed=0):
    random = np.random.default_rng(seed)
    calls, age = random.binomial(2, 0.4, (70, 1, SAMPLES)) * 1.0, random.normal(size=SAMPLES)
    loci = calls if coding is DOSAGE else np.concatenate([calls, calls == 1], axis=1)
    if coding.by_founder:
        loci = 2 * random.dirichlet([0.3] * 4, (70, SAMPLES)).transpose(0, 2, 1)
    responses = random.normal(size=(12, SAMPLES)) + age + loci[:12, 0] + loci[20:32, -1]
    return loci, responses, age, Adjustment(Design.of_means(SAMPLES).extended(age))


@pytest.mark.parametrize("coding", CODINGS.values(), ids=CODINGS)
def test_every_coding_gives_the_lods_of_least_squares(coding):
    loci, responses, age, plain = made_up(coding)
    adjustment = plain.holding(loci[:1], coding)
    scan, bases = Scan(adjustment.unit(responses)), adjustment.bases(loci, coding)
    expected = [[regression.lod(y, locus, age, loci[0]) for y in responses] for locus in loci]
    np.testing.assert_allclose(scan.lods(bases), expected, atol=1e-7)
    assert adjustment.degrees_of_freedom == SAMPLES - 2 - coding.rank

    within = np.sort(np.random.default_rng(1).integers(-5, 80, (12, 2)))
    within[0] = 7, 7
    inside = (within[:, 0] <= np.c_[:70]) & (np.c_[:70] < within[:, 1])
    best = scan.best(bases, within)
    np.testing.assert_allclose(lod(best.explained, SAMPLES), (expected * inside).max(0), atol=1e-7)
    some = best.explained > 0
    np.testing.assert_array_equal(best.loci[some], (expected * inside).argmax(axis=0)[some])


def test_fixed_point_cannot_lose_the_best_of_nearly_equal_loci(vector_path):
    Runtime()
    random = np.random.default_rng(0)
    bases = unit_rows(random.normal(size=SAMPLES) + random.normal(0, 1e-5, (300, 1, SAMPLES)))
    scan = Scan(unit_rows(random.normal(size=(50, SAMPLES))))
    np.testing.assert_allclose(scan.best(bases).explained, scan.explained(bases).max(0), atol=1e-12)


def test_local_and_distant_pairs_are_those_of_the_whole_scan():
    loci, responses, _, adjustment = made_up(DOSAGE)
    scan, bases = Scan(adjustment.unit(responses)), adjustment.bases(loci, DOSAGE)
    ranges = np.arange(12)[:, None] + np.array([[[-1, 2]], [[-4, 5]]])
    local, distant, counts = scan.local_and_distant(bases, ranges, [1, 3])
    gaps, lods = np.abs(np.c_[:70] - np.arange(12)), scan.lods(bases)
    np.testing.assert_array_equal(local.loci, (lods * (gaps <= 1)).argmax(axis=0))
    np.testing.assert_array_equal(distant.loci, (lods * (gaps > 4)).argmax(axis=0))
    np.testing.assert_array_equal(counts.T, [((lods >= x) & (gaps > 4)).sum(1) for x in (1, 3)])


@pytest.mark.parametrize("contenders", [0, 1, 5, 70])
def test_the_peaks_are_those_of_forward_selection(contenders):
    loci, responses, _, _ = made_up(DOSAGE)
    responses, plain = (
        responses[:4] + 2 * (loci[40:44, 0] + loci[50:54, 0]),
        Adjustment(Design.of_means(SAMPLES)),
    )

    def search(leads, among):
        among, lods = np.tile(np.arange(70), (4, 1)) if among is None else among, []
        for response, held, own in zip(responses, leads, among, strict=True):
            beyond = plain.holding(loci[held], DOSAGE)
            lods.append(
                Scan(beyond.unit(response[None])).lods(beyond.bases(loci[own], DOSAGE))[:, 0]
            )
        return Signals(among, np.array(lods), np.where(np.array(lods) >= 2.5, 0.01, 1))

    found = find_peaks(search, 4, np.arange(70), 20, contenders)
    for response, own, p_fwer in zip(responses, found.loci, found.p_fwer, strict=True):
        expected = regression.forward_selection(response, loci, 2.5)
        assert len(expected) >= 2 and sorted(own[p_fwer < 1]) == sorted(expected)


def test_of_equal_peaks_the_middle_one_along_the_genome_leads():
    strengths = np.array([[5.0, 1, 5, 5], [1, 2, 3, 0]])
    assert highest(strengths, np.array([2, 1, 3, 0])).tolist() == [[0], [2]]


def test_error_rates_equal_counting_and_benjamini_and_hochberg():
    maxima = np.arange(1.0, 100)
    assert error_rates.p_fwer(maxima, np.array([0, 96, 200])).tolist() == [1, 0.05, 0.01]
    assert (
        error_rates.passing_level(maxima) == 95 and error_rates.passing_level(maxima[:18]) is None
    )
    p_values = np.sort(np.random.default_rng(0).random(50) ** 3)[::-1]
    found = error_rates.q_values(50 * p_values, error_rates.reaching(-p_values, -p_values))
    np.testing.assert_allclose(found, scipy.stats.false_discovery_control(p_values))


@pytest.mark.parametrize("rows", [40, 400])
def test_components_equal_the_singular_vectors_and_noise_has_none(rows):
    random = np.random.default_rng(0)
    noise = random.normal(size=(rows, SAMPLES))
    values = unit_rows(noise + random.normal(size=(rows, 2)) @ random.normal(size=(2, SAMPLES)))
    squares, directions = principal_components(values, 3)
    _, sizes, expected = np.linalg.svd(values)
    np.testing.assert_allclose(squares, sizes[:3] ** 2)
    np.testing.assert_allclose(np.abs(directions @ expected[:3].T), np.eye(3), atol=1e-8)
    found = [components_above_noise(own, SAMPLES, 9, 1.1) for own in (values, unit_rows(noise))]
    assert list(map(len, found)) == [2, 0]


def test_effects_use_the_samples_that_have_both_values():
    loci, responses, _, _ = made_up(DOSAGE)
    loci, random = loci[:12], np.random.default_rng(0)
    loci[random.random(loci.shape) < 0.1] = responses[random.random(responses.shape) < 0.1] = np.nan
    responses[11] = np.nan
    plain = Adjustment(Design.of_means(SAMPLES))
    estimator = Estimator(plain, DOSAGE, np.empty((0, SAMPLES)))
    found = np.hstack(estimator.slopes(loci, responses))
    for (x,), y, own in zip(loci[:11], responses, found, strict=False):
        peer = scipy.stats.linregress(x[seen := ~np.isnan(x + y)], y[seen])
        assert own == pytest.approx([peer.slope, peer.stderr])
    assert np.isnan(found[11]).all()


def test_founders_are_local_and_distant_as_in_the_whole_scan():
    random = np.random.default_rng(0)
    coding, plain = Coding.of_founders("ABCD"), Adjustment(Design.of_means(SAMPLES))
    bases = plain.bases(random.dirichlet(np.ones(4), (70, SAMPLES)).swapaxes(1, 2), coding)
    scan = Scan(plain.unit(random.normal(size=(12, SAMPLES))))
    ranges = 5 * np.arange(12)[:, None] + np.array([[[-1, 2]], [[-4, 5]]])
    local, distant, counts = scan.local_and_distant(bases, ranges, [0.5, 2])
    gaps, lods = np.abs(np.c_[:70] - 5 * np.arange(12)), scan.lods(bases)
    np.testing.assert_array_equal(local.loci, (lods * (gaps <= 1)).argmax(axis=0))
    np.testing.assert_array_equal(distant.loci, (lods * (gaps > 4)).argmax(axis=0))
    np.testing.assert_array_equal(counts.T, [((lods >= x) & (gaps > 4)).sum(1) for x in (0.5, 2)])
