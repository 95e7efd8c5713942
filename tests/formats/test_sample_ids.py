"""No table is matched to the wrong samples."""

import warnings

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.saved_files import (
    CALLS,
    COUNT,
    FRAMES,
    GENES,
    RANDOM,
    ROTATED,
    SAMPLES,
    TRAIT,
    study_of,
    text,
)
from support.studies import write_csvs

NUMBERS = RANDOM.permutation(COUNT) + 1
NUMBERED = {role: FRAMES[role].set_axis(pd.Index(NUMBERS, name="id")) for role in FRAMES}
SHEET = pd.DataFrame({"animal_no": NUMBERS, "y": TRAIT["y"].to_numpy()}).drop(index=4)


def test_row_numbers_are_never_matched_with_numbered_samples(tmp_path):
    anndata = pytest.importorskip("anndata")
    SHEET.to_parquet(tmp_path / "a.parquet")
    SHEET.set_axis(SHEET.index + 1).to_csv(tmp_path / "r.csv")
    SHEET.reset_index(names="No").to_csv(tmp_path / "counted.csv", index=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        unnamed = anndata.AnnData(np.ones((COUNT - 1, 1)), SHEET.reset_index(drop=True))
    for given in (SHEET, SHEET.sort_values("y"), *tmp_path.iterdir(), unnamed):
        with pytest.raises(cq.InputError, match=r"(row numbers|'No').*'animal_no'.*cq\.Table"):
            cq.Study(**NUMBERED | {"phenotypes": given})
        study = cq.Study(**NUMBERED | {"phenotypes": cq.Table(given, "animal_no", columns="y")})
        assert study.phenotypes["y"].dropna().to_dict() == dict(
            zip(SHEET["animal_no"].map(str), SHEET["y"], strict=True)
        )
    for role, given in (
        ("phenotypes", SHEET[["y"]]),
        ("expression", anndata.AnnData(GENES.to_numpy())),
    ):
        with pytest.raises(cq.InputError, match="row numbers"):
            cq.Study(**NUMBERED | {role: given})
    named = SHEET.rename(columns={"animal_no": "mouse"})
    assert len(cq.Study(**NUMBERED | {"phenotypes": named}).phenotypes.dropna()) == COUNT - 1


def test_a_cross_with_numbers_in_a_column_of_another_name(tmp_path):
    rows = [ROTATED[0], ["MouseNum", "", "", *NUMBERS], *ROTATED[2:]]
    (path := tmp_path / "cross.csv").write_text(text(zip(*rows, strict=True), ","))
    with pytest.raises(cq.InputError, match=r"MouseNum.*row numbers"):
        cq.Study(path, NUMBERED["expression"])
    study = cq.Study(path, NUMBERED["expression"], read="genotypes.id_column=MouseNum")
    np.testing.assert_array_equal(study.genotypes.loc[NUMBERS.astype(str)], CALLS)


def test_numbered_genes_are_not_taken_for_samples():
    values = pd.DataFrame(
        RANDOM.normal(size=(400, COUNT)), pd.RangeIndex(400, name="gene"), NUMBERS
    )
    assert len(cq.Study(NUMBERED["genotypes"], values).gene_ids) == 400
    for given in (values.add_prefix("X"), values[:COUNT]):
        with pytest.raises(cq.InputError, match=r"either way.*samples_in"):
            cq.Study(NUMBERED["genotypes"], given)
    study = cq.Study(NUMBERED["genotypes"], cq.Table(values[:COUNT], samples_in="columns"))
    assert study.expression.loc["5", "0"] == values.loc[0, 5]


def test_covariates_from_the_traits_sheet_and_a_map_of_ids(command, tmp_path):
    sheet, rna = TRAIT.assign(cage=np.arange(COUNT) % 2, age=0.5), [f"rna{i}" for i in range(COUNT)]
    pairs = pd.DataFrame({"rna": rna[::-1], "dna": SAMPLES})
    genes = GENES.set_axis(rna[::-1]).T
    study = cq.Study(CALLS, genes, sheet, covariate_columns="cage", sample_map=pairs)
    np.testing.assert_array_equal(study.expression, GENES)
    assert list(study.covariates) == ["cage"] and "translated 24" in study.account()

    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    files = write_csvs({"genotypes": CALLS, "expression": genes, "phenotypes": sheet}, tmp_path)
    options = ["--sample-map", tmp_path / "pairs.csv", "--covariate-columns", "cage"]
    options += ["--read", "phenotypes.columns=y", "-o", tmp_path / "out"]
    done = command("mediate", *files, *options)
    assert done.returncode == 0 and "cage as 2 categories" in done.stdout, done.stderr
    with pytest.raises(cq.InputError, match="two samples"):
        cq.Study(CALLS, genes, sample_map=pairs.assign(rna="rna0"))


def test_the_genotypes_may_have_their_ids_last(tmp_path):
    content = CALLS.assign(id=SAMPLES).to_csv(index=False)
    np.testing.assert_array_equal(
        study_of("genotypes", "g.csv", content, tmp_path).genotypes, CALLS
    )


def test_an_accent_matches_however_it_is_encoded(tmp_path):
    tables = {role: frame.rename("é{}".format) for role, frame in FRAMES.items()}
    (tmp_path / "y.csv").write_text(TRAIT.rename("e\u0301{}".format).to_csv(), "utf-8")
    assert len(cq.Study(**tables | {"phenotypes": tmp_path / "y.csv"}).samples) == COUNT
