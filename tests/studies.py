"""Small simulated studies for the tests."""

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.simulation.truth import labelled


def tangled(seed, samples=70, snps=14, genes=12, missing=0.0, covariates=False):
    """Frames with LD, a duplicate marker, a two-level SNP, a rare class and every structure."""
    random = np.random.default_rng(seed)
    calls = random.binomial(2, random.uniform(0.2, 0.5, snps), (samples, snps)).astype(float)
    for copy, original, changed in ((4, 0, 0.0), (5, 0, 0.1), (6, 1, 0.25), (7, 0, 0.45)):
        calls[:, copy] = np.where(
            random.random(samples) < changed, calls[:, copy], calls[:, original]
        )
    calls[:, 2] = 2 * (calls[:, 2] > 0)
    calls[:, 3] = np.minimum(calls[:, 3], 1)
    calls[0, 3] = 2
    values = random.normal(size=(samples, genes))
    values[:, :4] += 1.3 * calls[:, :4]
    values[:, 4] += calls[:, 0] + calls[:, 1]
    trait = 0.7 * values[:, [0, 1, 5]].sum(axis=1) + 0.8 * calls[:, 2] + random.normal(size=samples)
    values[:, 6:9] += 0.5 * trait[:, None]
    values[:, 8] += 1.5 * calls[:, 8]
    frames = {}
    if covariates:
        age, site = random.normal(size=samples), random.choice(["x", "y", "z"], samples)
        values += 0.5 * age[:, None]
        trait += age + (site == "x")
        frames["covariates"] = labelled(age[:, None], "age").assign(site=site)
    values *= np.exp(random.normal(size=genes))
    calls[:, ::2][random.random(calls[:, ::2].shape) < missing] = np.nan
    values[:, ::2][random.random(values[:, ::2].shape) < missing] = np.nan
    trait[random.random(samples) < missing / 2] = np.nan
    return {
        "genotypes": labelled(calls, "L"),
        "expression": labelled(values, "E"),
        "phenotypes": labelled(trait[:, None], "").set_axis(["D"], axis=1),
        **frames,
    }


def from_folder(folder, *roles):
    roles = ("genotypes", "expression", *roles)
    return cq.Study(**{role: folder / f"{role}.csv.gz" for role in roles})


def write_csvs(frames, folder):
    """Writes the frames, and returns the command-line options that name the files."""
    options = []
    for role, frame in frames.items():
        frame.to_csv(folder / f"{role}.csv")
        options += [f"--{role}", folder / f"{role}.csv"]
    return options


def assert_saved(folder, result):
    """The folder holds all of the result but its rows for individuals."""
    expected = {n: t for n, t in result.tables.items() if n not in ("network_data", "triplet_data")}
    expected["dropped"] = result.dropped.copy()
    expected["dropped"].loc[result.dropped["kind"] == "sample", "id"] = ""
    assert_same_tables(cq.load(folder), type(result)(result.run, expected))


def assert_same_tables(first, second, exact=True, skip=()):
    assert first.tables.keys() == second.tables.keys()
    for name in first.tables.keys() - set(skip):
        tolerance = {"check_exact": True} if exact else {"rtol": 1e-7, "atol": 1e-7}
        pd.testing.assert_frame_equal(
            first.tables[name], second.tables[name], obj=name, **tolerance
        )
