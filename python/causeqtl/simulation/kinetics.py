"""Genes with nonlinear kinetics in inbred lines, after Pinna et al. (2011)."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import Simulation, labelled, planted_edges

GENES_PER_CHROMOSOME, SPACING_CM, GENOTYPING_ERRORS = 50, 5.0, 0.05
PROMOTER_VARIANTS = 0.25  # the others are coding
VARIATION, FACTOR_LOADING, FACTOR_TARGETS = 0.1, 0.1, 0.3
MOST_STEPS, SETTLED = 300, 1e-6


def nonlinear(
    population: Population, genes: int = 1000, edges_per_gene: float = 3, factors: int = 0
) -> Simulation:
    """Simulates hubs, loops, saturating effects, and variants that change a gene's activity."""
    if population.families or population.ancestry_groups or population.heavy_tails:
        raise InputError("The scenario 'nonlinear' has no families, ancestry or heavy tails.")
    random, shape = population.random, (population.samples, genes)
    sources, targets = _scale_free(random, genes, edges_per_gene)
    signs = random.choice([-1.0, 1.0], genes)[sources]
    steepness = 1 + random.exponential(1.67, len(sources))

    alleles = _inbred_lines(random, *shape)
    weakened = np.where(alleles ^ (random.random(genes) < 0.5), random.uniform(0.5, 0.8, genes), 1)
    in_promoter = random.random(genes) < PROMOTER_VARIANTS
    rates = random.normal(1, VARIATION, shape) / random.normal(1, VARIATION, shape)
    rates *= np.where(in_promoter, weakened, 1)
    levels = _steady_state(
        rates.T, np.where(in_promoter, 1, weakened).T, sources, targets, signs, steepness
    ).T

    loadings = random.normal(0, FACTOR_LOADING, (factors, genes))
    loadings *= random.random(loadings.shape) < FACTOR_TARGETS
    levels *= random.normal(1, VARIATION, shape)
    levels *= np.exp(random.normal(size=(population.samples, factors)) @ loadings)
    snps = labelled(2 * (alleles ^ (random.random(shape) < GENOTYPING_ERRORS)), "L")
    expression = labelled(levels, "E")

    names, eqtls = expression.columns, np.flatnonzero(in_promoter)
    raising = np.sign(weakened[alleles.argmax(axis=0), np.arange(genes)] - 0.9)
    edges = [(snps.columns[gene], names[gene], "eqtl", raising[gene]) for gene in eqtls]
    edges += zip(names[sources], names[targets], ["gene"] * len(signs), signs, strict=True)
    chromosomes, steps = np.divmod(np.arange(genes), GENES_PER_CHROMOSOME)
    places = {"chromosome": chromosomes + 1, "cM": SPACING_CM * steps}
    return Simulation(
        snps,
        expression,
        planted_edges(edges, snps),
        markers=pd.DataFrame(places, snps.columns.rename("snp")),
        genes=pd.DataFrame(places, names.rename("gene")),
    )


def _scale_free(random: np.random.Generator, genes: int, mean: float) -> tuple[Indices, Indices]:
    """Gives a gene d targets with a probability that falls as a power of d + 1."""
    from scipy.optimize import brentq

    if not 0 < mean < (genes - 1) / 2:
        raise InputError(f"edges_per_gene must be above 0, and below {(genes - 1) / 2:g} here.")
    sizes = np.arange(genes)

    def chances(power: float) -> Floats:
        weights = (sizes + 1.0) ** -power
        return np.asarray(weights / weights.sum())

    power = brentq(lambda power: chances(power) @ sizes - mean, 0, 1100)
    counts = random.choice(genes, genes, p=chances(power))
    steps = [1 + random.choice(genes - 1, count, replace=False) for count in counts]
    sources = sizes.repeat(counts)
    return sources, (sources + np.concatenate(steps)) % genes


def _inbred_lines(random: np.random.Generator, samples: int, markers: int) -> np.ndarray:
    per_meiosis = (1 - np.exp(-2 * SPACING_CM / 100)) / 2
    chances = np.full(markers, 2 * per_meiosis / (1 + 2 * per_meiosis))  # after repeated selfing
    chances[::GENES_PER_CHROMOSOME] = 0.5
    return np.asarray(np.logical_xor.accumulate(random.random((samples, markers)) < chances, 1))


def _steady_state(
    rates: Floats,
    potencies: Floats,
    sources: Indices,
    targets: Indices,
    signs: Floats,
    steepness: Floats,
) -> Floats:
    """Gives expression as (genes, samples). An oscillating loop is left at its last step."""
    from scipy.sparse import csr_array

    edges = np.arange(len(sources))
    by_target = csr_array((np.ones(len(edges)), (targets, edges)), (len(rates), len(edges)))
    levels, moving = rates.copy(), np.arange(rates.shape[1])
    for _ in range(MOST_STEPS):
        now = levels[:, moving]
        active = np.log(potencies[:, moving] * now + 1e-12)[sources] * steepness[:, np.newaxis]
        effects = np.log1p(signs[:, np.newaxis] * (1 - 1e-12) / (1 + np.exp(-active.clip(-50))))
        step = (rates[:, moving] * np.exp(by_target @ effects) - now) / 2
        levels[:, moving] = now + step
        if not len(moving := moving[np.abs(step).max(axis=0) > SETTLED]):
            break
    return levels
