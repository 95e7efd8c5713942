"""Section 3 of Ho, Cope and Parmigiani (2014): the nodes and edges that nPARS recovers."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import pandas as pd

from causeqtl.analyses.graphs.baselines import baseline
from causeqtl.analyses.npars.api import npars
from causeqtl.papers.experiment import QUIET_ON_ONE_THREAD, Chart, Experiment, Trial
from causeqtl.simulation.traits import PAPER
from causeqtl.simulation.truth import Simulation

EFFECTS = (0.4, 0.8, 1.2)  # the paper's text names only 0.8
MOST_REPLICATES = 1000  # each cell has so many seeds to itself


def trials(samples: Sequence[int], replicates: int, noise_variance: float) -> list[Trial]:
    listed = []
    for number, (scenario, size, effect) in enumerate(product(PAPER, samples, EFFECTS), 1):
        cell = {"scenario": scenario, "samples": size, "effect": effect}
        design = cell | {"scenario": f"npars{scenario}", "noise_variance": noise_variance}
        seeds = range(MOST_REPLICATES * number, MOST_REPLICATES * number + replicates)
        listed += [Trial(cell, design | {"seed": seed}) for seed in seeds]
    return listed


def top_network(simulation: Simulation, as_published: bool) -> pd.DataFrame:
    result = npars(
        simulation.study,
        k2=1,
        as_published=as_published,
        permutations=0,
        bootstraps=0,
        **QUIET_ON_ONE_THREAD,
    )
    return result.edges


def baseline_network(simulation: Simulation, method: str) -> pd.DataFrame:
    return baseline(simulation.study, method, **QUIET_ON_ONE_THREAD).edges


def measures(simulation: Simulation, edges: pd.DataFrame) -> dict[str, float]:
    of_nodes = simulation.score_nodes(edges)
    of_edges = simulation.score(edges)
    return {
        "node sensitivity": of_nodes.tpr,
        "node FDR": of_nodes.fdr,
        "edge sensitivity": of_edges.tpr,
        "edge FDR": of_edges.fdr,
        "edge F1": of_edges.f1,
    }


NPARS = Experiment(
    samples=(100, 200, 500, 1000),
    replicates=20,
    noise_variance=3.6,
    trials=trials,
    methods={
        "nPARS": partial(top_network, as_published=True),
        **{name: partial(baseline_network, method=name) for name in ("Exh", "Greedy", "GreedyE")},
    },
    measures=measures,
    charts=[
        Chart(
            "figures-4-to-6",
            rows="scenario",
            columns="effect",
            measures=["node sensitivity", "node FDR"],
            methods=["nPARS", "Exh", "Greedy"],
        ),
        Chart(
            "figures-7-to-9",
            rows="scenario",
            columns="effect",
            measures=["edge sensitivity", "edge FDR"],
            methods=["nPARS", "Exh", "GreedyE"],
        ),
    ],
)
