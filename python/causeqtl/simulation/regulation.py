"""Studies of genes that regulate each other, for `network`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import Simulation, labelled, planted_edges

BLOCK = 5


def ial(
    population: Population,
    genes: int = 30,
    edges_per_gene: float = 2,
    noise_variance: float = 0.01,
) -> Simulation:
    """Simulates the IAL paper's design: an acyclic network, and an eQTL of effect 1 a gene."""
    regulation = _acyclic(population.random, genes, edges_per_gene)
    genotypes = population.genotypes(np.full(genes, 0.5))
    noise = population.noise(genes, noise_variance)
    return _simulation(genotypes, np.eye(genes), regulation, noise, np.ones(genes))


def realistic(
    population: Population,
    genes: int = 300,
    edges_per_gene: float = 2,
    noise_variance: float = 1,
    factors: int = 0,
    loops: int = 0,
) -> Simulation:
    """SNPs in blocks of LD, up to three eQTLs a gene, and genes in arbitrary units."""
    random = population.random
    regulation = _with_loops(random, _acyclic(random, genes, edges_per_gene), loops)
    genotypes = population.genotypes(random.uniform(0.1, 0.5, genes), BLOCK)
    effects = np.zeros((genes, genes * BLOCK))
    for row, count in zip(effects, np.minimum(random.integers(0, 4, genes), genes), strict=True):
        blocks = random.choice(genes, count, replace=False)
        row[blocks * BLOCK + random.integers(BLOCK, size=count)] = _signed(random, count)
    loadings = random.normal(0, 0.5, (factors, genes)) * (random.random((factors, genes)) < 0.3)
    noise = population.noise(genes, noise_variance)
    noise += random.normal(size=(population.samples, factors)) @ loadings
    simulation = _simulation(
        genotypes, effects, regulation, noise, np.exp(random.normal(0, 0.6, genes))
    )
    return replace(simulation, snps_per_block=BLOCK)


def _with_loops(random: np.random.Generator, weights: Floats, loops: int) -> Floats:
    """Adds edges that each close a loop, and keep the spectral radius under 0.9."""
    from scipy.sparse.csgraph import shortest_path

    if not loops:
        return weights
    # weights[a, b] is the edge b → a, so a path from a to b here makes b an ancestor of a.
    descendants, ancestors = np.nonzero(np.isfinite(shortest_path(weights != 0)))
    for pick in random.permutation(np.flatnonzero(descendants != ancestors))[: 100 * loops]:
        closed = weights.copy()
        closed[ancestors[pick], descendants[pick]] = _signed(random, 1)[0]
        if np.abs(np.linalg.eigvals(closed)).max() < 0.9:
            weights, loops = closed, loops - 1
        if not loops:
            return weights
    raise InputError("This network has no room for so many stable loops.")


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
