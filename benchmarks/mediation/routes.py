"""How often `mediate` names the gene behind a planted locus, by each of eight routes.

python routes.py [--replicates N] [--seed S] [--data yeast,mouse,human]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

import pandas as pd

import causeqtl as cq
from causeqtl.execution.runtime import one_blas_thread
from mediation import calibration_error, lod_drops
from support.planted.mediators import load
from support.planted.routes import ROUTES, THROUGH_EXPRESSION, outcome, plant_gene
from support.planted.scoring import CALL
from support.timing import THREADS, show


def trial(data: str, route: str, seed: list[int]) -> dict[str, object]:
    with one_blas_thread():
        planted = plant_gene(cohort := load(data), route, seed)
        study, place = planted.study, cohort.markers.loc[planted.lead].to_numpy()
        gaps = pd.Series(abs(cohort.gene_places - place[1]), cohort.genes.index)
        gaps = gaps[(cohort.genes["chr"] == place[0]) & (gaps <= cohort.window)]
        drops = lod_drops(study, planted.lead).reindex(gaps.index).dropna()
    result = cq.mediate(study, at=planted.lead, permutations=0, threads=1, progress=False)
    return outcome(result.genes, [planted.gene]) | {
        "data": data,
        "route": route,
        "LOD drop": list(drops.nlargest(1).index) == [planted.gene],
        "nearest": list(gaps.nsmallest(1).index) == [planted.gene],
    }


def score(trials: pd.DataFrame) -> pd.Series:
    mediated = trials["route"].isin(THROUGH_EXPRESSION)
    called, by_expression = trials["p_best"] > CALL, trials["p_expression"] > CALL
    right = trials["first by expression"] & mediated
    figures = {
        "first": trials["first"].mean(),
        "listed": trials["listed"].mean(),
        "shortlist": trials["shortlist"].median(),
        "called": (called & trials["first"]).mean(),
        "false": 1 - trials["first"][called].mean(),
        "false mediators": 1 - right[by_expression].mean(),
        "mediators called": (right & by_expression)[trials["route"].isin(ROUTES[:2])].mean(),
        "ruled out": (trials["p_none"][mediated] > CALL).mean(),
        "calibration": calibration_error(trials["p_best"], trials["first"]),
        "LOD drop first": trials["LOD drop"].mean(),
        "nearest first": trials["nearest"].mean(),
    }
    return pd.Series(figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="yeast,mouse,human")
    parser.add_argument("--replicates", type=int, default=50)
    parser.add_argument("--seed", type=int, default=2027)
    given = parser.parse_args()
    cases = [
        (name, route, [given.seed, number, replicate])
        for name in given.data.split(",")
        if load(name).eqtls  # before the processes fork
        for number, route in enumerate(ROUTES)
        for replicate in range(given.replicates)
    ]
    with ProcessPoolExecutor(THREADS) as pool:
        trials = pd.DataFrame(pool.map(trial, *zip(*cases, strict=True)))
    rows = [{"data": name, **score(own)} for name, own in trials.groupby("data", sort=False)]
    show(f"{given.replicates} loci a route", rows)
    by_route = trials.pivot_table("first", "route", "data", sort=False)
    show("The true gene is first", by_route.reset_index())
