"""Expression without local eQTLs rules nothing out."""

import numpy as np
import pytest

from causeqtl.mediation.pairing import log_pairing_factor, log_trust
from reference.mediation import trust
from support.assertions import called
from support.mice import Mice, mediate


def mediated(seed):
    mice = Mice.bred(seed)
    expression = mice.layer(1.2 * mice.x + mice.noise())
    return mice, expression, 0.8 * expression["g0"] + mice.noise()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("toy_genome_is_whole")
def test_shuffled_samples_leave_the_route_open(seed):
    mice, expression, trait = mediated(seed)
    shuffled = expression.sample(frac=1, random_state=seed).set_axis(expression.index)
    result = mediate(mice.study(shuffled, trait))
    assert 0.4 < result.loci["p_none"][0] < 0.7
    assert "may be mismatched" in result.summary() and "changed protein" not in result.summary()


def test_a_candidates_eqtl_is_enough_to_trust_its_layer(monkeypatch):
    mice, expression, trait = mediated(0)
    study = mice.study(expression, trait)
    expected = mediate(study)
    monkeypatch.setattr("causeqtl.mapping.pool.log_pairing_factor", lambda _: np.log(0.001))
    assert called(expected) == ["g0"]
    assert list(mediate(study).genes["p_causal"]) == list(expected.genes["p_causal"])


def test_trust_fades_with_each_gene_that_lacks_an_eqtl():
    lacking = np.array([[1, 0.6, 0.3, 0.2, 0.1, 0.05, 0.02]])
    layers = [np.repeat(lacking, count, axis=0) for count in (0, 1, 3, 10, 30, 300)]
    trusts = [np.exp(log_trust(log_pairing_factor(layer), lacking)) for layer in layers]
    assert trusts == pytest.approx([trust(layer, lacking) for layer in layers])
    assert trusts[0] == 1 and (np.diff(trusts) < 0).all() and trusts[-1] < 0.01
    certain = np.array([[0, 0, 0, 0.1, 1, 0.5, 0.2]])
    assert log_trust(log_pairing_factor(np.vstack([layers[-1], certain, certain])), lacking) == 0
