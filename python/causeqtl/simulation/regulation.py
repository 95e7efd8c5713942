"""Studies of genes that regulate each other, for `network`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import Simulation, labelled, planted_edges

BLOCK = 5  # SNPs in each block of LD


def ial(
    population: Population,
    genes: int = 30,
    edges_per_gene: float = 2,
    noise_variance: float = 0.01,
) -> Simulation:
    """Simulates the IAL paper's design: an acyclic network, and one eQTL of effect 1 per gene."""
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
    """Simulates SNPs in blocks of LD, up to three eQTLs a gene, and genes in arbitrary units."""
    random = population.random
    regulation = _with_loops(random, _acyclic(random, genes, edges_per_gene), loops)
    genotypes = population.genotypes(random.uniform(0.1, 0.5, genes), BLOCK)
    effects = np.zeros((genes, genes * BLOCK))
    eqtl_counts = np.minimum(random.integers(0, 4, genes), genes)
    for gene, count in enumerate(eqtl_counts):
        blocks = random.choice(genes, count, replace=False)
        sizes = _signed(random, count)
        snps = blocks * BLOCK + random.integers(BLOCK, size=count)
        effects[gene, snps] = sizes
    loadings = population.sparse_loadings(factors, genes, spread=0.5, share=0.3)
    noise = population.noise(genes, noise_variance)
    noise += random.normal(size=(population.samples, factors)) @ loadings
    units = np.exp(random.normal(0, 0.6, genes))
    simulation = _simulation(genotypes, effects, regulation, noise, units)
    return replace(simulation, snps_per_block=BLOCK)


def _with_loops(random: np.random.Generator, weights: Floats, loops: int) -> Floats:
    """Adds edges that each close a loop, and keep the spectral radius under 0.9."""
    from scipy.sparse.csgraph import shortest_path

    if not loops:
        return weights
    # weights[a, b] is the edge b → a, so a path from a to b here makes b an ancestor of a.
    descendants, ancestors = np.nonzero(np.isfinite(shortest_path(weights != 0)))
    candidates = random.permutation(np.flatnonzero(descendants != ancestors))
    added = 0
    for pick in candidates[: 100 * loops]:
        closed = weights.copy()
        closed[ancestors[pick], descendants[pick]] = _signed(random, 1)[0]
        if np.abs(np.linalg.eigvals(closed)).max() < 0.9:
            weights = closed
            added += 1
        if added == loops:
            return weights
    raise InputError("This network has no room for so many stable loops.")


def _signed(random: np.random.Generator, count: int) -> Floats:
    """Draws weights of either sign, with sizes from 0.5 to 1."""
    return np.asarray(random.uniform(0.5, 1, count) * random.choice([-1, 1], count))


def _acyclic(random: np.random.Generator, genes: int, edges_per_gene: float) -> Floats:
    """Draws weights as (targets, sources). All edges point forward in a random order of genes."""
    count = round(genes * edges_per_gene)
    later, earlier = np.tril_indices(genes, -1)
    if count > len(later):
        raise InputError(f"{genes} genes have room for {(genes - 1) / 2:g} edges_per_gene at most.")
    picked = random.choice(len(later), count, replace=False)
    order = random.permutation(genes)
    weights = np.zeros((genes, genes))
    weights[order[later[picked]], order[earlier[picked]]] = _signed(random, count)
    return weights


def _simulation(
    genotypes: NDArray[np.int64], effects: Floats, regulation: Floats, noise: Floats, units: Floats
) -> Simulation:
    """Solves for the genes in Y = regulation Y + effects X + noise, and gives each its unit."""
    inputs = effects @ genotypes.T + noise.T
    values = np.linalg.solve(np.eye(len(units)) - regulation, inputs).T * units
    snps = labelled(genotypes, "L")
    expression = labelled(values, "E")
    names = expression.columns
    edges = []
    for target, snp in np.argwhere(effects):
        weight = effects[target, snp] * units[target]
        edges.append((snps.columns[snp], names[target], "eqtl", weight))
    for target, source in np.argwhere(regulation):
        weight = regulation[target, source] / units[source] * units[target]
        edges.append((names[source], names[target], "gene", weight))
    return Simulation(snps, expression, planted_edges(edges, snps))
