"""A trait that is judged by eQTL statistics: a GWAS, with or without LD, or a measured one."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pysam
import pytest

import causeqtl as cq
from support import eqtl_files
from support.assertions import assert_same_tables
from support.gwas_files import GENES, MARKERS, made_up, people, study, trait_of

INPUTS, GWAS = made_up()
EQTLS = eqtl_files.nominal(INPUTS["genotypes"], INPUTS["expression"], MARKERS)
EQTLS = EQTLS[EQTLS["chromosome"] == EQTLS["gene_id"].map(GENES["chromosome"])]
NOISE = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 4)), columns=GENES.index)
SILENT = eqtl_files.nominal(INPUTS["genotypes"], NOISE, MARKERS)
PANEL = {"genotypes": people(np.random.default_rng(5), 500), "markers": MARKERS}


def mediate(eqtls, gwas=GWAS, panel=None, **settings):
    given = cq.Study(eqtl_statistics=eqtls, genes=GENES, **(panel or {}))
    return cq.mediate(given, gwas=gwas, threads=1, **settings)


def genes(result):
    return result.genes.set_index("gene").sort_index()


@pytest.fixture(scope="module")
def with_ld():
    return mediate(EQTLS, panel=PANEL)


@pytest.fixture(scope="module")
def without_ld():
    return mediate(EQTLS)


def test_statistics_and_a_panel_give_the_answer_of_the_cohort(with_ld):
    expected = cq.mediate(study(), gwas=GWAS)
    for column in ("p_causal", "p_expression", "p_shared"):
        np.testing.assert_allclose(genes(with_ld)[column], genes(expected)[column], atol=0.05)
    best = with_ld.mediators.query("gene == 'two'").iloc[0]
    assert best["effect_low"] < 0.1 < best["effect_high"] and best["verdict"] == "mediator"


def test_the_covariates_of_the_genotypes_change_no_ld(with_ld):
    factors = np.random.default_rng(2).normal(size=(500, 50))
    covariates = pd.DataFrame(factors, PANEL["genotypes"].index).add_prefix("factor")
    found = mediate(EQTLS, panel=PANEL | {"covariates": covariates})
    pd.testing.assert_frame_equal(found.genes, with_ld.genes)


def test_genotypes_that_give_only_ld_get_no_kinship(with_ld):
    found = mediate(EQTLS, panel=PANEL, kinship=True)
    assert "mixed model" not in found.summary()
    pd.testing.assert_frame_equal(found.genes, with_ld.genes)


def test_a_count_of_studies_is_not_taken_for_the_number_of_people(without_ld):
    found = mediate(EQTLS, GWAS.assign(n=46))
    assert found.loci["variance_explained"].isna().all()
    assert without_ld.loci["variance_explained"].between(0, 0.1).all()
    assert found.run["counts"]["gwas"]["samples"] is None
    assert "about 46, and may count studies" in found.summary()
    pd.testing.assert_frame_equal(found.genes, without_ld.genes)


def test_without_ld_a_variant_is_shared_but_nothing_mediates(without_ld):
    found = genes(without_ld)
    assert (found.loc[["one", "two"], "p_shared"] > 0.9).all() and found["p_expression"].max() < 0.8
    assert (found.loc[["silent", "far"], "p_shared"] < 0.1).all()
    assert list(without_ld.loci["signals"]) == [1, 1]
    assert "Without genotypes for LD" in without_ld.summary()


def test_without_ld_sharing_agrees_with_the_bayes_factor_of_one_shared_variant():
    """The eQTL is moved away from the trait's variant, a step at a time."""
    noise = np.random.default_rng(0).normal(size=400)
    shared, by_coloc = [], []
    for snp in ("rs91", "rs93", "rs99", "rs115"):
        gene = (0.6 * INPUTS["genotypes"][snp] + noise).to_frame("one").assign(far=noise[::-1])
        eqtls = eqtl_files.nominal(INPUTS["genotypes"].iloc[:, 60:], gene, MARKERS)
        shared.append(genes(mediate(eqtls, GWAS[60:]))["p_shared"]["one"])
        eqtls = eqtls[:60]
        squares = [(GWAS["beta"] / GWAS["standard_error"])[60:], eqtls["beta"] / eqtls["se"]]
        trait, eqtl = (np.exp(z.to_numpy() ** 2 / 2) for z in squares)
        by_coloc.append(60 * (trait @ eqtl) / (trait.sum() * eqtl.sum()))
    assert list(np.array(shared) > 0.5) == list(np.array(by_coloc) > 2)
    assert shared[0] > 0.9 and shared[-1] < 0.05


@pytest.mark.parametrize("panel", [None, PANEL], ids=["without LD", "with LD"])
def test_alleles_repeats_and_the_order_of_rows_change_nothing(panel, with_ld, without_ld):
    swapped = EQTLS["position"] % 9000 == 0
    other = EQTLS.assign(ref=EQTLS["alt"], alt=EQTLS["ref"], beta=-EQTLS["beta"])
    other["ac"] = other["an"] - other["ac"]
    eqtls = pd.concat([EQTLS[~swapped], other[swapped], EQTLS[~swapped][:9].assign(rsid="rs0000")])
    found = mediate(eqtls.sample(frac=1, random_state=0), GWAS[::-1], panel)
    assert_same_tables(found, with_ld if panel else without_ld, exact=False)


@pytest.mark.parametrize("program", ["gtex", "tensorqtl", "qtltools", "matrix_eqtl"])
def test_each_programs_file_is_read_as_it_is_written(program, with_ld, without_ld, tmp_path):
    has_alleles = program in ("gtex", "tensorqtl")
    table = getattr(eqtl_files, f"as_{program}")(EQTLS)
    path, has_header = tmp_path / "eqtls.txt.gz", program != "qtltools"
    table.to_csv(path, sep="\t" if has_header else " ", header=has_header, index=False)
    found = mediate(cq.Table(path, strand="forward"), cq.Table(GWAS, strand="forward"), PANEL)
    assert found.run["counts"]["gwas"]["tissues"][0]["used"] == len(EQTLS)
    assert (genes(found).loc[["one", "two"], "p_shared"] > 0.9).all()
    # Without alleles, the signs of two eQTLs cannot be compared.
    assert (genes(found)["p_expression"]["two"] > 0.8) == has_alleles
    assert found.mediators["effect"].notna().all() == has_alleles


@pytest.mark.parametrize("counted", ["the study's", "the other", "any"])
def test_without_alleles_several_eqtls_count_if_their_signs_fit_the_ld(counted):
    """Each variant gets three copies, so that many pairs are in close LD."""

    def copied(table, position, name):
        copies = [table.assign(**{position: table[position] + step}) for step in range(4)]
        for step, copy in enumerate(copies):
            copy[name] = copy[name] + f"_{step}"
        return pd.concat(copies, ignore_index=True)

    markers = copied(MARKERS.reset_index(), "position", "index").set_index("index")
    calls = pd.concat([PANEL["genotypes"]] * 4, axis=1).set_axis(markers.index, axis=1)
    eqtls = copied(EQTLS, "position", "rsid")
    is_turned = {"the study's": False, "the other": True, "any": eqtls["position"] % 7 == 0}
    eqtls["beta"] *= np.where(is_turned[counted], -1, 1)
    gwas = copied(GWAS, "base_pair_location", "rsid")
    found = mediate(
        eqtl_files.as_matrix_eqtl(eqtls), gwas, {"genotypes": calls, "markers": markers}
    )
    assert (genes(found)["p_expression"]["two"] > 0.8) == (counted != "any")
    assert found.mediators["effect"].isna().all()


def test_parquet_is_read_as_tensorqtl_writes_it(tmp_path):
    table = eqtl_files.as_tensorqtl(EQTLS)
    for chromosome, part in table.groupby(EQTLS["chromosome"]):
        part.to_parquet(tmp_path / f"liver.cis_qtl_pairs.chr{chromosome}.parquet")
    assert_same_tables(mediate(tmp_path / "liver.*.parquet"), mediate(table), exact=False)


def indexed(table, path, position="position", csi=False):
    """Writes a table as the eQTL Catalogue does: sorted, compressed by bgzip, and indexed."""
    table.sort_values(["chromosome", position]).to_csv(path, sep="\t", index=False)
    columns = {"seq_col": list(table).index("chromosome"), "start_col": list(table).index(position)}
    columns["end_col"] = columns["start_col"]
    return pysam.tabix_index(str(path), line_skip=1, csi=csi, **columns)


@pytest.mark.parametrize("csi", [False, True], ids=["tbi", "csi"])
def test_an_index_finds_the_loci_and_nothing_else_is_read(csi, without_ld, tmp_path):
    far = EQTLS.assign(position=EQTLS["position"] + 5_000_000, rsid=".", se="never read")
    table = pd.concat([EQTLS, far, far.assign(chromosome="7")])
    path = indexed(table.assign(chromosome="chr" + table["chromosome"]), tmp_path / "a", csi=csi)
    found = mediate(path)
    assert_same_tables(found, without_ld, exact=False)
    assert f"Of the {len(EQTLS)} rows of eQTL statistics near the loci" in found.summary()


def test_an_index_of_the_genes_places_is_not_used_and_a_stale_one_is_refused(without_ld, tmp_path):
    table = EQTLS.assign(gene_start=1)
    path = indexed(table, tmp_path / "liver.tsv", position="gene_start")
    assert_same_tables(mediate(path), without_ld, exact=False)
    other = indexed(table[:100], tmp_path / "skin.tsv")
    Path(f"{other}.tbi").replace(f"{path}.tbi")
    with pytest.raises(cq.InputError, match="does not fit its index"):
        mediate(path)


def test_a_tissue_that_lacks_the_loci_costs_nothing(without_ld, tmp_path):
    elsewhere = indexed(EQTLS.assign(chromosome="7"), tmp_path / "skin.tsv")
    found = mediate({"skin": elsewhere, "liver": EQTLS})
    np.testing.assert_allclose(genes(found)["p_causal"], genes(without_ld)["p_causal"])
    assert "0 were used at the loci" in found.summary()


@pytest.mark.parametrize("shift", [0, 300_000, -700_000])
def test_genes_on_another_build_are_refused_where_their_windows_show_it(shift):
    random = np.random.default_rng(0)
    variants = pd.DataFrame({"chromosome": "1", "position": np.arange(4_500_000, 5_500_000, 4000)})
    variants = variants.assign(ref="A", alt="G", se=0.1)
    places = pd.DataFrame({"chromosome": "1", "start": np.arange(3_600_000, 6_400_000, 100_000)})
    places = places.assign(end=places["start"] + 40_000).rename("gene{}".format)
    starts = places["start"].where(random.random(len(places)) < 0.5, places["end"])  # by strand
    eqtls = pd.concat(
        variants[(variants["position"] - start).abs() <= 1e6].assign(molecular_trait_id=gene)
        for gene, start in starts.items()
    )
    eqtls["beta"] = random.normal(0, 0.1, len(eqtls))
    gwas = variants.rename(columns={"ref": "other_allele", "alt": "effect_allele"})
    gwas["beta"] = np.where(gwas["position"] == 5_000_000, 1, 0.01)
    places[["start", "end"]] += shift
    given = cq.Study(eqtl_statistics=eqtls, genes=places)
    if not shift:
        assert cq.mediate(given, gwas=gwas).genes["measured"].all()
        return
    with pytest.raises(cq.InputError, match=rf"different genome builds.* {abs(shift) / 1e6} Mb"):
        cq.mediate(given, gwas=gwas)


@pytest.fixture(scope="module")
def cohort():
    """Gives the inputs of 2,000 people who have traits and no expression."""
    random = np.random.default_rng(8)
    calls = people(random, 2000)
    traits = {"weight": trait_of(random, calls, 0.6), "noise": random.normal(size=len(calls))}
    traits["direct"] = 0.5 * calls["rs42"] - 0.5 * calls["rs112"] + random.normal(size=len(calls))
    phenotypes = pd.DataFrame(traits)
    return {"genotypes": calls, "phenotypes": phenotypes, "markers": MARKERS, "genes": GENES}


def test_a_measured_trait_is_judged_by_the_statistics(cohort, tmp_path):
    given = cq.Study(**cohort, eqtl_statistics={"liver": EQTLS, "skin": SILENT})
    found = cq.mediate(given, "weight", permutations=100, threads=1)
    best = found.mediators.query("gene == 'two'").iloc[0]
    assert best["verdict"] == "mediator" and best["layer"] == "liver"
    assert best["effect_low"] < 0.6 < best["effect_high"]
    one = genes(found).loc["one"]
    assert one["p_shared"] > 0.9 and 0.5 < one["p_expression"] < 0.8
    assert genes(found).loc[["silent", "far"], "p_expression"].max() < 0.01
    assert "liver fits best of the 2 tried" in found.summary()
    assert f"{len(EQTLS)} were used at the loci" in found.summary()
    found.report(tmp_path / "report.html")

    together = cq.mediate(given, permutations=100, threads=1)
    pd.testing.assert_frame_equal(together["weight"].genes.reset_index(drop=True), found.genes)
    assert together["noise"].loci.empty
    assert together["direct"].genes["p_expression"].max() < 0.5
    together.save(tmp_path / "saved")
    assert cq.load(tmp_path / "saved")["weight"].summary() == together["weight"].summary()


def test_the_tissue_is_named_and_each_further_one_costs(without_ld):
    found = mediate({"skin": SILENT, "liver": EQTLS, "lung": SILENT})
    one = genes(found).loc["one"]
    assert one["layer"] == "liver" and one["p_layer"] > 0.95
    assert 0.5 < one["p_shared"] < genes(without_ld)["p_shared"]["one"]
    assert "For one, liver fits best of the 3 tried" in found.summary()


def test_introns_are_features_of_their_gene_and_unknown_genes_are_listed():
    ids = {"one": "ENSG01", "two": "ENSG02"}
    names = {"one": "chr6:1:2:clu_1:ENSG01.7", "far": "chr6:3:4:clu_1:ENSG01.7", "two": "ENSG02.3"}
    eqtls = eqtl_files.as_tensorqtl(EQTLS.assign(gene_id=EQTLS["gene_id"].replace(names)))
    eqtls["phenotype_id"] = eqtls["phenotype_id"].replace("silent", "ENSG99")
    found = cq.mediate(cq.Study(eqtl_statistics=eqtls, genes=GENES.rename(ids)), gwas=GWAS)
    features = found.mediators.query("parent_gene == 'ENSG01'")
    assert list(features["gene"]) == [names["one"], names["far"]]
    assert list(found.dropped.query("kind == 'gene'")["id"]) == ["ENSG99"]
    assert f"Of the 2 features of ENSG01, {names['one']} fits best" in found.summary()
    assert "features of ENSG02" not in found.summary()


def test_statistics_that_miss_the_signal_do_not_rule_the_gene_out():
    strong = GWAS.loc[(GWAS["beta"] / GWAS["standard_error"]).abs() > 6, "rsid"]
    found = mediate(EQTLS[(EQTLS["gene_id"] != "one") | ~EQTLS["rsid"].isin(strong)])
    assert not genes(found)["measured"]["one"] and genes(found)["shortlisted"]["one"]
    assert "The expression of one was left out" in found.summary()


def test_a_locus_that_the_statistics_do_not_cover_is_judged_by_position(tmp_path):
    found = mediate(EQTLS[EQTLS["chromosome"] == "5"])
    assert list(genes(found).query("measured").index) == ["silent", "two"]
    assert genes(found)["p_causal"]["one"] > genes(found)["p_causal"]["far"]
    assert "cover no candidate here" in found.summary()
    found.report(tmp_path / "report.html")


def test_named_places_and_a_gwas_without_loci(without_ld):
    assert list(mediate(EQTLS, at="rs70").loci["snp"]) == list(
        without_ld.loci.query("chromosome == '6'")["snp"]
    )
    weak = GWAS.assign(beta=GWAS["beta"] / 10).drop(columns="p_value")
    assert "No locus passes" in mediate(EQTLS, weak).summary()


@pytest.mark.parametrize("panel", [None, PANEL], ids=["without LD", "with LD"])
@pytest.mark.parametrize(
    ("eqtls", "message"),
    [
        (EQTLS[EQTLS["pvalue"] < 0.05], "only significant pairs"),
        (EQTLS.assign(position=EQTLS["position"] + 700_001), "another genome build"),
        (EQTLS.assign(position=EQTLS["position"] + 1001, rsid="."), "another genome build"),
        (EQTLS.assign(position=EQTLS["position"] + 700_001, rsid="."), "another genome build"),
        (EQTLS.assign(ac=EQTLS["ac"] + np.resize([200, -140], len(EQTLS))), "ancestry too far"),
        (EQTLS.assign(gene_id="x", molecular_trait_id="x" + EQTLS["gene_id"]), "names no gene"),
        (pd.concat([EQTLS, EQTLS.assign(beta=-EQTLS["beta"])]), "twice or more"),
        (GWAS, "which gene or other feature"),
    ],
)
def test_statistics_that_would_mislead_are_refused(eqtls, message, panel):
    with pytest.raises(cq.InputError, match=message):
        mediate(eqtls, panel=panel)


def test_a_study_without_genotypes_can_be_pickled(without_ld):
    given = pickle.loads(pickle.dumps(cq.Study(eqtl_statistics=EQTLS, genes=GENES)))
    assert_same_tables(cq.mediate(given, gwas=GWAS, threads=1), without_ld)


def test_what_statistics_cannot_go_with():
    for inputs, message in [
        ({"eqtl_statistics": EQTLS}, "needs `genes`"),
        (INPUTS | {"eqtl_statistics": EQTLS}, "not both"),
        ({"eqtl_statistics": EQTLS, "genes": GENES, "markers": MARKERS}, "takes no markers"),
        ({"genes": GENES}, "needs genotypes"),
    ]:
        with pytest.raises(cq.InputError, match=message):
            cq.Study(**inputs)
    for analysis in (cq.mediate, cq.network, cq.npars):
        with pytest.raises(cq.InputError, match="serves only for a GWAS"):
            analysis(cq.Study(eqtl_statistics=EQTLS, genes=GENES))
    with pytest.raises(cq.InputError, match="position and two alleles"):
        mediate(EQTLS, GWAS.drop(columns="other_allele"))


def test_the_command_takes_tissues_and_no_genotypes(command, tmp_path):
    for name, table in {"liver": EQTLS, "height": GWAS, "genes": GENES.reset_index()}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    liver = tmp_path / "liver.csv"
    options = ["--eqtl-statistics", f"{liver},skin={liver}", "--genes", tmp_path / "genes.csv"]
    options += ["--gwas", tmp_path / "height.csv", "--read", "eqtl_statistics.strand=forward"]
    done = command("mediate", *options, "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert set(cq.load(tmp_path / "out").mediators["layer"]) == {"liver", "skin"}
    assert "Its tissue is undecided" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("gwas", "eqtls", "gene"),
    [
        ("LC_GWAS_subset.GRCh38.sorted.vcf", "BLUEPRINT_PE.T-cell_ge.nominal.sorted.tsv", "RBMS1"),
        ("COVID-19_infection_GCST011071.tsv", "GEUVADIS_OAS1_sQTLs.tsv", "OAS1"),
    ],
)
def test_real_pairs_run_unedited(data, gwas, eqtls, gene):
    folder = data / "eqtl"
    real = cq.Study(eqtl_statistics=folder / f"{eqtls}.gz", genes=folder / "genes_grch38.csv.gz")
    found = cq.mediate(real, gwas=folder / f"{gwas}.gz").genes
    assert gene in set(found.query("shortlisted")["symbol"])
    assert set(found.query("p_causal > 0.8")["symbol"]) <= {gene}
