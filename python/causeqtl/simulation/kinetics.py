"""Genes with nonlinear kinetics in inbred lines, after Pinna et al. (2011)."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import Simulation, labelled, planted_edges

GENES_PER_CHROMOSOME = 50
SPACING_CM = 5.0  # between neighbouring genes, each of which has one variant
GENOTYPING_ERRORS = 0.05  # the share of calls that are wrong
PROMOTER_VARIANTS = 0.25  # the share of variants that lie in a promoter; the others are coding
VARIATION = 0.1  # the relative standard deviation of each rate, and of each measurement
FACTOR_LOADING = 0.1  # the standard deviation of a hidden factor's effect on log expression
FACTOR_TARGETS = 0.3  # the share of genes that a hidden factor acts on
MOST_STEPS = 300
SETTLED = 1e-6  # a sample is in its steady state once no level changes by more than this


def nonlinear(
    population: Population, genes: int = 1000, edges_per_gene: float = 3, factors: int = 0
) -> Simulation:
    """Simulates hubs, loops, saturating effects, and variants that change a gene's activity."""
    if population.families or population.ancestry_groups or population.heavy_tails:
        raise InputError("The scenario 'nonlinear' has no families, ancestry or heavy tails.")
    random = population.random
    shape = (population.samples, genes)
    sources, targets = _scale_free(random, genes, edges_per_gene)
    signs = random.choice([-1.0, 1.0], genes)[sources]
    steepness = 1 + random.exponential(1.67, len(sources))

    # One allele of each gene is weak. In a promoter it lowers the gene's expression, and in the
    # coding sequence the gene's effect on its targets.
    alleles = _inbred_lines(random, population.samples, genes)
    counted_is_strong = random.random(genes) < 0.5
    weak_strengths = random.uniform(0.5, 0.8, genes)
    strengths = np.where(alleles != counted_is_strong, weak_strengths, 1)
    in_promoter = random.random(genes) < PROMOTER_VARIANTS
    rates = random.normal(1, VARIATION, shape) / random.normal(1, VARIATION, shape)
    rates *= np.where(in_promoter, strengths, 1)
    potencies = np.where(in_promoter, 1, strengths)
    levels = _steady_state(rates.T, potencies.T, sources, targets, signs, steepness).T

    loadings = population.sparse_loadings(factors, genes, FACTOR_LOADING, FACTOR_TARGETS)
    levels *= random.normal(1, VARIATION, shape)
    levels *= np.exp(random.normal(size=(population.samples, factors)) @ loadings)
    is_miscalled = random.random(shape) < GENOTYPING_ERRORS
    snps = labelled(np.where(alleles != is_miscalled, 2, 0), "L")
    expression = labelled(levels, "E")

    names = expression.columns
    first_carriers = alleles.argmax(axis=0)
    eqtl_signs = np.where(strengths[first_carriers, np.arange(genes)] == 1, 1.0, -1.0)
    edges = []
    for gene in np.flatnonzero(in_promoter):
        edges.append((snps.columns[gene], names[gene], "eqtl", eqtl_signs[gene]))
    for source, target, sign in zip(names[sources], names[targets], signs, strict=True):
        edges.append((source, target, "gene", sign))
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
    """Draws the sources and the targets of a network's edges.

    A gene has d targets with a probability that falls as a power of d + 1.
    """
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
    """Draws whether each recombinant inbred line has the counted allele, as (samples, markers)."""
    per_meiosis = (1 - np.exp(-2 * SPACING_CM / 100)) / 2
    chances = np.full(markers, 2 * per_meiosis / (1 + 2 * per_meiosis))  # after repeated selfing
    chances[::GENES_PER_CHROMOSOME] = 0.5
    switches = random.random((samples, markers)) < chances
    return np.asarray(np.logical_xor.accumulate(switches, axis=1))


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
    levels = rates.copy()
    moving = np.arange(rates.shape[1])  # the samples that have not settled
    for _ in range(MOST_STEPS):
        current = levels[:, moving]
        # A regulator multiplies its target's rate by 1 ± a Hill function of its activity. The
        # small constants keep logarithms finite where a gene is silent or fully repressed.
        log_activities = np.log(potencies[:, moving] * current + 1e-12)
        log_odds = (log_activities[sources] * steepness[:, np.newaxis]).clip(min=-50)
        log_effects = np.log1p(signs[:, np.newaxis] * (1 - 1e-12) / (1 + np.exp(-log_odds)))
        balanced = rates[:, moving] * np.exp(by_target @ log_effects)
        step = (balanced - current) / 2
        levels[:, moving] = current + step
        moving = moving[np.abs(step).max(axis=0) > SETTLED]
        if not len(moving):
            break
    return levels
