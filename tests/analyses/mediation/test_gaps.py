"""Features with missing values share their layer's scan, and keep their own exact answers."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.cohort import preparation
from support.mice import (
    MARKERS,
    PLACES,
    Mice,
    individuals,
    least_squares_lods,
    lods,
    measured,
    mediate,
    sample_map,
)
from support.populations import POPULATIONS, plant

TARGETS = ["g30", "g31", "g32"]


def with_gaps(layer, share=0.12):
    return layer.mask(np.random.default_rng(0).random(layer.shape) < share)


def cross(mice):
    """g0 has a local eQTL and drives the TARGETS, of which the first has a second locus."""
    layer = mice.layer(1.3 * mice.x + mice.noise())
    layer[TARGETS] += 0.7 * layer[["g0"]].to_numpy()
    layer["g30"] += mice.genotypes["m50"]
    return layer


def inputs_of(mice, layer, **more):
    given = {"genotypes": mice.genotypes, "markers": MARKERS, "genes": PLACES}
    return given | {"expression": with_gaps(layer)} | more


def with_covariates():
    mice = Mice.bred(0)
    age = mice.noise().rename("age")
    layer = cross(mice).add(age + (mice.sex == "male"), axis=0)
    return inputs_of(mice, layer, covariates=pd.concat([mice.sex, age], axis=1)), {}


def with_replicates():
    strains = Mice.bred(0, 140, inbred=True)
    mice = individuals(strains, 1 + np.arange(140) % 4, "k")
    layer = cross(strains).apply(lambda gene: measured(strains, mice, gene, 0.5))
    return inputs_of(strains, layer, sample_map=sample_map(mice)), {}


def of_population(name):
    population = POPULATIONS[name](0)
    inputs = plant(population, 0, genes=35).inputs
    acting = population.variants[:, population.typed][:, [5]]
    inputs["expression"][TARGETS] += 1.3 * acting / acting.std()
    inputs["expression"] = with_gaps(inputs["expression"])
    del inputs["phenotypes"]
    return inputs, population.design.for_mediate


DESIGNS = {
    "covariates": with_covariates,
    "replicates": with_replicates,
    "founders": lambda: of_population("outbred founders"),
    "interaction": lambda: of_population("F2, interaction with sex"),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_peak_lods_are_those_of_the_feature_as_a_phenotype_on_its_own_samples(design):
    inputs, options = DESIGNS[design]()
    together = mediate(cq.Study(**inputs), every="expression", **options)
    traits = inputs["expression"][TARGETS].add_prefix("y_")
    apart = mediate(cq.Study(**inputs, phenotypes=traits), **options)
    for name in TARGETS:
        shared, alone = (
            results.loci.query("lod > 6")[["snp", "lod"]]
            for results in (together[name], apart[f"y_{name}"])
        )
        assert len(alone) and list(shared["snp"]) == list(alone["snp"])
        np.testing.assert_allclose(shared["lod"], alone["lod"], rtol=1e-3)


def test_every_features_highest_lod_is_exact_and_one_preparation_serves(monkeypatch):
    mice = Mice.bred(1)
    inputs = inputs_of(mice, cross(mice))
    prepared_groups, prepared = [], preparation._Preparer.prepared

    def counted(preparer, traits):
        prepared_groups.append(traits)
        return prepared(preparer, traits)

    monkeypatch.setattr(preparation._Preparer, "prepared", counted)
    results = mediate(cq.Study(**inputs), every="expression", transform="none")
    assert len(prepared_groups) == 1
    assert list(results["g31"].loci["best_gene"]) == ["g0"]

    traits = results.traits.set_index("trait")
    for name, values in inputs["expression"].iloc[:, :8].items():
        values = values.dropna()
        alone = mediate(cq.Study(**inputs, phenotypes=values.rename("y")), transform="none")
        at_markers = least_squares_lods(mice.genotypes.loc[values.index], values, [])
        np.testing.assert_allclose(lods(alone), at_markers, atol=1e-6)
        assert traits.at[name, "samples"] == len(values)
        assert traits.at[name, "highest_lod"] == pytest.approx(alone.profile["lod"].max())


@pytest.mark.parametrize("samples", [30, 120])
def test_null_features_with_gaps_pass_one_time_in_twenty(samples):
    mice = Mice.bred(2, samples)
    layer = pd.DataFrame(mice.random.normal(size=(samples, 1200)), mice.x.index).add_prefix("g")
    study = cq.Study(mice.genotypes, with_gaps(layer, 0.3), markers=MARKERS)
    results = mediate(study, every="expression", permutations=2000, max_missing=0.6)
    assert 0.03 < results.loci["trait"].nunique() / len(results) < 0.07


def test_a_copy_with_other_gaps_is_no_mediator():
    mice = Mice.bred(3)
    layer = cross(mice)
    layer["g8"] = layer["g31"]  # it lies beside g0
    results = mediate(cq.Study(**inputs_of(mice, layer)), every="expression")
    assert "g8" not in set(results["g31"].mediators["gene"])
    assert "g8" in set(results["g32"].mediators["gene"])
