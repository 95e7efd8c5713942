"""A code for unknown does not turn a binary trait into a quantity."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.simulation.truth import labelled

CALLS, GENES = (
    labelled(np.random.default_rng(0).integers(0, 3, (40, 3)) * 1.0, name) for name in "LE"
)


def trait_of(values):
    return cq.Study(CALLS, GENES, pd.Series(values, CALLS.index, float, "y")).trait(None)


@pytest.mark.parametrize("codes", [(9, 9), (-1, -1), (99, 99), (999, 999), (8, 9), (-3, -1)])
@pytest.mark.parametrize("levels", [(0, 1), (1, 2)])
def test_a_stray_code_is_refused(levels, codes):
    with pytest.raises(cq.InputError, match=f"{codes[1]} in 2 samples.* code for missing"):
        trait_of([*levels * 19, *codes])


def test_minus_nine_is_missing_only_beside_plinks_levels():
    assert trait_of([*(1, 2) * 19, -9, -9]).levels == ("1", "2")
    with pytest.raises(cq.InputError, match="-9 in 2 samples"):
        trait_of([*(0, 1) * 19, -9, -9])


@pytest.mark.parametrize(
    "steps",
    [(0, 1, 2), (1, 2, 3), (0, 1, 4), (0, 1, 2, 3, 9), (-1, 0, 1), (-2, -1, 0, 1), (-2, -1, 1, 2)],
)
def test_counts_and_scores_stay_quantities(steps):
    values = np.resize(steps, 40)
    np.testing.assert_array_equal(trait_of(values).values, values)
