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
    """Simulates five SNPs, five genes and the trait D. A SNP acts on D as a dominant allele."""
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
    """Simulates two SNP → gene → trait paths, among stronger eQTLs unrelated to the trait."""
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


def two_loci(population: Population, effect: float = 0.6, noise_variance: float = 1) -> Simulation:
    """Simulates a genome with LD. One locus acts through a gene, and one beside a bystander."""
    random, chromosomes, per_chromosome, block, spacing = population.random, 4, 300, 20, 20_000
    snps, genes = chromosomes * per_chromosome, 200
    genotypes = population.genotypes(random.uniform(0.2, 0.5, snps // block), block)
    standard = (genotypes - genotypes.mean(axis=0)) / np.maximum(genotypes.std(axis=0), 0.1)
    eqtls = np.arange(genes) * snps // genes + random.integers(snps // genes, size=genes)
    sizes = random.normal(0, 0.6, genes) * (random.random(genes) < 0.4)
    mediator, bystander = 24, 124
    sizes[[mediator, bystander]] = 1
    hidden = random.normal(size=(population.samples, 3))
    expression = sizes * standard[:, eqtls] + population.noise(genes, noise_variance)
    expression += hidden @ random.normal(0, 0.3, (3, genes))
    direct = effect * standard[:, eqtls[bystander]]
    trait = (
        effect * expression[:, mediator]
        + direct
        + 0.5 * hidden[:, 0]
        + population.noise(1, 1)[:, 0]
    )

    calls, values = labelled(genotypes, "L"), labelled(expression, "E")
    per_allele = 1 / np.maximum(genotypes.std(axis=0), 0.1)[eqtls]
    edges = [
        *(
            (calls.columns[eqtls[g]], values.columns[g], "eqtl", per_allele[g])
            for g in (mediator, bystander)
        ),
        (values.columns[mediator], "D", "trait", effect),
        (calls.columns[eqtls[bystander]], "D", "trait", effect * per_allele[bystander]),
    ]
    number, step = np.divmod(np.arange(snps), per_chromosome)
    markers = pd.DataFrame(
        {"chromosome": number + 1, "bp": (step + 1) * spacing}, calls.columns.rename("snp")
    )
    places = markers.iloc[eqtls].set_axis(values.columns.rename("gene"))
    places = places.assign(
        bp=np.maximum(places["bp"] + random.laplace(0, 30_000, genes), 1).astype(int)
    )
    phenotypes = pd.DataFrame({"D": trait}, calls.index)
    return Simulation(
        calls, values, planted_edges(edges, calls), phenotypes, markers=markers, genes=places
    )
