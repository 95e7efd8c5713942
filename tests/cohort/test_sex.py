"""Sex is read from X where two sexes show, and nowhere else."""

import numpy as np
import pytest

from support.breeding import advanced_intercross, cohort_of, f2, gametes, on_a_map

NAMES = [1, 2, 3, 4, "X"]


def with_x(random, kind, males=0.0, markers=20):
    def gamete(chromosomes):
        return gametes(random, 150, chromosomes, markers, 100 / markers)

    male, mother = (np.arange(150) < 150 * males)[:, None], gamete(1)
    if kind == "people":
        shape, frequencies = (2, 150, 5 * markers), random.uniform(0.2, 0.5, 5 * markers)
        calls, other = 1.0 * (random.random(shape) < frequencies)
        other[:, -markers:] = np.where(male, calls[:, -markers:], other[:, -markers:])
        return calls + other
    autosomes, daughters = {
        "inbred": (2 * gamete(4), 2 * mother),
        "backcross": (gamete(4), mother),
        "backcross to the other parent": (gamete(4) + 1, mother + 1),
        "F2": (gamete(4) + gamete(4), mother),
        "F2 of both directions": (gamete(4) + gamete(4), mother + np.arange(150)[:, None] % 2),
        "F2 whose X is an autosome": (gamete(4) + gamete(4), mother + gamete(1)),
    }[kind]
    return np.c_[autosomes, np.where(male, 2 * mother, daughters)]


@pytest.mark.parametrize("males", [0, 1])
@pytest.mark.parametrize(
    "kind",
    [
        "inbred",
        "backcross",
        "backcross to the other parent",
        "F2",
        "F2 of both directions",
        "F2 whose X is an autosome",
        "people",
    ],
)
def test_one_sex_gets_no_covariate_and_keeps_its_x(kind, males):
    random = np.random.default_rng(0)
    for markers, miscalled in [(4, 0), (20, 0), (20, 0.02), (100, 0.01)]:
        calls = with_x(random, kind, males, markers)
        calls[random.random(calls.shape) < miscalled] = 1
        cohort = cohort_of(on_a_map(calls, NAMES))
        assert (cohort.design.terms, len(cohort.confounded_snps)) == (0, 0)


@pytest.mark.parametrize("males", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("kind", ["backcross", "F2", "people"])
def test_two_sexes_are_told_apart_or_else_x_is_left_out(kind, males):
    calls = with_x(np.random.default_rng(0), kind, males, 60)
    cohort = cohort_of(on_a_map(calls, NAMES))
    if kind == "people":
        assert list(
            cohort.categories["sex"].sort_index(key=lambda ids: ids.str[1:].astype(int))
        ) == ["one X" if number < 150 * males else "two X" for number in range(150)]
    else:
        assert (cohort.design.terms, len(cohort.confounded_snps)) == (0, 60)


def test_related_females_that_lack_a_genotype_along_x_are_no_males():
    for seed in range(15):
        calls = advanced_intercross(np.random.default_rng(seed), 100, 10, 20, 4)
        assert cohort_of(on_a_map(calls, [*range(1, 10), "X"]), kinship=False).design.terms == 0


def test_a_roman_ten_is_no_sex_chromosome():
    random = np.random.default_rng(0)
    calls = f2(random, 150, 3, 20, 5)
    calls[:75, 20:40] = 2 * gametes(random, 75, 1, 20, 5)
    assert len(cohort_of(on_a_map(calls, ["I", "X", "II"])).confounded_snps) == 20
    assert len(cohort_of(on_a_map(calls, ["IX", "X", "XI"])).confounded_snps) == 0


def test_males_are_told_from_uncertain_probabilities():
    random = np.random.default_rng(0)
    calls = with_x(random, "people", 0.5, 200)
    unsure = random.random((75, 200)) < random.uniform(0, 0.12, (75, 1))
    calls[:75, -200:][unsure] = 1.1
    sex = cohort_of(on_a_map(calls, NAMES)).categories["sex"]
    assert set(sex.index[sex == "one X"]) == {f"S{number}" for number in range(75)}


@pytest.mark.parametrize(("males", "dropped"), [(0, 0), (0.5, 20)])
def test_an_x_that_half_the_cross_was_typed_for_is_checked_too(males, dropped):
    calls = with_x(np.random.default_rng(0), "F2", males)
    calls[::2, -20:] = np.nan
    assert len(cohort_of(on_a_map(calls, NAMES)).confounded_snps) == dropped
