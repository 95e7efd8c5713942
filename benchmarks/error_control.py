"""How often a triplet, a locus or a mediator is called that is not there; and a triplet that is.

The arguments name some of the nulls. A first argument `fitted` tests the fitted tail.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.analyses.npars import fit
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import labelled
from support.cohorts import BINARY, COHORTS
from support.timing import THREADS, show

STUDIES = 200
SAMPLES, SIZE, AFFECTED, PLANTED = 150, 200, 50, 8
UNSAFE = dict.fromkeys(
    (
        "kinship",
        "stratify",
        "adjust_for_sex",
        "drop_duplicates",
        "check_genes",
        "check_missing_calls",
    ),
    False,
)
CONNECTED = ("eQTL genes respond",)  # no null for triplets
FAMILIES = {"families": 15}
# name: the population, and the keywords that account for it
NULLS = {
    "nothing": ({}, {}),
    "genes track the trait": ({}, {}),
    "cis-eQTLs only": ({}, {}),
    "a QTL only": ({}, {}),
    "families": (FAMILIES, {"families": "family"}),
    "families, kinship given": (FAMILIES, {"kinship": "pedigree"}),
    "families, kinship computed": (FAMILIES, {"kinship": True}),
    "families, undeclared": (FAMILIES, {}),
    "ancestry": ({"ancestry_groups": 3}, {}),
    "30 covariates": ({}, {}),
    "heavy tails, 5% missing": ({"heavy_tails": True, "missing": 0.05}, {}),
    "eQTL genes respond": ({}, {}),
}


def make(name: str, seed: int, samples: int) -> tuple[cq.Study, dict[str, object]]:
    random = np.random.default_rng([seed, *name.encode()])
    if name in COHORTS | BINARY:
        return (COHORTS | BINARY)[name](random), {}
    structure, keywords = NULLS.get(name, ({}, {}))
    population = Population(random, samples, **structure)
    calls = population.genotypes(random.uniform(0.1, 0.5, SIZE))
    genes, trait = population.noise(SIZE, 1), population.noise(1, 1)
    if name in ("cis-eQTLs only", "eQTL genes respond", "planted"):
        genes[:, :AFFECTED] += 0.8 * calls[:, :AFFECTED]
    if name == "planted":
        trait += 0.5 * genes[:, :PLANTED].sum(axis=1, keepdims=True)
        genes[:, -AFFECTED:] += 0.3 * trait
    if name in ("genes track the trait", "eQTL genes respond"):
        genes[:, :AFFECTED] += 0.5 * trait
    if name == "a QTL only":
        trait += calls[:, :1]
    covariates = random.normal(size=(samples, 30 * (name == "30 covariates")))
    genes += covariates @ random.normal(0, 0.3, (covariates.shape[1], SIZE))
    trait += covariates @ random.normal(0, 0.3, (covariates.shape[1], 1))

    frames = [*map(labelled, (calls, genes, trait), "LED")]
    observed = population.observed(cq.Simulation(*frames[:2], pd.DataFrame(), frames[2]))
    known = labelled(covariates, "C") if covariates.size else observed.covariates
    if keywords.get("kinship") == "pedigree":
        members = pd.get_dummies(known["family"], dtype=float)
        keywords = {"kinship": (members @ members.T + np.eye(samples)) / 2}
    if name.startswith("families,"):
        known = None
    return cq.Study(observed.genotypes, observed.expression, frames[2], known), keywords


def triplets(name: str, seed: int, samples: int = SAMPLES, **options: object) -> pd.DataFrame:
    study, keywords = make(name, seed, samples)
    options = {"permutations": 100, "threads": 1, "progress": False} | options
    return cq.scan(study, seed=seed, **keywords, **options)


def null_calls(name: str, seed: int) -> dict[str, bool]:
    study, keywords = make(name, seed, SAMPLES)
    found = cq.mediate(study, seed=seed, threads=1, progress=False, **keywords)
    return {
        "a triplet passes": name not in BINARY and (triplets(name, seed)["p_fwer"] <= 0.05).any(),
        "a locus passes": len(found.loci) > 0,
        "a gene is called": (found.mediators["probability"] > 0.8).any(),
    }


def planted_calls(samples: int, safe: bool, seed: int, **options: object) -> dict[str, float]:
    """A triplet is true if its SNP acts on the trait and its gene is linked to the trait."""
    table = triplets("planted", seed, samples, **({} if safe else UNSAFE), **options)
    snp, gene = (table[column].str[1:].astype(int) for column in ("snp", "gene"))
    true = (snp <= PLANTED) & ((gene <= PLANTED) | (gene > SIZE - AFFECTED))
    called, planted = table["q_value"] <= 0.1, true & (snp == gene)
    return {
        "FDR at q ≤ 0.1": (called & ~true).sum() / max(called.sum(), 1),
        "power at q ≤ 0.1": (called & planted).sum() / PLANTED,
        "power at p_fwer ≤ 0.05": (planted & (table["p_fwer"] <= 0.05)).sum() / PLANTED,
    }


def fitted_null(name: str, seed: int) -> bool:
    return bool((triplets(name, seed, permutations="fitted", top=1)["p_fwer"] <= 0.05).any())


def fitted(names: list[str]) -> None:
    fit.map_as_mediate_does = lambda *_: []  # the loci do not depend on the rounds
    seeds = range(1000, 1000 + STUDIES)
    with ProcessPoolExecutor(THREADS) as pool:
        for name in names or [name for name in [*NULLS, *COHORTS] if name not in CONNECTED]:
            print(
                f"{name}: {np.mean(list(pool.map(partial(fitted_null, name), seeds))):.3f}",
                flush=True,
            )
        for samples in () if names else (150, 300):
            calls = pool.map(partial(planted_calls, samples, True, permutations="fitted"), seeds)
            print(samples, pd.DataFrame(calls).mean().round(3).to_dict())


if __name__ == "__main__" and sys.argv[1:2] == ["fitted"]:
    fitted(sys.argv[2:])
elif __name__ == "__main__":
    seeds, rows = range(1000, 1000 + STUDIES), []
    with ProcessPoolExecutor(THREADS) as pool:
        for name in sys.argv[1:] or [*NULLS, *COHORTS, *BINARY]:
            rows.append(
                {"null": name, **pd.DataFrame(pool.map(partial(null_calls, name), seeds)).mean()}
            )
        show(
            f"Share of {STUDIES} studies. Responding genes are connected, and a QTL is a locus.",
            rows,
        )
        rows = [
            {
                "samples": n,
                "safeguards": safe,
                **pd.DataFrame(pool.map(partial(planted_calls, n, safe), seeds)).mean(),
            }
            for n in (150, 300)
            for safe in (True, False)
        ]
        show(f"{PLANTED} planted triplets, mean of {STUDIES} studies", rows)
