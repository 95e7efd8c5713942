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

# The genome of `two_loci`.
CHROMOSOMES = 4
SNPS_PER_CHROMOSOME = 300
SNPS_PER_BLOCK = 20  # of LD
SPACING_BP = 20_000


def paper_scenario(
    number: int, population: Population, effect: float = 0.8, noise_variance: float = 3.6
) -> Simulation:
    """Simulates five SNPs, five genes and the trait D. A SNP acts on D as a dominant allele."""
    snps = labelled(population.genotypes(np.full(5, 0.5)), "L")
    values = labelled(population.noise(6, noise_variance), "E").rename(columns={"E6": "D"})
    edges = []
    for pair, multiple in PAPER[number].items():  # each node's causes come before its effects
        source, target = pair.split()
        if source in values:
            cause = values[source]
            kind = "trait" if target == "D" else "gene"
        elif target == "D":
            cause = snps[source].clip(0, 1)
            kind = "trait"
        else:
            cause = snps[source]
            kind = "eqtl"
        values[target] += effect * multiple * cause
        edges.append((source, target, kind, effect * multiple))
    expression = values.drop(columns="D") + 8
    return Simulation(snps, expression, planted_edges(edges, snps), values[["D"]])


def two_path(
    population: Population, effect: float = 1.2, noise_variance: float = 3.6
) -> Simulation:
    """Simulates two SNP → gene → trait paths, among stronger eQTLs unrelated to the trait."""
    random = population.random
    genes = 40  # each with one SNP
    paths = 2
    decoys = 10
    effect_on_trait = 0.4
    genotypes = population.genotypes(random.uniform(0.1, 0.5, genes))
    eqtl_effects = np.zeros(genes)
    eqtl_effects[:paths] = effect
    eqtl_effects[paths : paths + decoys] = 4
    expression = eqtl_effects * genotypes + population.noise(genes, noise_variance)
    trait_noise = population.noise(1, noise_variance)[:, 0]
    trait = effect_on_trait * expression[:, :paths].sum(axis=1) + trait_noise
    units = np.exp(random.normal(0, 0.6, genes))

    snps = labelled(genotypes, "L")
    measured = labelled(expression * units, "E")
    names = measured.columns
    edges = []
    for gene in range(paths):
        edges.append((snps.columns[gene], names[gene], "eqtl", effect * units[gene]))
    for gene in range(paths):
        edges.append((names[gene], "D", "trait", effect_on_trait / units[gene]))
    phenotypes = pd.DataFrame({"D": trait}, index=snps.index)
    return Simulation(snps, measured, planted_edges(edges, snps), phenotypes)


def two_loci(population: Population, effect: float = 0.6, noise_variance: float = 1) -> Simulation:
    """Simulates a genome with LD. One locus acts through a gene, and one beside a bystander."""
    random = population.random
    snps = CHROMOSOMES * SNPS_PER_CHROMOSOME
    genes = 200
    mediator = 24
    bystander = 124
    frequencies = random.uniform(0.2, 0.5, snps // SNPS_PER_BLOCK)
    genotypes = population.genotypes(frequencies, SNPS_PER_BLOCK)
    spreads = np.maximum(genotypes.std(axis=0), 0.1)
    standardised = (genotypes - genotypes.mean(axis=0)) / spreads

    # The genes are spread evenly over the genome, and 40% of them follow their local SNP.
    local_snps = np.arange(genes) * snps // genes + random.integers(snps // genes, size=genes)
    eqtl_effects = random.normal(0, 0.6, genes)
    has_eqtl = random.random(genes) < 0.4
    eqtl_effects[~has_eqtl] = 0
    eqtl_effects[[mediator, bystander]] = 1
    hidden_factors = random.normal(size=(population.samples, 3))
    gene_noise = population.noise(genes, noise_variance)
    expression = eqtl_effects * standardised[:, local_snps] + gene_noise
    expression += hidden_factors @ random.normal(0, 0.3, (3, genes))
    mediated = effect * expression[:, mediator]
    direct = effect * standardised[:, local_snps[bystander]]
    trait = mediated + direct + 0.5 * hidden_factors[:, 0] + population.noise(1, 1)[:, 0]

    calls = labelled(genotypes, "L")
    measured = labelled(expression, "E")
    names = measured.columns
    local_names = calls.columns[local_snps]
    per_allele = 1 / spreads[local_snps]
    edges = [
        (local_names[mediator], names[mediator], "eqtl", per_allele[mediator]),
        (local_names[bystander], names[bystander], "eqtl", per_allele[bystander]),
        (names[mediator], "D", "trait", effect),
        (local_names[bystander], "D", "trait", effect * per_allele[bystander]),
    ]
    markers = _evenly_spaced(calls.columns)
    gene_places = _scattered(random, markers.iloc[local_snps], names)
    phenotypes = pd.DataFrame({"D": trait}, calls.index)
    return Simulation(
        calls, measured, planted_edges(edges, calls), phenotypes, markers=markers, genes=gene_places
    )


def _evenly_spaced(snps: pd.Index) -> pd.DataFrame:
    """Gives the map of the SNPs, which fill one chromosome after another."""
    chromosomes, steps = np.divmod(np.arange(len(snps)), SNPS_PER_CHROMOSOME)
    places = {"chromosome": chromosomes + 1, "bp": (steps + 1) * SPACING_BP}
    return pd.DataFrame(places, snps.rename("snp"))


def _scattered(random: np.random.Generator, markers: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
    """Places each gene near its row of the markers."""
    places = markers.set_axis(genes.rename("gene"))
    offsets = random.laplace(0, 30_000, len(genes))
    return places.assign(bp=np.maximum(places["bp"] + offsets, 1).astype(int))
