"""The scan and the reassembly at the nPARS paper's size, against NumPy, MatrixEQTL and deal.

With `whole`, it times all of `cq.scan` on a large study and on real LD. MatrixEQTL runs in
the Rscript that RSCRIPT names.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import causeqtl as cq
import numpy_scan
from causeqtl.simulation.truth import labelled
from scan_versions import study_of
from support.timing import THREADS, best_time, peak_megabytes, run_r, show, show_machine

SAMPLES, SNPS, GENES = 140, 2330, 3554

DEAL = """
table <- read.csv(commandArgs(TRUE)[1])
table[1:2] <- lapply(table[1:2], factor)
family <- function(columns) {
  part <- table[columns]
  network <- deal::network(part)
  deal::networkfamily(part, network, deal::jointprior(network), timetrace = FALSE)
}
triplet <- min(replicate(5, system.time(for (i in 1:10) family(c(1, 3, 5)))[["elapsed"]])) / 10
five <- system.time(family(1:5))[["elapsed"]]
cat("\n", triplet, five, "\n")
"""


def paper_sized_study(
    samples: int = SAMPLES, missing_calls: float = 0, missing_values: float = 0
) -> cq.Study:
    """Common SNPs, no LD. A third of the genes have an eQTL, and a tenth follow the trait."""
    random = np.random.default_rng(1)
    calls = random.binomial(2, random.uniform(0.3, 0.5, SNPS), (samples, SNPS)).astype(float)
    genes = random.normal(size=(samples, GENES))
    genes[:, ::3] += 0.7 * calls[:, : len(range(0, GENES, 3))]
    trait = 0.5 * genes[:, :12:3].sum(axis=1) + random.normal(size=samples)
    genes[:, -GENES // 10 :] += 0.25 * trait[:, None]
    calls[random.random(calls.shape) < missing_calls] = np.nan
    genes[random.random(genes.shape) < missing_values] = np.nan
    return cq.Study(labelled(calls, "L"), labelled(genes, "E"), labelled(trait[:, None], "D"))


def stage_seconds(study: cq.Study, repeats: int = 9) -> pd.Series:
    runs = [
        cq.npars(study, permutations=0, threads=THREADS, progress=False) for _ in range(repeats)
    ]
    return pd.DataFrame([result.run["seconds"] for result in runs]).min()


def numpy_seconds(study: cq.Study) -> float:
    arrays = study.genotypes.to_numpy().T, study.expression.to_numpy().T
    trait = study.phenotypes["D1"].to_numpy()
    theirs = numpy_scan.best_evidence(*arrays, trait).max()
    ours = cq.scan(study, top=1, transform="none", as_published=True, rank_by="evidence")
    assert abs(theirs - ours["evidence"][0]) < 1e-6, "the peer computes something else"
    return best_time(lambda: numpy_scan.best_evidence(*arrays, trait), 3)


def deal_seconds(study: cq.Study) -> list[float]:
    table = pd.concat(
        [study.genotypes.iloc[:, :2], study.expression.iloc[:, :2], study.phenotypes], axis=1
    )
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "table.csv", index=False)
        return run_r(DEAL, Path(folder) / "table.csv")


MATRIXEQTL = """
sizes <- as.integer(commandArgs(TRUE))
sliced <- function(values) {
  data <- MatrixEQTL::SlicedData$new(matrix(values, ncol = sizes[1]))
  data$ResliceCombined(1000)
  data
}
snps <- sliced(rbinom(sizes[1] * sizes[2], 2, 0.4))
genes <- sliced(rnorm(sizes[1] * sizes[3]))
seconds <- min(replicate(3, system.time(MatrixEQTL::Matrix_eQTL_engine(
  snps, genes, output_file_name = NULL, pvOutputThreshold = 1e-5,
  useModel = MatrixEQTL::modelANOVA, verbose = FALSE
))[["elapsed"]]))
cat("\n", seconds, "\n")
"""


def ratios_in_turn(study: cq.Study) -> pd.Series:
    """Small differences drown in a shared machine's drift, unless the runs alternate."""
    noise = np.random.default_rng(2).normal(size=(len(study.samples), 10))
    traits = labelled(study.phenotypes.to_numpy() + noise, "D")
    several = cq.Study(study.genotypes, study.expression, traits)

    def seconds(names: list[str], threads: int = THREADS, rounds: int = 0) -> dict[str, float]:
        options = {"permutations": rounds, "threads": threads, "progress": False}
        return cq.npars(several, names, **options)[names[-1]].run["seconds"]

    rows = []
    for _ in range(11):
        alone, one, ten = seconds(["D1"], 1), seconds(["D1"], rounds=5), seconds(list(traits))
        shuffled = one.pop("Permuting") / 15
        rows.append(
            {
                "one thread": alone["Scanning"] / one["Scanning"],
                "a shuffled scan": shuffled / one["Scanning"],
                "ten phenotypes": ten["Scanning"] / one["Scanning"],
                "ten phenotypes, all stages": sum(ten.values()) / sum(one.values()),
            }
        )
    return pd.DataFrame(rows).median()


def whole_scan(name: str, study: cq.Study) -> dict[str, object]:
    """Times `cq.scan` with its preparation and selection. NumPy is timed on some of the SNPs."""
    calls = study.genotypes.fillna(0).round().to_numpy().T
    genes = study.expression.fillna(0).to_numpy().T
    trait = study.phenotypes.iloc[:, 0].fillna(0).to_numpy()
    some_calls = calls[:SNPS]
    of_some = best_time(lambda: numpy_scan.best_evidence(some_calls, genes, trait), 2)
    theirs = of_some * len(calls) / len(some_calls)
    ours = best_time(lambda: cq.scan(study, threads=THREADS, progress=False), 3)
    return {"study": name, "cq.scan": ours, "blocked NumPy": theirs, "ratio": theirs / ours}


def whole_scans() -> None:
    random = np.random.default_rng(0)
    calls = random.binomial(2, random.uniform(0.3, 0.5, 20_000), (SAMPLES, 20_000))
    genes = random.normal(size=(SAMPLES, 20_000))
    trait = genes[:, :1] + random.normal(size=(SAMPLES, 1))
    large = cq.Study(labelled(calls, "L"), labelled(genes, "E"), labelled(trait, "D"))
    studies = {
        "20,000 × 20,000, random": large,
        "yeast": study_of("yeast"),
        "human": study_of("human"),
    }
    show("Seconds", [whole_scan(name, study) for name, study in studies.items()])


def main() -> None:
    show_machine()
    study, triplets = paper_sized_study(), SNPS * GENES
    seconds = stage_seconds(study)
    show("Stages of npars", seconds.rename("seconds").rename_axis("stage").reset_index())
    deal_triplet, deal_five = deal_seconds(study)
    rscript = os.environ.get("RSCRIPT", "Rscript")
    scans = {
        "causeqtl": seconds["Scanning"],
        "  with selection and clumping": seconds["Scanning"] + seconds["Selecting"],
        "  2% missing genotypes": stage_seconds(paper_sized_study(missing_calls=0.02))["Scanning"],
        "  2% missing expression": stage_seconds(paper_sized_study(missing_values=0.02))[
            "Scanning"
        ],
        "  500 samples": stage_seconds(paper_sized_study(500), repeats=3)["Scanning"],
        "  5,000 samples": stage_seconds(paper_sized_study(5000), repeats=1)["Scanning"],
        "MatrixEQTL ANOVA (pairs)": run_r(MATRIXEQTL, SAMPLES, SNPS, GENES, rscript=rscript)[0],
        "blocked NumPy": numpy_seconds(study),
        "deal (from ten triplets)": deal_triplet * triplets,
    }
    rows = [
        {"scan": name, "seconds": s, "triplets/s": triplets / s, "ratio": s / scans["causeqtl"]}
        for name, s in scans.items()
    ]
    show(f"{SAMPLES} samples, {SNPS} SNPs, {GENES} genes", rows)
    print(f"\nReassembly: {seconds['Reassembling']:.3f} s; deal, one five-node set: {deal_five} s")
    print(f"Against one plain scan: {ratios_in_turn(study).round(2).to_dict()}")
    print(f"Peak memory, data included: {peak_megabytes(__file__, 'once'):.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:] == ["once"]:
        cq.npars(paper_sized_study(), permutations=0, threads=THREADS)
    elif sys.argv[1:] == ["whole"]:
        whole_scans()
    else:
        main()
