"""`network` against a loop of one five-fold cv.glmnet a gene."""

import sys
import tempfile
from pathlib import Path

import causeqtl as cq
from support.timing import THREADS, best_time, run_r, show, show_machine

GLMNET = """
arguments <- commandArgs(TRUE)
read <- function(name) as.matrix(read.csv(file.path(arguments[1], name), row.names = 1))
genes <- read("expression.csv")
all <- cbind(genes, read("genotypes.csv"))
timed <- seq(1, ncol(genes), length.out = as.integer(arguments[2]))
loop <- function(columns) system.time(for (i in timed) {
  glmnet::cv.glmnet(all[, columns(i)], genes[, i], nfolds = 5)
})[["elapsed"]] * ncol(genes) / length(timed)
invisible(glmnet::cv.glmnet(all[, -1], genes[, 1], nfolds = 5))
own_snp <- function(i) c(seq_len(ncol(genes))[-i], ncol(genes) + i)
cat(loop(own_snp), loop(function(i) -i), "\n")
"""


def glmnet_seconds(simulation: cq.Simulation, timed_genes: int) -> list[float]:
    """With each gene's own SNP among the predictors, and with all SNPs."""
    with tempfile.TemporaryDirectory() as folder:
        simulation.save(Path(folder))
        return run_r(GLMNET, folder, timed_genes)


def compare(genes: int, samples: int, noise: float) -> list[dict[str, object]]:
    simulation = cq.simulate("ial", samples, genes=genes, noise_variance=noise, seed=1)
    given, searched = glmnet_seconds(simulation, 100 if genes <= 100 else 10)
    runs = {
        "IAL1": ("ial", simulation.eqtls, given),
        "IAL2": ("ial", None, searched),
        "SML": ("sml", simulation.eqtls, given),
    }
    rows: list[dict[str, object]] = []
    for name, (method, eqtls, peer) in runs.items():
        results = []
        seconds = best_time(
            lambda: results.append(  # noqa: B023
                cq.network(simulation.study, method, eqtls, threads=THREADS, progress=False)  # noqa: B023
            ),
            3 if genes <= 100 else 1,
        )
        recovery = simulation.score(results[0].edges, "gene")
        rows.append(
            {"method": name, "seconds": seconds, "glmnet": peer, "speed-up": peer / seconds}
            | {"TPR": recovery.tpr, "FDR": recovery.fdr}
        )
    return rows


if __name__ == "__main__":
    show_machine()
    sizes = [(100, 200, 0.01), (100, 200, 1.0), (1000, 500, 0.01)]
    for genes, samples, noise in sizes[: 2 if "quick" in sys.argv else None]:
        title = f"{genes} genes and SNPs, {samples} samples, noise variance {noise}"
        show(title, compare(genes, samples, noise))
