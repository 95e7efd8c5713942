"""Labels say what the numbers beside them show, and name no person's category."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.mapping.dependence import _groups
from causeqtl.mapping.interactions import with_interactions
from causeqtl.mapping.sides import NO_LOCI, Side
from support.mice import MARKERS, PLACES, Mice, mediate
from support.prepared import genome_of


def test_a_gene_without_a_position_that_follows_the_locus_is_its_target():
    mice = Mice.bred(0)
    followers = pd.DataFrame({f"u{number}": mice.x + mice.noise() for number in range(12)})
    study = mice.study(mice.layer(mice.noise()).join(followers), mice.x + mice.noise())
    mediators = mediate(study, at="m15").mediators
    assert (mediators.query("verdict == 'no eQTL'")["lod_eqtl"] < 5).all()
    assert "target of the locus" in set(mediators["verdict"])


@pytest.mark.parametrize("unit", ["cM", "Mb"])
def test_a_genes_eqtl_is_local_if_it_is_closely_linked(unit):
    mice = Mice.bred(0)
    exact = mice.genotypes[MARKERS.index[np.r_[15, np.delete(np.arange(0, 90, 2), 7)]]]
    expression = mice.layer(mice.noise()) + 2 * exact.to_numpy()
    expression["g1"] = 3 * mice.genotypes["m3"] + mice.noise()  # 9 cM from the gene
    expression["g2"] = 3 * mice.genotypes["m22"] + mice.noise()  # 60 cM from it
    places = {"markers": MARKERS, "genes": PLACES}
    places = {role: table.rename(columns={"cM": unit}) for role, table in places.items()}
    study = mice.study(expression, mice.noise(), **places)
    for gene, is_local in {"g1": True, "g2": False}.items():
        assert mediate(study, phenotype=gene).loci["local"][0] == is_local


def test_a_rare_category_is_named_in_no_saved_file(tmp_path):
    mice = Mice.bred(0)
    diagnosis = mice.sex.map({"female": "healthy", "male": "asthma"}).rename("diagnosis")
    diagnosis.iloc[:3] = ["Huntington", "Fabry", "fabry"]
    trait = mice.x * (1 + 2 * (diagnosis == "asthma")) + mice.noise()
    result = mediate(mice.study(mice.layer(mice.noise()), trait, diagnosis), output=tmp_path)
    result.report(tmp_path / "report.html")
    assert list(result.interactions["samples"]) == [149, 148, 2, 1]
    saved = "".join(path.read_text() for path in tmp_path.iterdir())
    assert "asthma" in saved and "Huntington" not in saved and "abry" not in saved


def test_missing_values_stay_apart_from_a_category_called_unknown():
    groups = _groups(pd.Series(["known"] * 5 + ["unknown"] * 6 + [None] * 7))
    sizes = {group.name: group.size for group in groups}
    assert sizes == {"known": 5, "unknown": 6, "(missing)": 7}


def test_only_the_trait_is_tested_for_dominance_at_the_full_level():
    mice = Mice.bred(0)
    genome = genome_of(mice.genotypes, MARKERS)
    side = Side.of(genome, genome.cohort.adjustment, NO_LOCI, genome.terms)
    lead = list(genome.id_array).index("m15")
    dosage = genome.matrices([lead])[0, 0]
    columns = np.c_[np.ones(300), dosage, abs(dosage - 1), mice.random.normal(size=(300, 20))]
    _, _, dominance, *noise = np.linalg.qr(columns)[0].T
    responses = np.array(noise)
    responses[0] += 0.17 * dominance  # p = 0.004

    def terms_added(traits, genes):
        adjustment = with_interactions(side, lead, traits, genes)
        return side.adjustment.degrees_of_freedom - adjustment.degrees_of_freedom

    assert terms_added(responses[:1], responses[1:]) == 1
    assert terms_added(responses[:0], responses) == 0


@pytest.mark.parametrize("kind", ["gene", "drop", "locus"])
def test_a_locus_may_be_numbered_by_a_float_as_r_does(kind):
    result = mediate(cq.simulate("two_loci").study, phenotype="D")
    titles = [
        [text.get_text() for text in result.plot(kind, locus=locus).texts] for locus in (1, 1.0)
    ]
    assert titles[0] == titles[1]
