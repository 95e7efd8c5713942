"""Interactions, dominance, layers, the wrong tissue and hidden factors.

python designs.py [--replicates N] [--seed S] [scans] [layers] [tissue] [factors]
qtl2 runs in the Rscript that RSCRIPT names.
"""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import causeqtl as cq
from support.planted.layers import plant_layers, plant_unseen
from support.planted.mediators import Cohort, load, standard
from support.planted.proven import yeast_in
from support.planted.routes import PlantedGene, outcome
from support.planted.scoring import CALL
from support.populations.bred import AUTOSOMES, Map, people
from support.populations.designs import with_factors
from support.timing import THREADS, run_r, show

QUIET = {"threads": 1, "progress": False}
MICE, LOCUS = 250, 0.075  # of the trait's variance, so that about half are found
# It prints for each trait whether chromosome 1 passes the threshold of 1,000 shuffles.
QTL2 = """
suppressMessages(library(qtl2)); given <- commandArgs(TRUE); set.seed(1);
cross <- convert2cross2(suppressWarnings(qtl::read.cross("csv", given[1], "cross.csv",
  genotypes = c("0", "1", "2"), estimate.map = FALSE)));
probs <- calc_genoprob(cross, insert_pseudomarkers(cross$gmap, 2), error_prob = 1e-4);
group <- cross$pheno[, "group", drop = FALSE]; traits <- cross$pheno[, -1];
intcovar <- if (given[2] == "TRUE") group;
if (!is.null(intcovar)) probs <- genoprob_to_alleleprob(probs);
maxima <- scan1perm(probs, traits[, 1:10], addcovar = group, intcovar = intcovar, n_perm = 200,
  perm_strata = group[, 1]);
lods <- scan1(probs[, "1"], traits, addcovar = group, intcovar = intcovar);
cat("\\n", sum(apply(lods, 2, max) > quantile(maxima, 0.95)))
"""


def scans(by_sex: bool, studies: int, seed: int) -> dict[str, object]:
    """Counts the loci of opposite sign by sex, or else overdominant, that each scan finds."""
    random = np.random.default_rng([seed, by_sex])
    genome, male = Map.drawn(random, AUTOSOMES, 8, "cM"), np.arange(MICE) % 2
    mice = genome.population(genome.gametes(random, MICE) + genome.gametes(random, MICE))
    x = mice.variants[:, random.integers(len(genome.typed) // len(AUTOSOMES), size=studies)]
    acting = standard((x - 1) * (male[:, np.newaxis] - 0.5) if by_sex else 1.0 * (x == 1))
    traits = LOCUS**0.5 * acting + (1 - LOCUS) ** 0.5 * random.normal(size=x.shape)
    traits = pd.DataFrame(traits, mice.samples).add_prefix("y")
    sex = pd.DataFrame({"sex": np.where(male, "male", "female")}, mice.samples)
    genes = pd.DataFrame(random.normal(size=(MICE, 3)), mice.samples).add_prefix("g")
    study = cq.Study(mice.genotypes, genes, traits, sex, mice.markers)

    def found(**terms: object) -> int:
        results = cq.mediate(study, list(traits), progress=False, **terms).values()
        return sum((own.loci["chromosome"] == "1").any() for own in results)

    with tempfile.TemporaryDirectory() as folder:
        table = pd.concat([mice.markers.T, mice.genotypes.astype(int)])
        measured = traits.assign(group=male)[["group", *traits]].reindex(table.index)
        measured.join(table).to_csv(f"{folder}/cross.csv", index=False)
        code, rscript = " ".join(QTL2.split()), os.environ.get("RSCRIPT", "Rscript")
        theirs = run_r(code, folder, str(by_sex).upper(), rscript=rscript)[-1]
    return {
        "locus": "opposite by sex" if by_sex else "overdominant",
        "additive": found(),
        "with the term": found(interactions=["sex"]) if by_sex else found(dominance=True),
        "qtl2": theirs,
    }


def layers(data: str, is_chain: bool, seed: list[int]) -> dict[str, object]:
    planted, row = plant_layers(load(data), is_chain, seed), {}
    for layer in ("far", "near", None):
        genes = cq.mediate(
            planted.study, at=planted.lead, permutations=0, layer=layer, **QUIET
        ).genes
        best = genes[genes["p_causal"] > CALL]
        row[layer or "both"] = (best["gene"] == planted.gene).any()
    return row | {
        "false with both": len(best) > 0 and not row["both"],
        "near is named": (best["layer"] == "near").all() if row["both"] else np.nan,
    }


@cache
def in_ethanol() -> Cohort:
    glucose, given = load("yeast"), yeast_in("ethanol").expression
    given = given.reindex_like(glucose.expression).dropna(axis=1, how="all")
    kept = glucose.expression.columns.isin(given.columns)
    return replace(
        glucose,
        expression=standard(given.fillna(given.median())),
        genes=glucose.genes[kept],
        gene_places=glucose.gene_places[kept],
    )


def wrong_tissue(seed: list[int]) -> dict[str, object]:
    planted = plant_unseen(in_ethanol(), load("yeast").expression, seed)
    genes = cq.mediate(planted.study, at=planted.lead, permutations=0, **QUIET).genes
    return outcome(genes, [planted.gene])


def plant_hidden_factors(are_known: bool, seed: list[int]) -> PlantedGene:
    """Of 400 genes in 300 people, g0 mediates the trait, and its variant changes g200 to g239.

    The factors are added to the measurement only. Half of the genes have a weak local eQTL.
    """
    random, population = np.random.default_rng(seed), people(seed, samples=300)
    typed = np.flatnonzero(population.typed)
    at, x = typed[np.arange(400) * len(typed) // 400], standard(population.variants)
    genes = random.normal(size=(300, 400)) + 0.25 * x[:, at] * (np.arange(400) % 2)
    genes[:, 0] += 0.8 * x[:, at[0]]
    genes[:, 200:240] += np.outer(x[:, at[0]], random.choice([-0.35, 0.35], 40))
    trait = pd.Series(0.6 * genes[:, 0] + random.normal(size=300), population.samples, name="D")
    genes, factors = with_factors(random, pd.DataFrame(genes, trait.index).add_prefix("g"))
    known = pd.DataFrame(factors, trait.index).add_prefix("f") if are_known else None
    places = population.places.iloc[at].set_axis(genes.columns)
    study = cq.Study(population.genotypes, genes, trait, known, population.markers, places)
    return PlantedGene(study, lead=population.places.index[at[0]], gene="g0")


def hidden_factors(are_known: bool, seed: list[int]) -> dict[str, object]:
    study = plant_hidden_factors(are_known, seed).study
    best = cq.mediate(study, **QUIET).genes.query(f"p_expression > {CALL}")
    row = {"mediator called": "g0" in set(best["gene"])}
    for removed in (True, False)[: 2 - are_known]:
        found = cq.hotspots(study, permutations=99, hidden_factors=removed, **QUIET)
        row["local eQTLs" + ", factors ignored" * (not removed)] = sum(
            found.eqtls["kind"] == "local"
        )
        row["hotspots" + ", factors ignored" * (not removed)] = len(found.hotspots)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["scans", "layers", "tissue", "factors"])
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2029)
    given = parser.parse_args()
    count, seeds = given.replicates, [[given.seed, number] for number in range(given.replicates)]
    if "scans" in given.parts:
        show(f"Found, of {2 * count}", [scans(own, 2 * count, given.seed) for own in (True, False)])

    with ProcessPoolExecutor(THREADS, initializer=threadpool_limits, initargs=(1,)) as pool:

        def tried(trial, *arguments, seeds=seeds) -> pd.DataFrame:
            jobs = [pool.submit(trial, *arguments, seed) for seed in seeds]
            return pd.DataFrame([job.result() for job in jobs], dtype=float)

        if "layers" in given.parts:
            rows = [
                {"data": data, "chain": is_chain, **tried(layers, data, is_chain).mean()}
                for data, is_chain in product(("yeast", "mouse"), (True, False))
            ]
            show(f"The gene is called, of {count} loci a row", rows)
        if "tissue" in given.parts:
            trials = tried(wrong_tissue, seeds=[[*seed, own] for seed in seeds for own in (0, 1)])
            calls = trials[trials["p_best"] > CALL]
            row = {"calls": len(calls), "false": (1 - calls["first"]).sum()}
            row |= {**trials[["first", "listed"]].mean(), "shortlist": trials["shortlist"].median()}
            show(f"{len(trials)} traits planted on ethanol, with glucose's expression", [row])
        if "factors" in given.parts:
            some = seeds[: count // 2]
            rows = [
                {"factors given": known, **tried(hidden_factors, known, seeds=some).mean()}
                for known in (False, True)
            ]
            show(f"Hidden factors, in {len(some)} studies", rows)
