"""The coincidences of features that are compared together, against sums written out in full."""

import numpy as np
import pytest
from scipy.stats import norm

from causeqtl.mediation.coincidence import TraitSignals, published_coincidences, trait_associations
from causeqtl.mediation.priors import FAINTEST_EQTL, SUMMARY
from causeqtl.mediation.signals import Linkage

VARIANTS = 24  # so few that all are summed
SAMPLES = 400


def posterior(z, log_places, sd):
    """Gives each variant's Bayes factor and probability, its noise, and its shrinkage."""
    noise = 1 + SUMMARY.blur * (z**2).max()
    factors = norm.pdf(z, 0, np.sqrt(noise + sd**2)) / norm.pdf(z, 0, np.sqrt(noise))
    weights = factors * np.exp(log_places)
    return factors, weights / weights.sum(), noise, sd**2 / (noise + sd**2)


def test_each_of_many_features_gets_the_bayes_factors_of_its_one_eqtl():
    random = np.random.default_rng(0)
    peak = np.exp(-np.abs(np.arange(VARIANTS) - 10) / 4)
    of_trait = 7 * peak + random.normal(0, 0.3, VARIANTS)
    of_features = np.array([8 * peak, -5 * peak, 2 * peak, 6 * np.roll(peak, 2)])
    of_features += random.normal(0, 0.3, of_features.shape)
    log_places = np.log(random.dirichlet(np.ones(VARIANTS) * 5, len(of_features)))
    linkage = Linkage.unknown(VARIANTS)
    trait = TraitSignals.of(trait_associations(linkage, of_trait, 0), [10], focal=[0])
    found = published_coincidences(linkage, of_features, log_places, SAMPLES, 0, trait)

    trait_factors, _, trait_noise, _ = posterior(of_trait, 0, trait.sd)
    anywhere = (1 + SUMMARY.further_signal * trait_factors.mean()) / SUMMARY.further_signal
    sizes = np.geomspace(1 / 6, 6, 45)
    effects = np.r_[sizes, -sizes]
    priors = np.abs(effects) * norm.pdf(effects)
    for z, its_places, coincidence in zip(of_features, log_places, found, strict=True):
        _, places, noise, shrinkage = posterior(z, its_places, SUMMARY.eqtl_sd * SAMPLES**0.5)
        assert coincidence.log_direct == pytest.approx(np.log(places @ trait_factors / anywhere))
        assert coincidence.variant == (places * trait_factors).argmax()
        if coincidence.lod < FAINTEST_EQTL:
            assert np.isneginf(coincidence.log_mediates).all()
            continue
        size = np.sqrt(places @ ((shrinkage * z) ** 2 + shrinkage * noise))
        for spread, log_mediates in zip(SUMMARY.tissues, coincidence.log_mediates, strict=True):
            total = 0
            for ratio, prior in zip(effects * trait.sd / size, priors, strict=True):
                variances = trait_noise + ratio**2 * shrinkage * noise
                variances += (ratio * spread * shrinkage * z) ** 2
                fits = norm.pdf(of_trait, ratio * shrinkage * z, np.sqrt(variances))
                total += prior * places @ (fits / norm.pdf(of_trait, 0, np.sqrt(trait_noise)))
            assert log_mediates == pytest.approx(np.log(total / priors.sum() / anywhere))
    assert [coincidence.lod < FAINTEST_EQTL for coincidence in found] == [False, False, True, False]
