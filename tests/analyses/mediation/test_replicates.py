"""Strain panels: several individuals a genotype, and other ones for the trait."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.assertions import called
from support.mice import (
    MARKERS,
    Mice,
    individuals,
    least_squares_lods,
    lods,
    measured,
    mediate,
    sample_map,
)


@pytest.fixture(scope="module")
def panel():
    strains = Mice.bred(0, 80, inbred=True)
    mice, gene = individuals(strains, 1 + np.arange(80) % 5, "k"), strains.x + strains.noise()
    trait = measured(strains, mice, 0.5 * strains.x, 2)
    return strains, mice, strains.layer(measured(strains, mice, gene)), trait


def test_means_are_weighted_by_their_counts(panel):
    strains, mice, genes, trait = panel
    result = mediate(strains.study(genes, trait, sample_map=sample_map(mice)), transform="none")
    by_strain = trait.groupby(mice)
    expected = least_squares_lods(strains.genotypes, by_strain.mean(), [], weights=by_strain.size())
    np.testing.assert_allclose(lods(result), expected, atol=0.02)
    assert "The 240 samples have 80 genotypes" in result.summary() and result.dropped.empty


@pytest.mark.parametrize("named", [False, True])
def test_replicates_that_are_found_or_named_as_families_equal_declared_ones(panel, named):
    strains, mice, genes, trait = panel
    declared = mediate(strains.study(genes, trait, sample_map=sample_map(mice)), at="m15")
    each = strains.genotypes.loc[mice].set_axis(mice.index)
    study = strains.study(genes, trait, mice.rename("strain") if named else None, genotypes=each)
    result = mediate(study, at="m15", **{"families": "strain"} if named else {})
    pd.testing.assert_frame_equal(result.genes, declared.genes, atol=1e-6)
    assert result.loci["lod"][0] == pytest.approx(declared.loci["lod"][0])
    assert 1.5 < result.run["counts"]["lod_threshold"] < 3.5


def test_counts_are_no_weights_where_strains_differ_far_more_than_their_mice():
    strains = Mice.bred(1, 80, inbred=True)
    mice = individuals(strains, np.where(np.arange(80) % 10, 1, 20), "k")
    trait = measured(strains, mice, strains.x + strains.noise(), 0.1)
    study = strains.study(strains.layer(strains.noise()), trait, sample_map=sample_map(mice))
    result = mediate(study, transform="none")
    expected = least_squares_lods(strains.genotypes, trait.groupby(mice).mean(), [])
    np.testing.assert_allclose(lods(result), expected, atol=0.1)
    assert "weighted by their precision" in result.summary()


def test_a_mouses_own_covariate_is_removed_before_the_mean(panel):
    strains, mice, genes, trait = panel
    age = strains.noise(mice.index).rename("age")
    plain, aged = (
        mediate(strains.study(genes, own, age, sample_map=sample_map(mice)), at="m15")
        for own in (trait, trait + 10 * age)
    )
    assert aged.loci["lod"][0] == pytest.approx(plain.loci["lod"][0])


def other_mice(seed, heritable):
    strains = Mice.bred(seed, 120, inbred=True)
    first, second = individuals(strains, 3, "a"), individuals(strains, 4, "b")
    gene = strains.x + heritable * strains.noise()
    genes = strains.layer(measured(strains, first, gene))
    trait = measured(strains, second, gene)
    return strains.study(genes, trait, sample_map=sample_map(first, second))


def test_a_mediator_is_called_from_other_mice_of_its_strains():
    assert called(mediate(other_mice(0, heritable=0.8))) == ["g0"]


@pytest.mark.parametrize("seed", range(2))
def test_a_slope_that_other_mice_cannot_show_rules_no_gene_out(seed):
    (locus,) = mediate(other_mice(seed, heritable=0), at="m15").loci.itertuples()
    assert locus.best_gene == "g0" and locus.p_none < 0.8


@pytest.mark.parametrize("analysis", [cq.npars, cq.hotspots, cq.network])
def test_every_analysis_takes_a_panel(panel, analysis):
    strains, mice, genes, trait = panel
    study = strains.study(genes.iloc[:, :8], trait, sample_map=sample_map(mice))
    assert analysis(study, snps=MARKERS.index[::5]).run["counts"]["samples"] == 80


def test_the_map_may_be_a_sheet_with_further_columns(panel):
    strains, mice, genes, trait = panel
    sheet = sample_map(mice).assign(room="A")[["room", "genotypes", "mouse"]]
    study = strains.study(genes, trait, sample_map=sheet)
    assert list(study.roster.genotype_ids) == list(mice[study.samples])
    with pytest.raises(cq.InputError, match="needs two columns of IDs"):
        strains.study(genes, trait, sample_map=sheet.assign(tag=sheet["mouse"] + "t"))


def test_a_mouse_of_two_strains_is_refused(panel):
    strains, mice, genes, trait = panel
    with pytest.raises(cq.InputError, match="'k0'"):
        strains.study(genes, trait, sample_map=sample_map(mice, pd.Series({"k0": "S007"})))
