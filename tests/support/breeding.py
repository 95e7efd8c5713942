"""Made-up gametes, and studies on their map, for the tests of the safeguards."""

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import select
from causeqtl.cohort.settings import Preparation
from causeqtl.execution.runtime import Runtime


def gametes(random, count, chromosomes, markers, spacing):
    """Draws (count, chromosomes × markers) parental alleles, at markers `spacing` cM apart."""
    crossovers = random.random((count, chromosomes, markers)) < (1 - np.exp(-spacing / 50)) / 2
    crossovers[:, :, 0] = random.random((count, chromosomes)) < 0.5
    return (crossovers.cumsum(axis=2) % 2).reshape(count, -1) * 1.0


def f2(random, *shape):
    return gametes(random, *shape) + gametes(random, *shape)


def advanced_intercross(random, count, *shape, generations=8, breeders=40):
    """Draws the calls of an F2's descendants, bred at random in a small colony."""
    haplotypes = np.array([gametes(random, breeders, *shape) for _ in range(2)])
    for size in [breeders] * (generations - 1) + [count]:
        parents = random.integers(breeders, size=(2, size))
        haplotypes = np.array(
            [np.where(gametes(random, size, *shape), *haplotypes[:, parent]) for parent in parents]
        )
    return haplotypes.sum(axis=0)


def sibships(random, families, size, chromosomes, markers):
    """Draws the calls of sibships whose parents are unrelated, and each sample's family.

    The markers are 1 cM apart, and many have a rare allele.
    """
    family = np.arange(families).repeat(size)
    frequencies = random.beta(0.8, 0.8, chromosomes * markers).clip(0.05, 0.95)
    calls = np.zeros((len(family), len(frequencies)))
    for _parent in range(2):
        first, second = random.random((2, families, len(frequencies))) < frequencies
        takes_first = gametes(random, len(family), chromosomes, markers, 1)
        calls += np.where(takes_first, first[family], second[family])
    return calls, family


def on_a_map(calls, chromosomes, genes=None, at=None, traits=None, covariates=None):
    """Makes a study whose SNPs fill these chromosomes evenly, with genes `at` those SNPs."""
    random, (samples, snps) = np.random.default_rng(0), calls.shape
    ids = [f"S{number}" for number in range(samples)]
    genes = pd.DataFrame(random.normal(size=(samples, 3)) if genes is None else genes, ids)
    genes, names = genes.add_prefix("g"), [str(name) for name in chromosomes]
    markers = pd.DataFrame(
        {"chromosome": np.repeat(names, snps // len(names)), "cM": np.arange(snps) + 1.0},
        [f"m{number}" for number in range(snps)],
    )
    return cq.Study(
        pd.DataFrame(calls, ids, markers.index),
        genes,
        pd.DataFrame(traits or {"y": random.normal(size=samples)}, ids),
        covariates and pd.DataFrame(covariates, ids),
        markers,
        None if at is None else markers.iloc[at].set_axis(genes.columns),
    )


def prepared(study, *traits, **settings):
    selection = select(study, Preparation(**settings))
    return list(prepare(selection, [study.trait(name) for name in traits], Runtime(1, False)))


def cohort_of(study, *traits, **settings):
    return prepared(study, *traits, **settings)[0].cohort
