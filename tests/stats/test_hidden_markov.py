"""Genotype probabilities equal the sum over every path of every gamete."""

from itertools import product

import numpy as np
import pytest

from causeqtl.stats.hidden_markov import ERROR_RATE, Chain, genotype_probabilities

GAPS = np.array([0.0, 3, 25, 0.4])
# Each chain's chance that a gamete leaves the first and the second parent's allele, as in qtl2.
SWITCHES = {
    Chain((0, 1, 2)): lambda r: (r, r),
    Chain((1, 2)): lambda r: (r, r),
    Chain((0, 2), 2): lambda r: (2 * r / (1 + 2 * r),) * 2,
    Chain((0, 2), 6): lambda r: (4 * r / (1 + 6 * r),) * 2,
    Chain((0, 2), 4, 1 / 3): lambda r: (2 * r / (1 + 4 * r), 4 * r / (1 + 4 * r)),
}


def likelihood(call, dosage, chain):
    if call < 3 and call in chain.dosages:
        return 1 - ERROR_RATE if call == dosage else ERROR_RATE / chain.gametes
    if call > 3 and (excluded := 2 * (call - 4)) in chain.dosages:
        return ERROR_RATE if dosage == excluded else 1 - ERROR_RATE / chain.gametes
    return 1


def summed_over_paths(chain, calls):
    switches, gametes = SWITCHES[chain]((1 - np.exp(-GAPS / 50)) / 2), {}
    for path in product((0, 1), repeat=len(calls)):
        gametes[path] = chain.share if path[0] else 1 - chain.share
        for gap in range(len(GAPS)):
            switch = switches[path[gap]][gap]
            gametes[path] *= switch if path[gap] != path[gap + 1] else 1 - switch
    sums = np.zeros((len(calls), len(chain.dosages)))
    for paths in product(gametes, repeat=chain.gametes):
        states = np.sum(paths, axis=0)
        seen = [likelihood(c, chain.dosages[s], chain) for c, s in zip(calls, states, strict=True)]
        sums[np.arange(len(calls)), states] += np.prod([*seen, *map(gametes.get, paths)])
    return sums / sums.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("chain", SWITCHES)
def test_probabilities_equal_the_sum_over_all_paths(chain):
    calls = np.random.default_rng(0).integers(0, 6, (len(GAPS) + 1, 8)).astype(np.int8)
    expected = np.stack([summed_over_paths(chain, own) for own in calls.T], axis=2)
    np.testing.assert_allclose(genotype_probabilities(chain, calls, GAPS), expected, atol=1e-10)


def test_many_contradicting_calls_at_one_place_do_not_underflow():
    calls = np.array([[0], [2]] * 500 + [[2]], np.int8)
    assert genotype_probabilities(Chain((0, 1, 2)), calls, np.zeros(1000))[0, 2] > 0.999
