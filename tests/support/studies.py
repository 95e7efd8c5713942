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


def placed(seed, unit="bp", **sizes):
    frames, random = tangled(seed, missing=0.03, **sizes), np.random.default_rng(seed)
    for role, table, prefix in (("markers", "genotypes", "chr"), ("genes", "expression", "")):
        ids = frames[table].columns
        columns = {
            "chr": [f"{prefix}{c}" for c in random.choice(["1", "X"], len(ids))],
            unit if role == "markers" else "bp": random.integers(1, 4_000_000, len(ids)),
        }
        frames[role] = pd.DataFrame(columns, index=ids)
    frames["genes"]["symbol"] = frames["genes"].index.str.lower()
    return frames


def noise_for(samples, genes=30):
    return labelled(np.random.default_rng(0).normal(size=(len(samples), genes)), "E").set_axis(
        samples
    )


REGULATOR = "E1"


def one_regulator(seed, target_noise, coding=0.0, unmeasured=0.0, samples=300):
    """Returns a study in which E1 regulates every other gene, and no other gene regulates any.

    E1's activity is its mRNA, plus `coding` for each allele of its local SNP, plus a part with
    standard deviation `unmeasured`. `target_noise` holds each target's standard deviation about
    that activity. Gene Ei and SNP Li share a chromosome of their own; only E1 has an eQTL.
    """
    random, genes = np.random.default_rng(seed), 1 + len(target_noise)
    calls = random.binomial(2, 0.5, (samples, genes))
    mrna = 0.5 * calls[:, 0] + random.normal(size=samples)
    activity = mrna + coding * calls[:, 0] + random.normal(0, unmeasured, samples)
    targets = activity[:, None] + random.normal(0, target_noise, (samples, genes - 1))
    genotypes, expression = labelled(calls, "L"), labelled(np.c_[mrna, targets], "E")
    places = pd.DataFrame({"chr": np.arange(genes) + 1, "bp": 1_000_000})
    return cq.Study(
        genotypes,
        expression,
        markers=places.set_axis(genotypes.columns),
        genes=places.set_axis(expression.columns),
    )
