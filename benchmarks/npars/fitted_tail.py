"""The fitted tail against 500 exact rounds on real data."""

import sys
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np

import causeqtl as cq
from causeqtl.triplets import rounds
from scan_versions import study_of
from support.timing import THREADS, show, show_machine

SEEDS = range(1, 9)
# What 50 million triplets get, and 400 million.
AS_IN_LARGE_STUDIES = [rounds.Rounds(4, True), rounds.Rounds(4, True, rounds.MOST_GROUPS)]


def compare(name: str) -> Iterator[dict[str, object]]:
    study, options = study_of(name), {"threads": THREADS, "progress": False, "bootstraps": 0}
    exact = cq.npars(study, permutations=500, **options)
    maxima = exact.tables["permutations"]["evidence"].to_numpy()
    counts = exact.run["counts"]
    for planned in AS_IN_LARGE_STUDIES:
        with patch.object(rounds.Rounds, "of", return_value=planned):
            runs = [cq.npars(study, permutations="fitted", seed=s, **options).run for s in SEEDS]
        levels = np.array([run["counts"]["evidence_threshold"] for run in runs])
        errors = (maxima >= levels[:, np.newaxis]).mean(axis=1)
        yield {
            "data": name,
            "triplets": counts["triplets"],
            "exact": counts["evidence_threshold"],
            "groups": planned.groups,
            "fitted": f"{levels.min():.1f} to {levels.max():.1f}",
            "true error": f"{errors.min():.3f} to {errors.max():.3f}",
            "mean": errors.mean(),
        }


if __name__ == "__main__":
    show_machine()
    rounds.Tally.is_hopeless = lambda *_: False
    for data in sys.argv[1:] or ("mouse", "yeast", "human"):
        show("Thresholds at level 0.05", list(compare(data)))
