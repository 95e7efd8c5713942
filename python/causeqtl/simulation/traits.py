"""Studies of SNPs, genes and a trait, for nPARS."""

import numpy as np
import pandas as pd

from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import Simulation, labelled, planted_edges

# The nPARS paper's scenarios: each edge, with its multiple of the effect.
PAPER: dict[int, dict[str, float]] = {
    1: {"L1 E1": 1, "L2 E2": 1, "E1 D": 0.5, "E2 D": 0.5},
    2: {"L1 E1": 1, "L1 E2": 1, "E1 D": 0.5, "E2 D": 0.5},
    3: {"L1 E1": 1, "L2 E2": 1, "L1 D": 1, "E1 D": 1, "E2 D": 1},
    4: {"L2 E1": 1, "L2 E2": 1, "L1 D": 1, "E1 D": 1, "E2 D": 1},
    5: {"L1 E1": 1, "E1 E2": 1, "E2 D": 0.5},
    6: {"L1 E1": 1, "L2 E2": 1, "E1 E2": 1, "E2 D": 3},
    7: {"L1 D": 1, "L2 D": 1, "E1 D": 1, "E2 D": 1},
}


def paper_scenario(
    number: int, population: Population, effect: float = 0.8, noise_variance: float = 3.6
) -> Simulation:
    """Five SNPs, five genes and the trait D. A SNP acts on D as a dominant allele."""
    snps = labelled(population.genotypes(np.full(5, 0.5)), "L")
    values = labelled(population.noise(6, noise_variance), "E").rename(columns={"E6": "D"})
    edges = []
    for pair, multiple in PAPER[number].items():  # each node's causes come before its effects
        source, target = pair.split()
        cause = values[source] if source in values else snps[source].clip(0, 1 + (target != "D"))
        values[target] += effect * multiple * cause
        kind = "trait" if target == "D" else "eqtl" if source in snps else "gene"
        edges.append((source, target, kind, effect * multiple))
    return Simulation(snps, values.drop(columns="D") + 8, planted_edges(edges, snps), values[["D"]])


def two_path(
    population: Population, effect: float = 1.2, noise_variance: float = 3.6
) -> Simulation:
    """Two SNP → gene → trait paths, among stronger eQTLs that have nothing to do with the trait."""
    random, size, paths, decoys = population.random, 40, 2, 10
    genotypes = population.genotypes(random.uniform(0.1, 0.5, size))
    effects = np.r_[[effect] * paths, [4.0] * decoys, [0.0] * (size - paths - decoys)]
    expression = effects * genotypes + population.noise(size, noise_variance)
    trait = 0.4 * expression[:, :paths].sum(axis=1) + population.noise(1, noise_variance)[:, 0]
    units = np.exp(random.normal(0, 0.6, size))
    edges = [(f"L{i + 1}", f"E{i + 1}", "eqtl", effect * units[i]) for i in range(paths)]
    edges += [(f"E{i + 1}", "D", "trait", 0.4 / units[i]) for i in range(paths)]
    snps = labelled(genotypes, "L")
    phenotypes = pd.DataFrame({"D": trait}, index=snps.index)
    return Simulation(
        snps, labelled(expression * units, "E"), planted_edges(edges, snps), phenotypes
    )
