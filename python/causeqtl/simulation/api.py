"""The public function `simulate`."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import Annotated

import numpy as np

from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.base.limits import FEWEST_SAMPLES, MOST, require_memory
from causeqtl.base.settings import About, Seed, from_keywords, settings
from causeqtl.simulation import kinetics, regulation, traits
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import Simulation

SCENARIOS: dict[str, Callable[..., Simulation]] = {
    "two_loci": traits.two_loci,
    "two_path": traits.two_path,
    **{f"npars{number}": partial(traits.paper_scenario, number) for number in traits.PAPER},
    "ial": regulation.ial,
    "network": regulation.realistic,
    "nonlinear": kinetics.nonlinear,
}
# The settings that only some scenarios have, each with a default of its own.
_BY_SCENARIO = ("genes", "edges_per_gene", "noise_variance", "effect", "factors", "loops")


@settings
class SimulationSettings:
    scenario: Annotated[
        str,
        About(
            "For mediate: two_loci. For npars: two_path, or the paper's npars1 to npars7. For "
            "network: network, nonlinear, or the paper's ial."
        ),
    ] = "two_path"
    samples: Annotated[int, About("How many.", FEWEST_SAMPLES, MOST["samples"])] = 500
    _: KW_ONLY
    genes: Annotated[int | None, About("How many.", 2, 10_000)] = None
    edges_per_gene: Annotated[float | None, About("The mean number of regulators.", 0)] = None
    noise_variance: Annotated[float | None, About("Of each gene.", 0)] = None
    effect: Annotated[
        float | None, About("The paper's β, in the scenarios with a trait.", -100, 100)
    ] = None
    factors: Annotated[
        int | None,
        About(
            "How many hidden ones act on the genes, in the scenarios network and nonlinear.",
            0,
            1000,
        ),
    ] = None
    loops: Annotated[
        int | None, About("How many edges close a feedback loop, in the scenario network.", 0, 1000)
    ] = None
    heavy_tails: Annotated[
        bool, About("Draw the noise from Student's t with three degrees of freedom.")
    ] = False
    missing: Annotated[
        float, About("The share of genotypes and of expression values to leave out.", 0, 1)
    ] = 0.0
    families: Annotated[
        int,
        About(
            "How many sets of siblings, who share noise too. The covariate family names them.", 0
        ),
    ] = 0
    ancestry_groups: Annotated[
        int,
        About(
            "How many groups that differ in allele frequencies and means. The covariate ancestry "
            "names them.",
            0,
        ),
    ] = 0
    seed: Seed = 0

    def __post_init__(self) -> None:
        checks.choice("scenario", self.scenario, SCENARIOS)
        for name in ("families", "ancestry_groups"):
            checks.whole_number(name, getattr(self, name), 0, self.samples // 2)


@from_keywords(SimulationSettings)
def simulate(design: SimulationSettings) -> Simulation:
    """Makes up a study with a known network, to try an analysis on.

    docs/simulation.md gives each scenario's defaults.

    Returns:
        A Simulation, with the `study`, its tables, and the planted `edges`.

    Example:
        >>> cq.simulate("two_path", samples=200).edges[["source", "target"]].values.tolist()
        [['L1', 'E1'], ['L2', 'E2'], ['E1', 'D'], ['E2', 'D']]
    """
    make = SCENARIOS[design.scenario]
    options = {}
    for name in _BY_SCENARIO:
        value = getattr(design, name)
        if value is None:
            continue
        if name not in inspect.signature(make).parameters:
            raise InputError(f"The scenario {design.scenario!r} has no setting {name}.")
        options[name] = value
    genes = design.genes or 0
    require_memory(
        200 * design.samples * genes + 100 * genes**2, "This simulation", "Make it smaller."
    )
    population = Population(
        np.random.default_rng(design.seed),
        design.samples,
        design.heavy_tails,
        design.missing,
        design.families,
        design.ancestry_groups,
    )
    return population.observed(make(population, **options))
