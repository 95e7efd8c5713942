"""A gene's product goes by the listed variants that change it."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.mediation.priors import PRIORS
from causeqtl.mediation.sequence import ProteinChanges, local_supports, log_split_supports
from reference import sequence as reference
from support.assertions import assert_saved
from support.dense_cross import CAUSE, DenseCross
from support.planted import coding, known

NEIGHBOUR = "g151"


@pytest.fixture(scope="module")
def cross():
    return DenseCross.bred(0)


def listed(cross, consequences):
    """Gives every third gene a missense variant, and some genes these consequences instead."""
    by_gene = dict.fromkeys(cross.genes.index[::3], "missense_variant") | consequences
    genes = cross.genes.loc[list(by_gene)]
    table = {"chromosome": genes["chr"], "position": genes["start"] + 499, "gene": genes.index}
    table |= {"consequence": list(by_gene.values()), "change": "I791S"}
    return pd.DataFrame(table).assign(id="v" + genes.index).reset_index(drop=True)


def by_gene(result):
    return result.genes.set_index("gene")


def test_a_changed_protein_is_named_and_a_gene_without_one_stays_possible(cross, tmp_path):
    result = cross.judged(variants=listed(cross, {NEIGHBOUR: "synonymous_variant"}))
    genes = by_gene(result)
    without = by_gene(cross.judged())["p_causal"]
    assert genes["p_causal"][CAUSE] > 1.2 * without[CAUSE]
    assert 0.4 * without[NEIGHBOUR] < genes["p_causal"][NEIGHBOUR] < without[NEIGHBOUR]
    assert genes["protein_changes"][[CAUSE, NEIGHBOUR]].tolist() == [1, 0]

    best = result.variants.iloc[0]
    assert (best["variant"], best["chromosome"], best["position"]) == (f"v{CAUSE}", "1", 300_500)
    assert (best["gene"], best["consequence"]) == (CAUSE, "missense_variant")
    assert best["lod"] == pytest.approx(result.loci["lod"][0], rel=0.02)
    assert best["probability"] < genes["p_causal"][CAUSE]
    assert result.variants["probability"].sum() <= 1
    assert f"{CAUSE} I791S" in result.summary()
    changes_on_card = {row[0]: row[-1] for row in result.findings().cards[0].rows}
    assert (changes_on_card[CAUSE], changes_on_card[NEIGHBOUR]) == ("I791S", "none listed")
    result.save(tmp_path)
    assert_saved(tmp_path, result)


def test_a_broken_protein_counts_for_more_than_a_missense(cross):
    probabilities = [
        by_gene(cross.judged(variants=listed(cross, {CAUSE: consequence})))["p_causal"][CAUSE]
        for consequence in ("synonymous_variant", "missense_variant", "stop_gained")
    ]
    assert (np.diff(probabilities) > 0.05).all()


def test_a_variant_that_both_parents_have_counts_for_nothing(cross):
    variants = listed(cross, {}).assign(ref="A", alt="G", mother=0, father=1)
    variants.loc[variants["gene"] == CAUSE, "mother"] = 1
    assert by_gene(cross.judged(variants=variants))["protein_changes"][CAUSE] == 0


def test_a_gene_with_two_probes_has_each_change_once(cross):
    genes = cross.genes.assign(gene_id=cross.genes.index)
    genes.loc["second probe"] = genes.loc[CAUSE]
    values = np.random.default_rng(0).normal(size=(len(cross.calls), 2))
    expression = pd.DataFrame(values, cross.calls.index, [CAUSE, "second probe"])
    result = cross.judged(expression=expression, genes=genes, variants=listed(cross, {}))
    assert by_gene(result)["protein_changes"][CAUSE] == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_term_equals_its_plain_equations(seed):
    random = np.random.default_rng(seed)
    changes = ProteinChanges(
        genes=random.integers(4, size=3 + 4 * seed),
        severities=random.choice([1.0, 3.0], 3 + 4 * seed),
        flanks=random.integers(6, size=(3 + 4 * seed, 2)),
        shares=random.uniform(0, 2, (3 + 4 * seed, 2)),
        plausibilities=random.choice([0.1, 1], 12),
    )
    by_position = random.dirichlet(np.ones(6), 12)
    likelihoods = random.uniform(0, 5, 6)
    places, shares = reference.product(changes, by_position, likelihoods, PRIORS)
    log_places = changes.log_product_places(np.log(by_position))
    np.testing.assert_allclose(np.exp(log_places), places)
    np.testing.assert_allclose(changes.shares_of_product(log_places, np.log(likelihoods)), shares)

    of_splits = random.uniform(0, 0.15, (3, 5))
    of_founders = of_splits.max(axis=1) + 0.03
    frequencies = random.dirichlet(np.ones(5))
    np.testing.assert_allclose(
        np.exp(log_split_supports(of_splits, of_founders, frequencies, 200, 7)),
        reference.split_supports(of_splits, of_founders, frequencies, 200, 7, PRIORS),
    )
    found = local_supports(np.array([4.0, 0, 0, 8]), np.array([0, 1, 2]), np.array([4, 3, 2]))
    np.testing.assert_allclose(found, 0.75 * np.array([13 / 5, 1 / 3, 1]) + 0.25)


def test_with_founders_a_variants_lod_is_that_of_its_own_split(data):
    design = coding.among_founders(0, 1)
    study = cq.Study(**design.inputs, variants=design.variants)
    places = study.markers.query("chromosome == '2'")["position"].sort_values()
    marker = (places - design.causes["position"]["y0"]).abs().idxmin()
    plain = {"transform": "none", "kinship": False, "adjust_for_sex": False, "permutations": 0}
    result = cq.mediate(study, "y0", at=marker, **plain)
    trait = study.phenotypes["y0"]
    splits = design.variants.set_index("position")[coding.FOUNDERS]
    assert len(result.variants) == 200
    for variant in result.variants[::20].itertuples():
        after = places.searchsorted(variant.position)
        founders = sum(study.genotypes[marker] for marker in places.index[after - 1 : after + 1])
        explained = np.corrcoef(founders @ splits.loc[variant.position], trait)[0, 1] ** 2
        assert variant.lod == pytest.approx(-len(trait) / 2 * np.log10(1 - explained), abs=1e-4)


def test_founders_splits_shorten_the_shortlist_and_call_no_other_gene(data):
    design = coding.among_founders(0, 40)
    without, with_variants = (coding.coding_outcomes(design, given) for given in (False, True))
    missense = with_variants[with_variants["is_listed"]]
    assert missense["listed"].mean() >= 0.9
    assert missense["shortlist"].median() < 0.6 * without["shortlist"][missense.index].median()
    assert not known.known_scores(with_variants)["false calls"]


def test_yeasts_rad5_is_named_with_its_variant(data):
    study = known.cross(known.YEAST, known.YEAST_GTF, known.YEAST_VARIANTS)
    result = cq.mediate(study, "4NQO", permutations=50)
    assert result.genes["symbol"][0] == "RAD5" and result.loci["shortlist"][0] <= 6
    assert "RAD5 I791S" in result.summary()
