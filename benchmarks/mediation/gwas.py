"""Mediators planted behind a GWAS of other people, in several designs; and a very large file.

python gwas.py [--seed S] [--replicates R] [designs] [large]. eqtl_statistics.py runs coloc beside.
"""

import argparse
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
from support.planted.gwas import DESIGNS, as_study, outcomes, plant_loci, scores
from support.timing import THREADS, peak_megabytes, show, show_machine


def by_design(design: str, seed: int, replicates: int) -> dict[str, object]:
    loci = plant_loci(seed, replicates, design)
    study, gwas = as_study(loci)
    genes = cq.mediate(study, gwas=gwas, threads=1).genes
    by_any_route = scores(outcomes(loci, genes, "p_causal"))
    row = {"design": design, **scores(outcomes(loci, genes, "p_expression"))}
    return row | {f"{name}, by p_causal": by_any_route[name] for name in ("first", "false")}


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
    parser.add_argument("parts", nargs="*", default=["designs", "large"])
    parser.add_argument("--seed", type=int, default=2031)
    parser.add_argument("--replicates", type=int, default=100)
    given = parser.parse_args()
    show_machine()
    if "designs" in given.parts:
        work = (delayed(by_design)(own, given.seed, given.replicates) for own in DESIGNS)
        show("Designs", Parallel(THREADS)(work))
    if "large" in given.parts:
        show("A large file", [large()])
