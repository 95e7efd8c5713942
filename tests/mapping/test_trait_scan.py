"""A scan of many shuffles at once equals a scan of each."""

import numpy as np
import pandas as pd
import pytest

from causeqtl.data.coding import DOSAGE
from causeqtl.execution.runtime import Runtime
from causeqtl.mapping.trait import NullModel, scan_block
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import Design


def test_the_shuffles_maxima_equal_scanning_each_shuffle():
    random, strata = np.random.default_rng(0), np.arange(80) % 2
    calls, trait = random.integers(0, 4, (700, 80)).astype(np.int8), random.normal(size=80)
    model = NullModel(trait, Adjustment(Design.of_means(80)), None, DOSAGE, strata, 0)
    job = Runtime(2).job
    block = scan_block(model, calls, -1, np.empty((0, 1, 80)), 30, job)
    dosages = pd.DataFrame(np.where(calls == 3, np.nan, calls).T)
    dosages, shuffles = dosages.fillna(dosages.mean()), model.shuffles(-1, 30).responses
    for maximum, shuffled in zip(block.maxima, shuffles, strict=True):
        best = (dosages.corrwith(pd.Series(shuffled)) ** 2).max()
        assert maximum == pytest.approx(-40 * np.log10(1 - best), abs=1e-7)
        np.testing.assert_allclose(np.sort(shuffled[::2]), np.sort(shuffles[0][::2]))
