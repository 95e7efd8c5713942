"""The planted loci of a GWAS, judged by eQTL statistics; and a very large file of those.

python eqtl_statistics.py [--seed S] [--replicates R] [--rows N] [planted] [large]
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

import causeqtl as cq
from support.planted.gwas import MEDIATED, as_statistics, as_study, outcomes, plant_loci, scores
from support.timing import peak_megabytes, show, show_machine


def scored(name: str, loci, study: cq.Study, gwas) -> dict[str, object]:
    genes = cq.mediate(study, gwas=gwas, threads=1).genes
    row = {"eQTLs": name, **scores(outcomes(loci, genes, "p_expression"))}
    by_any_route = scores(outcomes(loci, genes, "p_causal"))
    row |= {f"{score}, by p_causal": by_any_route[score] for score in ("calls", "false")}
    if "layer" in genes:
        mediators = [f"{101 + n}_0" for n, locus in enumerate(loci) if locus.kind in MEDIATED]
        is_right = genes["layer"] == study.eqtl_sources[-1].title
        row["tissue, of calls"] = is_right[genes["p_expression"] > 0.8].mean()
        is_found = genes["gene"].isin(mediators) & (genes["p_shared"] > 0.5)
        row["tissue, of shared"] = is_right[is_found].mean()
    return row


def planted(seed: int, replicates: int) -> list[dict[str, object]]:
    loci = plant_loci(seed, replicates)
    cohort, gwas = as_study(loci)
    rows = [scored("the cohort", loci, cohort, gwas)]
    for tissues in (1, 10):
        statistics, panel = as_statistics(loci, cohort, tissues - 1, seed)
        rows.append(scored(f"{tissues}, with LD", loci, cq.Study(**statistics, **panel), gwas))
        rows.append(scored(f"{tissues}, without LD", loci, cq.Study(**statistics), gwas))
    return rows


def large(rows: int) -> dict[str, object]:
    """Hides the statistics of some planted loci among others on the same chromosomes."""
    loci = plant_loci(0, 3)
    cohort, gwas = as_study(loci)
    statistics, _ = as_statistics(loci, cohort)
    eqtls = statistics["eqtl_statistics"]["tissue0"].round(4).drop(columns="pvalue")
    others = eqtls.sample(10**6, replace=True, random_state=0).assign(rsid="elsewhere")
    others["position"] = np.random.default_rng(0).integers(1e8, 2e8, len(others))
    block = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(others, preserve_index=False), block, options)
    compressed = pa.compress(block.getvalue(), "gzip", asbytes=True)
    with tempfile.TemporaryDirectory() as folder:
        pd.to_pickle((statistics["genes"], gwas), f"{folder}/inputs")
        eqtls.to_csv(f"{folder}/eqtls.csv.gz", index=False)
        with Path(folder, "eqtls.csv.gz").open("ab") as file:
            file.writelines([compressed] * (rows // len(others)))
        started = time.perf_counter()
        megabytes = peak_megabytes(__file__, "once", folder)
    return {"rows": rows, "seconds": time.perf_counter() - started, "MB": megabytes}


if __name__ == "__main__" and sys.argv[1:2] == ["once"]:
    saved_genes, saved_gwas = pd.read_pickle(f"{sys.argv[2]}/inputs")
    alone = cq.Study(eqtl_statistics=f"{sys.argv[2]}/eqtls.csv.gz", genes=saved_genes)
    cq.mediate(alone, gwas=saved_gwas, threads=1)
elif __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["planted", "large"])
    parser.add_argument("--seed", type=int, default=2031)
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--rows", type=int, default=10**8)
    given = parser.parse_args()
    show_machine()
    if "planted" in given.parts:
        show("Planted loci", planted(given.seed, given.replicates))
    if "large" in given.parts:
        show("A large file", [large(given.rows)])
