"""The public function `simulate`."""

import inspect
from collections.abc import Callable

import numpy as np

from causeqtl import checks
from causeqtl.errors import InputError
from causeqtl.limits import FEWEST_SAMPLES, MOST, require_memory
from causeqtl.simulation import regulation, traits
from causeqtl.simulation.truth import Simulation

SCENARIOS: dict[str, Callable[..., Simulation]] = {
    "two_path": traits.two_path,
    "ial": regulation.ial,
}
_CHECKS: dict[str, Callable[[str, object], object]] = {
    "genes": lambda name, value: checks.whole_number(name, value, 2, 10_000),
    "edges_per_gene": lambda name, value: checks.number(name, value, 0),
    "noise_variance": lambda name, value: checks.number(name, value, 0),
}


def simulate(
    scenario: str = "two_path",
    samples: int = 500,
    *,
    genes: int | None = None,
    edges_per_gene: float | None = None,
    noise_variance: float | None = None,
    seed: int = 0,
) -> Simulation:
    """A study with a planted network; docs/simulation.md gives each scenario's defaults.

    Args:
        scenario: two_path (for npars) or ial (for network).
        samples: How many.
        genes: How many.
        edges_per_gene: The mean number of regulators.
        noise_variance: Of each gene.
        seed: For everything random.
    """
    make = SCENARIOS[checks.choice("scenario", scenario, SCENARIOS)]
    samples = checks.whole_number("samples", samples, FEWEST_SAMPLES, MOST["samples"])
    given = {"genes": genes, "edges_per_gene": edges_per_gene, "noise_variance": noise_variance}
    options = {
        name: _CHECKS[name](name, value) for name, value in given.items() if value is not None
    }
    for name in options.keys() - inspect.signature(make).parameters.keys():
        raise InputError(f"The scenario {scenario!r} has no setting {name}.")
    size = genes or 0
    require_memory(200 * samples * size + 100 * size**2, "This simulation", "Make it smaller.")
    return make(np.random.default_rng(checks.seed(seed)), samples, **options)
