"""Figures 4 to 9 of the nPARS paper: node and edge recovery in its seven scenarios.

With a folder as its argument, it also writes every cell there as figures.csv. bnlearn runs in the
Rscript that RSCRIPT names.
"""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import pandas as pd

import causeqtl as cq
from support.timing import THREADS, run_r, show

REPLICATES = 20
GRID = list(product(range(1, 8), (100, 200, 500, 1000), (0.4, 0.8, 1.2)))
KEYS = ["scenario", "samples", "effect"]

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


def top_edges(study: cq.Study, as_published: bool) -> pd.DataFrame:
    options = {"k2": 1, "permutations": 0, "bootstraps": 0, "threads": 1, "progress": False}
    return cq.npars(study, as_published=as_published, **options).edges


def bnlearn_edges(simulations: list[cq.Simulation]) -> list[pd.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.csv" for number in range(len(simulations))]
        for path, one in zip(paths, simulations, strict=True):
            one.genotypes.join([one.expression, one.phenotypes]).to_csv(path, index=False)
        run_r(BNLEARN, folder, rscript=os.environ.get("RSCRIPT", "Rscript"))
        return [
            pd.read_csv(path, header=0, names=["source", "target", "directed"]) for path in paths
        ]


def measures(simulation: cq.Simulation, edges: pd.DataFrame) -> dict[str, float]:
    node, edge = simulation.score_nodes(edges), simulation.score(edges)
    return {
        "node sensitivity": node.tpr,
        "node FDR": node.fdr,
        "edge sensitivity": edge.tpr,
        "edge FDR": edge.fdr,
        "edge F1": edge.f1,
    }


def cell(number: int) -> list[dict[str, object]]:
    scenario, samples, effect = GRID[number]
    simulations = [
        cq.simulate(
            f"npars{scenario}", samples, effect=effect, seed=1000 * (number + 1) + replicate
        )
        for replicate in range(REPLICATES)
    ]
    rows: list[dict[str, object]] = []
    for simulation, of_bnlearn in zip(simulations, bnlearn_edges(simulations), strict=True):
        found = {"default": top_edges(simulation.study, False)}
        found["as_published"] = top_edges(simulation.study, True)
        for name in ("Exh", "Greedy", "GreedyE"):
            found[name] = cq.baseline(simulation.study, name, threads=1, progress=False).edges
        for name, edges in (found | {"bnlearn hc": of_bnlearn}).items():
            keys = dict(zip(KEYS, GRID[number], strict=True))
            rows.append({"method": name, **keys, **measures(simulation, edges)})
    return rows


def two_path(seed: int) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for samples, (name, published) in product(
        (200, 500), {"default": 0, "as_published": 1}.items()
    ):
        simulation = cq.simulate("two_path", samples, seed=seed)
        edges = top_edges(simulation.study, bool(published))
        rows.append({"samples": samples, "method": name, **measures(simulation, edges)})
    return rows


if __name__ == "__main__":
    with ProcessPoolExecutor(THREADS) as pool:
        table = pd.DataFrame([row for rows in pool.map(cell, range(len(GRID))) for row in rows])
        realistic = pd.DataFrame(
            [r for rows in pool.map(two_path, range(1000, 1200)) for r in rows]
        )
    cells = table.groupby(["method", *KEYS], sort=False).mean()
    for measure in cells:
        by_scenario = cells[measure].groupby(["method", "scenario"], sort=False).mean().unstack()
        show(f"{measure}, by scenario", by_scenario.reset_index())
    show("Over the grid", cells.groupby("method", sort=False).mean().reset_index())
    show("two_path", realistic.groupby(["samples", "method"], sort=False).mean().reset_index())
    if sys.argv[1:]:
        cells.to_csv(Path(sys.argv[1]) / "figures.csv")
