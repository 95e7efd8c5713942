"""Null traits of sibships have a locus one time in twenty, whatever their distribution."""

import numpy as np
import pytest

import causeqtl as cq
from causeqtl.stats.shuffles import ranked_orders
from support.breeding import f2, on_a_map, sibships
from support.breeding import prepared as prepared_for
from support.mice import mediate

TRAITS = 600


def test_values_are_dealt_by_rank_within_their_strata():
    strata = np.array([1, 0, 1, 0, 1])
    ascending = np.array([10, 1, 20, 2, 30])
    liabilities = np.array([[0.5, 9.0, -1.0, 3.0, 0.0]])
    assert ascending[ranked_orders(liabilities, strata)].tolist() == [[30, 2, 10, 1, 20]]


@pytest.mark.parametrize(("zero_share", "kinship"), [(0, True), (0.9, None)])
def test_few_null_traits_of_sibships_have_a_locus(zero_share, kinship):
    random = np.random.default_rng(0)
    calls, family = sibships(random, 30, 6, 8, 50)
    values = random.normal(size=(180, TRAITS)) + 1.5 * random.normal(size=(30, TRAITS))[family]
    values = np.maximum(values - np.quantile(values, zero_share, axis=0), 0)
    study = on_a_map(calls, range(1, 9), values)
    results = mediate(study, every="expression", kinship=kinship, permutations=1000)
    assert len(results) == TRAITS
    assert 0.02 < results.loci["trait"].nunique() / TRAITS < 0.08


def test_the_threshold_of_triplets_rises_by_the_inflation_that_the_mixed_model_leaves(monkeypatch):
    random = np.random.default_rng(0)
    calls, family = sibships(random, 30, 6, 8, 50)
    trait = random.normal(size=180) + 1.5 * random.normal(size=30)[family]
    genes = trait[:, np.newaxis] + random.normal(size=(180, 5))
    study = on_a_map(calls, range(1, 9), genes, traits={"y": trait})

    def threshold():
        result = cq.npars(study, kinship=True, permutations=19, bootstraps=0, k1=3, threads=1)
        return result.tables["permutations"]["evidence"][:5].max()

    raised = threshold()
    monkeypatch.setattr("causeqtl.triplets.data.triplet_inflations", lambda *_: [1])
    # The slow way: whiten the trait without each chromosome, and test it on that one's calls.
    (prepared,) = prepared_for(study, "y", kinship=True)
    snps = prepared.genome.kinship.genotypes
    ranked = prepared.cohort.residuals(prepared.phenotypes.values)
    means = []
    for part in range(8):
        whitened = prepared.genome.kinship.model(part).decorrelated(ranked)
        correlations = np.corrcoef(whitened, snps[prepared.genome.kinship.parts == part])[0, 1:]
        means.append(179 * np.mean(correlations**2))
    assert np.median(means) > 1.2
    assert raised / threshold() == pytest.approx(np.median(means), rel=0.1)


def test_without_structure_real_loci_do_not_raise_the_threshold():
    random = np.random.default_rng(0)
    calls = f2(random, 200, 4, 30, 3)
    noise = random.normal(size=200)
    traits = {"null": noise, "four loci": noise + calls[:, 15::30].sum(axis=1)}
    study = on_a_map(calls, range(1, 5), traits=traits)
    results = cq.mediate(study, kinship=True, permutations=99, threads=1)
    assert results.tables["traits"]["lod_threshold"].nunique() == 1
