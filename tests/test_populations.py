"""Case/control traits, imputed dosages, founder haplotypes and crosses."""

import json
import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import causeqtl as cq
import cohorts
from causeqtl.simulation.truth import labelled
from genotype_files import spelled, vcf_text, write
from studies import assert_same_tables, assert_saved, from_folder

SIMULATED = cq.simulate("two_loci", samples=800, seed=1)
FRAMES = {
    role: getattr(SIMULATED, role) for role in ("genotypes", "expression", "markers", "genes")
}
SICK = SIMULATED.phenotypes["D"] > SIMULATED.phenotypes["D"].quantile(0.6)
CALLS, GENES = (
    labelled(np.random.default_rng(0).integers(0, 3, (24, 6)) * 1.0, name) for name in "LE"
)


def called(result):
    return list(result.mediators.query("probability > 0.8")["gene"])


def noise_for(samples, genes=30):
    return labelled(np.random.default_rng(0).normal(size=(len(samples), genes)), "E").set_axis(
        samples
    )


@pytest.fixture(scope="module")
def disease():
    return cq.mediate(cq.Study(**FRAMES, phenotypes=SICK[1:].astype(int)))


@pytest.mark.parametrize(
    ("control", "case", "missing"),
    [
        (0, 1, "NA"),
        (1, 2, -9),
        ("healthy", "affected", "NA"),
        ("FALSE", "TRUE", ""),
        ("control", "Case", "unknown"),
    ],
)
def test_every_coding_of_a_disease_gives_one_result(control, case, missing, disease, tmp_path):
    column = SICK.map({False: control, True: case}).astype(object)
    column.iloc[0] = missing
    column.to_csv(tmp_path / "a.csv")
    study = cq.Study(**FRAMES, phenotypes=tmp_path / "a.csv")
    result = cq.mediate(study)
    assert_same_tables(result, disease, skip=["dropped"])
    assert called(result) == ["E25"] and "the log odds change" in result.summary()
    assert (
        f"'{case}' is the case (320 samples)" in result.summary()
        and f"is '{case}'" in study.account()
    )
    with pytest.raises(cq.InputError, match=r"use cq\.mediate"):
        cq.npars(study)


def test_plinks_zero_is_missing_and_the_case_can_be_chosen(disease, tmp_path):
    status = (SICK + 1).where(np.arange(800) > 0, 0)
    (tmp_path / "a.fam").write_text("".join(f"0 {i} 0 0 0 {s}\n" for i, s in status.items()))
    study = cq.Study(**FRAMES, phenotypes=tmp_path / "a.fam")
    np.testing.assert_allclose(
        cq.mediate(study, "PHENOTYPE").loci["effect"], disease.loci["effect"]
    )
    np.testing.assert_allclose(
        cq.mediate(study, "PHENOTYPE", case=1).loci["effect"], -disease.loci["effect"]
    )
    with pytest.raises(cq.InputError, match="levels '1', '2'"):
        cq.mediate(study, "PHENOTYPE", case="yes")


def test_a_third_level_is_named():
    status = SICK.map({False: "control", True: "case"}).mask(np.arange(800) == 5, "csae")
    with pytest.raises(cq.InputError, match=r"3 levels .*'csae'"):
        cq.mediate(cq.Study(**FRAMES, phenotypes=status))


def with_age():
    age = pd.DataFrame({"age": np.random.default_rng(0).normal(size=800) + SICK})
    found = cq.mediate(
        cq.Study(**FRAMES, phenotypes=SICK, covariates=age), at="L147", permutations=0
    )
    return found, age.assign(x=FRAMES["genotypes"]["L147"], y=SICK * 1)


def test_effects_are_log_odds():
    found, table = with_age()
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(table[["x", "age"]], table["y"])
    assert found.loci["effect"][0] == pytest.approx(peer.coef_[0, 0], rel=1e-4)
    row = found.mediators.query("gene == 'E25'").iloc[0]
    assert row["effect_low"] < row["effect"] < row["effect_high"]
    table["x"] = FRAMES["genotypes"][row["snp"]]
    peer.fit(table[["x", "age"]], table["y"])
    assert row["effect"] * row["eqtl_effect"] == pytest.approx(peer.coef_[0, 0], rel=0.1)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_logistic_results_equal_glm(tmp_path):
    found, table = with_age()
    table.to_csv(tmp_path / "a.csv")
    code = """f <- glm(y ~ age + x, binomial, read.csv("a.csv"), epsilon = 1e-12)
    lod <- anova(f)["x", "Deviance"] / 2 / log(10)
    cat(format(c(coef(summary(f))["x", 1:2], lod), digits = 12))"""
    printed = subprocess.check_output(["Rscript", "-e", code], cwd=tmp_path, text=True)
    ours = found.loci.loc[0, ["effect", "standard_error", "lod"]].astype(float)
    np.testing.assert_allclose(ours, np.array(printed.split(), float), rtol=1e-6)


def test_separation_gives_a_finite_effect():
    calls, genes, _ = cohorts.unrelated(np.random.default_rng(0))
    calls[:, 0] = np.minimum(calls[:, 0], 1)
    sick = calls[:, 0] * (np.arange(200) % 2)  # no case lacks the allele
    locus = cq.mediate(cohorts.study(calls, genes, sick)).loci.iloc[0]
    (a, b), (c, d) = pd.crosstab(calls[:, 0], sick).to_numpy() + 0.5  # Firth's, for a 2 by 2 table
    assert locus["snp"] == "L1" and locus["effect"] == pytest.approx(
        np.log(a * d / b / c), abs=1e-3
    )


def test_rare_cases_give_no_more_false_loci():
    studies = (cohorts.rare_cases(np.random.default_rng(seed)) for seed in range(100))
    assert (
        sum(len(cq.mediate(study, permutations=99, threads=1).loci) > 0 for study in studies) <= 10
    )


def read_vcf(tmp_path, *records):
    full = [
        ("X", i + 1, f"v{i}", "A", alt, form, (cells * 24)[:24])
        for i, (alt, form, cells) in enumerate(records)
    ]
    (tmp_path / "a.vcf").write_text(vcf_text(CALLS.index, full))
    return cq.Study(tmp_path / "a.vcf", GENES)


@pytest.mark.parametrize(
    ("alt", "form", "cells", "expected"),
    [
        ("G", "GT:DS", ["0/0:0.05", "./.:1.8", "1|1:."], [[0.05, 1.8, 2]]),
        ("G", "GT:DS", ["1:0.9", "0:0.1", "0/1:0.9"], [[1.8, 0.2, 0.9]]),
        ("G", "GT:DS", ["1:1.8", "0:0.2", "0/1:0.9"], [[1.8, 0.2, 0.9]]),
        ("G", "GP", ["0.1,0.2,0.7", ".", "0.25,0.75"], [[1.6, np.nan, 1.5]]),
        ("G", "GT:GP", ["0/0:0,100,100", "0/1:100,3.0103,3.0103", "1/1:."], [[0, 1.5, 2]]),
        ("G,T", "GT", ["1/2", "2|2", "./."], [[1, 0, np.nan], [1, 2, np.nan]]),
        ("G,T", "GT:DS", ["1/2:0.9,1", "0/0:0.1,0", "2:0,1"], [[0.9, 0.1, 0], [1, 0, 2]]),
        ("G,T", "GP", ["0,0,0,0,1,0", "0,0.5,0,0,0,0.5", "0,0,1"], [[1, 0.5, 0], [1, 1, 2]]),
    ],
)
def test_dosages_of_a_vcf(alt, form, cells, expected, tmp_path):
    np.testing.assert_allclose(
        read_vcf(tmp_path, (alt, form, cells)).genotypes[:3].T, expected, atol=1e-4
    )


def test_a_lone_dot_keeps_the_samples_ploidy(tmp_path):
    study = read_vcf(
        tmp_path, ("G", "GT", ["1", "0/1"]), ("G", "GT:DS", [".:0.5", ".:0.5", "0:0", "0/0:0"])
    )
    assert list(study.genotypes["v1"][:2]) == [1, 0.5]


def test_filters_work_on_what_an_analysis_uses(tmp_path):
    read_vcf(
        tmp_path, ("G", "GT:DS", ["0/0:0", "0/0:0.45"]), *[("G", "GT", ["0/0", "0/1", "1/1"])] * 3
    )
    text = (tmp_path / "a.vcf").read_text().replace("v2\tA\tG\t.\t.", "v2\tA\tG\t.\tLowQual")
    (tmp_path / "a.vcf").write_text(text.replace("v3\tA\tG\t.\t.", "v3\tA\tG\t.\tPASS"))
    study, options = cq.Study(tmp_path / "a.vcf", GENES), {"adjust_for_sex": False}
    assert cq.network(study, **options).dropped.to_numpy().tolist() == [
        ["snp", "v2", "failed FILTER"]
    ]
    assert "v0" in list(cq.mediate(study, "E1", **options).profile["snp"])
    assert ["snp", "v0", "monomorphic"] in cq.npars(
        study, "E1", **options
    ).dropped.to_numpy().tolist()


def by_chromosome(folder, forms):
    calls, paths = FRAMES["genotypes"] * 1.0, []
    for (chromosome, markers), form in zip(
        FRAMES["markers"].groupby("chromosome"), forms, strict=True
    ):
        (place := folder / f"chr{chromosome}").mkdir()
        own = calls[markers.index].sample(frac=1, random_state=chromosome)
        paths.append(write(own, place, form))
    return paths


def test_one_file_a_chromosome_reads_as_one(command, tmp_path):
    others = {"phenotypes": SIMULATED.phenotypes, **FRAMES}
    paths = by_chromosome(tmp_path, ["bed", "vcf.gz", "pgen", "vcf"])
    whole = cq.mediate(cq.Study(**others))
    for given in (paths, tmp_path / "chr*" / "study.*"):
        study = cq.Study(**others | {"genotypes": given})
        pd.testing.assert_frame_equal(study.genotypes, cq.Study(**others).genotypes)
        assert study.inputs["genotypes"]["name"] == "study.bed and 3 more"
    pd.testing.assert_frame_equal(cq.mediate(study).mediators, whole.mediators)

    write(FRAMES["genotypes"].iloc[1:, -300:] * 1.0, tmp_path / "chr4", "vcf")
    assert cq.Study(paths, FRAMES["expression"]).dropped["id"].tolist() == ["S001"]
    for given, message in (
        (paths[:1] * 2, "from an earlier file"),
        (tmp_path / "x*.vcf", "No file"),
    ):
        with pytest.raises(cq.InputError, match=message):
            cq.Study(given, FRAMES["expression"])
    FRAMES["expression"].iloc[:, :3].to_csv(tmp_path / "e.csv")
    files = ["--genotypes", paths[0], "--genotypes", paths[1], "--expression", tmp_path / "e.csv"]
    assert "600 SNPs" in command("network", *files, "-o", tmp_path / "out").stdout


@pytest.fixture(scope="module")
def outbred(data):
    folder = data / "formats" / "qtl2"
    with zipfile.ZipFile(folder / "DOex.zip") as archive:
        sex = pd.read_csv(archive.open("DOex_covar.csv"), index_col=0)[["Sex"]]
    cross = folder / "DOex.zip"
    return cq.Study(
        folder / "DOex_alleleprobs.rds", noise_for(sex.index), cross, sex, markers=cross
    )


@pytest.mark.parametrize(("kinship", "lod"), [(False, 9.655), (True, 10.961), (None, 9.031)])
def test_the_outbred_peak_is_that_of_qtl2(kinship, lod, outbred):
    loci = cq.mediate(outbred, transform="none", kinship=kinship).loci
    locus = loci.iloc[0]
    assert kinship is not None or len(loci) == 1  # relatives alone raise the other peaks
    assert (locus["chromosome"], round(locus["position"] / 1e6, 1)) == ("2", 96.8)
    assert locus["lod"] == pytest.approx(lod, abs=0.01)


def test_founders_are_refused_where_snps_are_needed(outbred, data):
    for analysis in (cq.npars, cq.network):
        with pytest.raises(cq.InputError, match=r"Use cq\.mediate"):
            analysis(outbred)
    with pytest.raises(cq.InputError, match="calc_genoprob"):
        cq.Study(data / "formats" / "qtl2" / "DOex.zip", outbred.expression)


def founder_study(seed, kind):
    random = np.random.default_rng(seed)
    counts = np.eye(8)[random.integers(8, size=(2, 250, 5))].sum(axis=0).transpose(0, 2, 1)
    pattern, other = (counts[:, :, 2] @ random.permutation([1, 1, 1, 0, 0, 0, 0, 0]) for _ in "ab")
    genes = random.normal(size=(250, 40))
    genes[:, 0] += 1.5 * pattern
    signal = {"mediated": 0.5 * genes[:, 0], "shared": 0.75 * pattern, "linked": 0.75 * other}[kind]
    expression, trait = (
        labelled(genes, "E"),
        labelled((signal + random.normal(size=250))[:, None], "D"),
    )
    markers = pd.DataFrame({"chr": range(1, 6), "Mb": 50}, [f"m{i}" for i in range(5)])
    places = pd.DataFrame({"chr": np.arange(2, 42) % 5 + 1, "Mb": 50}, expression.columns)
    return cq.Study(
        cq.Haplotypes(counts, expression.index, markers=markers), expression, trait, genes=places
    )


def test_a_founder_pattern_alone_makes_no_mediator():
    def calls(kind):
        return sum(
            called(cq.mediate(founder_study(seed, kind), permutations=99)) == ["E1"]
            for seed in range(15)
        )

    assert calls("mediated") >= 12 and calls("shared") <= 1 and calls("linked") <= 1


def test_founder_effects_equal_least_squares_and_are_drawn(tmp_path):
    study = founder_study(0, "mediated")
    result = cq.mediate(study, output=tmp_path)
    assert_saved(tmp_path, result)
    own = result.tables["founder_effects"].query("gene == ''")
    expected = np.linalg.lstsq(study.genotypes["m2"], study.phenotypes["D1"], rcond=None)[0]
    np.testing.assert_allclose(own["effect"], expected - expected.mean(), atol=1e-6)
    np.testing.assert_allclose(
        result.plot("founders").axes[0].lines[0].get_ydata().astype(float), own["effect"]
    )
    result.report(tmp_path / "report.html")
    result.plot("network")


@pytest.mark.parametrize("markers", [["qtl"], pd.DataFrame({"chr": 13, "Mb": 119.4}, ["qtl"])])
def test_nnt_mediates_tmem68_by_its_founders(markers, data):
    snps = from_folder(data / "mouse_do_tmem68", "phenotypes", "covariates", "genes")
    founders = cq.Haplotypes(
        snps.genotypes.to_numpy()[:, :, None] / 2, snps.samples, markers=markers
    )
    genes = data / "mouse_do_tmem68" / "genes.csv.gz"
    study = cq.Study(founders, snps.expression, snps.phenotypes, snps.covariates, genes=genes)
    assert called(cq.mediate(study)) == ["ENSMUSP00000096753"]


@pytest.mark.parametrize(
    ("shape", "samples", "message"),
    [
        ((12, 4), 12, "its shape is"),
        ((12, 4, 2), 11, "11 sample IDs"),
        ((12, 3, 2), 12, "add up to 0.75"),
    ],
)
def test_bad_haplotypes_name_their_cause(shape, samples, message):
    with pytest.raises(cq.InputError, match=message):
        cq.Haplotypes(np.full(shape, 0.25), range(samples))


def test_the_iron_cross_brings_its_maps_covariates_and_sex(data, tmp_path):
    archive, genes = (
        data / "formats" / "qtl2" / "iron.zip",
        noise_for(pd.Index(range(1, 285), name="id")),
    )
    study = cq.Study(archive, genes)
    assert list(study.genotypes.loc["1"][:3]) == [2, 1, 1] and np.isnan(
        study.genotypes.loc["2", "D1Mit18"]
    )
    assert study.markers.loc["D1Mit18", ["position", "counted_allele"]].tolist() == [
        52_418_656,
        "B",
    ]
    assert (
        list(study.covariates) == ["sex", "cross_direction"]
        and study.phenotypes.loc["1", "liver"] == 61.92
    )
    assert "16" in list(cq.mediate(study, "liver").loci["chromosome"])

    shutil.unpack_archive(archive, tmp_path)
    in_cm = pd.DataFrame({"chr": 1, "cM": 20.5}, genes.columns)
    unpacked = cq.Study(tmp_path / "iron.yaml", genes, genes=in_cm)
    pd.testing.assert_frame_equal(unpacked.genotypes, study.genotypes)
    assert unpacked.markers.loc["D1Mit18", ["position", "unit"]].tolist() == [27.3, "cM"]


def test_a_json_cross_of_inbred_lines_in_several_transposed_files(tmp_path):
    lines = 2.0 * (CALLS > 0).mask(CALLS == 1)
    for number, part in enumerate((lines.iloc[:, :3], lines.iloc[:, 3:])):
        text = spelled(part.astype(float), "N-Y", "U").T.to_csv(sep=";")
        (tmp_path / f"g{number}.csv").write_text(f"# a remark\n{text}")
    control = {
        "crosstype": "riself",
        "geno": ["g0.csv", "g1.csv"],
        "geno_transposed": True,
        "sep": ";",
    }
    control |= {"genotypes": {"N": 1, "Y": 2}, "na.strings": ["U"]}
    (tmp_path / "a.json").write_text(json.dumps(control))
    np.testing.assert_array_equal(
        cq.Study(tmp_path / "a.json", GENES).genotypes, lines.astype(float)
    )
    saved = (tmp_path / "g0.csv").read_text().replace(";", " , ").replace("\n", ",\r\n,,\r\n")
    (tmp_path / "g0.csv").write_text(f"Lines of 2020\n{saved}")
    study = cq.Study(tmp_path / "a.json", GENES)
    np.testing.assert_array_equal(study.genotypes, lines.astype(float))
    assert "Lines of 2020" in study.account()
    (tmp_path / "a.json").write_text(json.dumps(control | {"na.strings": ["-"]}))
    with pytest.raises(cq.InputError, match="'U', which its control file does not define"):
        cq.Study(tmp_path / "a.json", GENES)


def test_pairs_are_cis_or_trans_across_units():
    markers = FRAMES["markers"].assign(cM=lambda table: table["bp"] / 6e4)
    for known in (markers.drop(columns="bp"), markers):
        study = cq.Study(**FRAMES | {"markers": known}, phenotypes=SIMULATED.phenotypes)
        assert set(cq.scan(study).query("gene == 'E25' and chromosome == '1'")["cis_trans"]) == {
            "cis"
        }
        assert set(cq.scan(study).query("gene == 'E25' and chromosome == '3'")["cis_trans"]) <= {
            "trans"
        }
        eqtls = cq.network(study, genes=study.gene_ids[:50]).edges.query("kind == 'eqtl'")
        assert (eqtls["cis_trans"] == "cis").mean() > 0.8


def test_in_the_mouse_cross_most_eqtls_are_cis(data):
    study = from_folder(data / "mouse_bxh_liver", "markers", "genes")
    genes = study.genes.index[study.genes["position"].notna()][:400]
    strong = cq.network(study, genes=genes).edges.query("kind == 'eqtl' and gain > 15")
    assert (strong["cis_trans"] == "cis").mean() > 0.8
