"""Mediators planted behind a GWAS of other people, beside coloc.susie; and a very large file.

python gwas.py [--seed S] [--replicates R] [--coloc R] [designs] [coloc] [large]. The R packages
coloc and susieR run in the Rscript that RSCRIPT names.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from joblib import Parallel, delayed

import causeqtl as cq
from support.planted.gwas import DESIGNS, as_study, outcomes, plant_loci, scores, unit
from support.timing import THREADS, peak_megabytes, run_r, show, show_machine

# It prints its seconds, and for each gene the highest probability of a shared variant.
COLOC = """
suppressMessages(library(coloc)); folder <- commandArgs(TRUE)[1];
people <- as.numeric(commandArgs(TRUE)[2]);
read <- function(name) as.matrix(read.csv(file.path(folder, name)));
x <- read("dosages"); z <- read("z"); seconds <- system.time({ld <- cor(x);
fit <- function(own, n) tryCatch(suppressWarnings(suppressMessages(runsusie(list(
  beta = own / sqrt(n),
  varbeta = rep(1 / n, length(own)), N = n, sdY = 1, type = "quant", LD = ld, snp = colnames(x)),
  maxit = 100, repeat_until_convergence = FALSE))), error = function(e) NULL);
trait <- fit(z[, 1], people);
shared <- apply(z[, -1, drop = FALSE], 2, function(own) { gene <- fit(own, nrow(x));
  if (is.null(gene$sets$cs) || is.null(trait$sets$cs)) return(0);
  max(0, suppressWarnings(coloc.susie(trait, gene))$summary$PP.H4.abf) })})[[3]];
cat("\\n", seconds, shared)
"""


def by_design(design: str, seed: int, replicates: int) -> dict[str, object]:
    loci = plant_loci(seed, replicates, design)
    study, gwas = as_study(loci)
    genes = cq.mediate(study, gwas=gwas, threads=1).genes
    by_any_route = scores(outcomes(loci, genes, "p_causal"))
    row = {"design": design, **scores(outcomes(loci, genes, "p_expression"))}
    return row | {f"{name}, by p_causal": by_any_route[name] for name in ("first", "false")}


def beside_coloc(locus) -> tuple[pd.DataFrame, float, float]:
    """Gives the genes of one locus, analysed alone, and both programs' seconds."""
    study, gwas = as_study([locus])
    started = time.perf_counter()
    genes = cq.mediate(study, gwas=gwas, threads=1).genes
    ours = time.perf_counter() - started
    r = unit(locus.dosages).T @ locus.expression / len(locus.dosages)
    z = np.c_[gwas["beta"] / gwas["se"], r * np.sqrt((len(locus.dosages) - 2) / (1 - r * r))]
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (("dosages", locus.dosages), ("z", z)):
            pd.DataFrame(values).to_csv(Path(folder, name), index=False)
        arguments, rscript = (folder, gwas["n"].max()), os.environ.get("RSCRIPT", "Rscript")
        theirs, *shared = run_r(" ".join(COLOC.split()), *arguments, rscript=rscript)
    coloc = pd.DataFrame({"gene": [f"101_{n}" for n in range(len(shared))], "coloc": shared})
    return (
        coloc[::-1].merge(genes, "left").fillna({"p_expression": 0, "shortlisted": False}),
        ours,
        theirs,
    )


def coloc(seed: int, replicates: int) -> list[dict[str, object]]:
    loci = plant_loci(seed, replicates)
    found = Parallel(THREADS)(map(delayed(beside_coloc), loci))
    rows = []
    for name, column, place in (("mediate", "p_expression", 1), ("coloc.susie", "coloc", 2)):
        each = pd.concat(
            outcomes([one], own[0], column) for one, own in zip(loci, found, strict=True)
        )
        seconds = np.median([own[place] for own in found])
        rows.append({"each locus alone": name, **scores(each.reset_index()), "seconds": seconds})
    return rows


def large(rows: int = 10**7) -> dict[str, object]:
    """Hides a planted study's variants among others on the same chromosomes."""
    study, gwas = as_study(plant_loci(0, 3))
    random, part = np.random.default_rng(0), 10**6
    with tempfile.TemporaryDirectory() as folder:
        pd.to_pickle(
            (study.genotypes, study.expression, None, None, study.markers, study.genes),
            f"{folder}/study",
        )
        gwas.to_csv(f"{folder}/gwas.csv", index=False)
        with Path(folder, "gwas.csv").open("ab") as file:
            for first in range(0, rows, part):
                more = gwas.sample(part, replace=True, random_state=first)
                more["position"], more["snp"] = (
                    random.integers(1e8, 2e8, part),
                    [f"x{first + n}" for n in range(part)],
                )
                more["beta"] = (more["se"] * random.normal(size=part)).round(6)
                table = pa.Table.from_pandas(more.round(6), preserve_index=False)
                pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
        started = time.perf_counter()
        megabytes = peak_megabytes(__file__, "once", folder)
    return {"rows": rows, "seconds": time.perf_counter() - started, "MB": megabytes}


if __name__ == "__main__" and sys.argv[1:2] == ["once"]:
    cq.mediate(cq.Study(*pd.read_pickle(f"{sys.argv[2]}/study")), gwas=f"{sys.argv[2]}/gwas.csv")
elif __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["designs", "coloc", "large"])
    parser.add_argument("--seed", type=int, default=2031)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--coloc", type=int, default=10)
    given = parser.parse_args()
    show_machine()
    if "designs" in given.parts:
        work = (delayed(by_design)(own, given.seed, given.replicates) for own in DESIGNS)
        show("Designs", Parallel(THREADS)(work))
    if "coloc" in given.parts:
        show("Matched loci", coloc(given.seed, given.coloc))
    if "large" in given.parts:
        show("A large file", [large()])
