"""Studies of SNPs, genes and a trait, for nPARS."""

import numpy as np
import pandas as pd

from causeqtl.simulation.truth import Simulation, labelled, planted_edges

NOISE_DEVIATION = 3.6**0.5


def two_path(random: np.random.Generator, samples: int) -> Simulation:
    """Two SNP → gene → trait paths, among stronger eQTLs that have nothing to do with the trait."""
    size, paths, decoys = 40, 2, 10
    genotypes = random.binomial(2, random.uniform(0.1, 0.5, size), (samples, size))
    effects = np.r_[[1.2] * paths, [4.0] * decoys, [0.0] * (size - paths - decoys)]
    expression = effects * genotypes + random.normal(0, NOISE_DEVIATION, (samples, size))
    trait = 0.4 * expression[:, :paths].sum(axis=1) + random.normal(0, NOISE_DEVIATION, samples)
    units = np.exp(random.normal(0, 0.6, size))
    edges = [(f"L{i + 1}", f"E{i + 1}", "eqtl", 1.2 * units[i]) for i in range(paths)]
    edges += [(f"E{i + 1}", "D", "trait", 0.4 / units[i]) for i in range(paths)]
    snps = labelled(genotypes, "L")
    phenotypes = pd.DataFrame({"D": trait}, index=snps.index)
    return Simulation(
        snps, labelled(expression * units, "E"), planted_edges(edges, snps), phenotypes
    )
