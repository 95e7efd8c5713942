"""Compare results with each other, and with their saved folders."""

import pandas as pd

import causeqtl as cq


def assert_saved(folder, result, exact=True):
    """The folder holds all of the result but its rows for individuals."""
    personal = "network_data", "triplet_data", "gene_data"
    expected = {name: own for name, own in result.tables.items() if name not in personal}
    expected["dropped"] = result.dropped.copy()
    expected["dropped"].loc[result.dropped["kind"] == "sample", "id"] = ""
    assert_same_tables(cq.load(folder), type(result)(result.run, expected), exact)


def assert_same_tables(first, second, exact=True, skip=()):
    assert first.tables.keys() == second.tables.keys()
    for name in first.tables.keys() - set(skip):
        tolerance = {"check_exact": True} if exact else {"rtol": 1e-7, "atol": 1e-7}
        pd.testing.assert_frame_equal(
            first.tables[name], second.tables[name], obj=name, **tolerance
        )


def called(result):
    return list(result.mediators.query("probability > 0.8")["gene"])
