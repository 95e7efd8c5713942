"""Section 3.1 of Kim et al. (2014): the edges that IAL and SML recover."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from causeqtl.analyses.network.api import network
from causeqtl.papers.experiment import QUIET_ON_ONE_THREAD, Chart, Experiment, Trial
from causeqtl.simulation.truth import Simulation

GENES = (10, 20, 30)
EDGES_PER_GENE = (1, 2, 3)
FIRST_SEED = 1000


def trials(samples: Sequence[int], replicates: int, noise_variance: float) -> list[Trial]:
    listed = []
    grid = product(GENES, EDGES_PER_GENE, samples, range(replicates))
    for seed, (genes, edges_per_gene, size, _) in enumerate(grid, FIRST_SEED):
        cell = {"genes": genes, "edges_per_gene": edges_per_gene, "samples": size}
        design = {"scenario": "ial", "noise_variance": noise_variance, "seed": seed}
        listed.append(Trial(cell, cell | design))
    return listed


def fitted_edges(simulation: Simulation, knows_eqtls: bool, **options: Any) -> pd.DataFrame:
    eqtls = simulation.eqtls if knows_eqtls else None
    return network(simulation.study, eqtls=eqtls, **options, **QUIET_ON_ONE_THREAD).edges


def measures(simulation: Simulation, edges: pd.DataFrame) -> dict[str, float]:
    of_genes = simulation.score(edges, "gene")
    of_eqtls = simulation.score(edges, "eqtl")
    return {
        "TPR": of_genes.tpr,
        "FDR": of_genes.fdr,
        "eQTL TPR": of_eqtls.tpr,
        "eQTL FDR": of_eqtls.fdr,
    }


IAL = Experiment(
    samples=(100, 200, 300, 400, 500),
    replicates=10,
    noise_variance=0.01,
    trials=trials,
    methods={
        "IAL1": partial(fitted_edges, knows_eqtls=True, method="ial"),
        "IAL2": partial(fitted_edges, knows_eqtls=False, method="ial"),
        "SML": partial(fitted_edges, knows_eqtls=True, method="sml", as_published=True),
    },
    measures=measures,
    charts=[
        Chart(
            "figure-2",
            rows="genes",
            columns="edges_per_gene",
            measures=["TPR", "FDR"],
            methods=["IAL1", "IAL2", "SML"],
        )
    ],
)
