"""The fitted tail against 500 exact rounds on real data, and what it costs in scans."""

import sys
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.triplets import rounds
from scan_versions import study_of
from support.timing import THREADS, show, show_machine

SEEDS = range(1, 9)


def compare(name: str) -> Iterator[dict[str, object]]:
    study, options = study_of(name), {"threads": THREADS, "progress": False, "bootstraps": 0}
    exact = cq.npars(study, permutations=500, **options)
    maxima = exact.tables["permutations"]["evidence"].to_numpy()
    counts = exact.run["counts"]
    own = rounds.Rounds.of("fitted", counts["triplets"], counts["snps"]).count
    for most in {own, min(own, 4)}:  # also as few as a large study gets
        with patch.object(rounds, "AMPLE_ROUNDS", most):
            runs = [cq.npars(study, permutations="fitted", seed=s, **options).run for s in SEEDS]
        levels = np.array([run["counts"]["evidence_threshold"] for run in runs])
        errors = (maxima >= levels[:, np.newaxis]).mean(axis=1)
        seconds = pd.DataFrame([run["seconds"] for run in runs])
        yield {
            "data": name,
            "triplets": counts["triplets"],
            "exact": counts["evidence_threshold"],
            "rounds": runs[0]["counts"]["permutations"],
            "fitted": f"{levels.min():.1f} to {levels.max():.1f}",
            "true error": f"{errors.min():.3f} to {errors.max():.3f}",
            "mean": errors.mean(),
            "scans": (seconds["Permuting"] / seconds["Scanning"]).median(),
        }


if __name__ == "__main__":
    show_machine()
    rounds.Tally.is_hopeless = lambda *_: False
    for data in sys.argv[1:] or ("mouse", "yeast", "human"):
        show("Thresholds at level 0.05", list(compare(data)))
