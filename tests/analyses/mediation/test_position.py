"""Genes are named by their positions and kinds, with or without expression."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.assertions import assert_saved
from support.dense_cross import CAUSE, DenseCross
from support.planted import known


@pytest.fixture(scope="module")
def cross():
    return DenseCross.bred(0)


@pytest.fixture(scope="module")
def plain(cross):
    return cross.judged()


def probabilities(result):
    return result.genes.set_index("gene")["p_causal"]


def test_without_expression_the_gene_at_the_peak_is_shortlisted(plain):
    genes = plain.genes.set_index("gene")
    assert genes["shortlisted"][CAUSE] and genes["shortlisted"].sum() <= 12
    assert genes["p_causal"].max() < 0.8 and not genes["measured"].any()


def test_without_expression_nothing_is_said_of_it(plain, tmp_path):
    assert plain.mediators.empty and plain.variants.empty
    assert plain.genes["p_expression"].isna().all() and plain.loci["p_none"].isna().all()
    assert "Shortlist of" in plain.summary() and len(plain.plot("locus").axes) == 2
    plain.save(tmp_path)
    assert_saved(tmp_path, plain)
    findings = plain.findings()
    (card,) = findings.cards
    words = [plain.summary(), *findings.sentences, *card.sentences, *card.rows[0]]
    assert "expression" not in " ".join([*words, *plain.methods().sentences])


def test_several_traits_need_no_expression_from_the_shell(cross, command, tmp_path):
    traits = pd.concat([cross.trait, -cross.trait.rename("z")], axis=1)
    inputs = {"genotypes": cross.calls, "phenotypes": traits}
    options = []
    for role, table in (inputs | {"markers": cross.markers, "genes": cross.genes}).items():
        table.rename_axis("id").to_csv(tmp_path / f"{role}.csv")
        options += [f"--{role}", tmp_path / f"{role}.csv"]
    done = command("mediate", *options, "--permutations", 50, "-o", tmp_path / "out")
    assert done.stdout.count("Undecided. The likeliest gene is") >= 2, done.stderr
    assert CAUSE in set(cq.load(tmp_path / "out").group_genes.query("shortlisted")["gene"])


def test_without_genes_the_loci_are_still_mapped(cross, plain):
    result = cross.judged(genes=None)
    assert result.loci["lod"].tolist() == plain.loci["lod"].tolist() and result.genes.empty
    assert "give the genes and their positions" in result.summary()


def test_what_needs_expression_or_positions_says_so(cross):
    for analysis in (cq.npars, cq.network):
        with pytest.raises(cq.InputError, match="needs expression"):
            analysis(cross.study())
    with pytest.raises(cq.InputError, match="expression or phenotypes"):
        cq.Study(cross.calls)
    with pytest.raises(cq.InputError, match="named by their positions"):
        cross.judged(markers=None)


def test_a_panel_of_other_genes_changes_nothing(cross, plain):
    far = cross.genes.query("chr == 2").index[::10]
    values = np.random.default_rng(0).normal(size=(len(cross.calls), len(far)))
    with_panel = cross.judged(expression=pd.DataFrame(values, cross.calls.index, far))
    expected = probabilities(plain)
    np.testing.assert_allclose(probabilities(with_panel)[expected.index], expected, atol=1e-6)


def test_the_markers_of_other_chromosomes_change_nothing(cross, plain):
    typed = cross.markers.query("chr == 1")
    found = cross.judged(genotypes=cross.calls[typed.index], markers=typed)
    np.testing.assert_allclose(probabilities(found), probabilities(plain), atol=0.01)


@pytest.mark.parametrize("kept", [20, 50])
def test_a_thinned_annotation_of_a_compact_genome_does_not_claim_the_locus(cross, plain, kept):
    result = cross.judged(genes=cross.genes.iloc[7::kept])
    assert result.genes["p_causal"].sum() < 0.3 and plain.genes["p_causal"].sum() > 0.9
    assert "too far apart" in result.summary() and "too far apart" not in plain.summary()


@pytest.mark.parametrize(("biotype", "weight"), [("lncRNA", 0.1), ("processed_pseudogene", 0.01)])
def test_a_gene_that_makes_no_protein_counts_for_less(cross, biotype, weight):
    twins = cross.genes.rename("twin {}".format).assign(biotype=biotype)
    result = cross.judged(genes=pd.concat([cross.genes.assign(biotype="protein_coding"), twins]))
    found = probabilities(result)
    assert found[f"twin {CAUSE}"] / found[CAUSE] == pytest.approx(weight)


def test_a_longer_protein_is_the_likelier_to_be_changed(cross):
    genes = cross.genes.assign(coding_length=1000)
    twin = genes.loc[[CAUSE]].set_axis(["long"]).assign(coding_length=5000)
    found = probabilities(cross.judged(genes=pd.concat([genes, twin])))
    assert 2 < found["long"] / found[CAUSE] < 4


def test_the_known_genes_of_bxd_mice_are_on_short_lists(data):
    study = known.cross(known.MOUSE)
    outcomes = known.known_outcomes(study, known.known_loci(known.MOUSE), permutations=100)
    scores = known.known_scores(outcomes)
    assert scores["listed"] >= 8 and scores["shortlist"] <= 35 and not scores["false calls"]
