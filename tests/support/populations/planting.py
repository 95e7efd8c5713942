"""Plant genes and a trait on a population."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import causeqtl as cq
from support.populations.population import Inputs, Population, standard

WITH_EQTL = 0.4  # the share of the genes that have a local eQTL
EQTL_SHARES = 0.05, 0.8  # the range of the variance that one explains
MODULES = 3
BACKGROUND = 0.4  # the share of the noise that relatives, or a line's replicates, have in common
SEX_EFFECT = 0.7  # in standard deviations


@dataclass(frozen=True)
class Planted:
    """These are the inputs of a study whose trait is `y`, and the truth about its locus."""

    inputs: Inputs
    chromosome: str | None  # of the trait's variant, if it has one; named as results name it
    position: float | None

    @property
    def study(self) -> cq.Study:
        return cq.Study(**self.inputs)


def plant(
    population: Population, seed, *, genes=100, locus=0.0, typed=True, on=None, states_sex=True
) -> Planted:
    """Measures co-expressed genes, whose only eQTLs are local, and a trait.

    One variant explains the share `locus` of the trait, and no gene mediates it. It is a marker if
    `typed`, and lies `on` that chromosome if one is named. Without `states_sex`, the study does not
    get the population's covariates.
    """
    random, samples = np.random.default_rng([seed, 1]), population.samples
    expression, places = local_eqtls(random, population, genes)
    trait, chromosome, position = noise(random, population, 1)[:, 0], None, None
    if locus:
        variant = _trait_variant(random, population, typed, on)
        trait = np.sqrt(1 - locus) * trait + np.sqrt(locus) * _acting(population, [variant])[:, 0]
        chromosome, position = population.places.iloc[variant]
        chromosome, markers = chromosome.removeprefix("chr"), population.typed.copy()
        markers[variant] = typed
        population = replace(population, typed=markers)
    if (covariates := population.covariates) is not None:
        covariates, sex = covariates.set_axis(samples), pd.factorize(covariates["sex"])[0]
        expression = expression + np.outer(sex, random.normal(0, SEX_EFFECT, genes))
        trait = trait + SEX_EFFECT * sex
    inputs = {
        "genotypes": population.genotypes,
        "expression": pd.DataFrame(expression, samples, places.index),
        "phenotypes": pd.DataFrame({"y": trait}, samples),
        "covariates": covariates if states_sex else None,
        "markers": population.markers,
        "genes": places,
    }
    if arrange := population.design.arrange:
        inputs = arrange(random, population, inputs)
    return Planted(inputs, chromosome, position)


def local_eqtls(random: np.random.Generator, population: Population, genes: int):
    """Gives expression as (samples, genes), and the genes' places. Each lies at its own variant."""
    variants = random.integers(len(population.places), size=genes)
    shares = random.uniform(*EQTL_SHARES, genes) * (random.random(genes) < WITH_EQTL)
    loadings = random.normal(0, 0.5, (MODULES, genes))
    rest = standard(
        noise(random, population, genes) + noise(random, population, MODULES) @ loadings
    )
    effects = random.choice([-1, 1], genes) * np.sqrt(shares)
    places = population.places.iloc[variants].set_axis([f"g{gene}" for gene in range(genes)])
    return _acting(population, variants) * effects + rest * np.sqrt(1 - shares), places


def noise(random: np.random.Generator, population: Population, columns: int) -> np.ndarray:
    """Draws (samples, columns) of variance 1, on which no single variant has a large effect.

    Replicates share their line's mean, and relatives a polygenic background.
    """
    own = random.normal(size=(len(population.variants), columns))
    if population.lines is not None:
        shared = random.normal(size=own.shape)[population.lines]
    elif population.related:
        shared = _polygenic(random, population, columns)
    else:
        return own
    return np.sqrt(1 - BACKGROUND) * own + np.sqrt(BACKGROUND) * shared


def _polygenic(random: np.random.Generator, population: Population, columns: int) -> np.ndarray:
    """Draws the effects of the rest of a large genome, which relatives share as they do this part.

    Effects of these few chromosomes themselves would be loci. So the kinship is only what two sets
    of them agree on.
    """
    variants = standard(population.variants)
    first = pd.factorize(population.places["chromosome"])[0] % 2 == 0
    one, other = (
        part @ part.T / part.shape[1] for part in (variants[:, first], variants[:, ~first])
    )
    kinship = np.where(one * other > 0, np.sign(one) * np.minimum(abs(one), abs(other)), 0)
    spectrum, vectors = np.linalg.eigh(kinship)
    root = vectors * np.sqrt(np.maximum(spectrum, 0)) @ vectors.T
    return standard(root @ random.normal(size=(len(root), columns)))


def _acting(population: Population, variants) -> np.ndarray:
    return standard(population.variants[:, variants])


def _trait_variant(random: np.random.Generator, population: Population, typed: bool, on) -> int:
    """Picks a common variant. If it is to be untyped, it has a marker on either side."""
    chromosomes = population.places["chromosome"]
    fit = np.abs(population.variants.mean(axis=0) - 1) < 0.7
    if typed:
        fit &= population.typed
    else:
        fit &= (chromosomes.shift(1) == chromosomes.shift(-1)).to_numpy()
        fit &= ~population.typed | population.typed.all()
    return int(random.choice(np.flatnonzero(fit & ((chromosomes == on).to_numpy() | (on is None)))))
