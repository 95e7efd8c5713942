"""`hotspots` on the real crosses: planted drivers, shuffled genotypes, and against MatrixEQTL.

python hotspots.py [drivers] [shuffled] [speed]. MatrixEQTL runs in the Rscript that RSCRIPT names.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import causeqtl as cq
from mediation import score
from support.planted.mediators import load, standard
from support.timing import THREADS, run_r, show, show_machine

TARGETS, REPLICATES, SHUFFLED_RUNS = 40, 20, 100
SCENARIOS = [(True, 1), (True, 0.7), (False, 1), (False, 0.7)]  # driven; the gene's reliability
QUICK = {"permutations": 99, "threads": 1, "progress": False}
MATRIXEQTL = """
sizes <- as.integer(commandArgs(TRUE));
sliced <- function(values) {
  data <- MatrixEQTL::SlicedData$new(matrix(values, ncol = sizes[1]));
  data$ResliceCombined(1000); data };
snps <- sliced(rbinom(sizes[1] * sizes[2], 2, 0.4)); genes <- sliced(rnorm(sizes[1] * sizes[3]));
cat("", min(replicate(3, system.time(MatrixEQTL::Matrix_eQTL_engine(
  snps, genes, output_file_name = NULL, pvOutputThreshold = 2e-4, verbose = FALSE))[[3]])))
"""


def planted(data: str, driven: bool, reliability: float, seed: list[int]) -> dict[str, object]:
    """A real gene with a local eQTL, or only its variant, changes genes on other chromosomes."""
    cohort, random = load(data), np.random.default_rng(seed)
    gene, snp = cohort.eqtls[random.integers(len(cohort.eqtls))]
    values, x = standard(cohort.expression.to_numpy()), cohort.dosages[:, snp]
    place, strength = cohort.markers.iloc[snp], x @ values[:, gene] / len(x)
    elsewhere = np.flatnonzero(cohort.genes["chr"].fillna(place.iloc[0]) != place.iloc[0])
    effects = random.choice([-1, 1], TARGETS) * random.uniform(0.3, 0.8, TARGETS)
    source = values[:, gene] / strength if driven else x
    values[:, random.choice(elsewhere, TARGETS, replace=False)] += np.outer(source, effects)
    values[:, gene] += random.normal(0, ((1 - strength**2) * (1 / reliability - 1)) ** 0.5, len(x))

    expression = pd.DataFrame(values, cohort.genotypes.index, cohort.expression.columns)
    study = cq.Study(cohort.genotypes, expression, markers=cohort.markers, genes=cohort.genes)
    near = cohort.markers.index[cohort.snps_near(*place, 2 * cohort.window)]
    best = cq.hotspots(study, snps=near, **QUICK).drivers.query("hotspot == 1")
    best = best.nlargest(1, "probability")
    return {
        "real": driven,
        "reliability": reliability,
        "right": driven and list(best["gene"]) == [expression.columns[gene]],
        "p": best["probability"].sum(),
        "covered": np.nan,
    }


def shuffled(data: str, seed: int) -> bool:
    """With every fifth marker, for speed."""
    cohort = load(data)
    genotypes = cohort.genotypes.iloc[:, ::5].sample(frac=1, random_state=seed)
    genotypes.index = cohort.genotypes.index
    study = cq.Study(genotypes, cohort.expression, markers=cohort.markers, genes=cohort.genes)
    return len(cq.hotspots(study, seed=seed, **QUICK).hotspots) > 0


def speed(data: str) -> dict[str, object]:
    cohort = load(data)
    study = cq.Study(
        cohort.genotypes, cohort.expression, markers=cohort.markers, genes=cohort.genes
    )
    runs = [cq.hotspots(study, threads=THREADS, progress=False).run for _ in range(2)]
    seconds = pd.DataFrame([run["seconds"] for run in runs]).min()
    sizes = (runs[0]["counts"][name] for name in ("samples", "snps", "genes"))
    code, rscript = " ".join(MATRIXEQTL.split()), os.environ.get("RSCRIPT", "Rscript")
    (theirs,) = run_r(code, *sizes, rscript=rscript)
    ratio = theirs / seconds["Mapping eQTLs"]
    return {"data": data, **seconds, "MatrixEQTL": theirs, "ratio": ratio}


if __name__ == "__main__":
    parts, crosses = sys.argv[1:] or ["drivers", "shuffled", "speed"], ("yeast", "mouse")
    with ProcessPoolExecutor(THREADS) as pool:
        for name in crosses * ("drivers" in parts):
            jobs = [
                pool.submit(planted, name, *scenario, [number, replicate])
                for number, scenario in enumerate(SCENARIOS)
                for replicate in range(REPLICATES)
            ]
            trials = pd.DataFrame([job.result() for job in jobs])
            show(f"{len(jobs)} planted hotspots", [{"data": name, **score(trials)}])
        if "shuffled" in parts:
            runs = pool.map(shuffled, ["yeast"] * SHUFFLED_RUNS, range(SHUFFLED_RUNS))
            print(f"Shuffled yeast genotypes: a hotspot in {sum(runs)} of {SHUFFLED_RUNS} runs")
    if "speed" in parts:
        show_machine()
        show("Seconds", [speed(name) for name in crosses])
