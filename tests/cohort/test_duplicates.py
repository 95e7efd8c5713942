"""Duplicates and replicates are found, and relatives and chance matches are left alone."""

import numpy as np
import pytest

from causeqtl.cohort.checks.duplicates import duplicate_sets
from causeqtl.cohort.panel import Panel, common_rows
from support.breeding import f2, gametes, sibships
from support.populations import POPULATIONS, plant


def sets_of(calls, chromosomes, mapped=True):
    numbers = np.arange(calls.shape[1]) * chromosomes // calls.shape[1]
    rows = common_rows(calls.T)
    panel = Panel(calls.T[rows], np.where(mapped, numbers, -1)[rows], rows)
    return [list(members) for members in duplicate_sets(panel)]


def miscalled(random, calls, rate):
    wrong = (calls + random.integers(1, 3, calls.shape)) % 3
    return np.where(random.random(calls.shape) < rate, wrong, calls)


@pytest.mark.parametrize("mapped", [True, False])
@pytest.mark.parametrize("rate", [0, 0.01, 0.03])
def test_one_duplicate_is_found_despite_miscalls(rate, mapped):
    random = np.random.default_rng(0)
    for calls in (f2(random, 200, 19, 50, 2), random.binomial(2, 0.3, (200, 950)) * 1.0):
        calls[7] = calls[3]
        assert sets_of(miscalled(random, calls, rate), 19, mapped) == [[3, 7]]


@pytest.mark.parametrize(
    ("lines", "replicates", "shape", "rate"),
    [
        (40, 4, (10, 20, 5), 0),
        (40, 4, (10, 20, 5), 0.03),
        (40, 4, (5, 14, 7), 0.02),
        (80, 2, (5, 14, 7), 0.01),
        (15, 10, (5, 14, 7), 0.01),
        (40, 4, (5, 2, 40), 0),
        (40, 4, (1, 50, 2), 0),
    ],
)
def test_about_one_of_each_replicated_line_is_left(lines, replicates, shape, rate):
    random = np.random.default_rng(0)
    calls = np.repeat(2 * gametes(random, lines, *shape), replicates, axis=0)
    sets = sets_of(miscalled(random, calls, rate), shape[0])
    surplus = sum(len(members) - 1 for members in sets)
    distinct = len(np.unique(calls, axis=0))
    assert 0.85 * distinct <= len(calls) - surplus <= 1.05 * distinct


@pytest.mark.parametrize("mapped", [True, False])
@pytest.mark.parametrize("shape", [(1, 50, 2), (2, 5, 20), (5, 3, 30), (3, 20, 5), (5, 14, 7)])
def test_a_cross_with_few_markers_loses_no_sample(shape, mapped):
    random = np.random.default_rng(0)
    for draw in (gametes, f2) * 3:
        assert sets_of(draw(random, 250, *shape), shape[0], mapped) == []


def test_backcross_lines_in_a_panel_are_distinct_and_their_duplicate_is_not():
    random = np.random.default_rng(0)
    panel = 2.0 * (random.random((150, 2000)) < random.uniform(0.2, 0.8, 2000))
    donor = gametes(random, 50, 10, 200, 0.5) * gametes(random, 50, 10, 200, 0.5)
    donor *= gametes(random, 50, 10, 200, 0.5)
    lines = np.where(donor[donor.any(axis=1)], panel[1], panel[0])
    calls = np.vstack([panel, lines, miscalled(random, lines[:1], 0.02)])
    assert sets_of(calls, 10) == [[150, len(calls) - 1]]


@pytest.mark.parametrize("shape", [(1, 200, 0.5), (1, 400, 0.05), (2, 100, 0.7)])
def test_littermates_that_share_a_chromosome_are_distinct(shape):
    random = np.random.default_rng(0)
    haplotypes = random.random((25, 2, 2, shape[0] * shape[1])) < 0.4
    litters = [
        sum(1.0 * np.where(gametes(random, 8, *shape), *parent) for parent in parents)
        for parents in haplotypes
    ]
    assert sets_of(np.vstack(litters), shape[0]) == []
    assert sets_of(np.vstack(litters), shape[0], mapped=False) == []


def test_the_closest_of_many_siblings_are_distinct_and_a_duplicate_among_them_is_not():
    for seed in range(20):
        random = np.random.default_rng(seed)
        calls, _ = sibships(random, 10, 10, 10, 20)
        assert sets_of(calls, 10) == []
        calls[1] = miscalled(random, calls[0], 0.01)
        assert sets_of(calls, 10) == [[0, 1]]


def test_unlike_samples_are_not_chained_through_a_third():
    random = np.random.default_rng(0)
    calls = random.binomial(2, 0.4, (100, 1000)) * 1.0
    calls[1], calls[2] = (miscalled(random, calls[0], rate) for rate in (0.08, 0.1))
    assert sets_of(calls, 10) == [[0, 1]]


def test_lines_that_differ_in_one_short_segment_are_distinct():
    for seed in range(5):
        calls = plant(POPULATIONS["diverse panel"](seed), seed).study.genotypes.to_numpy()
        for members in sets_of(calls, 5):
            assert (calls[members] != calls[members[0]]).sum(axis=1).max() <= 2
