"""Made-up cohorts in which no SNP acts on anything, with the flaws of real ones."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import labelled

SAMPLES, SIZE, TRACKING = 200, 100, 20
Random = np.random.Generator


def study(calls, genes, trait, covariates=None, chromosomes=None) -> cq.Study:
    frames = [*map(labelled, (calls, genes, trait[:, None]), "LED")]
    known = None if covariates is None else pd.DataFrame(covariates, frames[0].index)
    places = {"chromosome": chromosomes, "bp": np.arange(1, calls.shape[1] + 1) * 10**6}
    markers = None if chromosomes is None else pd.DataFrame(places, frames[0].columns)
    return cq.Study(*frames, known, markers)


def unrelated(random: Random) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some genes track the trait, so that one false link makes a triplet."""
    calls = random.binomial(2, random.uniform(0.1, 0.5, SIZE), (SAMPLES, SIZE)).astype(float)
    genes, trait = random.normal(size=(SAMPLES, SIZE)), random.normal(size=SAMPLES)
    genes[:, :TRACKING] += 0.7 * trait[:, None]
    return calls, genes, trait


def two_populations(random: Random) -> tuple[np.ndarray, np.ndarray]:
    group, shared = np.arange(SAMPLES) % 2, random.uniform(0.1, 0.5, SIZE)
    return group, random.binomial(2, random.beta(9 * shared, 9 * (1 - shared), (2, SIZE))[group])


def with_x(random: Random) -> tuple[np.ndarray, np.ndarray, list[str]]:
    male, frequencies = np.arange(SAMPLES) % 2, random.uniform(0.2, 0.5, SIZE)
    calls = random.binomial(2, frequencies, (SAMPLES, SIZE))
    calls[male == 1, -20:] = 2 * random.binomial(1, frequencies[-20:], (SAMPLES // 2, 20))
    return male, calls, [*map(str, np.arange(SIZE - 20) // 20 + 1), *"X" * 20]


def unequal_spread(random: Random, known: str) -> cq.Study:
    group, calls, *places = with_x(random) if known == "sex" else two_populations(random)
    _, genes, trait = unrelated(random)
    genes = genes * (1 + group[:, None]) + group[:, None] * random.normal(0, 0.5, SIZE)
    column = group + random.normal(0, 0.05, SAMPLES) if known == "pc" else np.array([*"ab"])[group]
    covariates = {known: column} if known else None
    return study(calls, genes, trait * (1 + group) + 0.8 * group, covariates, *places)


def low_counts(random: Random) -> cq.Study:
    (group, calls), (_, genes, trait) = two_populations(random), unrelated(random)
    counts = random.poisson(np.exp(0.8 * genes + random.normal(0, 1.5, (2, SIZE))[group]))
    return study(calls, counts, trait + 0.8 * group, {"ancestry": np.array([*"ab"])[group]})


def undeclared_sex(random: Random, annotated: bool = True) -> cq.Study:
    (male, calls, chromosomes), (_, genes, trait) = with_x(random), unrelated(random)
    genes[:, -5:] = np.log2(1 + random.poisson(200 * np.exp(0.5 * genes[:, -5:])) * male[:, None])
    return study(calls, genes, trait + male, None, chromosomes if annotated else None)


def undeclared(random: Random, chromosomes: int = 0, **structure: int) -> cq.Study:
    population = Population(random, SAMPLES, **structure)
    calls = population.genotypes(random.uniform(0.1, 0.5, SIZE))
    places = np.arange(SIZE) * chromosomes // SIZE + 1 if chromosomes else None
    genes, trait = population.noise(SIZE, 1), population.noise(1, 1)
    genes[:, :TRACKING] += 0.7 * trait
    return study(calls, genes, trait[:, 0], None, places)


def duplicates(random: Random) -> cq.Study:
    (calls, genes, trait), fifth = unrelated(random), SAMPLES // 5
    calls[-fifth:], trait[-fifth:] = calls[:fifth], trait[:fifth]
    genes[-fifth:] = 0.9 * genes[:fifth] + 0.44 * random.normal(size=(fifth, SIZE))
    miscalled = random.random(calls.shape) < 0.01
    return study(np.where(miscalled, 1, calls), genes, trait)


def numbered_batches(random: Random) -> cq.Study:
    """Half the genes have eQTLs, and none has to do with the trait."""
    (calls, _, trait), batch = unrelated(random), np.arange(SAMPLES) % 8
    genes = random.normal(size=(SAMPLES, SIZE)) + random.normal(0, 0.8, (8, SIZE))[batch]
    genes[:, :50] += 1.2 * calls[:, :50]
    return study(calls, genes, trait + random.normal(0, 0.8, 8)[batch], {"batch": batch + 1})


def dropout(random: Random) -> cq.Study:
    calls, genes, trait = unrelated(random)
    calls[(random.random(calls.shape) < 0.4) & (calls == 1) & (trait > 0)[:, None]] = np.nan
    return study(calls, genes, trait)


def rare_cases(random: Random) -> cq.Study:
    """A tenth are cases, mostly among the old; and one small site has none."""
    (calls, genes, liability), site = unrelated(random), np.arange(SAMPLES) % 10 == 0
    age = random.normal(size=SAMPLES)
    liability = liability + 1.5 * age - 100 * site
    sick = liability > np.quantile(liability, 0.9)
    return study(calls, genes, sick * 1, {"age": age, "site": np.where(site, "a", "b")})


COHORTS: dict[str, Callable[[Random], cq.Study]] = {
    "ancestry a covariate, 2-fold spread": lambda random: unequal_spread(random, "ancestry"),
    "ancestry a component, 2-fold spread": lambda random: unequal_spread(random, "pc"),
    "sex a covariate, 2-fold spread": lambda random: unequal_spread(random, "sex"),
    "ancestry a covariate, low counts": low_counts,
    "X SNPs, sex undeclared": undeclared_sex,
    "X SNPs, no annotation": lambda random: undeclared_sex(random, annotated=False),
    "two populations, undeclared": lambda random: undeclared(random, ancestry_groups=2),
    "two populations, 2-fold spread": lambda random: unequal_spread(random, ""),
    "sibships, undeclared": lambda random: undeclared(random, families=20),
    "sibships, five chromosomes": lambda random: undeclared(random, 5, families=20),
    "two populations, five chromosomes": lambda random: undeclared(random, 5, ancestry_groups=2),
    "a fifth duplicates": duplicates,
    "batch coded 1 to 8": numbered_batches,
    "heterozygotes drop out": dropout,
}
BINARY = {"a tenth are cases": rare_cases}


def make(name: str, seed: int = 0) -> cq.Study:
    return COHORTS[name](np.random.default_rng(seed))
