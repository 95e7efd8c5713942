"""Mixed-up samples, raw counts, and whole numbers that may be batches."""

import numpy as np
import pytest

import causeqtl as cq
from causeqtl.cohort import events
from causeqtl.cohort.checks import library_sizes
from support.breeding import cohort_of, f2, gametes, on_a_map, prepared
from support.populations import POPULATIONS, plant
from support.studies import from_folder

CHROMOSOMES, ROWS = range(1, 9), np.arange(120)


def with_eqtls(order=ROWS, effect=1.0, seed=0):
    """Makes an F2 whose genes have local eQTLs and hidden factors, with its rows in this order."""
    random = np.random.default_rng(seed)
    calls, at = f2(random, 120, 8, 20, 5), random.integers(160, size=250)
    genes = random.normal(size=(120, 250)) + calls[:, at] * random.normal(0, effect, 250)
    genes += random.normal(size=(120, 3)) @ random.normal(0, 0.5, (3, 250))
    return on_a_map(calls, CHROMOSOMES, genes[order], at)


def lost(cohort):
    return sorted(cohort.dropped.table().query("kind == 'sample'")["id"])


@pytest.mark.parametrize("effect", [0.2, 0.5, 1, 4])
def test_rightly_paired_samples_all_stay(effect):
    assert all(lost(cohort_of(with_eqtls(effect=effect, seed=seed))) == [] for seed in range(4))


@pytest.mark.parametrize("seed", [2004123, 2004177, 2004189, 2004196])
def test_crossovers_between_sparse_markers_condemn_no_sample(seed):
    """In each of these studies, one sample lies over 4.5 SDs from what its genotypes predict."""
    population = POPULATIONS["F2, both sexes, sparse"](seed)
    assert lost(cohort_of(plant(population, seed, genes=80).study)) == []


def test_swapped_samples_are_left_out_and_named_but_not_in_the_record():
    study = with_eqtls(np.r_[0:3, 4, 3, 5:50, 90, 51:90, 50, 91:120])
    assert lost(cohort_of(study)) == ["S3", "S4", "S50", "S90"]
    assert lost(cohort_of(study, check_mix_ups=False)) == []
    run = str(cq.mediate(study, permutations=19, threads=1).run)
    assert "expression of 4 samples did not match" in run and "S50" not in run


def test_expression_from_outside_the_study_is_left_out():
    random = np.random.default_rng(0)
    calls, at = f2(random, 123, 8, 20, 5), random.integers(160, size=250)
    genes = random.normal(size=(123, 250)) + calls[:, at] * random.normal(0, 1, 250)
    study = on_a_map(calls[:120], CHROMOSOMES, genes[np.r_[120:123, 3:120]], at)
    assert lost(cohort_of(study)) == ["S0", "S1", "S2"]


def under_a_diet(treated, strength, declared, order=ROWS, probes=1):
    """Makes an F2 whose eQTLs have this strength in its last `treated` samples."""
    random, on_diet = np.random.default_rng(treated), 120 - treated <= ROWS
    calls, at = f2(random, 120, 8, 20, 5), random.integers(160, size=240 // probes)
    genes = (calls[:, at] - 1) * random.normal(0, 1.5, len(at))
    genes[on_diet] = strength * genes[on_diet] + random.normal(0, 0.5, len(at))
    genes = (genes + random.normal(size=genes.shape)).repeat(probes, axis=1)
    genes += random.normal(0, 0.2, genes.shape)
    diet = {"diet": np.where(on_diet, "fat", "chow")} if declared else None
    return on_a_map(calls, CHROMOSOMES, genes[order], at.repeat(probes), covariates=diet)


@pytest.mark.parametrize("treated", [3, 20, 60])
@pytest.mark.parametrize(("strength", "probes"), [(0.3, 1), (0, 1), (0, 4), (-0.5, 1)])
def test_a_diet_that_weakens_eqtls_costs_no_sample(treated, strength, probes):
    for declared in (True, False):
        assert lost(cohort_of(under_a_diet(treated, strength, declared, probes=probes))) == []


def test_a_swap_is_told_from_weakened_eqtls_which_are_remarked_on():
    cohort = cohort_of(under_a_diet(20, 0, True, np.r_[1, 0, 2:120]))
    assert lost(cohort) == ["S0", "S1"]
    (weakened,) = [event for event in cohort.events if isinstance(event, events.EqtlsWeakened)]
    assert 15 <= weakened.samples <= 20


def test_replicates_listed_by_strain_are_refused_only_if_their_rows_slipped():
    for seed in range(3):
        inputs = plant(POPULATIONS["strains, 20 mice each"](seed), seed).inputs
        assert lost(cohort_of(cq.Study(**inputs))) == []
    genes = inputs["expression"]
    slipped = inputs | {"expression": genes.set_axis(np.roll(genes.index, 1))}
    with pytest.raises(cq.InputError, match="off by 1 row"):
        cohort_of(cq.Study(**slipped))


AS_TEXT = np.argsort(ROWS.astype(str))


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (np.roll(ROWS, 1), "off by 1 row"),
        (np.roll(ROWS, -3), "off by 3 rows"),
        (np.roll(AS_TEXT, 2)[np.argsort(AS_TEXT)], "off by 2 rows, in the order of the IDs sorted"),
        (ROWS[::-1], "reversed"),
        (AS_TEXT, "sorted as text"),
        (np.r_[0:90, 91:120, 90], r"from about 'S9\d' to 'S11\d'"),
        (np.r_[np.roll(ROWS[:40], 9), 40:120], r"expression of \d\d of 120 does not match"),
    ],
)
def test_another_pairing_is_refused_with_its_cause(order, cause):
    with pytest.raises(cq.InputError, match=f"mixed up.*{cause}.*sample_map"):
        cohort_of(with_eqtls(order))


def test_a_slip_is_found_in_the_order_of_the_expression_file():
    study, order = with_eqtls(), np.random.default_rng(0).permutation(120)
    listed = study.expression.iloc[order]
    places = {role: getattr(study, role).drop(columns="unit") for role in ("markers", "genes")}
    slipped = cq.Study(study.genotypes, listed.set_axis(np.roll(listed.index, 1)), **places)
    with pytest.raises(cq.InputError, match="off by 1 row, in the order of the expression's file"):
        cohort_of(slipped)


def test_shuffled_samples_are_remarked_on():
    (event,) = cohort_of(with_eqtls(np.random.default_rng(0).permutation(120))).events
    assert isinstance(event, events.NoLocalEqtls)


@pytest.mark.parametrize(
    ("folder", "wrong"),
    [
        ("yeast_smith2008", []),
        ("mouse_bxd_eye", []),
        ("arabidopsis_bayxsha", []),
        ("mouse_bxh_liver", ["F2_213"]),  # its genotypes fit F2_212's expression better
    ],
)
def test_real_studies_keep_their_samples(folder, wrong, data):
    study = from_folder(data / folder, "markers", "genes")
    assert lost(cohort_of(study, drop_duplicates=False)) == sorted([*wrong, *study.dropped["id"]])


def size_factors(counts):
    return library_sizes.size_factors(counts, lambda: np.empty((0, counts.shape[1])))


def counts_of(random, spread=0.7, level=5, genes=200):
    depths = np.exp(random.normal(0, spread, 100))
    rates = np.exp(random.normal(level, 1, (genes, 1)) + random.normal(0, 0.4, (genes, 100)))
    return random.poisson(rates * depths) * 1.0, depths


@pytest.mark.parametrize("kind", ["whole", "estimated", "low", "with gaps", "one vast gene"])
def test_size_factors_follow_the_depth_of_counts(kind):
    random = np.random.default_rng(0)
    counts, depths = counts_of(random, level=0 if kind == "low" else 5)
    if kind == "estimated":
        counts *= random.uniform(0.9, 1.1, counts.shape)
    counts[random.random(counts.shape) < 0.05 * (kind == "with gaps")] = np.nan
    counts[0, :50] *= 1000 if kind == "one vast gene" else 1
    assert np.log(size_factors(counts) / depths).std() < 0.12


def test_other_measurements_are_not_scaled():
    random = np.random.default_rng(0)
    counts, _ = counts_of(random)
    scaled = counts / size_factors(counts)
    millionths = 1e6 * counts / counts.sum(axis=0)
    equal, few = counts_of(random, spread=0)[0], counts[:10]
    for values in (np.log2(counts + 1), scaled, scaled.round(), millionths.round(), equal, few):
        assert size_factors(values) is None


def test_genes_and_a_gene_that_is_the_trait_are_scaled_alike():
    random = np.random.default_rng(0)
    counts, _ = counts_of(random)
    study = on_a_map(f2(random, 100, 8, 20, 5), CHROMOSOMES, counts.T)
    expected = study.expression.div(size_factors(study.layer.values), axis=0)
    (scaled,) = prepared(study, "g0", transform="none")
    np.testing.assert_allclose(scaled.genes.values.T, expected[scaled.genes.ids])
    np.testing.assert_allclose(scaled.phenotypes.values[0], expected["g0"])
    (raw,) = prepared(study, transform="none", scale_counts=False)
    np.testing.assert_array_equal(raw.genes.values.T, study.expression[raw.genes.ids])


@pytest.mark.parametrize(
    ("genes", "raised", "spread", "level"),
    [(60, 24, 0, 6), (60, 40, 0, 6), (60, 24, 0.7, 6), (500, 100, 0.3, 6), (100, 40, 0.5, 1.5)],
)
def test_size_factors_carry_no_locus_to_the_genes_that_it_leaves(genes, raised, spread, level):
    random = np.random.default_rng(0)
    calls, log_depths = f2(random, 250, 8, 20, 5), random.normal(0, spread, (250, 1))
    logs = random.normal(level, 0.25, (250, genes)) + log_depths
    logs[:, :raised] += 0.5 * (calls[:, [30]] - 1)
    cohort = cohort_of(on_a_map(calls, CHROMOSOMES, random.poisson(np.exp(logs))))
    others = cohort.expression(np.arange(raised, genes))
    z_scores = np.corrcoef(calls[cohort.rows, 30], others)[0, 1:] * np.sqrt(250)
    assert abs(z_scores.mean()) < 0.6
    assert (cohort.size_factors is None) == (spread == 0)


def test_ages_and_litter_sizes_are_slopes():
    random, terms = np.random.default_rng(0), []
    for _ in range(20):
        known = {"age": random.integers(8, 22, 60), "litter": random.integers(3, 13, 60)}
        genes = random.normal(size=(60, 50)) + random.normal(size=(60, 1))
        genes += np.outer(known["age"], random.normal(0, 0.1, 50))
        trait = {"y": random.normal(size=60) + 0.2 * known["age"]}
        study = on_a_map(2 * gametes(random, 60, 8, 5, 20), CHROMOSOMES, genes, None, trait, known)
        terms.append(cohort_of(study, "y").design.terms)
    assert terms.count(2) >= 18


@pytest.mark.parametrize("acts_on", ["the trait", "its spread", "one gene", "all genes a little"])
def test_a_numbered_batch_is_categories_wherever_it_acts(acts_on):
    random, batch = np.random.default_rng(0), np.arange(160) % 8
    effect = np.array([1, -1, -1, 1, 1, -1, -1, 1])[batch]
    genes, (trait, other) = random.normal(size=(160, 200)), random.normal(size=(2, 160))
    trait = trait * (1 + 0.6 * effect * (acts_on == "its spread")) + effect * (
        acts_on == "the trait"
    )
    genes[:, 0] += effect * (acts_on == "one gene")
    genes += 0.12 * effect[:, None] * (acts_on == "all genes a little")
    traits = {"y": trait, "other": other}
    study = on_a_map(
        f2(random, 160, 8, 5, 20), CHROMOSOMES, genes, None, traits, {"run": batch + 1}
    )
    terms = {
        trait.name: group.cohort.design.terms
        for group in prepared(study, "y", "other")
        for trait in group.traits
    }
    assert terms == {"y": 7, "other": 7 if "gene" in acts_on else 1}
