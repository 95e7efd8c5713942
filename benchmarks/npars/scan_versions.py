"""`scan` on real and random genotypes, against the causeqtl of another Python.

python scan_versions.py OTHER_PYTHON. The two take turns, on each vector path.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl import _core
from support.timing import THREADS, best_time, show, show_machine

NAMES = ("mouse", "yeast", "human", "random", "missing")
TURNS = 3


def arrays_of(name: str) -> list[np.ndarray]:
    """Genotypes, expression, and a trait that four of the genes act on."""
    from scan_speed import paper_sized_study
    from support.planted.mediators import load, standard

    if name in ("random", "missing"):
        study = paper_sized_study(missing_values=0.02 * (name == "missing"))
        return [table.to_numpy() for table in (study.genotypes, study.expression, study.phenotypes)]
    cohort, random = load(name), np.random.default_rng(0)
    genes = cohort.expression.to_numpy()
    trait = standard(genes[:, :40:10]).sum(axis=1) + random.normal(0, 2, len(genes))
    return [cohort.genotypes.to_numpy(np.float32), genes, trait[:, np.newaxis]]


def study_from(arrays: list[np.ndarray]) -> cq.Study:
    samples = [f"s{i:04d}" for i in range(len(arrays[0]))]
    names = [
        [f"{kind}{i:06d}" for i in range(a.shape[1])] for kind, a in zip("LED", arrays, strict=True)
    ]
    return cq.Study(*map(pd.DataFrame, arrays, [samples] * 3, names))


def study_of(name: str) -> cq.Study:
    return study_from(arrays_of(name))


def timed(path: str) -> dict[str, float]:
    study, options = (
        study_from(list(np.load(path).values())),
        {"threads": THREADS, "progress": False},
    )
    repeats = 2 if len(study.snps) > 10**4 else 9
    runs = [cq.npars(study, k2=1, permutations=0, bootstraps=0, **options) for _ in range(repeats)]
    stages = pd.DataFrame([result.run["seconds"] for result in runs]).min()
    whole = best_time(lambda: cq.scan(study, **options), repeats)
    return {"scan": whole, **stages[["Preparing", "Scanning", "Selecting"]]}


def compare(name: str, other: str) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "study.npz", *arrays_of(name))
        for vectors in _core.vector_paths()[:-1]:
            variables = os.environ | {"CAUSEQTL_VECTOR_PATH": vectors}
            commands = [[python, __file__, "time", path] for python in (sys.executable, other)]
            turns = pd.DataFrame(
                json.loads(subprocess.check_output(command, env=variables))
                for command in commands * TURNS
            )
            ours, theirs = (turns[first::2].min().to_dict() for first in (0, 1))
            ratios = {f"{stage} ×": theirs[stage] / ours[stage] for stage in ours}
            rows.append({"data": name, "path": vectors} | ours | ratios)
    return rows


if __name__ == "__main__":
    if sys.argv[1] == "time":
        print(json.dumps(timed(sys.argv[2])))
    else:
        show_machine()
        rows = [row for name in sys.argv[2:] or NAMES for row in compare(name, sys.argv[1])]
        show("Seconds, and times faster", rows)
