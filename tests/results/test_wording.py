"""The report sorts what the checks did by what happened, and never by its words."""

import numpy as np
import pytest

import causeqtl as cq
from causeqtl.analyses import restore
from support import cohorts


@pytest.mark.parametrize("name", ["families_income", "mixed model"])
def test_a_covariates_name_cannot_pass_for_a_finding(name):
    random = np.random.default_rng(0)
    study = cohorts.study(*cohorts.unrelated(random), {name: random.normal(size=cohorts.SAMPLES)})
    result = cq.mediate(study, permutations=20)
    older = {key: value for key, value in result.run.items() if key != "relatedness"}
    for checks in (result.checks(), restore(older, result.tables).checks()):
        assert checks["Ancestry and relatives"] == ["None was found in the genotypes."]
        assert (
            checks["Adjustments"]
            == result.run["adjustments"]
            == [f"Covariates: {name} as a number."]
        )


def test_relatives_are_reported_as_such_also_from_an_older_folder():
    result = cq.mediate(cohorts.make("sibships, undeclared"), permutations=20)
    older = {key: value for key, value in result.run.items() if key != "relatedness"}
    (sentence,) = result.checks()["Ancestry and relatives"]
    assert "removed by a mixed model" in sentence and sentence in result.run["adjustments"]
    assert restore(older, result.tables).checks() == result.checks()
