"""The nonlinear scenario follows its own equations."""

import numpy as np

from causeqtl.simulation import kinetics


def test_the_nonlinear_scenario_is_at_its_steady_state():
    random = np.random.default_rng(0)
    rates, potencies = random.uniform(0.5, 1.5, (2, 3, 4))
    edges = [(0, 1, 1, 2.0), (1, 2, -1, 3.0), (2, 0, 1, 1.5), (0, 2, 1, 1.2)]
    levels = kinetics._steady_state(rates, potencies, *map(np.array, zip(*edges, strict=True)))
    expected = rates.copy()
    for source, target, sign, steepness in edges:
        active = (potencies[source] * levels[source]) ** steepness
        expected[target] *= 1 + sign * active / (1 + active)
    np.testing.assert_allclose(levels, expected, atol=1e-4)


def test_the_nonlinear_scenario_plants_the_signs_that_it_lists(nonlinear):
    table, edges = nonlinear.genotypes.join(nonlinear.expression), nonlinear.edges
    right = []
    for target, own in edges.groupby("target"):
        variants = own["source"].str.replace("E", "L")
        design = table[[*dict.fromkeys([*own["source"], *variants])]].assign(one=1)
        slopes = np.linalg.lstsq(design, table[target], rcond=None)[0][: len(own)]
        right += list(slopes * own["weight"] > 0)
    assert np.mean(right) > 0.8
