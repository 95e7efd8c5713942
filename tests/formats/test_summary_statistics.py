"""A GWAS as programs and people save it gives the same z-scores, or a message with the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import causeqtl as cq
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries import streaming
from causeqtl.formats.summaries.statistics import SummaryFile
from causeqtl.mapping.gwas.matching import match
from support.gwas_files import LAYOUTS, as_written, made_up, study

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


@pytest.mark.parametrize("program", LAYOUTS)
def test_each_programs_layout_gives_the_z_of_the_counted_allele(saved, program):
    table = matched(saved(as_written(GWAS, program), "gwas.gz")).table
    np.testing.assert_allclose(table["z"], Z, 1e-6, 1e-8)
    np.testing.assert_allclose(table["frequency"], GWAS["effect_allele_frequency"], 1e-6)


SAVED = {
    "semicolons and decimal commas": GWAS.to_csv(sep=";", decimal=",", index=False),
    "R's write.table": " ".join(GWAS) + "\n" + GWAS.to_csv(sep=" ", header=False, quoting=2),
    "aligned": GWAS.to_string(index=False, float_format="{:.12g}".format),
    "a title and empty rows": "Height, 2021\n\n" + TEXT.replace("\n", "\n\n" + "\t" * 9 + "\n", 3),
    "Windows": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode(),
    "UTF-16": TEXT.encode("utf-16"),
    "upper case and chr": TEXT.upper().replace("\n5", "\nchr5").replace("RS", "rs"),
    "joined files": TEXT + TEXT,
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_users_save_it_gives_the_clean_result(saved, way, monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_CHARACTERS", 3000)
    np.testing.assert_allclose(matched(saved(SAVED[way])).table["z"], Z)


def test_frames_workbooks_and_stated_roles(tmp_path):
    GWAS.to_excel(tmp_path / "gwas.xlsx", index=False)
    unnamed = GWAS.rename(columns={"effect_allele": "A2", "other_allele": "A1"})
    with pytest.raises(cq.InputError, match=r"which allele the effects are of.*roles="):
        matched(unnamed)
    stated = cq.Table(unnamed, roles={"effect_allele": "A2", "other_allele": "A1"})
    for given in (GWAS.set_index("rsid").iloc[:, 2:], tmp_path / "gwas.xlsx", stated):
        np.testing.assert_allclose(matched(given).table["z"], Z)


def test_p_values_that_underflow_and_effects_that_are_rounded(saved):
    text = "rsid ea oa beta p\nrs0 A G -0.2 2.5e-400\nrs1 C T 0.1 0\nrs2 G A 0.1 1e-20\n"
    found = matched(saved(text))
    logs = norm.logsf(np.abs(found.table["z"])) + np.log(2)
    np.testing.assert_allclose(logs, [np.log(2.5) - 400 * np.log(10), np.log(1e-20)])
    assert found.table["z"][0] < 0 and found.left_out == {"without a result": 1}
    coarse = pd.DataFrame({"rsid": ["rs0"], "ea": "A", "oa": "G", "b": 0.031, "se": 0.0024})
    assert matched(coarse.assign(p=2 * norm.sf(13.1))).table["z"][0] == pytest.approx(13.1)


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
        (lambda g: g.assign(beta="high"), "'beta' has the text 'high'"),
        (lambda g: g.drop(columns=["standard_error", "p_value"]), "standard_error, or their p"),
    ],
)
def test_a_fault_is_refused_with_its_cause(change, message):
    with pytest.raises(cq.InputError, match=message):
        matched(change(GWAS))


def test_the_remedies_work():
    for changed, roles in (
        ({"base_pair_location": 5}, "position="),
        ({"beta": np.exp(GWAS["beta"])}, "odds_ratio=beta"),
        ({"p_value": -np.log10(GWAS["p_value"])}, "log10_p=p_value"),
    ):
        np.testing.assert_allclose(
            matched(cq.Table(GWAS.assign(**changed), roles=roles)).table["z"], Z
        )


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
        ("polyfun_chr22.bolt.gz", 2608, "G", 2.553),
        ("sle_bentham2015_three_loci.tsv.gz", 1990, "T", 3.380),
        ("toy.regenie", 1000, "1", 0.337),
        ("toy_gwas_ssf.tsv", 5, "A", -2.061),
        ("toy_saige.txt", 32, "C", -0.084),
        ("ukb_height_chr22.fastGWA.gz", 15935, "A", -0.806),
    ],
)
def test_real_files_load_unedited(data, name, rows, allele, z):
    (batch,) = file = SummaryFile(Source("gwas", data / "gwas" / name, "GWAS"), None)
    assert (file.rows, batch.effect_alleles[0].as_py()) == (rows, allele)
    assert batch.z[0] == pytest.approx(z, abs=1e-3) and np.isfinite(batch.z).all()
