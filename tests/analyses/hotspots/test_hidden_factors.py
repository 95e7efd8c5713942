"""Hidden factors are removed for power, without absorbing a hotspot or making one."""

import numpy as np
import pandas as pd

import causeqtl as cq
from support.mice import MARKERS, Mice
from support.populations.designs import with_factors


def study_of(seed, targets):
    """Every gene has a weak local eQTL, and m15 changes the last `targets`."""
    mice, at = Mice.bred(seed, 200), np.arange(270) // 3
    genes = mice.random.normal(size=(200, 270)) + 0.45 * mice.genotypes.to_numpy()[:, at]
    genes[:, 270 - targets :] += np.outer(mice.x, mice.random.choice([-1.5, 1.5], targets))
    genes = with_factors(mice.random, pd.DataFrame(genes, mice.x.index).add_prefix("g"))[0]
    places = MARKERS.iloc[at].set_axis(genes.columns)
    return cq.Study(mice.genotypes, genes, markers=MARKERS, genes=places)


def test_more_local_eqtls_are_found_and_no_hotspot():
    found, plain = (
        cq.hotspots(study_of(0, 0), permutations=99, hidden_factors=own) for own in (True, False)
    )
    with_factors_removed, without = (sum(own.eqtls["kind"] == "local") for own in (found, plain))
    assert with_factors_removed > 1.15 * without and found.hotspots.empty
    assert "hidden factors" in found.summary() and "hidden factors" not in plain.summary()


def test_a_hotspot_that_is_itself_a_factor_keeps_its_targets_and_gains_no_others():
    found = cq.hotspots(study_of(1, 120), permutations=99)
    assert list(found.hotspots["chromosome"]) == ["1"]
    numbers = found.targets["gene"].str[1:].astype(int)
    assert (numbers >= 150).sum() >= 115 and (numbers < 150).sum() <= 3
