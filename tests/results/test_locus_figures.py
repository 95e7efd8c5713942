"""A locus's figures show the numbers of its card and its tables."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_pdf import PdfPages

import causeqtl as cq
from support.studies import from_folder

STUDY = cq.simulate("two_loci").study


@pytest.fixture(scope="module")
def result():
    return cq.mediate(STUDY, "D", transform="none")


def lines(axes):
    return {line.get_label(): line.get_xydata() for line in axes.lines}


def assert_cards_are_their_plots(result):
    trait = result.run["settings"]["phenotype"]
    for card, row in zip(result.findings().cards, result.loci.itertuples(), strict=True):
        above, _, below = result.plot("locus", locus=row.locus).axes
        drawn, stated = lines(above), re.findall(r"\d+\.\d", card.facts["How sure"].split(";")[0])
        marks = [own[0] for name, own in drawn.items() if "LOD" in name]
        assert [f"{y:.1f}" for _, y in marks] == stated
        assert np.isclose(drawn[trait], marks[0]).all(axis=1).any()  # it lies on the curve
        assert marks[-1][1] >= drawn["genome-wide threshold"][0, 1]
        assert card.rows[1][1].replace("over ", ">") in below.texts[1].get_text()


def test_a_cards_numbers_are_its_plots(result):
    assert result.loci["lod_tested"][1] > result.loci["lod"][1] + 1
    assert_cards_are_their_plots(result)


def test_so_they_are_where_other_loci_lower_the_curve(data):
    mice = from_folder(data / "mouse_bxh_liver", "phenotypes", "markers", "genes")
    assert_cards_are_their_plots(cq.mediate(mice, "Aortic_cal_L"))


def test_the_gene_plot_has_the_studys_values(result):
    row = result.loci.iloc[1]
    given = pd.concat([STUDY.expression["E25"], STUDY.phenotypes["D"]], axis=1)
    by_genotype = given.groupby(STUDY.genotypes[row["snp"]])
    summary = result.tables["gene_summary"].query("locus == 2 and gene == 'E25'")
    np.testing.assert_allclose(summary[["expression_mean", "phenotype_mean"]], by_genotype.mean())
    points = result.plot("gene", locus=2).axes[2].collections
    for drawn, (_, own) in zip(points, by_genotype, strict=True):
        np.testing.assert_allclose(drawn.get_offsets(), own.sort_values("E25"))
    with pytest.raises(cq.InputError, match="keeps the values of 'E25'"):
        result.plot("gene", locus=2, gene="E200")


def test_the_gene_plot_takes_any_candidate_and_has_its_slopes(result):
    gene = result.genes.query("locus == 2")["gene"].iloc[-1]
    assert len(result.genes.query("locus == 2")) > 3
    genotypes = STUDY.genotypes[result.loci["snp"][1]]
    drawn = lines(result.plot("gene", locus=2, gene=gene).axes[2])
    for genotype, rows in STUDY.expression[gene].groupby(genotypes):
        slope, intercept = np.polyfit(rows, STUDY.phenotypes["D"][rows.index], 1)
        x, y = drawn[f"slope within {genotype:.0f}: {slope:.2g}"].T
        np.testing.assert_allclose(y, intercept + slope * x)


def test_haploids_have_no_heterozygotes(data):
    yeast = from_folder(data / "yeast_smith2008", "markers", "genes")
    summary = cq.mediate(yeast, "YPR106W").tables["gene_summary"].query("gene == 'YBR158W'")
    assert list(summary["genotype"]) == [0, 2] and summary["n"].sum() == 109


def test_drops_are_those_of_least_squares(result):
    other, lead = (STUDY.genotypes[snp] for snp in result.loci["snp"])
    trait = STUDY.phenotypes["D"].to_numpy()

    def squares(*columns):
        return np.linalg.lstsq(np.c_[np.ones(500), np.array(columns).T], trait, None)[1][0]

    drops = result.tables["drops"].query("locus == 2").set_index("gene")["lod"]
    assert len(drops) == 201 and drops.idxmin() == "E25"
    for gene in ("", "E25", "E57", "E3"):
        held = [other, *([STUDY.expression[gene]] if gene else [])]
        expected = 250 * np.log10(squares(*held) / squares(*held, lead))
        assert drops[gene] == pytest.approx(expected, abs=1e-6)
    (axes,) = result.plot("drop", locus=2).axes
    assert sum(len(own.get_offsets()) for own in axes.collections) == 200


@pytest.mark.parametrize("traits", ["D", ["D", "E25"]])
def test_a_saved_result_draws_them_without_individuals(traits, tmp_path):
    found = cq.mediate(STUDY, traits, output=tmp_path)
    options = {"locus": 2} | ({} if traits == "D" else {"trait": "D"})
    assert not (tmp_path / "gene_data.tsv").exists()
    saved = cq.load(tmp_path)
    assert "mean ± SD" in saved.plot("gene", **options).axes[0].get_xlabel()
    assert saved.plot("drop", **options).axes[0].texts[0].get_text() == "E25"
    found.save(tmp_path, keep_data=True)
    assert (tmp_path / "gene_data.tsv").stat().st_mode & 0o077 == 0
    assert "SD" not in cq.load(tmp_path).plot("gene", **options).axes[0].get_xlabel()


def test_a_share_lies_between_0_and_1(result):
    shares = result.mediators.filter(like="share")
    assert (shares.min(axis=None), shares.max(axis=None)) == (0, 1)


def test_a_pdf_has_no_type_3_font(result):
    figure, file = result.plot("locus"), io.BytesIO()
    figure.savefig(file, format="pdf")
    assert b"/FontFile2" in file.getvalue() and b"/Type3" not in file.getvalue()
    with PdfPages(file := io.BytesIO()) as pages:  # which keeps the user's own setting
        pages.savefig(figure)
    assert b"/Type3" in file.getvalue() and b"/FontFile2" not in file.getvalue()


def test_an_option_that_a_plot_lacks_is_refused(result):
    with pytest.raises(cq.InputError, match="locus"):
        result.plot("qq", locus=1)
