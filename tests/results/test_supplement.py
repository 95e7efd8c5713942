"""The table of loci has what a supplement needs, and a workbook keeps its names as text."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.results import workbook
from support import gwas_files
from support.mice import MARKERS, PLACES, Mice, mediate

SYMBOLS = {"g0": "SEPT2", "g7": "=1+1", "g8": "1E5", "g9": "#N/A"}
MICE = Mice.bred(0)
EXPRESSION = MICE.layer(MICE.x + MICE.noise())
TRAIT = EXPRESSION["g0"] + MICE.noise()
GENES = PLACES.assign(symbol=pd.Series(SYMBOLS))
# Recombination is uneven, and the genes have only cM.
BOTH_MAPS = MARKERS.assign(bp=1e6 + 1e4 * MARKERS["cM"] ** 2)


@pytest.fixture(scope="module")
def result():
    return mediate(MICE.study(EXPRESSION, TRAIT, markers=BOTH_MAPS, genes=GENES), transform="none")


def test_a_locus_has_its_symbol_and_the_variance_that_regression_explains(result):
    (locus,) = result.loci.itertuples()
    assert (locus.best_gene, locus.best_symbol) == ("g0", "SEPT2")
    assert locus.variance_explained == pytest.approx(TRAIT.corr(MICE.x) ** 2, abs=0.005)


def test_each_trait_has_its_own_samples_and_a_binary_one_no_variance():
    traits = pd.DataFrame({"all": TRAIT, "half": TRAIT[:150], "binary": 1 * (TRAIT > 1)})
    study = cq.Study(MICE.genotypes, phenotypes=traits, markers=MARKERS, genes=GENES)
    shares = mediate(study, transform="none").loci.groupby("trait")["variance_explained"].first()
    expected = traits[["all", "half"]].corrwith(MICE.x) ** 2
    np.testing.assert_allclose(shares[expected.index], expected, atol=0.01)
    assert np.isnan(shares["binary"])


def test_a_gwas_explains_variance_by_its_own_size():
    _, gwas = gwas_files.made_up()
    loci = cq.mediate(gwas_files.study(), gwas=gwas).loci
    expected = (loci["effect"] / loci["standard_error"]) ** 2 / gwas_files.PEOPLE
    np.testing.assert_allclose(loci["variance_explained"], expected, rtol=0.02)


def test_an_interval_in_cm_is_given_in_base_pairs_too(result):
    (locus,) = result.loci.itertuples()
    markers = BOTH_MAPS.query("chromosome == '1'")
    expected = np.interp([locus.position, locus.start, locus.end], markers["cM"], markers["bp"])
    np.testing.assert_allclose([locus.position_bp, locus.start_bp, locus.end_bp], expected, atol=1)
    assert result.unit == "cM" and locus.start_bp < markers["bp"]["m15"] < locus.end_bp


def test_a_workbook_has_the_tables_and_names_stay_text(result, tmp_path):
    result.save(tmp_path / "table.xlsx")
    sheets = pd.read_excel(tmp_path / "table.xlsx", None, dtype={"symbol": object})
    assert list(sheets)[:3] == ["contents", "loci", "genes"] and "gene_data" not in sheets
    for name in ("loci", "genes", "mediators"):
        expected = result.tables[name].select_dtypes(exclude=object)
        np.testing.assert_allclose(
            sheets[name][list(expected)].astype(float), expected.astype(float)
        )
    book = openpyxl.load_workbook(tmp_path / "table.xlsx")
    cells = [cell for cell in book["mediators"]["C"][1:] if cell.value]
    assert {cell.value for cell in cells} == set(SYMBOLS.values())
    assert {(cell.data_type, cell.number_format, cell.hyperlink) for cell in cells} == {
        ("s", "@", None)
    }
    assert "We mapped y with causeqtl" in dict(book["contents"].values)["Methods"]


def test_a_table_beyond_excels_limit_goes_on_in_another_sheet(result, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", len(result.genes) - 1)
    result.save(tmp_path / "table.xlsx")
    sheets = pd.read_excel(tmp_path / "table.xlsx", ["genes", "genes 2"])
    assert [gene for sheet in sheets.values() for gene in sheet["gene"]] == list(
        result.genes["gene"]
    )


def test_a_workbook_replaces_no_file_unasked(result, command, tmp_path):
    path = tmp_path / "table.xlsx"
    path.write_text("mine")
    with pytest.raises(cq.InputError, match="force"):
        result.save(path)
    with pytest.raises(cq.InputError, match="causeqtl workbook"):
        mediate(MICE.study(EXPRESSION, TRAIT), output=tmp_path / "other.xlsx")
    result.save(tmp_path / "folder")
    assert command("workbook", tmp_path / "folder", "-o", path, "--force").returncode == 0
    assert pd.read_excel(path, "loci")["best_symbol"][0] == "SEPT2"
