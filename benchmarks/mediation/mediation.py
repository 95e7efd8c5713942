"""How often `mediate` and two peers name the right gene at a planted locus, and a wrong one.

python mediation.py [--replicates N] [--seed S] [--data yeast,mouse,human] [design ...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logsumexp

import causeqtl as cq
from causeqtl.execution.runtime import one_blas_thread
from support.planted.mediators import Planted, Scenario, load, plant, standard
from support.planted.scoring import CALL
from support.timing import THREADS, show

WITHOUT = [Scenario("direct"), Scenario("untyped", 0.7), Scenario("linked")]
STANDARD = [*(Scenario("mediated", reliability) for reliability in (1, 0.7, 0.4)), *WITHOUT]
DESIGNS = {
    "standard": STANDARD,
    "blended confounder": [replace(one, confounder="blend") for one in STANDARD],
    "a real gene as the noise": [replace(one, confounder="gene") for one in STANDARD],
    "a module responds": [replace(one, echo=True) for one in STANDARD],
    "no annotation": [replace(one, annotated=False) for one in STANDARD],
    "cut in two": [replace(one, binary=True) for one in STANDARD],
    "fifty on one variant": [replace(one, bystanders=49) for one in WITHOUT],
    "eQTL explains 70%": [replace(one, eqtl=0.7) for one in WITHOUT],
    "imputed at r² 0.8": [replace(one, imputation=0.8) for one in WITHOUT],
    "only the locus is typed": [replace(one, regional=True) for one in STANDARD],
}


def lod_drops(study: cq.Study, lead: str) -> pd.Series:
    """Gives the fall in the trait's LOD when each gene is held fixed, in SDs over the genes."""
    x, y = (
        standard(study.genotypes[lead].to_numpy()),
        standard(study.phenotypes["D"].to_numpy()),
    )
    genes = standard(study.expression.to_numpy())
    xy, xg, yg = x @ y / len(x), x @ genes / len(x), y @ genes / len(x)
    lods = -np.log(1 - (xy - xg * yg) ** 2 / ((1 - xg**2) * (1 - yg**2)))
    return pd.Series(-standard(lods), study.gene_ids)


def lod_drop(planted: Planted) -> pd.Series:
    """Calls a gene that lowers the LOD by four standard deviations more than the usual one."""
    drops = lod_drops(planted.study, planted.lead)[planted.candidates]
    return (drops > 4) * 0.9 + drops.rank(pct=True) * 0.1


def colocalisation(planted: Planted) -> pd.Series:
    """PP4 of Giambartolomei et al. (2014), with their priors."""
    study = planted.study
    snps = standard(study.genotypes[planted.snps].to_numpy())
    rows = standard(np.c_[study.phenotypes["D"], study.expression[planted.candidates]])
    squared, shrinkage = (rows.T @ snps / len(snps)) ** 2, 0.15**2 / (0.15**2 + 1 / len(snps))
    trait, *genes = (np.log(1 - shrinkage) + shrinkage * len(snps) * squared / (1 - squared)) / 2
    one, other, both = logsumexp(trait), logsumexp(genes, axis=1), logsumexp(genes + trait, axis=1)
    apart = one + other + np.log1p(-np.minimum(np.exp(both - one - other), 1 - 1e-12))
    logs = np.broadcast_arrays(
        0, one + np.log(1e-4), other + np.log(1e-4), apart + np.log(1e-8), both + np.log(1e-5)
    )
    return pd.Series(np.exp(logs[-1] - logsumexp(logs, axis=0)), planted.candidates)


def trial(data: str, scenario: Scenario, seed: list[int], peers: bool) -> list[dict[str, object]]:
    with one_blas_thread():
        planted = plant(load(data), scenario, seed)
    result = cq.mediate(planted.study, at=planted.lead, permutations=0, threads=1, progress=False)
    genes = result.mediators.set_index("gene")
    answers, covered = {"mediate": genes["probability"].dropna()}, np.nan
    if peers:
        answers |= {"LOD drop": lod_drop(planted), "colocalisation": colocalisation(planted)}
    if planted.mediator in genes.index and not scenario.binary:
        low, high = genes.loc[planted.mediator, ["effect_low", "effect_high"]]
        covered = float(low <= planted.effect <= high)
    return [
        {
            "method": method,
            "real": planted.mediator is not None,
            "reliability": scenario.reliability,
            "right": len(chances) > 0 and chances.idxmax() == planted.mediator,
            "p": chances.max() if len(chances) else 0.0,
            "covered": covered if method == "mediate" else np.nan,
        }
        for method, chances in answers.items()
    ]


def calibration_error(stated: pd.Series, right: pd.Series) -> float:
    """Gives the mean gap between stated probabilities and the share true, in four bins."""
    bins = pd.cut(stated, [-1, 0.2, 0.5, 0.8, 1.1])
    return (stated - right).groupby(bins, observed=True).sum().abs().sum() / len(stated)


def score(trials: pd.DataFrame) -> dict[str, float]:
    calls, real = trials[trials["p"] > CALL], trials[trials["real"]]
    measurable = real[real["reliability"] >= 0.7]
    return {
        "first": real["right"].mean(),
        "calls": len(calls),
        "FDR": 1 - calls["right"].mean() if len(real) else np.nan,
        "null calls": (trials.loc[~trials["real"], "p"] > CALL).mean(),
        "power": (measurable["right"] & (measurable["p"] > CALL)).mean(),
        "calibration": calibration_error(trials["p"], trials["right"]) if len(real) else np.nan,
        "coverage": real["covered"].mean(),
    }


def measure(
    pool: ProcessPoolExecutor, data: str, design: str, replicates: int, seed: int
) -> list[dict[str, object]]:
    jobs = [
        pool.submit(trial, data, scenario, [seed, number, replicate], design == "standard")
        for number, scenario in enumerate(DESIGNS[design])
        for replicate in range(replicates)
    ]
    trials = pd.DataFrame([row for job in jobs for row in job.result()])
    return [
        {"data": data, "method": method, **score(own)}
        for method, own in trials.groupby("method", sort=False)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--data", default="yeast,mouse,human")
    parser.add_argument("--replicates", type=int, default=50)
    parser.add_argument("--seed", type=int, default=2026)
    given = parser.parse_args()
    for name in (names := given.data.split(",")):
        print(f"{name}: {len(load(name).eqtls)} genes to plant on", flush=True)
    with ProcessPoolExecutor(THREADS) as pool:
        for design in given.designs:
            rows = [
                row
                for name in names
                for row in measure(pool, name, design, given.replicates, given.seed)
            ]
            show(f"{design}, {given.replicates} loci a scenario", rows)
