"""What a hotspot's targets have in common, and the figure of its locus."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

import causeqtl as cq
from causeqtl.formats.gene_sets import read_gene_sets
from causeqtl.formats.sources import Provenance
from support.figures import assert_legible
from support.mice import MARKERS, PLACES, Mice

MICE = Mice.bred(0)
TARGETS = [f"g{gene}" for gene in range(20, 32)]
EXPRESSION = MICE.layer(MICE.x + MICE.noise())
EXPRESSION[TARGETS] = EXPRESSION[TARGETS].add(EXPRESSION["g0"], axis=0)
EXPRESSION["second probe"] = EXPRESSION["g20"] + MICE.noise()
GENES = PLACES.assign(symbol="Sym" + PLACES.index)
GENES.loc["second probe"] = GENES.loc["g20"]
UNMEASURED = [f"other{gene}" for gene in range(500)]
SETS = {
    "by symbol": [*(f"SYM{gene.upper()}" for gene in TARGETS[:9]), "g3", *UNMEASURED],
    "unrelated": ["g1", "g2", "g3", "g4", "g5", "g20"],
    "too small": TARGETS[:4],
}
GMT = "".join("\t".join([name, "about it", *genes]) + "\n" for name, genes in SETS.items())


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    (folder / "sets.gmt").write_text(GMT)
    study = cq.Study(MICE.genotypes, EXPRESSION, markers=MARKERS, genes=GENES)
    options = {"permutations": 99, "transform": "none", "hidden_factors": False, "threads": 1}
    cq.hotspots(study, gene_sets=folder / "sets.gmt", **options).save(folder / "result")
    return cq.load(folder / "result")


def test_sets_are_tested_against_the_measured_genes_each_once(result):
    assert set(result.targets["gene"]) == {*TARGETS, "second probe"}
    (row,) = result.gene_sets.itertuples()
    expected = fisher_exact([[9, 3], [1, 45 - 13]], alternative="greater").pvalue
    assert (row.gene_set, row.measured, row.targets) == ("by symbol", 10, 9)
    assert (row.p_value, row.q_value) == pytest.approx((expected, 2 * expected))
    assert row.genes.startswith("Symg20, Symg21") and row.expected == pytest.approx(10 * 12 / 45)
    (card,) = result.findings().cards
    assert "rich in by symbol (9 targets, 2.7 expected" in card.facts["In common"]
    assert card.facts["In common"] in result.summary()


def test_a_hotspots_figure_has_its_targets_mean_lod(result):
    assert ("locus", "hotspot1") in {(shown.kind, shown.place) for shown in result.illustrations()}
    curve = result.tables["curves"].query("gene == '' and snp == 'm15'")
    r = EXPRESSION[result.targets["gene"]].corrwith(MICE.x)
    assert curve["lod"].item() == pytest.approx(np.mean(-150 * np.log10(1 - r**2)), rel=1e-3)
    for kind in result.plots:
        assert_legible(result.plot(kind))


def read(folder, content, features=GENES):
    (folder / "sets.gmt").write_bytes(content)
    return read_gene_sets(folder / "sets.gmt", features, Provenance())


def test_a_file_from_a_spreadsheet_or_from_enrichr_gives_the_same_sets(tmp_path):
    clean = read(tmp_path, GMT.encode())
    padded = GMT.replace("\n", "\t\t\r\n").replace("about it", '"about it"').encode("utf-16")
    weighted = GMT.replace("g3\t", "g3,1.0\t").encode("utf-8-sig")
    for content in (padded, weighted):
        pd.testing.assert_frame_equal(read(tmp_path, content), clean)
    versioned = pd.DataFrame(index=["ENSG01.4"])
    assert list(read(tmp_path, b"a\t\tENSG01", versioned)["feature"]) == ["ENSG01.4"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GMT.replace("\t", ","), "line 1 has no tab"),
        (GMT + "unrelated\t\tg9\n", "line 4 has another set called 'unrelated'"),
        ("a\tabout it\t1234\t5678\n", "names no measured gene. It has '1234'"),
        ("a\tg1\nb\tg2\n", "lists no genes"),
    ],
)
def test_a_file_that_cannot_serve_is_refused(text, words, tmp_path):
    with pytest.raises(cq.InputError, match=words):
        read(tmp_path, text.encode())
