"""A causal gene at a real locus, by each route that real ones take. A real gene is the noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import causeqtl as cq
from support.planted.mediators import Cohort, standard

RELIABILITIES = {"measured well": 1, "reliability 0.7": 0.7, "reliability 0.4": 0.4}
THROUGH_EXPRESSION = [*RELIABILITIES, "switched off"]
# A regulator's protein changes a tenth of all genes. The last is a coding variant that is also the
# eQTL of a neighbour.
ROUTES = [*THROUGH_EXPRESSION, "coding", "regulator", "not measured", "beside an eQTL"]


@dataclass(frozen=True)
class PlantedGene:
    study: cq.Study
    lead: str  # the trait's best marker near the gene
    gene: str


def plant_gene(cohort: Cohort, route: str, seed: list[int]) -> PlantedGene:
    random, values = np.random.default_rng(seed), standard(cohort.expression.to_numpy())
    chromosomes, (samples, count) = cohort.genes["chr"].to_numpy(), values.shape
    gene, snp = cohort.eqtls[random.integers(len(cohort.eqtls))]
    if route in ("coding", "regulator"):
        gene = random.choice(
            np.flatnonzero(
                np.isin(chromosomes, cohort.markers["chr"]) & ~np.isnan(cohort.gene_places)
            )
        )
        own = cohort.snps_near(chromosomes[gene], cohort.gene_places[gene], np.inf)
        snp = own[abs(cohort.markers.iloc[own, 1].to_numpy() - cohort.gene_places[gene]).argmin()]
    place, x = cohort.markers.iloc[snp].to_numpy(), cohort.dosages[:, snp]
    gaps = np.where(chromosomes == place[0], abs(cohort.gene_places - place[1]), np.inf)
    neighbours = [
        other for other in np.argsort(gaps)[:3] if other != gene and gaps[other] <= cohort.window
    ]
    if route == "beside an eQTL" and neighbours:
        gene = random.choice(neighbours[:2])

    def within_genotypes(column: np.ndarray) -> np.ndarray:
        return standard(column - x * (x @ column) / samples)

    donor = random.choice(np.flatnonzero(~(gaps <= 4 * cohort.window)))
    noise, strength = within_genotypes(values[:, donor]), x @ values[:, gene] / samples
    signal = cohort.qtl**0.5 * x
    if route in RELIABILITIES or route == "not measured":
        signal = cohort.qtl**0.5 * values[:, gene] / abs(strength)
        error = (1 - strength**2) * (1 / RELIABILITIES.get(route, 1) - 1)
        values[:, gene] += random.normal(0, error**0.5, samples)
    elif route == "switched off":
        values[:, gene] = random.uniform(2, 4) * x + random.normal(size=samples)
    elif route == "regulator":
        own = random.uniform(0, 0.5) * within_genotypes(values[:, gene])
        activity = 0.8 * x + 0.6 * standard(own + random.normal(size=samples))
        targets = (random.random(count) < 0.1) & (np.arange(count) != gene)
        values += np.outer(activity, random.normal(0, 0.8, count) * targets)
        signal = cohort.qtl**0.5 * activity / 0.8
    else:
        signal = signal + random.uniform(-0.35, 0.35) * within_genotypes(values[:, gene])
    trait = random.choice([-1, 1]) * signal + max(1 - signal.var(), 0.15) ** 0.5 * noise

    names, ids = cohort.expression.columns, cohort.genotypes.index
    hidden = names[[donor, gene] if route == "not measured" else [donor]]
    expression = pd.DataFrame(values, ids, names).drop(columns=hidden)
    region = cohort.snps_near(*place, cohort.window)
    lead = cohort.markers.index[region[abs(trait @ cohort.dosages[:, region]).argmax()]]
    return PlantedGene(
        study_around(cohort, snp, expression, pd.Series(trait, ids, name="D")), lead, names[gene]
    )


def study_around(cohort: Cohort, snp: int, expression: pd.DataFrame, trait: pd.Series) -> cq.Study:
    """Genes are placed in the markers' unit, where the planting took them to be."""
    typed = cohort.typed_around(snp)
    genes = cohort.genes.filter(["chr", "start", "end"])
    if "start" not in genes:
        genes[cohort.markers.columns[1]] = cohort.gene_places
    return cq.Study(
        cohort.genotypes.iloc[:, typed], expression, trait, None, cohort.markers.iloc[typed], genes
    )


def outcome(genes: pd.DataFrame, right: list[str]) -> dict[str, object]:
    """Says how the table `genes` of one locus treats the gene that is really behind it."""
    is_right, some = genes["gene"].isin(right).to_numpy(), len(genes) > 0
    return {
        "first": is_right[:1].any(),
        "p_best": genes["p_causal"].max() if some else 0,
        "listed": genes["shortlisted"][is_right].any(),
        "shortlist": genes["shortlisted"].sum(),
        "first by expression": some and is_right[genes["p_expression"].fillna(0).argmax()],
        "p_expression": genes["p_expression"].max() if some else 0,
        "p_none": 1 - genes["p_expression"].sum(),
    }
