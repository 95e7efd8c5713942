"""Missing calls are filled against the trait only if they fail for one genotype."""

import numpy as np
import pytest

from support.breeding import on_a_map
from support.mice import mediate

SAMPLES, SNPS = 1000, 200


def lods(calls, trait, **options):
    study = on_a_map(calls, range(1, 5), traits={"y": trait})
    return mediate(study, **options).profile.set_index("snp")["lod"].sort_index()


@pytest.mark.parametrize("design", ["poorer DNA of cases", "another array for some cases"])
def test_a_batch_that_loses_all_genotypes_alike_changes_no_lod(design):
    random = np.random.default_rng(0)
    calls = 1.0 * random.binomial(2, random.uniform(0.1, 0.5, SNPS), (SAMPLES, SNPS))
    liability = calls[:, [0, 100]] @ [0.7, 0.7] + random.normal(size=SAMPLES)
    is_case = liability > np.median(liability)
    if design == "poorer DNA of cases":
        calls[random.random(calls.shape) < np.where(is_case, 0.1, 0.01)[:, np.newaxis]] = np.nan
    else:
        calls[is_case & (random.random(SAMPLES) < 0.4), ::2] = np.nan
    as_typed = lods(calls, 1.0 * is_case, check_missing_calls=False)
    np.testing.assert_array_equal(lods(calls, 1.0 * is_case), as_typed)


@pytest.mark.parametrize("faulty_snps", [1, 20])
@pytest.mark.parametrize(("inbred", "lost"), [(False, 1), (False, 2), (True, 2)])
def test_a_genotype_that_fails_where_the_trait_is_high_fakes_no_locus(inbred, lost, faulty_snps):
    random = np.random.default_rng(0)
    shape = (SAMPLES, SNPS)
    frequency = 0.15 if lost == 1 else 0.45
    calls = 1.0 * random.binomial(2, frequency, shape)
    if inbred:
        calls = 2.0 * random.binomial(1, frequency, shape)
    trait = random.normal(size=SAMPLES)
    fails = (calls == lost) & (trait > 0)[:, np.newaxis] & (np.arange(SNPS) < faulty_snps)
    calls[fails & (random.random(shape) < 0.9)] = np.nan
    assert lods(calls, trait).max() < 3 < lods(calls, trait, check_missing_calls=False).max()
