"""The public function `simulate`."""

import inspect
from collections.abc import Callable
from functools import partial

import numpy as np

from causeqtl import checks
from causeqtl.errors import InputError
from causeqtl.limits import FEWEST_SAMPLES, MOST, require_memory
from causeqtl.simulation import regulation, traits
from causeqtl.simulation.population import Population
from causeqtl.simulation.truth import Simulation

SCENARIOS: dict[str, Callable[..., Simulation]] = {
    "two_path": traits.two_path,
    **{f"npars{number}": partial(traits.paper_scenario, number) for number in traits.PAPER},
    "ial": regulation.ial,
    "network": regulation.realistic,
}
_CHECKS: dict[str, Callable[[str, object], object]] = {
    "genes": lambda name, value: checks.whole_number(name, value, 2, 10_000),
    "edges_per_gene": lambda name, value: checks.number(name, value, 0),
    "factors": lambda name, value: checks.whole_number(name, value, 0, 1000),
    "loops": lambda name, value: checks.whole_number(name, value, 0, 1000),
    "effect": lambda name, value: checks.number(name, value, -100, 100),
    "noise_variance": lambda name, value: checks.number(name, value, 0),
}


def simulate(
    scenario: str = "two_path",
    samples: int = 500,
    *,
    genes: int | None = None,
    edges_per_gene: float | None = None,
    noise_variance: float | None = None,
    effect: float | None = None,
    factors: int | None = None,
    loops: int | None = None,
    heavy_tails: bool = False,
    missing: float = 0.0,
    families: int = 0,
    ancestry_groups: int = 0,
    seed: int = 0,
) -> Simulation:
    """A study with a planted network; docs/simulation.md gives each scenario's defaults.

    Args:
        scenario: For npars: two_path, or the paper's npars1 to npars7. For network: network,
            or the paper's ial.
        samples: How many.
        genes: How many.
        edges_per_gene: The mean number of regulators.
        noise_variance: Of each gene.
        effect: The paper's β, in the scenarios for npars.
        factors: How many hidden ones act on the genes, in the scenario network.
        loops: How many edges close a feedback loop, in the scenario network.
        heavy_tails: Draw the noise from Student's t with three degrees of freedom.
        missing: The share of genotypes and of expression values to leave out.
        families: How many sets of siblings, who share noise too. The covariate family names them.
        ancestry_groups: How many groups that differ in allele frequencies and means. The covariate
            ancestry names them.
        seed: For everything random.
    """
    make = SCENARIOS[checks.choice("scenario", scenario, SCENARIOS)]
    samples = checks.whole_number("samples", samples, FEWEST_SAMPLES, MOST["samples"])
    given = {
        "genes": genes,
        "edges_per_gene": edges_per_gene,
        "noise_variance": noise_variance,
        "effect": effect,
        "factors": factors,
        "loops": loops,
    }
    options = {
        name: _CHECKS[name](name, value) for name, value in given.items() if value is not None
    }
    for name in options.keys() - inspect.signature(make).parameters.keys():
        raise InputError(f"The scenario {scenario!r} has no setting {name}.")
    size = genes or 0
    require_memory(200 * samples * size + 100 * size**2, "This simulation", "Make it smaller.")
    population = Population(
        np.random.default_rng(checks.seed(seed)),
        samples,
        checks.flag("heavy_tails", heavy_tails),
        checks.number("missing", missing, 0, 1),
        checks.whole_number("families", families, 0, samples // 2),
        checks.whole_number("ancestry_groups", ancestry_groups, 0, samples // 2),
    )
    return population.observed(make(population, **options))
