"""A trait that is given as the summary statistics of other people."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.mapping.gwas.neighbours import wrong_signs
from causeqtl.mediation.signals import Associations, Linkage
from causeqtl.stats.design import unit_rows
from support.assertions import assert_same_tables, assert_saved
from support.gwas_files import GENES, MARKERS, expression, made_up, people, study, trait_of
from support.planted import gwas as planted
from support.studies import write_csvs

INPUTS, GWAS = made_up()
needs_geuvadis = pytest.mark.skipif(not planted.EXAMPLES.exists(), reason="needs qtltools-example")


@pytest.fixture(scope="module")
def result():
    return cq.mediate(study(), "height", gwas=GWAS)


def gene(result, name):
    return result.genes.query("gene == @name").iloc[0]


def test_two_eqtls_in_one_ratio_make_a_call_and_one_shared_variant_does_not(result):
    two, one = gene(result, "two"), gene(result, "one")
    assert two["p_expression"] > 0.95 and two["shared_signals"] == 2
    assert one["p_shared"] > 0.95 and one["shortlisted"] and 0.5 < one["p_causal"] < 0.8
    assert result.summary().count("cannot tell mediation from a direct effect") == 1
    best = result.mediators.query("gene == 'two'").iloc[0]
    assert best["effect_low"] < 0.1 < best["effect_high"] and best["verdict"] == "mediator"
    assert ("two", "height") in set(
        zip(result.edges["source"], result.edges["target"], strict=True)
    )
    assert list(result.loci["mhc"]) == list(result.loci["chromosome"] == "6")
    assert len(result.loci) == 2 and "in the MHC" in result.summary()


def test_a_locus_goes_by_the_files_own_best_variant_id_and_p_value():
    gwas = GWAS.assign(rsid="own_" + GWAS["rsid"])
    gwas.loc[91, "n"] *= 1.2  # allowing for that, a neighbour is stronger
    found = cq.mediate(study(), gwas=gwas)
    best = gwas.sort_values("p_value").drop_duplicates("chromosome")
    assert list(found.loci["gwas_id"]) == list(best["rsid"])
    for table in (found.loci, found.tables["credible_sets"]):
        expected = gwas.set_index("rsid")["p_value"][table["gwas_id"]]
        np.testing.assert_allclose(table["gwas_p"], expected, 1e-3)
        np.testing.assert_allclose(table["gwas_log10_p"], -np.log10(expected), 1e-3)
    for row in best.itertuples():
        assert f"({row.rsid}," in found.summary()
        assert f"p = {row.p_value:.1e} in the GWAS" in found.summary()


def test_every_gene_within_500_kb_competes_however_dense_the_genes():
    dense = pd.DataFrame({"chromosome": "5", "position": 30_000_000 + 4000 * np.arange(200)})
    genes = pd.concat([GENES, dense.rename("dense{}".format)])
    found = cq.mediate(cq.Study(**INPUTS | {"genes": genes}), gwas=GWAS)
    assert "dense125" in set(found.genes["gene"]) and "dense199" not in set(found.genes["gene"])


def test_a_gene_at_the_locus_with_hardly_an_eqtl_is_no_possible_mediator():
    calls = INPUTS["genotypes"]
    noise = np.random.default_rng(0).normal(size=len(calls))
    design = np.c_[np.ones(len(calls)), calls[calls.columns[60:]]]
    noise -= design @ np.linalg.lstsq(design, noise, None)[0]
    faint = 0.13 * calls["rs91"] / calls["rs91"].std() + noise / noise.std()
    inputs = INPUTS | {"expression": INPUTS["expression"].assign(one=faint)}
    row = cq.mediate(cq.Study(**inputs), gwas=GWAS).mediators.query("gene == 'one'").iloc[0]
    assert 1 < row["lod_eqtl"] < 2 and row["probability"] == 0 and "mediator" not in row["verdict"]


def test_two_eqtls_in_other_ratios_make_no_call():
    genes = INPUTS["expression"].assign(
        two=lambda own: own["two"] + 1.4 * INPUTS["genotypes"]["rs42"]
    )
    found = cq.mediate(cq.Study(**INPUTS | {"expression": genes}), gwas=GWAS)
    assert gene(found, "two")["p_shared"] > 0.9 and gene(found, "two")["p_expression"] < 0.5


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("has_frequencies", [True, False])
def test_alleles_strands_and_the_order_of_rows_change_nothing(seed, has_frequencies):
    random, alleles = np.random.default_rng(seed), ["effect_allele", "other_allele"]
    gwas, (swapped, turned) = GWAS.copy(), random.random((2, len(GWAS))) < 0.5
    gwas.loc[swapped, alleles] = gwas.loc[swapped, alleles[::-1]].to_numpy()
    gwas.loc[swapped, "beta"] *= -1
    gwas.loc[swapped, "effect_allele_frequency"] = 1 - gwas["effect_allele_frequency"]
    other_strand = str.maketrans("ACGT", "TGCA")
    gwas.loc[turned, alleles] = gwas[alleles].map(lambda own: own[::-1].translate(other_strand))
    lacking = ["effect_allele_frequency"] * (not has_frequencies)
    found, expected = (
        cq.mediate(study(), gwas=own.drop(columns=lacking))
        for own in (gwas.sample(frac=1, random_state=seed), GWAS)
    )
    assert_same_tables(found, expected, exact=False)
    assert found.summary() == expected.summary()
    assert has_frequencies or "24 A/T or C/G of unknown strand" in found.summary()


def test_wrong_signs_and_other_sample_sizes_are_dropped_and_counted(result):
    assert result.dropped.empty
    gwas = GWAS.copy()
    gwas.loc[11, "beta"] *= -1
    gwas.loc[[40, 41], "standard_error"] *= np.sqrt(3)
    gwas.loc[[40, 41], "n"] //= 3
    for own in (gwas, gwas.drop(columns="n")):
        found = cq.mediate(study(), gwas=own.drop(columns="p_value"))
        reasons = found.dropped.set_index("id")["reason"].str.extract("(sign|size)")[0]
        assert reasons.to_dict() == {"rs40": "size", "rs41": "size", "rs11": "sign"}
        assert (
            gene(found, "two")["p_expression"] > 0.9 and "1 with a sign unlike" in found.summary()
        )


def test_a_lead_that_the_study_lacks_and_a_locus_that_it_lacks_are_named():
    inputs = INPUTS | {"genotypes": INPUTS["genotypes"].drop(columns="rs91")}
    elsewhere = GWAS[91:92].assign(chromosome="9", rsid="rs999")
    found = cq.mediate(cq.Study(**inputs), gwas=pd.concat([GWAS, elsewhere]))
    assert set(found.loci["missing_lead"]) == {"", "rs91"} and "rs91, is missing" in found.summary()
    assert list(found.dropped.query("kind == 'locus'")["id"]) == ["rs999"]


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        (
            "effect_allele_frequency",
            lambda f: f + np.resize([0.25, -0.2], len(f)),
            "ancestry too far",
        ),
        ("effect_allele_frequency", lambda f: 1 - f, "fit its other allele"),
        ("beta", lambda b: b * np.resize([1, 1, -1], len(b)), "does not fit the study's LD"),
    ],
)
def test_another_ancestry_and_wrong_alleles_are_refused(column, change, message):
    with pytest.raises(cq.InputError, match=message):
        cq.mediate(study(), gwas=GWAS.assign(**{column: change(GWAS[column])}))


def test_what_a_gwas_cannot_go_with():
    with pytest.raises(cq.InputError, match="counted_allele and other_allele"):
        cq.mediate(cq.Study(**INPUTS | {"markers": MARKERS.iloc[:, :2]}), gwas=GWAS)
    with pytest.raises(cq.InputError, match="takes no dominance"):
        cq.mediate(study(), gwas=GWAS, dominance=True)


def test_named_places_layers_and_a_gwas_without_loci():
    weak = GWAS.assign(beta=GWAS["beta"] / 10).drop(columns="p_value")
    assert "No locus passes" in cq.mediate(study(), gwas=weak).summary()
    assert cq.mediate(study(), gwas=weak, at="rs91").genes["p_causal"].sum() < 0.5
    noise = pd.DataFrame(
        np.random.default_rng(0).normal(size=(200, 4)), INPUTS["genotypes"].index[:200], GENES.index
    )
    layers = cq.Study(**INPUTS | {"expression": {"liver": noise, "blood": INPUTS["expression"]}})
    best = cq.mediate(layers, gwas=GWAS, at="5:30030000").genes.iloc[0]
    assert (best["gene"], best["layer"]) == ("two", "blood") and best["p_expression"] > 0.9


def test_the_command_saves_a_folder_and_a_report(result, command, tmp_path):
    GWAS.rename(columns={"effect_allele": "A1"}).to_csv(tmp_path / "height.csv", index=False)
    options = ["--gwas", tmp_path / "height.csv", "--read", "gwas.roles=effect_allele=A1"]
    done = command("mediate", *write_csvs(INPUTS, tmp_path), *options, "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert_saved(tmp_path / "out", result, exact=False)
    assert cq.load(tmp_path / "out").summary() == result.summary()
    assert "cannot tell mediation" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_measured_trait_that_shares_no_sample_with_the_genes_needs_two_eqtls_for_a_mediator():
    random = np.random.default_rng(1)
    calls = people(random, 3400)
    genes, trait = expression(random, calls[:400]), trait_of(random, calls[400:], 0.4).rename("y")
    found = cq.mediate(cq.Study(calls, genes, trait, markers=MARKERS, genes=GENES), permutations=99)
    assert list(found.genes.query("p_expression > 0.9")["gene"]) == ["two", "two"]
    assert gene(found, "one")["p_shared"] > 0.9 and gene(found, "one")["p_expression"] < 0.8
    assert "cannot tell mediation from a direct effect" in found.summary()


def test_a_weak_variant_of_the_wrong_sign_is_found_too():
    random = np.random.default_rng(0)
    variants = unit_rows(random.normal(size=400) + 0.1 * random.normal(size=(12, 400)))
    z = np.full(12, 1.8)
    z[3] *= -1
    assert list(np.flatnonzero(wrong_signs(Linkage(variants, 400), z, 1 / 400))) == [3]


def test_a_signal_beyond_others_is_that_of_least_squares():
    calls, gene = INPUTS["genotypes"].to_numpy(float).T, INPUTS["expression"]["two"].to_numpy()
    x, y = (unit_rows(own - own.mean(axis=-1, keepdims=True)) for own in (calls, gene))
    own = Associations(Linkage(x, 399), np.sqrt(399) * x @ y, np.full(120, -6.0), 7.0)
    assert np.diag(x[sorted(own.leads(3))] @ x[[10, 42]].T).min() > 0.9
    signal = own.beyond([10])
    for variant in (3, 42, 100):
        slopes, (left,), *_ = np.linalg.lstsq(x[[10, variant]].T, y, None)
        variance = left * np.linalg.inv(x[[10, variant]] @ x[[10, variant]].T)[1, 1]
        found = signal.effects[variant], signal.variances[variant]
        np.testing.assert_allclose(found, [np.sqrt(399) * slopes[1], variance], 1e-6)


@needs_geuvadis
@pytest.mark.parametrize("design", ["matched", "flipped signs"])
def test_calls_hold_on_real_ld_and_real_eqtls(design):
    loci = planted.plant_loci(7, 14, design)
    cohort, gwas = planted.as_study(loci)
    found = planted.scores(
        planted.outcomes(loci, cq.mediate(cohort, gwas=gwas).genes, "p_expression")
    )
    assert found["false"] < 0.2 and found["power"] > 0.25 and found["first"] > 0.7
    assert found["listed"] >= 0.9 and found["calibration"] < 0.1
