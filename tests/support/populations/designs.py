"""The designs that labs run: each measures a population in a way of its own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from support.populations.bred import (
    WITH_X,
    Map,
    Random,
    cross,
    four_way_cross,
    inbred_lines,
    people,
)
from support.populations.population import Design, Inputs, Population, standard

FACTORS, FACTOR_SHARE = 5, 0.6  # of each gene's variance, as in human tissues


def strain_panel(seed, *, strains=70) -> Population:
    """Breeds two to ten mice a strain. Half give the expression, and the others the trait."""
    random = np.random.default_rng(seed)
    genome = Map.drawn(random, WITH_X, 4, "bp")
    lines = np.arange(strains).repeat(random.integers(2, 11, strains))
    variants = 2 * genome.gametes(random, strains, selfed=True)[lines]
    return genome.population(variants, lines=lines, design=Design(_other_mice))


def _other_mice(random: Random, population: Population, inputs: Inputs) -> Inputs:
    profiled = np.arange(len(population.lines)) % 2 == 0
    tables = {
        "expression": inputs["expression"][profiled],
        "phenotypes": inputs["phenotypes"][~profiled],
    }
    return _declared(population, inputs) | tables


def _declared(population: Population, inputs: Inputs) -> Inputs:
    """Genotypes each strain once, and says which mice are its."""
    strains = pd.Index([f"strain{line}" for line in population.lines])
    return inputs | {
        "genotypes": inputs["genotypes"].set_axis(strains)[~strains.duplicated()],
        "sample_map": pd.DataFrame({"strain": strains, "mouse": population.samples}),
    }


def strains_of_both_sexes(seed, *, strains=60) -> Population:
    sex = pd.DataFrame({"sex": ["female", "female", "male", "male"] * strains})
    design = Design(_with_strain_by_sex, {"interactions": ["sex"]})
    return replace(inbred_lines(seed, lines=strains, replicates=4), covariates=sex, design=design)


def _with_strain_by_sex(random: Random, population: Population, inputs: Inputs) -> Inputs:
    """Each strain has a sex difference of its own, which no single locus causes."""
    cells = random.normal(0, 0.4, (len(population.lines) // 2, 1)).repeat(2, axis=0)
    return _declared(population, inputs) | {"phenotypes": inputs["phenotypes"] + cells}


def _subset(random: Random, population: Population, inputs: Inputs) -> Inputs:
    return inputs | {"expression": inputs["expression"].sample(frac=0.35, random_state=random)}


def _two_layers(random: Random, population: Population, inputs: Inputs) -> Inputs:
    rna = inputs["expression"]
    protein = (rna + random.normal(size=rna.shape)).sample(frac=0.7, random_state=random)
    return inputs | {"expression": {"rna": rna, "protein": protein}}


def _unequal_spread(random: Random, population: Population, inputs: Inputs) -> Inputs:
    spread = 1 + (population.covariates[["sex"]] == "male").to_numpy()
    return inputs | {"phenotypes": inputs["phenotypes"] * spread}


def _hidden_factors(random: Random, population: Population, inputs: Inputs) -> Inputs:
    genes = inputs["expression"]
    return inputs | {"expression": with_factors(random, genes)[0]}


def with_factors(random: Random, genes):
    """Adds hidden factors to (samples, genes), and also gives the factors."""
    factors = random.normal(size=(len(genes), FACTORS))
    shared = standard(factors @ random.normal(size=(FACTORS, genes.shape[1])))
    return genes + np.sqrt(FACTOR_SHARE / (1 - FACTOR_SHARE)) * shared, factors


def large_strain_panel(seed) -> Population:
    """Breeds 60 strains of 20 mice each, which are listed strain by strain."""
    return replace(inbred_lines(seed, lines=60, replicates=20), design=Design(_by_strain))


def _by_strain(random: Random, population: Population, inputs: Inputs) -> Inputs:
    return _declared(population, inputs)


def _weakening_diet(random: Random, population: Population, inputs: Inputs) -> Inputs:
    """Gives the later half of the samples a diet that shifts genes, and leaves little of eQTLs."""
    genes = inputs["expression"]
    treated = np.arange(len(genes)) >= len(genes) / 2
    noise = random.normal(size=genes.shape) + random.normal(0, 0.5, genes.shape[1])
    weakened = genes.mask(
        np.broadcast_to(treated[:, np.newaxis], genes.shape), 0.2 * genes + 0.7 * noise
    )
    covariates = inputs["covariates"].assign(diet=np.where(treated, "fat", "chow"))
    return inputs | {"expression": weakened, "covariates": covariates}


def _counts_with_a_hotspot(random: Random, population: Population, inputs: Inputs) -> Inputs:
    """Counts the genes at unequal depths. One variant raises two fifths of them."""
    logs = 6 + 0.25 * inputs["expression"] + random.normal(0, 0.3, (len(population.samples), 1))
    hotspot = standard(population.variants[:, [random.integers(len(population.places))]])
    logs.iloc[:, : 2 * logs.shape[1] // 5] += 0.35 * hotspot
    return inputs | {"expression": np.exp(logs).apply(random.poisson)}


def _measured(breed: Callable[[int], Population], design: Design, seed) -> Population:
    return replace(breed(seed), design=design)


_F2 = partial(cross, f2=True, males=0.5)
DESIGNS: dict[str, Callable[[int], Population]] = {
    "strains, other mice for the trait": strain_panel,
    "strains, interaction with sex": strains_of_both_sexes,
    "expression on a subset": partial(_measured, partial(_F2, samples=200), Design(_subset)),
    "two layers": partial(_measured, _F2, Design(_two_layers, for_hotspots={"layer": "protein"})),
    "F2, interaction with sex": partial(
        _measured, _F2, Design(_unequal_spread, {"interactions": ["sex"]}, needs_safeguards=True)
    ),
    "F2, dominance": partial(_measured, _F2, Design(for_mediate={"dominance": True})),
    "people, hidden factors": partial(_measured, people, Design(_hidden_factors)),
    "four-way cross": four_way_cross,
    "strains, 20 mice each": large_strain_panel,
    "F2, a diet weakens eQTLs": partial(_measured, _F2, Design(_weakening_diet)),
    "F2, counts with a hotspot": partial(
        _measured, _F2, Design(_counts_with_a_hotspot, has_hotspot=True)
    ),
}
