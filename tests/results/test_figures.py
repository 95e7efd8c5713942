"""Plots, exports and the report."""

import io
import itertools
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from matplotlib.backends.backend_agg import FigureCanvasAgg
from playwright.sync_api import sync_playwright

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from causeqtl.stats.error_rates import passing_level
from support.figures import assert_legible
from support.mice import Mice, mediate
from support.studies import from_folder, placed, tangled

NAMES = ["<script>alert(1)</script>", "$x_1$", 'a"b', "c\\N&amp;\\"]


@pytest.fixture(scope="module")
def hostile():
    random = np.random.default_rng(0)
    calls = random.binomial(2, 0.5, (600, 4))
    genes = calls + random.normal(size=(600, 4))
    trait = labelled(genes.sum(axis=1, keepdims=True) + random.normal(size=(600, 1)), "$<b>$")
    study = cq.Study(labelled(calls, "L"), labelled(genes, "E").set_axis(NAMES, axis=1), trait)
    return cq.npars(study, max_nodes=9, permutations=20, bootstraps=10)


def svg_texts(figure):
    image = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(image, format="svg")
    return {text.text for text in ElementTree.fromstring(image.getvalue()).findall(".//{*}text")}


def test_names_stay_text_in_plots(hostile):
    assert {*NAMES, "$<b>$1"} <= svg_texts(hostile.plot())
    for row in hostile.triplets[:4].itertuples():
        assert {row.gene, "$<b>$1"} <= svg_texts(hostile.plot("triplet", rank=row.rank))
    assert "<script>" not in hostile._repr_html_() and "&lt;script&gt;" in hostile._repr_html_()


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_exports_hold_the_network_and_its_names(hostile, tmp_path):
    expected = set(zip(*(hostile.graph()[1][end] for end in ("source", "target")), strict=True))
    hostile.export(tmp_path / "a.graphml")
    for graph in (hostile.to_networkx(), nx.read_graphml(tmp_path / "a.graphml")):
        assert set(graph.edges) == expected and graph.nodes[NAMES[0]]["kind"] == "gene"
        assert graph.edges["L1", NAMES[0]]["directed"] is True
    hostile.export(tmp_path / "a.dot")
    drawn = json.loads(subprocess.check_output(["dot", "-Tjson", tmp_path / "a.dot"]))
    shown = [next(s["text"] for s in node["_ldraw_"] if "text" in s) for node in drawn["objects"]]
    assert {(shown[edge["tail"]], shown[edge["head"]]) for edge in drawn["edges"]} == expected


@pytest.mark.parametrize("analysis", [cq.npars, cq.network])
@pytest.mark.parametrize("frames", [tangled(1), placed(1)], ids=["bare", "annotated"])
def test_every_plot_draws_from_a_saved_folder(analysis, frames, tmp_path):
    analysis(cq.Study(**frames), output=tmp_path)
    result = cq.load(tmp_path)
    for kind, form in zip(result.plots, itertools.cycle(["png", "pdf", "svg"])):
        figure = result.plot(kind)
        figure.savefig(tmp_path / f"{kind}.{form}")
        assert any(axes.collections or axes.lines for axes in figure.axes)
        assert_legible(figure)
    if "genes" in frames:
        gene = result.edges["target"][result.edges["target"] != "D"].iloc[0]
        figure = (
            result.plot("neighbourhood", gene=gene.lower())
            if analysis is cq.network
            else result.plot(network="consensus")
        )
        assert gene.lower() in svg_texts(figure)


def test_the_threshold_drawn_is_that_of_p_fwer():
    result = cq.npars(cq.Study(**tangled(1, samples=120)))
    level = passing_level(result.tables["permutations"]["evidence"].to_numpy())
    assert list(result.triplets["evidence"] > level) == list(result.triplets["p_fwer"] <= 0.05)
    assert result.plot("genome").axes[0].lines[0].get_ydata()[0] == level


@pytest.mark.parametrize("seed", range(3))
def test_no_labels_overlap_at_15_nodes(seed):
    truth = cq.simulate("network", genes=10, edges_per_gene=2, seed=seed)
    study = cq.Study(truth.genotypes, truth.expression.add_prefix("ENSG0000012345"))
    result = cq.network(study)
    figure = result.plot()
    assert len(result.nodes) >= 15
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer) for text in figure.axes[0].texts]
    assert len(boxes) > len(result.nodes) + 0.8 * len(result.edges)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    arrows = len(figure.axes[0].patches) - len(result.nodes)
    assert arrows == result.edges["directed"].sum()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def open_report(browser, tmp_path):
    page, trouble, path = browser.new_page(), [], tmp_path / "report.html"
    for event in ("console", "pageerror"):
        page.on(event, lambda what: trouble.append(what))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on(
        "request", lambda r: r.url.startswith(("data:", path.as_uri())) or trouble.append(r.url)
    )

    def open_it(result):
        result.report(path)
        assert path.stat().st_size < 5e6
        page.goto(path.as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == len(list(result.illustrations())) > 0 and min(widths) > 0
        return page

    yield open_it
    page.close()
    assert not trouble


def column(page, table, position):
    return page.locator(f"#{table} td:nth-child({position})").all_text_contents()


def test_names_stay_text_in_the_report(hostile, open_report):
    page = open_report(hostile)
    assert set(column(page, "triplets", 3)) == set(NAMES)
    assert page.locator("pre").text_content() == hostile.summary()
    assert page.locator("b").count() == 0


def test_the_mouse_report_sorts_and_searches(data, open_report):
    study = from_folder(data / "mouse_bxh_liver", "phenotypes", "markers", "genes")
    result = cq.npars(study, "weight_g", permutations=20)
    page, triplets = open_report(result), result.triplets
    for ascending in (True, False):
        page.locator("#triplets th", has_text="bf_snp_gene").click()
        expected = triplets.sort_values("bf_snp_gene", ascending=ascending)["rank"]
        assert column(page, "triplets", 1)[:3] == list(expected.astype(str)[:3])
    page.locator("#triplets input").fill(triplets["gene"][50].lower())
    assert set(column(page, "triplets", 3)) == {triplets["gene"][50]}


def test_each_locus_has_a_card(open_report):
    result = cq.mediate(cq.simulate("two_loci").study)
    page = open_report(result)
    assert "E25 is behind locus" in page.locator(".lead").text_content()
    assert page.locator("pre").is_hidden() and page.locator(".card").count() == 2
    found, undecided = (page.locator(f".card.{standing}") for standing in ("found", "undecided"))
    (gene,) = result.mediators.query("probability > 0.8").itertuples()
    interval = f"{gene.effect:.3g} (95% interval {gene.effect_low:.3g} to {gene.effect_high:.3g})"
    assert interval in found.text_content() and "Mb" in found.locator("h3").text_content()
    assert "The likeliest gene is" in undecided.text_content()
    assert (found.locator("img").count(), undecided.locator("img").count()) == (4, 2)
    for width in (1200, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for part in page.locator(".card img, .card table").all():
            assert sum(part.bounding_box()[key] for key in ("x", "width")) <= width
    assert "p ≤ 0.001" in found.text_content() and "chr 1, 2.94 Mb" in found.text_content()
    assert page.locator("#mediators th").all_text_contents()[:3] == ["locus", "gene", "probability"]


def test_the_report_of_a_whole_study_sorts_and_searches(open_report, monkeypatch):
    monkeypatch.setattr("causeqtl.analyses.mediation.study_result.MOST_CARDS", 2)
    mice = Mice.bred(0)
    expression = mice.layer(mice.x + mice.noise())
    targets = expression.columns[20:]
    expression[targets] = expression[targets].add(expression["g0"], axis=0)
    results = mediate(mice.study(expression, mice.noise()), every="expression")
    page, loci = open_report(results), results.loci
    for ascending in (True, False):
        page.locator("#loci").get_by_role("button", name=re.compile("^lod[ ▲]*$")).click()
        expected = loci["lod"].sort_values(ascending=ascending)[:15]
        assert list(map(float, column(page, "loci", 5))) == pytest.approx(list(expected), rel=5e-3)
    assert page.locator("#loci output").text_content() == f"1–15 of {len(loci)}"
    page.locator("#loci input").fill("G33 m15")
    assert column(page, "loci", 1) == ["g33"]
    page.locator("#genes input").fill("g44 g0")
    assert (column(page, "genes", 1), column(page, "genes", 3)) == (["g44"], ["g0"])

    assert "The gene is g0" in page.locator("#shared_loci td").nth(2).text_content()
    for width in (1200, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for box in page.locator(".card .scroll").all():
            assert box.evaluate("box => box.scrollWidth <= box.clientWidth")


def test_what_did_not_pass_is_marked_or_left_out(hostile, open_report):
    frames = tangled(1)
    frames["genotypes"] = frames["genotypes"].set_axis(frames["genotypes"].index[::-1])
    chance = cq.npars(cq.Study(**frames))
    assert len(chance.networks) and not {"network", "triplet"} & {
        f.kind for f in chance.illustrations()
    }
    assert any("did not all pass" in text for text in svg_texts(chance.plot()))
    assert "No triplet passes" in open_report(chance).locator(".card.failed").text_content()
    passed = (hostile.triplets["p_fwer"] <= 0.05).sum()
    assert open_report(hostile).locator("#triplets-found tr").count() == 1 + passed > 1


def test_the_qq_plot_and_one_chromosomes_axis():
    made = cq.simulate("two_loci", 100)
    trait = labelled(np.random.default_rng(0).normal(size=(100, 1)), "D")
    markers = made.markers.assign(chromosome="7")
    result = cq.mediate(
        cq.Study(made.genotypes, made.expression, trait, markers=markers), transform="none"
    )
    tests = [scipy.stats.pearsonr(calls, trait["D1"]).pvalue for _, calls in made.genotypes.items()]
    observed = result.tables["quantiles"]["observed"]
    np.testing.assert_allclose(observed[:10], -np.log10(np.sort(tests)[:10]), atol=1e-5)
    (axes,) = result.plot("profile").axes
    assert axes.get_xlabel().endswith("chromosome 7 (Mb)") and len(axes.get_xticks()) > 3


def test_output_writes_the_report_from_python(tmp_path):
    cq.network(cq.Study(**tangled(1)), output=tmp_path)
    assert "Agreement of chains" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_report_of_4000_genes(open_report):
    random, count = np.random.default_rng(0), 4000
    result = cq.network(cq.Study(**placed(1)))
    genes = pd.Series([f"ENSG{i:011}" for i in range(count)])
    edges = result.edges.sample(4 * count, replace=True, random_state=0, ignore_index=True)
    edges = edges.assign(
        source=random.choice(genes, len(edges)),
        target=random.choice(genes, len(edges)),
        kind="gene",
        weight=random.normal(size=len(edges)),
    )
    tables = {
        "edges": edges.query("source != target"),
        "nodes": pd.DataFrame({"node": genes, "kind": "gene"}),
    }
    page = open_report(cq.NetworkResult(result.run, result.tables | tables))
    page.locator("#edges .on").click()
    assert page.locator("#edges output").text_content().startswith("16–30 of")
    page.locator("#edges input").fill(genes[7])
    rows = zip(column(page, "edges", 1), column(page, "edges", 2), strict=True)
    assert {genes[7] in row for row in rows} == {True}


def test_the_command_line_writes_and_rebuilds_the_report(command, tmp_path):
    assert command("demo", "-o", tmp_path).returncode == 0
    assert "<img" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert command("demo", "-o", tmp_path, "--keep-data").returncode == 0
    written = (tmp_path / "report.html").read_text(encoding="utf-8")
    (tmp_path / "report.html").unlink()
    assert command("report", tmp_path).returncode == 0
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == written
    cq.network(cq.Study(**tangled(1))).save(tmp_path, force=True)
    assert "Regulatory network" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_result_with_nothing_in_it_has_a_report(tmp_path):
    frames = tangled(1)
    study = cq.Study(
        frames["genotypes"][["L14"]], frames["expression"][["E12"]], frames["phenotypes"]
    )
    for result, words in (
        (cq.npars(study), "No triplet is connected"),
        (cq.network(study), "0 eQTLs"),
    ):
        result.report(tmp_path / "report.html")
        assert words in (tmp_path / "report.html").read_text(encoding="utf-8")
