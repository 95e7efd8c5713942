"""A network is scored against the one that was planted."""

import pandas as pd
import pytest

import causeqtl as cq


def test_scoring_counts_reversed_and_undirected_edges_as_wrong():
    simulation = cq.simulate("two_path", 20)
    edges = pd.DataFrame(
        [("L1", "E1", True), ("D", "E1", True), ("E2", "D", False)],
        columns=["source", "target", "directed"],
    )
    recovery = simulation.score(edges)
    assert (recovery.found, recovery.missed, recovery.false) == (1, 3, 2)
    assert (recovery.tpr, recovery.fdr, recovery.f1) == pytest.approx((1 / 4, 2 / 3, 2 / 7))
