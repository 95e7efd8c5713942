"""A GWAS as programs and people save it gives the same z-scores, or a message with the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import causeqtl as cq
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries import layouts, streaming
from causeqtl.formats.summaries.statistics import SummaryFile
from causeqtl.mapping.gwas.matching import match
from support.gwas_files import made_up, study
from support.gwas_layouts import PROGRAMS, WITHOUT_FREQUENCIES, as_written

GWAS = made_up()[1]
Z = (GWAS["beta"] / GWAS["standard_error"]).to_numpy()
TEXT = GWAS.to_csv(sep="\t", index=False)


def matched(given):
    return match(SummaryFile(Source("gwas", given, "GWAS"), None), study())


@pytest.fixture
def saved(tmp_path):
    def save(text, name="gwas.txt"):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_programs_layout_gives_the_z_of_the_counted_allele(saved, program):
    path = saved(as_written(GWAS, program, rounded=False), "gwas.gz")
    table = matched(cq.Table(path, strand="forward")).table
    np.testing.assert_allclose(table["z"], Z, 1e-6, 1e-8)
    frequencies = np.nan if program in WITHOUT_FREQUENCIES else GWAS["effect_allele_frequency"]
    np.testing.assert_allclose(table["frequency"], frequencies, 1e-6)
    assert SummaryFile(Source("gwas", path), None).layout == PROGRAMS[program].layout


def test_every_layout_is_written():
    headers = [program.header.split() for program in PROGRAMS.values()]
    fitted = [layouts.layout_of(header) for header in headers]
    assert [layout.name for layout in layouts.LAYOUTS if layout not in fitted] == []


def findings(gwas):
    """Gives the loci, and the z-score of every variant."""
    table = cq.Table(gwas, strand="forward")
    return cq.mediate(study(), gwas=table, threads=1).loci, matched(table).table["z"]


@pytest.fixture(scope="module")
def of_a_large_study():
    """A GWAS whose errors, near 0.003, suffer from rounding, and whose alleles are in any order."""
    gwas = GWAS.assign(beta=GWAS["beta"] / 3, standard_error=GWAS["standard_error"] / 3)
    swapped = gwas.assign(
        effect_allele=gwas["other_allele"],
        other_allele=gwas["effect_allele"],
        beta=-gwas["beta"],
        effect_allele_frequency=1 - gwas["effect_allele_frequency"],
    )
    is_swapped = np.random.default_rng(0).random(len(gwas)) < 0.5
    gwas = pd.concat([gwas[~is_swapped], swapped[is_swapped]])
    return gwas, findings(gwas)


@pytest.mark.parametrize(
    "program", [name for name in PROGRAMS if "Pan-UKB" not in name] + ["Pan-UKB, EUR"]
)
def test_each_programs_rounding_gives_the_same_loci_leads_and_signs(
    saved, of_a_large_study, program
):
    gwas, (expected_loci, expected_z) = of_a_large_study
    loci, z = findings(saved(as_written(gwas, program)))
    assert list(loci["snp"]) == list(expected_loci["snp"]) == ["rs91", "rs10"]
    np.testing.assert_allclose(loci["lod"], expected_loci["lod"], 2e-3)
    is_clear = np.abs(expected_z) > 1
    np.testing.assert_allclose(z[is_clear], expected_z[is_clear], atol=0.03)
    np.testing.assert_allclose(z, expected_z, atol=0.25)  # an effect may be rounded to 0


SAVED = {
    "semicolons and decimal commas": GWAS.to_csv(sep=";", decimal=",", index=False),
    "R's write.table": " ".join(GWAS) + "\n" + GWAS.to_csv(sep=" ", header=False, quoting=2),
    "aligned": GWAS.to_string(index=False, float_format="{:.12g}".format),
    "a title and empty rows": "Height, 2021\n\n" + TEXT.replace("\n", "\n\n" + "\t" * 9 + "\n", 3),
    "Windows": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode(),
    "UTF-16": TEXT.encode("utf-16"),
    "upper case and chr": TEXT.upper().replace("\n5", "\nchr5").replace("RS", "rs"),
    "thousands": GWAS.assign(
        base_pair_location=GWAS["base_pair_location"].map("{:,}".format)
    ).to_csv(index=False),
    "joined files": TEXT + TEXT,
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_users_save_it_gives_the_clean_result(saved, way, monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_CHARACTERS", 3000)
    np.testing.assert_allclose(matched(saved(SAVED[way])).table["z"], Z)


def test_frames_workbooks_and_stated_roles(tmp_path):
    GWAS.to_excel(tmp_path / "gwas.xlsx", index=False)
    unnamed = GWAS.rename(columns={"effect_allele": "A2", "other_allele": "A1"})
    with pytest.raises(cq.InputError, match=r"(?s)which allele the effects are of.*roles="):
        matched(unnamed)
    stated = cq.Table(unnamed, roles={"effect_allele": "A2", "other_allele": "A1"})
    for given in (GWAS.set_index("rsid").iloc[:, 2:], tmp_path / "gwas.xlsx", stated):
        np.testing.assert_allclose(matched(given).table["z"], Z)


def test_other_alleles_and_repeats_are_counted():
    third = GWAS[:1].assign(other_allele="C", beta=0.0, p_value=1.0)
    disputed, insertion = GWAS[1:2].assign(beta=-GWAS["beta"]), GWAS.index == 9
    gwas = GWAS.assign(effect_allele=GWAS["effect_allele"].mask(insertion, "D"))
    gwas["other_allele"] = GWAS["other_allele"].mask(insertion, "I")
    found = matched(pd.concat([third, disputed, GWAS[2:3], gwas]))
    np.testing.assert_allclose(found.table["z"], np.delete(Z, 1))
    assert list(found.left_out.values()) == [1, 2, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda g: g.assign(base_pair_location=g["base_pair_location"] + 7),
            "another genome build",
        ),
        (lambda g: g.assign(base_pair_location=g["base_pair_location"] - 1), "count from 0"),
        (
            lambda g: g.assign(base_pair_location=g["base_pair_location"] + 7, rsid="."),
            "too little.*build",
        ),
        (lambda g: g.assign(chromosome=1, rsid="."), "no variant where the study has any"),
        (lambda g: g.assign(effect_allele=1, other_allele=2), "alleles that are written"),
        (lambda g: g.assign(beta=np.exp(g["beta"])), "role odds_ratio"),
        (lambda g: g.assign(p_value=-np.log10(g["p_value"])), "role log10_p"),
        (lambda g: g.assign(test="DOM"), "no additive test, only 'DOM'"),
        (lambda g: g.assign(beta=np.nan), "no row that can be used: 120 without a result"),
        (lambda g: pd.concat([g, g.assign(beta=-g["beta"])]), "twice or more.*several traits"),
        (lambda g: g.assign(beta="high"), "'beta' has the text 'high'"),
        (lambda g: g.drop(columns=["standard_error", "p_value"]), "standard_error, or their p"),
    ],
)
def test_a_fault_is_refused_with_its_cause(change, message):
    with pytest.raises(cq.InputError, match=message):
        matched(change(GWAS))


def test_a_gwas_in_several_files_of_any_layouts(saved, tmp_path):
    first = saved(as_written(GWAS[:60], "regenie", rounded=False), "height_chr5.txt")
    second = saved(as_written(GWAS[60:], "fastGWA", rounded=False), "height_chr6.txt")
    saved("Finished", "height_chr6.log")
    for given in (str(tmp_path / "height_*"), [second, first]):
        np.testing.assert_allclose(matched(given).table["z"], Z)
        assert SummaryFile(Source("gwas", given), None).trait == "height"
    with pytest.raises(cq.InputError, match="No file of gwas matches"):
        matched(str(tmp_path / "weight*"))


@pytest.mark.parametrize(
    ("program", "passed", "failed"),
    [
        ("regenie", " NA\n", " TEST_FAIL\n"),
        ("PLINK 2", "\t.\n", "\tUNFINISHED\n"),
        ("the Neale lab", "false", "true"),
        ("Pan-UKB, EUR", "false", "true"),
        ("GWAS-SSF", "\t10\t", "\t15\t"),
        ("GWAS-VCF", "PASS", "LowInfo"),
    ],
)
def test_a_row_that_its_program_rejects_is_left_out_and_counted(saved, program, passed, failed):
    text = as_written(GWAS, program)
    clean = matched(saved(text))
    found = matched(saved(text.replace(passed, failed, 1)))
    np.testing.assert_array_equal(found.table["z"], clean.table["z"][1:])
    assert (found.left_out - clean.left_out).total() == 1


def test_an_unknown_layout_is_not_taken_for_metal():
    renamed = {"rsid": "MarkerName", "other_allele": "Allele1", "effect_allele": "Allele2"}
    columns = [*renamed.values(), "beta", "standard_error", "p_value"]
    with pytest.raises(cq.InputError, match="which allele the effects are of"):
        matched(GWAS.rename(columns=renamed)[columns])


def test_naming_one_populations_effects_chooses_all_its_columns(saved):
    text = as_written(GWAS, "Pan-UKB, AFR", rounded=False).replace("_OTH", "_EUR")
    found = matched(cq.Table(saved(text), roles={"beta": "beta_AFR"}))
    np.testing.assert_allclose(found.table["z"], Z)


def test_effects_are_log_odds_only_if_the_file_shows_cases(saved):
    def has_log_odds(program):
        file = SummaryFile(Source("gwas", saved(as_written(GWAS, program))), None)
        list(file)
        return file.has_log_odds

    assert all(map(has_log_odds, ["FinnGen", "daner", "SAIGE", "PLINK 2, logistic"]))
    assert not any(map(has_log_odds, ["GWAS-SSF", "the Neale lab", "GWAS-VCF"]))


def test_one_allele_is_matched_on_either_strand_but_not_to_an_indel_by_chance():
    one = GWAS.assign(other_allele="NA")
    one.loc[[0, 9], "effect_allele"] = ["T", "A"]  # at A/G, and at T/TGA
    found = matched(one)
    np.testing.assert_allclose(found.table["z"], np.delete(Z, 9))
    assert found.table["ambiguous"].sum() == 24


def test_a_truncated_file_and_a_gwas_given_as_phenotypes(saved):
    with pytest.raises(cq.InputError, match="may be truncated"):
        matched(saved(TEXT[:-50]))
    with pytest.raises(cq.InputError, match="give it to mediate as gwas="):
        cq.Study(**made_up()[0], phenotypes=saved(TEXT))


@pytest.mark.parametrize(
    ("name", "rows", "allele", "z"),
    [
        ("glucose_FUSION.txt.gz", 2293, "T", -0.539),
        ("gwasvcf_chr1.vcf.gz", 92, "C", -0.467),
        ("polyfun_chr22.bolt.gz", 2608, "G", 7.38818**0.5),
        ("sle_bentham2015_three_loci.tsv.gz", 1990, "T", 3.380),
        ("toy.regenie", 1000, "1", 0.337),
        ("toy_gwas_ssf.tsv", 5, "A", norm.ppf(0.1 / 2)),
        ("toy_saige.txt", 32, "C", -0.084),
        ("ukb_height_chr22.fastGWA.gz", 15935, "A", -0.806),
    ],
)
def test_real_files_load_unedited(data, name, rows, allele, z):
    (batch,) = file = SummaryFile(Source("gwas", data / "gwas" / name, "GWAS"), None)
    assert (file.rows, batch.effect_alleles[0].as_py()) == (rows, allele)
    assert batch.z[0] == pytest.approx(z, abs=1e-3) and np.isfinite(batch.z).all()
