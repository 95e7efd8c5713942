"""Dosages and founder probabilities say themselves how much of a genotype they leave unseen."""

import numpy as np
import pytest
from scipy.special import softmax

from causeqtl.stats.uncertainty import unseen_shares


def imputed(frequencies, signal, inbred):
    """Gives true counts of alleles and their posterior means, as (alleles, samples)."""
    random, identity = np.random.default_rng(0), np.eye(len(frequencies))
    alleles = identity[random.choice(len(frequencies), (2 - inbred, 5000), p=frequencies)]
    seen = signal * alleles + random.normal(size=alleles.shape)
    posteriors = softmax(signal * seen + np.log(frequencies), axis=2)
    return 2 * alleles.mean(axis=0).T, 2 * posteriors.mean(axis=0).T


@pytest.mark.parametrize(
    ("frequencies", "signal", "inbred"),
    [([0.5, 0.5], 1, 0), ([0.8, 0.2], 2.5, 0), ([0.6, 0.4], 3, 1), ([0.125] * 8, 3, 0)],
)
def test_the_share_is_that_of_the_errors(frequencies, signal, inbred):
    columns = slice(1 if len(frequencies) == 2 else None)
    true, dosages = (own[columns] for own in imputed(frequencies, signal, inbred))
    errors = ((true - dosages) ** 2).mean(axis=1).sum() / true.var(axis=1).sum()
    assert errors > 0.04
    assert unseen_shares(dosages[np.newaxis]).item() == pytest.approx(errors, abs=0.025)


def test_hard_calls_leave_only_the_missing_ones_unseen():
    calls = np.array([[[1.0] * 9 + [0]], [[0, 2] * 4 + [np.nan] * 2]])
    np.testing.assert_allclose(unseen_shares(calls), [0, 0.2], atol=1e-12)
