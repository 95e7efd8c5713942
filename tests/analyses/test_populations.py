"""The defaults in every population: a quick form of benchmarks/populations.py.

The shares are pooled over the populations. Chance exceeds a limit once in a thousand seeds.
"""

import os

import pandas as pd
import pytest
from scipy.stats import binom

from support.populations import POPULATIONS, SIMULATED
from support.populations.trials import seeds, trial

RARELY = 0.001


def assert_at_most(share, happened):
    assert happened.sum() <= binom.isf(RARELY, happened.count(), share), happened[happened > 0]


@pytest.fixture(scope="module")
def tried():
    names = POPULATIONS if os.environ.get("CAUSEQTL_DATA") else SIMULATED
    rows = {name: trial(name, *seeds(name, 0, 1)) for name in names}
    return pd.DataFrame.from_dict(rows, orient="index", dtype=float)


@pytest.mark.parametrize("finding", ["false locus", "false hotspot"])
def test_null_studies_have_few_findings(tried, finding):
    assert_at_most(0.05, tried[finding])


@pytest.mark.parametrize("harm", ["samples dropped", "covariates added"])
def test_the_safeguards_do_nothing_where_nothing_is_wrong(tried, harm):
    assert tried[harm][tried[harm] > 0].to_dict() == {}


def test_the_safeguards_cost_little_power(tried):
    assert_at_most(0.3, 1 - tried["power"])
    assert_at_most(0.03, (tried["power unguarded"] - tried["power"]).clip(lower=0))


def test_intervals_hold_the_planted_variant(tried):
    assert_at_most(0.07, 1 - pd.concat([tried["covers typed"], tried["covers untyped"]]))
