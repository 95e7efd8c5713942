"""Loci whose effect depends on a covariate, or on dominance."""

import numpy as np
import pytest

import causeqtl as cq
from support.assertions import assert_saved, called
from support.mice import Mice, least_squares_lods, lods, mediate


def by_sex(seed, female=-0.6, male=0.6):
    mice = Mice.bred(seed)
    trait = (mice.x - 1) * mice.sex.map({"female": female, "male": male}) + mice.noise()
    return mice, trait, mice.study(mice.layer(mice.noise()), trait, mice.sex)


def test_a_locus_of_opposite_sign_by_sex_is_found_with_its_effects(tmp_path):
    mice, trait, study = by_sex(0)
    result, male = mediate(study, interactions="sex", transform="none"), 1.0 * (mice.sex == "male")
    expected = least_squares_lods(mice.genotypes, trait, [male], lambda x: [x, x * male])
    np.testing.assert_allclose(lods(result), expected, atol=0.02)
    assert list(result.loci["chromosome"]) == ["1"] and mediate(study).loci.empty
    groups = result.interactions.set_index("group")
    assert groups["effect"].to_dict() == pytest.approx({"female": -0.6, "male": 0.6}, abs=0.25)
    assert groups["differs"].all() and list(groups["samples"]) == [150, 150]
    assert "Its effect depends on sex" in result.summary()
    result.save(tmp_path)
    assert_saved(tmp_path, result)


def test_an_overdominant_locus_is_found():
    mice = Mice.bred(0)
    trait = 0.9 * (mice.x == 1) + mice.noise()
    study = mice.study(mice.layer(mice.noise()), trait)
    result = mediate(study, dominance=True, transform="none")
    expected = least_squares_lods(mice.genotypes, trait, [], lambda x: [x, x == 1])
    np.testing.assert_allclose(lods(result), expected, atol=0.03)
    assert list(result.loci["chromosome"]) == ["1"] and mediate(study).loci.empty
    effects = result.interactions.set_index("group")["effect"].to_dict()
    assert effects == pytest.approx({"per allele": 0, "heterozygotes": 0.9}, abs=0.25)


@pytest.mark.parametrize(("female", "depends"), [(0, True), (1.2, False)])
def test_any_locus_says_if_it_depends_on_a_covariate(female, depends):
    # Two peaks of noise come near the threshold, which 99 shuffles give too roughly.
    result = mediate(by_sex(1, female, 1.2)[2], permutations=1000)
    assert len(result.loci) == 1 and ("depends on sex" in result.summary()) == depends


def test_groups_that_differ_only_in_size_and_spread_are_not_said_to_differ():
    p_values = []
    for seed in range(30):
        mice = Mice.bred(seed, 200)
        diet = mice.sex.rename("diet").where(np.arange(200) % 5 == 0, "chow")
        trait = mice.x + mice.noise() * np.where(diet == "chow", 1, 3)
        study = mice.study(mice.layer(mice.noise()).iloc[:, :2], trait, diet)
        result = mediate(study, interactions="diet", at="m15", permutations=0, transform="none")
        p_values.append(result.interactions["p_value"][0])
    assert (np.array(p_values) < 0.05).sum() <= 4


@pytest.mark.parametrize("where", ["the eQTL", "nowhere"])
def test_a_mediator_is_called_if_its_eqtl_differs_by_sex_as_the_locus_does(where):
    mice = Mice.bred(2, 500)
    sign = mice.sex.map({"female": -1, "male": 1})
    gene = 1.3 * (mice.x - 1) * sign + mice.noise()
    signal = {"the eQTL": gene, "nowhere": (mice.x - 1) * sign}
    study = mice.study(mice.layer(gene), 0.6 * signal[where] + mice.noise(), mice.sex)
    assert called(mediate(study, interactions="sex")) == ["g0"] * (where != "nowhere")


def test_terms_that_cannot_be_fitted_are_refused_or_named():
    with pytest.raises(cq.InputError, match="'diet'"):
        mediate(by_sex(0)[2], interactions="diet")
    lines = Mice.bred(0, 100, inbred=True)
    study = lines.study(lines.layer(lines.noise()), lines.x + lines.noise())
    assert "Dominance was not tested" in mediate(study, dominance=True).summary()
