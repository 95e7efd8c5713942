"""The regional figure shows the study's LD, the file's p-values and the annotation's exons."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

import causeqtl as cq
from causeqtl.render import style
from support import gwas_files
from support.figures import assert_legible
from support.paths import STORED

MADE = cq.simulate("two_loci")
INPUTS, GWAS = gwas_files.made_up()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Genes with long names and two exons crowd the loci, and only some are measured."""
    starts = np.arange(20_000, 6_000_000, 20_000)
    places = pd.DataFrame({"chromosome": "1", "position": starts}).rename("crowd{}".format)
    genes = pd.concat([MADE.study.genes[["chromosome", "position"]], places])
    genes["end"] = genes["position"] + 9000
    genes["symbol"] = "symbol of " + genes.index
    genes["strand"] = -1
    genes["exons"] = [
        f"{s:.0f}-{s + 2000:.0f},{s + 6000:.0f}-{s + 9000:.0f}" for s in genes["position"]
    ]
    tables = MADE.genotypes, MADE.expression, MADE.phenotypes
    study = cq.Study(*tables, markers=MADE.markers, genes=genes)
    folder = tmp_path_factory.mktemp("region")
    cq.mediate(study, permutations=50, transform="none", threads=1).save(folder)
    return cq.load(folder)


def points(axes):
    """Gives the colour of each round point, by its place and height."""
    dots = [line for line in axes.lines if line.get_marker() == "o"]
    return {tuple(point): line.get_color() for line in dots for point in line.get_xydata()}


def test_colours_are_r2_with_the_lead(saved):
    curve = saved.tables["curves"].query("locus == 2 and gene == ''")
    lead = MADE.genotypes[saved.loci["snp"][1]]
    r2 = MADE.genotypes[curve["snp"]].corrwith(lead).to_numpy() ** 2
    np.testing.assert_allclose(curve["r2"], r2, atol=1e-4)
    drawn = points(saved.plot("region", locus=2).axes[0])
    colours = np.array([drawn[row.position / 1e6, row.lod] for row in curve.itertuples()])
    assert set(colours[r2 > 0.8]) == {style.VERMILION} and set(colours[r2 < 0.2]) == {style.BLUE}


def test_any_measured_candidate_has_its_eqtls(saved):
    measured = saved.genes.query("locus == 2 and measured")
    gene = measured["gene"].iloc[-1]
    assert len(measured) > 3
    _, panel, _ = saved.plot("region", locus=2, genes=f"symbol of {gene}").axes
    other_locus = MADE.genotypes[saved.loci["snp"][0]]

    def beyond_it(values):
        return values - linregress(other_locus, values).slope * other_locus

    on_chromosome = MADE.study.markers.query("chromosome == @saved.loci.chromosome[1]")["position"]
    for place, lod in points(panel):
        snp = (on_chromosome - 1e6 * place).abs().idxmin()
        r = beyond_it(MADE.genotypes[snp]).corr(beyond_it(MADE.expression[gene]))
        assert lod == pytest.approx(-250 * np.log10(1 - r**2), abs=1e-6)
    with pytest.raises(cq.InputError, match="and not of 'crowd1'"):
        saved.plot("region", locus=2, genes=["crowd1"])


def test_the_track_has_the_exons_and_a_zoom_names_every_gene(saved):
    track = saved.plot("region", locus=2, start=2_995_000, end=3_035_000).axes[-1]
    names = {text.get_text() for text in track.texts if "crowd" in text.get_text()}
    assert names == {"←symbol of crowd149", "←symbol of crowd150"}
    boxes = [path.get_extents() for path in track.collections[0].get_paths()]
    exons = {(round(1e6 * box.x0), round(1e6 * box.x1)) for box in boxes if box.height > 0.1}
    assert {(3_000_000, 3_002_000), (3_006_000, 3_009_000)} <= exons


@pytest.mark.parametrize("kind", ["region", "locus", "gene", "drop"])
def test_no_labels_overlap_in_a_crowd(saved, kind):
    assert_legible(saved.plot(kind, locus=2))


def test_a_gwas_is_drawn_by_its_own_p_values():
    result = cq.mediate(gwas_files.study(), "height", gwas=GWAS)
    above = result.plot("region").axes[0]
    rows = GWAS[GWAS["chromosome"] == result.loci["chromosome"][0]]
    expected = -np.log10(rows.set_index("base_pair_location")["p_value"])
    assert "−log10 p" in above.get_ylabel() and len(points(above)) > 30
    for place, height in points(above):
        assert height == pytest.approx(expected[round(1e6 * place)], rel=1e-4, abs=1e-4)
    assert_legible(result.plot("profile"))


def test_changed_proteins_are_marked_and_those_of_the_shortlist_named(saved):
    listed = {"locus": 2, "variant": [*"abc"], "position": [2.93e6, 2.931e6, 3.2e6], "lod": 5.0}
    listed |= {"gene": ["E25", "E25", "crowd159"], "changes_protein": [True, False, True]}
    variants = pd.DataFrame(listed | {"protein_change": ["R970G", "", "A2V"]})
    figure = type(saved)(saved.run, saved.tables | {"variants": variants}).plot("region", locus=2)
    (marks,) = [line for line in figure.axes[0].lines if line.get_marker() == "v"]
    assert list(marks.get_xdata()) == [2.93, 3.2]
    assert [text.get_text() for text in figure.axes[0].texts] == ["L147", "E25 R970G"]


def test_an_older_folder_has_a_region_of_its_candidates(command, tmp_path):
    path = tmp_path / "region.svg"
    done = command(
        "plot", STORED / "format-3" / "mediation", "region", "--genes", "E25", "-o", path
    )
    assert done.returncode == 0 and "The expression of E25" in path.read_text(encoding="utf-8")


def test_a_locus_without_candidates_has_its_figures_and_is_not_counted(tmp_path):
    far_from_the_loci = MADE.genes[MADE.genes["chromosome"].astype(str) == "2"]
    study = cq.Study(
        MADE.genotypes, phenotypes=MADE.phenotypes, markers=MADE.markers, genes=far_from_the_loci
    )
    result = cq.mediate(study, permutations=50, threads=1)
    assert len(result.loci) == 2 and result.genes.empty
    for kind in ("locus", "region"):
        assert_legible(result.plot(kind))
    result.report(tmp_path / "report.html")
    assert "leave a shortlist" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_region_says_when_other_loci_are_held_fixed(saved):
    assert "other loci held fixed" in saved.plot("region", locus=2).axes[0].get_ylabel()


def test_a_network_too_large_to_read_is_refused_but_each_trait_has_its_own(monkeypatch):
    results = cq.load(STORED / "format-4" / "study")
    trait = results.loci["trait"][0]
    monkeypatch.setattr("causeqtl.render.graphs.MOST_NODES", len(results[trait].nodes))
    with pytest.raises(cq.InputError, match="export"):
        results.plot("network")
    assert trait in [text.get_text() for text in results.plot("network", trait=trait).axes[0].texts]
