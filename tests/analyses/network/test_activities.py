"""The posterior method finds a regulator whose mRNA is a poor measure of its activity."""

import numpy as np

import causeqtl as cq
from support.studies import REGULATOR, one_regulator

SEED = 0


def test_a_coding_variant_acts_through_its_gene():
    # A fit to the mRNA alone makes the variant a distant eQTL of each of the four targets.
    edges = cq.network(one_regulator(SEED, [0.7] * 4, coding=1)).edges
    assert list(edges.query("source == 'L1'")["target"]) == [REGULATOR]
    assert set(edges.query("source == @REGULATOR")["target"]) == {"E2", "E3", "E4", "E5"}


def test_targets_that_share_an_unmeasured_activity_are_not_joined_to_each_other():
    # The true network has 12 edges between genes. A fit to the mRNA alone has about 40.
    candidates = cq.network(one_regulator(SEED, [1.0] * 12, unmeasured=0.7)).candidates
    assert 11 < candidates["probability"].sum() < 24


def test_a_target_that_stands_in_for_a_hub_hands_it_over():
    # E2 predicts the other targets better than the regulator's mRNA does, so chains start with it
    # as their parent. Moving one edge at a time seldom undoes that, though it does in some studies.
    target_noise, shares = [1.0] + [1.5] * 20, []
    for replicate in range(3):
        study = one_regulator([SEED, replicate], target_noise, unmeasured=1, samples=600)
        own = cq.network(study).candidates.query("source == @REGULATOR")
        shares.append(own["probability"].sum() / len(target_noise))
    assert np.mean(shares) > 0.7


def test_a_hub_is_not_handed_over_to_a_target_that_nearly_copies_it():
    target_noise = [0.1] * 12
    for replicate in range(3):
        study = one_regulator([SEED, replicate], target_noise)
        from_regulator = cq.network(study).candidates.query("source == @REGULATOR")
        assert from_regulator["probability"].mean() > 0.97
