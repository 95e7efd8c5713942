"""A simulation study: methods, each tried on many simulated studies and judged by the truth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from causeqtl.execution.runtime import Runtime
from causeqtl.simulation.api import simulate
from causeqtl.simulation.truth import Simulation

# A fit is small, so the processors are given whole trials instead.
QUIET_ON_ONE_THREAD: dict[str, Any] = {"threads": 1, "progress": False}


class Trial(NamedTuple):
    """A trial is one simulated study."""

    cell: Mapping[str, Any]  # its place in the paper's grid, which its replicates share
    design: Mapping[str, Any]  # the keywords of `simulate`


class Chart(NamedTuple):
    """A chart has a panel for each of two factors' levels and each measure, over the samples."""

    name: str
    rows: str
    columns: str
    measures: Sequence[str]
    methods: Sequence[str]


@dataclass(frozen=True)
class Experiment:
    """An experiment has a paper's design, its methods, and how it judges and draws them."""

    samples: Sequence[int]
    replicates: int
    noise_variance: float
    trials: Callable[[Sequence[int], int, float], list[Trial]]  # from those three
    methods: Mapping[str, Callable[[Simulation], pd.DataFrame]]  # each gives its edges
    measures: Callable[[Simulation, pd.DataFrame], dict[str, float]]
    charts: Sequence[Chart]

    def all_trials(self) -> list[Trial]:
        return self.trials(self.samples, self.replicates, self.noise_variance)

    def factors(self) -> list[str]:
        """Names what differs between the cells."""
        return list(self.all_trials()[0].cell)

    def run(self, runtime: Runtime) -> pd.DataFrame:
        """Gives each method's mean measures in each cell, indexed by the method and the cell."""
        from joblib import Parallel, delayed

        trials = self.all_trials()
        in_parallel = Parallel(runtime.threads, return_as="generator")
        outcomes = in_parallel(delayed(self._try_methods)(trial) for trial in trials)
        rows = []
        with runtime.stage(f"Fitting {len(trials):,} simulated studies") as stage:
            for finished, of_trial in enumerate(outcomes, 1):
                rows += of_trial
                stage.report(finished / len(trials))
        return pd.DataFrame(rows).groupby(["method", *self.factors()], sort=False).mean()

    def _try_methods(self, trial: Trial) -> list[dict[str, Any]]:
        simulation = simulate(**trial.design)
        return [
            {"method": name, **trial.cell, **self.measures(simulation, fit(simulation))}
            for name, fit in self.methods.items()
        ]
