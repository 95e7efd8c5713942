"""The loci of a GWAS teach each other which layers matter."""

import numpy as np
import pytest

from causeqtl.mediation.coincidence import Coincidence
from causeqtl.mediation.kinds import Coincidences
from causeqtl.mediation.learning import learnt_priors
from causeqtl.mediation.position import Candidates, by_position


def locus(log_factors_by_layer):
    """Each gene has a feature in some layers, given as {layer: log Bayes factor}."""
    genes, layers, features = [], [], []
    for gene, of_gene in enumerate(log_factors_by_layer):
        for layer, log_factor in of_gene.items():
            genes.append(gene)
            layers.append(layer)
            features.append(Coincidence(np.full(2, log_factor), log_factor, 0, 1, 1, 0, lod=10))
    ones = np.ones(len(log_factors_by_layer))
    candidates = Candidates(np.array(genes), np.zeros((2, len(ones), 1)), ones, ones, 0.0)
    return Coincidences(candidates, features, np.array(layers))


def weights(loci, layer_count=3):
    _, priors = learnt_priors(loci, np.ones(len(loci)), layer_count)
    return np.array([own.layers for own in priors])


IN_THE_FIRST = locus([{0: 9, 1: -9, 2: -9}, {0: -9, 1: -9, 2: -9}])


def test_a_locus_teaches_only_the_others():
    np.testing.assert_allclose(weights([IN_THE_FIRST]), 1)


def test_a_layer_that_explains_no_more_than_its_share_of_features_gains_nothing():
    in_all = locus([{0: 9, 1: 9, 2: 9}])
    measured_only_there = locus([{0: 9}])
    np.testing.assert_allclose(weights([in_all, measured_only_there] * 20), 1)


def test_a_mediator_in_the_tissue_that_matters_beats_a_neighbour_in_all_others():
    disputed = locus([{0: 9, 1: -9, 2: -9}, {0: -9, 1: 9, 2: 9}])

    def odds(others):
        _, priors = learnt_priors([disputed, *others], np.ones(len(others) + 1), 3)
        position = by_position(disputed.candidates, np.zeros(1))
        log_factors = disputed.evidence(position, priors[0]).log_factors[0]
        mediator, neighbour = np.exp(log_factors).reshape(2, 3).sum(axis=1)
        return mediator / neighbour

    assert odds([]) == pytest.approx(0.5)
    assert odds([IN_THE_FIRST] * 30) > 10
