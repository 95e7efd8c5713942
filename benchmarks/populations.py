"""Run `mediate` and `hotspots` with their defaults on each of a table of populations.

The targets: at most 0.07 of null studies have a locus, or a hotspot; the safeguards drop no sample,
add no covariate and cost at most 0.03 of power; 0.93 of intervals hold the planted variant.
The rows with real genotypes need CAUSEQTL_DATA.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd
from threadpoolctl import threadpool_limits

from support.populations import POPULATIONS, SIMULATED
from support.populations.trials import seeds, trial
from support.timing import show

if __name__ == "__main__":
    available = POPULATIONS if os.environ.get("CAUSEQTL_DATA") else SIMULATED
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"parts of the names of: {'; '.join(available)}")
    parser.add_argument("--studies", type=int, default=200, help="of each kind, in each row")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--workers", type=int, help="processes; by default, one for each core")
    given = parser.parse_args()
    names = [name for name in available if any(part in name for part in given.rows or [""])]
    if not names:
        parser.error("no population has such a name")

    trials = {}
    with ProcessPoolExecutor(given.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for name in names:
            own = pool.map(partial(trial, name), seeds(name, given.seed, given.studies))
            trials[name] = pd.DataFrame(own, dtype=float)
    trials["all"] = pd.concat(trials.values())
    table = pd.DataFrame({name: own.mean() for name, own in trials.items()}).T
    costs = [(own["power unguarded"] - own["power"]).mean() for own in trials.values()]
    table.insert(list(table).index("power unguarded") + 1, "cost", costs)
    show(f"Means of {given.studies} studies a row", table.round(3).reset_index(names="population"))
