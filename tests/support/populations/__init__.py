"""The table of populations on which the defaults must be right. Each row is a function of a seed.

    planted = plant(POPULATIONS["F2, both sexes"](seed), seed, locus=0.2, typed=False)
    cq.mediate(planted.study)

The rows of REAL need the folder of real data.
"""

from support.populations.bred import BRED
from support.populations.designs import DESIGNS
from support.populations.planting import Planted, plant
from support.populations.population import Population
from support.populations.real import REAL

SIMULATED = BRED | DESIGNS
POPULATIONS = BRED | REAL | DESIGNS

__all__ = ["BRED", "POPULATIONS", "REAL", "SIMULATED", "Planted", "Population", "plant"]
