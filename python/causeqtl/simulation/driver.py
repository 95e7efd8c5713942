"""The public function `simulate`."""

import numpy as np

from causeqtl import checks
from causeqtl.limits import FEWEST_SAMPLES, MOST
from causeqtl.simulation.traits import two_path
from causeqtl.simulation.truth import Simulation

SCENARIOS = {"two_path": two_path}


def simulate(scenario: str = "two_path", samples: int = 500, *, seed: int = 0) -> Simulation:
    """A study with a planted network."""
    make = SCENARIOS[checks.choice("scenario", scenario, SCENARIOS)]
    samples = checks.whole_number("samples", samples, FEWEST_SAMPLES, MOST["samples"])
    return make(np.random.default_rng(checks.whole_number("seed", seed, 0)), samples)
