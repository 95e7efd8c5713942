"""A declared cross hands on its kind, sexes, directions, dominant calls and genetic map."""

import json

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.genotype_files import write

CALLS, GENES = (
    labelled(np.random.default_rng(0).integers(0, 3, (24, 3)) * 1.0, name) for name in "LE"
)
MALE, REVERSE = np.arange(24) % 2 == 1, np.arange(24) % 4 > 1
COVARIATES = pd.DataFrame(
    {"s": MALE + 1, "way": np.where(REVERSE, "ba", "ab"), "coat": list("bgw") * 8}, CALLS.index
)
FROM_COVARIATES = {"covar": "way", "ab": 0, "ba": 1}


def qtl2_cross(folder, **control):
    codes = (CALLS + 1).astype(int)
    codes.iloc[2, 0], codes.iloc[5, 1] = 4, 5
    tables = {
        "geno": codes[::-1],
        "covar": COVARIATES,
        "gmap": pd.DataFrame({"chr": "X", "pos": [0, 7.5, 20]}, CALLS.columns),
        "pheno": GENES.set_axis(["y", "age", "z"], axis=1),
    }
    others = {"info": pd.DataFrame({"way": REVERSE * 1}, CALLS.index), "words": COVARIATES[["way"]]}
    others["ail"] = others["info"].assign(generations=8).iloc[:, ::-1]
    for name, table in (tables | others).items():
        table.to_csv(folder / f"{name}.csv")
    usual = {"crosstype": "f2", "sex": {"covar": "s", "1": "female", "2": "male"}}
    usual |= {name: f"{name}.csv" for name in tables}
    (folder / "a.json").write_text(json.dumps(usual | control))
    return folder / "a.json"


def partial_calls(study):
    own = study.cross.partial
    return list(zip(own.markers, study.samples[own.samples], own.excluded, strict=True))


@pytest.mark.parametrize(
    "info",
    ["info.csv", {"file": "info.csv"}, {"file": "words.csv", "ab": 0, "ba": 1}, FROM_COVARIATES],
)
def test_cross_info_in_each_form(info, tmp_path):
    study = cq.Study(qtl2_cross(tmp_path, cross_info=info), GENES)
    order = CALLS.index.get_indexer(study.samples)
    np.testing.assert_array_equal(study.cross.male, MALE[order])
    np.testing.assert_array_equal(study.cross.reverse, REVERSE[order])
    np.testing.assert_array_equal(study.stated_sex["pgm"] == "1", (REVERSE & ~MALE)[order])
    assert partial_calls(study) == [(0, CALLS.index[2], 2), (1, CALLS.index[5], 0)]


def test_an_advanced_intercross_lists_its_generations_first(tmp_path):
    study = cq.Study(qtl2_cross(tmp_path, crosstype="ail", cross_info="ail.csv"), GENES)
    assert set(study.cross.generations) == {8} and study.cross.reverse.sum() == 12


@pytest.mark.parametrize(
    ("info", "message"), [({"covar": "way", "ab": 0}, "'ba', which"), ({"covar": "w"}, "lacks")]
)
def test_cross_info_that_cannot_be_read_is_refused(info, message, tmp_path):
    with pytest.raises(cq.InputError, match=message):
        cq.Study(qtl2_cross(tmp_path, cross_info=info), GENES)


def test_other_covariates_are_used_only_if_asked_for(tmp_path):
    path = qtl2_cross(tmp_path, cross_info=FROM_COVARIATES)
    study = cq.Study(path, GENES)
    assert study.covariates.empty and "not adjust for the cross's 'coat';" in study.account()
    assert list(cq.Study(path, GENES, covariates=path).covariates) == ["s", "way", "coat"]
    study = cq.Study(path, GENES, covariate_columns=["coat", "age"])
    assert list(study.covariates) == ["coat", "age"] and "not adjust" not in study.account()


def test_a_csv_cross_keeps_its_dominant_calls(tmp_path):
    letters = CALLS.map(lambda call: "AHB"[int(call)])
    letters.iloc[2, 0], letters.iloc[5, 1] = "D", "C"
    traits = pd.DataFrame({"sex": np.where(MALE, "M", "F"), "pgm": REVERSE * 1}, CALLS.index)
    header, rows = traits.join(letters).rename_axis("id").to_csv().split("\n", 1)
    (tmp_path / "a.csv").write_text(f"{header}\n,,,1,1,X\n,,,0,7.5,20\n{rows}")
    study = cq.Study(tmp_path / "a.csv", GENES)
    assert study.cross.kind is None and list(study.centimorgans) == [0, 7.5, 20]
    np.testing.assert_array_equal([study.cross.male, study.cross.reverse], [MALE, REVERSE])
    assert partial_calls(study) == [(0, CALLS.index[2], 2), (1, CALLS.index[5], 0)]


def test_genenetwork_declares_its_kind(tmp_path):
    table = CALLS.T.map(lambda call: "BHD"[int(call)]).rename_axis("Locus").reset_index()
    table = table.assign(Chr=1, cM=[0, 7.5, 20], Mb=[3, 9, 30])
    text = table[["Chr", "Locus", "cM", "Mb", *CALLS.index]].to_csv(sep="\t", index=False)
    (tmp_path / "a.geno").write_text(f"@type:intercross\n{text}")
    study = cq.Study(tmp_path / "a.geno", GENES)
    assert study.cross.kind == "f2" and list(study.centimorgans) == [0, 7.5, 20]


def test_centimorgans_are_kept_beside_base_pairs(tmp_path):
    markers = pd.DataFrame({"chr": "X", "bp": [10, 20, 30]}, CALLS.columns)
    plain = cq.Study(write(CALLS, tmp_path, "bed"), GENES)
    assert plain.cross is None and np.isnan(plain.centimorgans).all()
    write(CALLS, tmp_path, "pgen")
    rows = markers.assign(id=markers.index, cM=[0, 7.5, 20], REF="A", ALT="G")
    bim, pvar = (["chr", "id", "cM", "bp", "ALT", "REF"], ["chr", "bp", "id", "REF", "ALT", "cM"])
    rows[bim].to_csv(tmp_path / "study.bim", sep="\t", index=False, header=False)
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "CM"]
    rows[pvar].to_csv(tmp_path / "study.pvar", sep="\t", index=False, header=header)
    for study in (
        cq.Study(qtl2_cross(tmp_path), GENES, markers=markers),
        cq.Study(CALLS, GENES, markers=rows[["chr", "bp", "cM"]]),
        cq.Study(tmp_path / "study.bed", GENES),
        cq.Study(tmp_path / "study.pgen", GENES),
    ):
        assert list(study.centimorgans) == [0, 7.5, 20]
        assert list(study.markers["position"]) == [10, 20, 30]
