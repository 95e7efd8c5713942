from functools import cache

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl import _core
from causeqtl.analyses.npars import scanning
from causeqtl.execution.runtime import Runtime
from causeqtl.stats.design import Design
from reference.triplets import Npars, score_triplet
from support.assertions import assert_same_tables
from support.studies import tangled

KINDS = {
    "complete": {},
    "missing": {"missing": 0.1},
    "covariates": {"missing": 0.05, "covariates": True},
}


@cache
def brute_force(kind, seed, as_published):
    slow = Npars(tangled(seed, 100, **KINDS[kind]), as_published)
    return slow.triplets(), len(slow.connected)


@pytest.mark.parametrize("as_published", [False, True])
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_equals_a_brute_force_ranking(kind, seed, as_published, vector_path):
    expected, connected = brute_force(kind, seed, as_published)
    assert len(expected) > 8
    assert as_published or expected["proxies"].sum() > 5
    study = cq.Study(**tangled(seed, 100, **KINDS[kind]))
    for top in (1, 4, 1000):
        found = cq.scan(study, top=top, as_published=as_published)[expected.columns]
        pd.testing.assert_frame_equal(
            found, expected.head(top), check_dtype=False, rtol=0, atol=3e-8
        )
    counts = cq.npars(study, k1=2, as_published=as_published).run["counts"]
    assert counts["connected_triplets"] == connected


@pytest.mark.parametrize("settings", [{}, {"rank_by": "phi"}, {"structures": "reactive"}])
def test_a_short_list_is_the_start_of_the_full_one(settings):
    # Enough genes for several batches of the second pass.
    study = cq.Study(**tangled(3, samples=40, snps=150, genes=700, missing=0.02))
    everything = cq.scan(study, top=10**6, **settings)
    assert len(everything) > 140
    for top in (3, 100, 140):
        pd.testing.assert_frame_equal(cq.scan(study, top=top, **settings), everything.head(top))


def linked(random, calls, count):
    """Each row differs little from a recent one, or not at all, or has its alleles swapped."""
    rows = [calls[0]]
    for _ in range(count - 1):
        row, other = rows[-1 - random.integers(min(len(rows), 20))], random.choice(calls)
        row = np.where(random.random(len(row)) < random.choice([0, 0.02, 0.1]), other, row)
        rows.append(np.where(row == 3, 3, 2 - row) if random.random() < 0.3 else row)
    return np.array(rows)


def hostile_arrays(random, samples, missing):
    """Outliers, near-copies of the trait and huge eQTLs: all that magnifies rounding."""
    calls = random.binomial(2, random.uniform(0.02, 0.98, (12, 1)), (12, samples))
    trait = random.standard_t(3, samples) + calls[0]
    genes = random.standard_t(random.choice([1, 3, 30], (24, 1)), (24, samples))
    strength = 10 ** random.uniform(-1, 3, (8, 1))
    genes[:8] += strength * trait
    genes[8:16] += strength * calls[:8]
    genes[16] = random.random(samples) < 0.1
    calls[::2][random.random((6, samples)) < missing[0]] = 3
    genes[random.random(genes.shape) < missing[1]] = np.nan
    values = np.vstack([genes, trait])
    return calls.astype(np.int8), values - np.nanmean(values, axis=1, keepdims=True)


@cache
def hostile_case(samples, missing):
    calls, values = hostile_arrays(np.random.default_rng(samples), samples, missing)
    data = _core.NparsData(
        _core.CallTable(calls),
        *[(values[:-1], values[-1:])] * 2,
        Design.of_means(samples),
        np.empty((0, 2), int),
    )
    evidence = np.full((len(calls), len(values) - 1), np.nan)
    for snp, gene in np.ndindex(evidence.shape):
        table = pd.DataFrame([np.where(calls[snp] == 3, np.nan, calls[snp]), *values[[gene, -1]]])
        if (table.T.dropna().nunique() > 1).all():
            evidence[snp, gene] = score_triplet(*table.to_numpy())["evidence"]
    return data, evidence


@pytest.mark.parametrize("missing", [(0, 0), (0.2, 0), (0.2, 0.25)])
@pytest.mark.parametrize("samples", [20, 140, 1500])
def test_the_screen_brackets_the_exact_evidence(samples, missing, vector_path):
    data, evidence = hostile_case(samples, missing)
    snp, gene, lower, upper = _core.screen_bounds(data, Runtime().job())
    assert len(snp) == evidence.size
    exact, scored = evidence[snp, gene], ~np.isnan(evidence[snp, gene])
    assert (lower[~scored] <= 0).all()
    centre, margin = (upper + lower.astype(float)) / 2, (upper - lower.astype(float)) / 2
    assert (np.abs(exact - centre) <= margin / 4)[scored].all()
    assert margin.min() < samples * 1e-3


@pytest.mark.parametrize("missing", [(0, 0), (0.1, 0), (0.1, 0.1)])
def test_sums_by_differences_give_what_each_snp_gives_alone(missing, vector_path):
    random = np.random.default_rng(0)
    calls, values = hostile_arrays(random, 200, missing)
    calls, job, none = linked(random, calls, 300), Runtime().job(), np.empty((0, 2), int)
    traits = np.vstack([values[-1], random.normal(size=(4, 200))])
    scanner = _core.Scanner(values[:-1], none, job)
    best, counts = scanner.best_evidence(_core.CallTable(calls), traits, 1, job)
    alone = [
        scanner.best_evidence(_core.CallTable(row[np.newaxis]), traits, 1, job) for row in calls
    ]
    np.testing.assert_array_equal(best, np.max([own for own, _ in alone], axis=0))
    np.testing.assert_array_equal(counts, sum(own for _, own in alone))

    rows = values[:-1], values[-1:]
    data = _core.NparsData(_core.CallTable(calls), rows, rows, Design.of_means(200), none)
    snp, gene, lower, upper = _core.screen_bounds(data, job)
    exact = np.array([own[0] for own, _ in alone])[snp, gene]
    assert len(snp) == 300 * 24 and (exact <= upper).all() and (np.maximum(exact, 0) >= lower).all()


def test_a_large_scan_estimates_how_many_triplets_are_connected(monkeypatch):
    study = cq.simulate("network", 100, genes=500).study
    options = {"phenotype": "E1", "k1": 2, "permutations": 0, "bootstraps": 0}
    estimated = cq.npars(study, **options)
    monkeypatch.setattr(scanning, "SAMPLED_FROM", np.inf)
    counted = cq.npars(study, **options)
    first, second = (own.run["counts"]["connected_triplets"] for own in (estimated, counted))
    assert first != second and first == pytest.approx(second, rel=0.25)
    assert ": about " in estimated.summary() and ": about " not in counted.summary()
    assert_same_tables(estimated, counted)


@pytest.fixture(scope="module", params=["missing", "covariates"])
def frames(request):
    return tangled(4, snps=90, genes=150, **KINDS[request.param])


@pytest.fixture(scope="module")
def baseline(frames):
    return cq.npars(cq.Study(**frames), k1=30, threads=1)


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_and_vector_paths_change_nothing(frames, baseline, threads, vector_path):
    result = cq.npars(cq.Study(**frames), k1=30, threads=threads)
    assert_same_tables(result, baseline)
    assert result.run["counts"] == baseline.run["counts"]


def test_units_change_nothing(frames, baseline):
    units = np.geomspace(1e-6, 1e6, frames["expression"].shape[1])
    changed = {"expression": frames["expression"] * units, "phenotypes": frames["phenotypes"] + 50}
    assert_same_tables(
        cq.npars(cq.Study(**frames | changed), k1=30),
        baseline,
        skip=["triplet_data", "triplet_summary"],
    )


def test_swapped_alleles_change_only_signs(frames, baseline):
    swapped = frames["genotypes"].copy()
    swapped.iloc[:, ::3] = 2 - swapped.iloc[:, ::3]
    result = cq.npars(cq.Study(**frames | {"genotypes": swapped}), k1=30)
    result.edges.loc[result.edges["source"].isin(swapped.columns[::3]), "sign"] *= -1
    assert_same_tables(result, baseline, skip=["network_data", "triplet_data", "triplet_summary"])


def test_the_order_of_samples_and_features_changes_nothing(frames, baseline):
    shuffled = {
        role: frame.sample(frac=1, random_state=len(role)) for role, frame in frames.items()
    }
    for role in ("genotypes", "expression"):
        shuffled[role] = shuffled[role].sample(frac=1, axis=1, random_state=1)
    result, ordered = cq.npars(cq.Study(**shuffled), k1=30), ["profile", "curves"]
    assert_same_tables(result, baseline, skip=["dropped", *ordered])
    for name in ordered:  # without positions, these follow the file
        ours, theirs = (own.tables[name].sort_values(["lod", "snp"]) for own in (result, baseline))
        pd.testing.assert_frame_equal(ours.reset_index(drop=True), theirs.reset_index(drop=True))
