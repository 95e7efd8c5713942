"""Making a Study from a 500 × 20,000 text table, against pandas.read_csv of that table alone."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.timing import best_time

random = np.random.default_rng(0)
tables = {
    "expression": labelled(random.normal(size=(500, 20_000)).round(5), "E"),
    "expression as counts": labelled(random.poisson(200, (500, 20_000)), "E"),
    "genotypes": labelled(random.binomial(2, 0.3, (500, 20_000)), "L"),
}
small = {role: tables[role].iloc[:, :2] for role in ("genotypes", "expression")}
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "table.csv"
    for role, table in tables.items():
        for way, written in (("rows", table), ("columns", table.T)):
            written.to_csv(path)
            ours = best_time(lambda: cq.Study(**small | {role.split()[0]: path}), 3)  # noqa: B023
            theirs = best_time(lambda: pd.read_csv(path, index_col=0), 3)
            print(f"{role}, samples in {way}: {ours:.2f} s, {ours / theirs:.2f}× pandas")
