"""Studies of genes that regulate each other, for `network`."""

import numpy as np
from numpy.typing import NDArray

from causeqtl.arrays import Floats
from causeqtl.errors import InputError
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import Simulation, labelled, planted_edges


def ial(
    population: Population,
    genes: int = 30,
    edges_per_gene: float = 2,
    noise_variance: float = 0.01,
) -> Simulation:
    """The IAL paper's design: an acyclic network, and one eQTL of effect 1 for each gene."""
    regulation = _acyclic(population.random, genes, edges_per_gene)
    genotypes = population.genotypes(np.full(genes, 0.5))
    noise = population.noise(genes, noise_variance)
    return _simulation(genotypes, np.eye(genes), regulation, noise, np.ones(genes))


def _signed(random: np.random.Generator, count: int) -> Floats:
    return np.asarray(random.uniform(0.5, 1, count) * random.choice([-1, 1], count))


def _acyclic(random: np.random.Generator, genes: int, edges_per_gene: float) -> Floats:
    """Weights by target and source, under a random order of the genes."""
    count, (later, earlier) = round(genes * edges_per_gene), np.tril_indices(genes, -1)
    if count > len(later):
        raise InputError(f"{genes} genes have room for {(genes - 1) / 2:g} edges_per_gene at most.")
    picked, order = random.choice(len(later), count, replace=False), random.permutation(genes)
    weights = np.zeros((genes, genes))
    weights[order[later[picked]], order[earlier[picked]]] = _signed(random, count)
    return weights


def _simulation(
    genotypes: NDArray[np.int64], effects: Floats, regulation: Floats, noise: Floats, units: Floats
) -> Simulation:
    """Solves Y = BY + FX + E, and multiplies each gene by its unit."""
    inputs = effects @ genotypes.T + noise.T
    values = np.linalg.solve(np.eye(len(units)) - regulation, inputs).T * units
    snps, expression = labelled(genotypes, "L"), labelled(values, "E")
    edges = [
        (sources[source], expression.columns[target], kind, weights[target, source] * units[target])
        for kind, sources, weights in (
            ("eqtl", snps.columns, effects),
            ("gene", expression.columns, regulation / units),
        )
        for target, source in zip(*np.nonzero(weights), strict=True)
    ]
    return Simulation(snps, expression, planted_edges(edges, snps))
