import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.genotype_files import spelled, vcf_text, write
from support.studies import tangled

FORMS = ["bed", "raw", "pgen", "vcf", "vcf.gz", "vcf.bgz", "bcf"]
FRAMES = tangled(3, missing=0.05)
CALLS = FRAMES["genotypes"]


def study_with(genotypes):
    return cq.Study(**FRAMES | {"genotypes": genotypes})


def assert_calls(study, expected=CALLS):
    np.testing.assert_array_equal(study.genotypes, expected)
    assert list(study.snps) == list(expected.columns)


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_triplets_and_effects(form, tmp_path):
    plain, study = study_with(CALLS), study_with(write(CALLS.iloc[::-1], tmp_path, form))
    for analyse in (cq.scan, lambda study: cq.network(study, "ial").edges):
        expected = analyse(plain)
        assert len(expected) > 3
        pd.testing.assert_frame_equal(analyse(study)[expected.columns], expected, check_exact=True)
    assert study.loci.read(np.arange(3)).itemsize == 1
    assert_calls(pickle.loads(pickle.dumps(study)))

    first = cq.scan(study).iloc[0]
    assert first["counted_allele"] == "G"
    assert first["frequency"] == pytest.approx(
        CALLS[first["snp"]][FRAMES["phenotypes"].D.notna()].mean() / 2
    )
    if form != "raw":
        place = "1", 1000 * int(first["snp"][1:]), "A"
        assert tuple(first[["chromosome", "position", "other_allele"]]) == place


@pytest.mark.parametrize("name", ["study", "study.bim", "study.fam"])
def test_plink_files_by_prefix_or_any_member(name, tmp_path):
    write(CALLS, tmp_path, "bed")
    assert_calls(study_with(tmp_path / name))


@pytest.mark.parametrize(
    ("words", "missing"),
    [
        (["AA", "AB", "BB"], "NC"),
        (["A", "H", "B"], "-"),
        (["a", "h", "b"], "D"),
        (["B", "H", "D"], "U"),
        (["A/A", "G/A", "G/G"], "N/N"),
        (["CC", "CT", "TT"], "00"),
        (["CC", "CT", "TT"], "C-"),
        (["A", "R", "G"], "N"),
        (["0/0", "0|1", "1/1"], "./1"),
        (["AA", "Aa", "aa"], ""),
        (["BB", "CB", "CC"], "not CC"),
        (["NN", "SN", "SS"], "--"),
        (["B6", "H", "D2"], "U"),
        (["BY", "het", "RM"], ""),
        (["C", "H", "S"], "N"),
    ],
)
def test_letters(words, missing, tmp_path):
    table = spelled(CALLS, words, missing)
    table.T.to_csv(tmp_path / "letters.csv")
    for given in (table, tmp_path / "letters.csv"):
        assert_calls(study_with(given))


def test_each_snp_has_its_own_nucleotides_and_three_are_too_many():
    table = spelled(CALLS, ["AA", "AG", "GG"], "NN")
    table["L2"] = spelled(CALLS, ["CC", "TC", "TT"], "NN")["L2"]
    table.loc["S01", "L1"] = "AT"
    study = study_with(table)
    assert_calls(study, CALLS.drop(columns="L1"))
    assert list(study.markers["counted_allele"][:2]) == ["T", "G"]
    assert study.dropped.to_numpy().tolist() == [["snp", "L1", "more than two alleles"]]


@pytest.mark.parametrize(
    ("words", "missing", "message"),
    [
        (["A", "H", "H"], "N", "not clear"),
        (["AA", "mixed", "BB"], "", "'mixed'"),
        (["A", "H", "B"], 2, "mixes"),
    ],
)
def test_unclear_letters_are_refused(words, missing, message):
    with pytest.raises(cq.InputError, match=message):
        study_with(spelled(CALLS, words, missing))


def test_vcf_rules(tmp_path):
    def cells(*first, rest="0/1"):
        return [*first, *[rest] * (len(CALLS) - len(first))]

    records = [
        ("X", 1, "half", "A", "G", "GT", cells("./1", "0/.", ".", "1", "0")),
        ("X", 2, "haploid", "A", "G", "GT", cells("0", ".", rest="1")),
        ("X", 3, "both", "A", "G", "GT:DS", cells("1/1:0.25", "./.:1", rest="0/0:1")),
        ("X", 4, "dosage", "A", "G", "DS", cells("0.25", ".", "1.5", "1.75", rest="1")),
        ("X", 5, "uncalled", "A", "G", "GT:DS", cells("./.:0.25", rest="./.:1")),
        ("X", 6, "three", "A", "G,T", "GT", cells("2/2")),
        ("X", 7, "triploid", "A", "G", "GT", cells("0/1/1")),
        ("chr1", 8, ".", "A", "G", "GT", cells()),
        ("X", 9, "split", "A", "G", "GT", cells()),
        ("X", 9, "split", "A", "T", "GT", cells()),
        ("X", 9, "split", "A", "T", "GT", cells()),
    ]
    (tmp_path / "a.vcf").write_text(vcf_text(CALLS.index, records))
    study, nan = study_with(tmp_path / "a.vcf"), np.nan
    expected = {
        "half": [nan, nan, nan, 2, 0],
        "haploid": [0, nan, 2, 2, 2],
        "both": [0.25, 1, 1, 1, 1],
        "dosage": [0.25, nan, 1.5, 1.75, 1],
        "uncalled": [0.25, 1, 1, 1, 1],
        "three:A:G": [0, 1, 1, 1, 1],
        "three:A:T": [2, 0, 0, 0, 0],
        **{name: [1] * 5 for name in ("1:8:A:G", "split:A:G", "split:A:T")},
    }
    np.testing.assert_equal(study.genotypes[:5].to_dict("list"), expected)
    assert list(study.dropped["id"]) == ["triploid", "split:A:T"]
    hard = study.loci.calls(np.array([3, 2]), np.arange(5))
    assert hard.tolist() == [[0, 3, 3, 2, 1], [2, 3, 0, 0, 0]]


def test_a_vcf_edited_by_hand(tmp_path):
    path = write(CALLS, tmp_path, "vcf")
    text = path.read_text()
    path.write_text(text + "\n\n", newline="\r\n")
    assert_calls(study_with(path))
    for edited, message in (
        (text.replace("\nchr1\t3000", "\n\nchr1\t3000"), "line 9 is empty"),
        (text.replace("\t", " "), "a tab for each column"),
        ("\ufeff" + text, "##fileformat"),
    ):
        path.write_text(edited, encoding="utf-8")
        with pytest.raises(cq.InputError, match=message):
            study_with(path)


@pytest.mark.parametrize(("form", "cell"), [("GT", "0/2"), ("DS", "2.5")])
def test_impossible_vcf_calls_are_refused(form, cell, tmp_path):
    record = ("X", 77, "a", "A", "G", form, [cell] * len(CALLS))
    (tmp_path / "a.vcf").write_text(vcf_text(CALLS.index, [record]))
    with pytest.raises(cq.InputError, match="X:77"):
        study_with(tmp_path / "a.vcf")


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.93, 0.999])
@pytest.mark.parametrize("suffix", ["bed", "bim", "fam", "pgen", "pvar", "psam", *FORMS[3:]])
def test_a_truncated_file_is_refused_or_whole(suffix, share, tmp_path):
    form = {"bim": "bed", "fam": "bed", "pvar": "pgen", "psam": "pgen"}.get(suffix, suffix)
    path, cut = write(CALLS, tmp_path, form), tmp_path / f"study.{suffix}"
    data = cut.read_bytes()
    cut.write_bytes(data[: int(len(data) * share)])
    if share == 0.999 and suffix != form:  # only the last line break is lost
        assert_calls(study_with(path))
        return
    with pytest.raises(cq.InputError, match="study"):
        study_with(path)


def test_a_missing_companion_and_a_changed_file(tmp_path):
    path = write(CALLS, tmp_path, "bed")
    study = study_with(path)
    write(CALLS.iloc[:, :5], tmp_path, "bed")
    with pytest.raises(cq.InputError, match="has changed"):
        cq.scan(study)
    path.with_suffix(".fam").unlink()
    with pytest.raises(cq.InputError, match=r"needs study\.fam"):
        study_with(path)


def test_a_missing_library_gets_the_install_command(tmp_path, monkeypatch):
    path = write(CALLS, tmp_path, "vcf")
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    with pytest.raises(cq.InputError, match="pip install cyvcf2"):
        study_with(path)


@pytest.mark.parametrize("with_map", [True, False])
def test_a_cross_gives_genotypes_map_and_traits(with_map, tmp_path):
    letters = spelled(CALLS, "AHB", "-")
    traits = FRAMES["phenotypes"].join(FRAMES["expression"]).assign(sex="m", id=CALLS.index)
    count = CALLS.shape[1]
    top = pd.DataFrame(
        [["1"] * 9 + ["X"] * 5, np.arange(count) * 2.5][: 1 + with_map], columns=CALLS.columns
    )
    table = pd.concat([top, traits.join(letters)])[[*traits, *letters]]
    table.to_csv(tmp_path / "cross.csv", index=False)
    study = cq.Study(tmp_path / "cross.csv", tmp_path / "cross.csv")
    assert_calls(study)
    expected = cq.scan(study_with(CALLS))
    pd.testing.assert_frame_equal(cq.scan(study, "D")[expected.columns], expected)
    assert study.markers.loc["L14", "chromosome"] == "X"
    if with_map:
        assert tuple(study.markers.loc["L2", ["position", "unit"]]) == (2.5, "cM")


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_files_written_by_plink2(tmp_path):
    dosages = CALLS.where(CALLS != 1, 1.25)
    cells = dosages.astype(str).where(dosages.notna(), ".")
    imputed = [("X", i + 1, s, "A", "G", "DS", cells[s]) for i, s in enumerate(CALLS)]
    cells = spelled(CALLS, ["0/0", "0/1", "1/1"], "./.")
    called = [("X", i + 2, s, "A", "G", "GT", cells[s]) for i, s in enumerate(CALLS)]
    called.insert(0, ("X", 1, "three", "A", "G,T", "GT", ["1/2"] * len(CALLS)))
    split = pd.DataFrame(1.0, CALLS.index, ["three:A:G", "three:A:T"]).join(CALLS)
    for records, flags, expected in ((imputed, ["dosage=DS"], dosages), (called, [], split)):
        text = vcf_text(CALLS.index, records).replace("\nX\t", "\nchr1\t")
        (tmp_path / "in.vcf").write_text(text)
        line = ["plink2", "--vcf", "in.vcf", *flags, "--make-pgen", "vzs", "--out", "out"]
        subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)
        assert_calls(study_with(tmp_path / "out"), expected)
