"""The scores that deal gives these graphs are kept in stored/.

To store them anew, run `python -m reference.deal_cases` in tests/, with R.
"""

import pandas as pd

from causeqtl.formats.model_string import format_model
from causeqtl_r import deal_scores
from reference.graphs import all_graphs
from support.paths import STORED

# name: discrete columns, continuous columns, imaginary size, phi prior
CASES = {
    "triplet": (("L1",), ("E1", "D"), None, "bottcher"),
    "five nodes": (("L1", "L2"), ("E1", "E2", "D"), None, "bottcher"),
    "two levels": (("two",), ("E1", "D"), None, "bottcher"),
    "empty cells": (("L1", "linked"), ("E1", "D"), None, "bottcher"),
    "unused level": (("unused",), ("E1", "D"), None, "bottcher"),
    "missing values": (("gappy",), ("gaps", "D"), None, "bottcher"),
    "chosen size": (("L1", "two"), ("E1", "D"), 23.5, "bottcher"),
    "heckerman": (("L1", "two"), ("E1", "D"), 30, "heckerman"),
    "no discrete node": ((), ("E1", "E2", "D"), None, "bottcher"),
    "no continuous node": (("L1", "L2", "two"), (), None, "bottcher"),
}


def table():
    frame = pd.read_csv(STORED / "deal_table.csv")
    frame = frame.astype(dict.fromkeys(["L1", "L2", "two", "linked", "gappy"], "category"))
    return frame.assign(unused=frame["two"].cat.add_categories(1))


def models(name):
    return [format_model(graph) for graph in all_graphs(*CASES[name][:2])]


def live_scores(name):
    return deal_scores(table(), models(name), *CASES[name][2:])


if __name__ == "__main__":
    parts = [pd.DataFrame({"case": n, "model": models(n), "deal": live_scores(n)}) for n in CASES]
    pd.concat(parts).to_csv(STORED / "deal_scores.csv.gz", index=False)
