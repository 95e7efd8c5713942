"""`causeqtl reproduce --paper npars`, beside the defaults of `npars` and beside bnlearn.

bnlearn runs in the Rscript that RSCRIPT names.
"""

import os
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

import causeqtl as cq
from causeqtl.execution.runtime import Runtime
from causeqtl.papers.experiment import Experiment, Trial
from causeqtl.papers.npars import NPARS, measures, top_network
from support.timing import THREADS, run_r, show

BNLEARN = """
for (path in list.files(commandArgs(TRUE)[1], full.names = TRUE)) {
  table <- read.csv(path)
  snps <- grep("^L", names(table), value = TRUE)
  table[snps] <- lapply(table[snps], factor)
  graph <- bnlearn::hc(table, restart = 10)
  arcs <- as.data.frame(bnlearn::arcs(bnlearn::cpdag(graph)))
  arcs$directed <- !paste(arcs$to, arcs$from) %in% paste(arcs$from, arcs$to)
  write.csv(arcs[arcs$directed | arcs$from < arcs$to, ], path, row.names = FALSE)
}
cat("\n", 0, "\n")
"""


def bnlearn_edges(simulations: list[cq.Simulation]) -> list[pd.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.csv" for number in range(len(simulations))]
        for path, one in zip(paths, simulations, strict=True):
            one.genotypes.join([one.expression, one.phenotypes]).to_csv(path, index=False)
        run_r(BNLEARN, folder, rscript=os.environ.get("RSCRIPT", "Rscript"))
        return [
            pd.read_csv(path, header=0, names=["source", "target", "directed"]) for path in paths
        ]


def bnlearn_recovery(experiment: Experiment) -> pd.DataFrame:
    """Fits all trials in one call of R, which is slow to start."""
    trials = experiment.all_trials()
    simulations = [cq.simulate(**trial.design) for trial in trials]
    fits = zip(trials, simulations, bnlearn_edges(simulations), strict=True)
    rows = [
        {"method": "bnlearn hc", **trial.cell, **measures(simulation, edges)}
        for trial, simulation, edges in fits
    ]
    return pd.DataFrame(rows).groupby(["method", *experiment.factors()]).mean()


def two_path_trials(*_: object) -> list[Trial]:
    return [
        Trial({"samples": samples}, {"scenario": "two_path", "samples": samples, "seed": seed})
        for samples in (200, 500)
        for seed in range(1000, 1200)
    ]


if __name__ == "__main__":
    default = {"default": partial(top_network, as_published=False)}
    grid = replace(NPARS, methods={**default, **NPARS.methods})
    cells = pd.concat([grid.run(Runtime(THREADS)), bnlearn_recovery(grid)])
    for measure in cells:
        by_scenario = cells[measure].groupby(["method", "scenario"], sort=False).mean().unstack()
        show(f"{measure}, by scenario", by_scenario.reset_index())
    show("Over the grid", cells.groupby("method", sort=False).mean().reset_index())

    both = {**default, "nPARS": NPARS.methods["nPARS"]}
    two_path = replace(NPARS, trials=two_path_trials, methods=both)
    show("two_path", two_path.run(Runtime(THREADS)).reset_index())
