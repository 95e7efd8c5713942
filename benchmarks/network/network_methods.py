"""The network methods, bnlearn's hill climbing and plain correlation, on linear simulations.

Arguments choose the parts: simulations, speed, factors. bnlearn runs in the Rscript that
RSCRIPT names.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from network_posterior import top_correlations
from network_speed import glmnet_seconds
from support.timing import THREADS, best_time, run_r, show, show_machine

SEEDS = range(1000, 1010)
THIRTY = {"scenario": "ial", "noise_variance": 1}
DESIGNS = {
    "1 edge, n 500": THIRTY | {"edges_per_gene": 1},
    "3 edges, n 500": THIRTY | {"edges_per_gene": 3},
    "1 edge, n 100": THIRTY | {"edges_per_gene": 1, "samples": 100},
    "3 edges, n 100": THIRTY | {"edges_per_gene": 3, "samples": 100},
    "3 edges, n 100, noise 0.01": {"scenario": "ial", "edges_per_gene": 3, "samples": 100},
    "loops, eQTLs given": {"scenario": "network", "genes": 30, "loops": 3},
    "realistic": {"scenario": "network"},
    "hidden factors": {"scenario": "network", "factors": 5},
}
BNLEARN = """
path <- commandArgs(TRUE)[1]
table <- read.csv(path, check.names = FALSE, colClasses = "numeric")
snps <- names(table)[seq_len(as.integer(commandArgs(TRUE)[2]))]
banned <- if (length(snps)) expand.grid(from = names(table), to = snps, stringsAsFactors = FALSE)
write.csv(bnlearn::arcs(bnlearn::hc(table, blacklist = banned)), path, row.names = FALSE)
cat("\n", 0, "\n")
"""


def fit(study: cq.Study, *arguments: object, **options: object) -> pd.DataFrame:
    return cq.network(study, *arguments, threads=THREADS, progress=False, **options).edges


def bnlearn(snps: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        snps.join(genes).to_csv(path, index=False)
        run_r(BNLEARN, path, snps.shape[1], rscript=os.environ.get("RSCRIPT", "Rscript"))
        return pd.read_csv(path, header=0, names=["source", "target"]).assign(directed=True)


def simulations() -> None:
    rows = []
    for name, design in DESIGNS.items():
        for seed in SEEDS:
            truth = cq.simulate(seed=seed, **design)
            eqtls, small = truth.eqtls if "given" in name else None, truth.expression.shape[1] <= 30
            found = {
                method: fit(truth.study, method, eqtls) for method in ("posterior", "likelihood")
            }
            if small:
                found |= {method: fit(truth.study, method, eqtls) for method in ("ial", "sml")}
                known = truth.genotypes if eqtls is None else truth.genotypes[eqtls["snp"].unique()]
                found["bnlearn"] = bnlearn(known, truth.expression)
            elif seed == SEEDS[0]:  # they are slow, so once, and with the eQTLs given
                found |= {
                    method: fit(truth.study, method, truth.eqtls) for method in ("ial", "sml")
                }
            # Correlation gets the true number of edges, and the true direction of each.
            planted = truth.edges.query("kind == 'gene'")
            pairs = top_correlations(truth.expression, len(planted))
            hits = len(pairs.merge(planted)) + len(
                pairs.set_axis(["target", "source"], axis=1).merge(planted)
            )
            for method, edges in found.items():
                gene, eqtl = (truth.score(edges, kind) for kind in ("gene", "eqtl"))
                rows.append((name, method, gene.tpr, gene.fdr, eqtl.tpr, eqtl.fdr))
            rows.append((name, "correlation", hits / len(planted), 1 - hits / len(planted)))
    table = pd.DataFrame(rows, columns=["design", "method", "TPR", "FDR", "eQTL TPR", "eQTL FDR"])
    show("Gene edges", table.groupby(["design", "method"], sort=False).mean().reset_index())

    for samples in (100, 500):
        edges = []
        for random in map(np.random.default_rng, SEEDS):
            noise = random.binomial(2, 0.3, (samples, 1500)), random.normal(size=(samples, 300))
            edges.append(len(fit(cq.Study(*map(labelled, noise, "LE")))))
        print(f"Pure noise, {samples} samples: {np.mean(edges) / 15:.2f} edges per 20 genes")


def factors() -> None:
    rows = []
    for planted in (0, 5):
        for seed in SEEDS[:3]:
            truth = cq.simulate("network", factors=planted, seed=seed)
            for asked in (0, "auto", 10):
                found = truth.score(fit(truth.study, factors=asked), "gene")
                rows.append(
                    {"planted": planted, "factors": asked, "TPR": found.tpr, "FDR": found.fdr}
                )
    show(
        "Hidden factors",
        pd.DataFrame(rows).groupby(["planted", "factors"], sort=False).mean().reset_index(),
    )


def speed() -> None:
    truth = cq.simulate("ial", genes=1000, noise_variance=1, seed=1)
    ours, peer = best_time(lambda: fit(truth.study), 2), glmnet_seconds(truth, 10)[1]
    print(f"\n1,000 genes: {ours:.1f} s; cv.glmnet {peer:.0f} s; {peer / ours:.0f} times")


if __name__ == "__main__":
    show_machine()
    parts = {"speed": speed, "simulations": simulations, "factors": factors}
    for name in sys.argv[1:] or parts:
        parts[name]()
