"""The code in the manual runs as written, in an empty folder."""

import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import causeqtl as cq
from support.genotype_files import write
from support.mice import MARKERS, PLACES, Mice
from support.paths import ROOT
from support.planted.gwas import EXAMPLES
from support.r import ENVIRONMENT, run

SETUP = re.compile(r"^(pip install|make ).*\n", re.MULTILINE)  # .ci/run does those
PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def code(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    return SETUP.sub("", "".join(blocks))


@pytest.fixture(scope="module", params=["README.md", "docs/tutorial.md"])
def after_shell(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    script = "exec 2>&1\n" + code(request.param, "sh")
    (folder / "printed").write_text(run("sh", "-ec", script, cwd=folder, env=ENVIRONMENT | PATH))
    assert (folder / "results" / "report.html").exists()
    return request.param, folder


def assert_shown(page, printed):
    """The page's output is real. An ellipsis stands for lines that it leaves out."""
    assert {*code(page, "text").splitlines()} - {"…"} <= {*printed.splitlines()}


def test_python(after_shell):
    page, folder = after_shell
    printed = run(sys.executable, "-W", "error", "-c", code(page, "python"), cwd=folder)
    if page == "README.md":
        assert "The gene is E25" in printed
    else:
        assert_shown(page, (folder / "printed").read_text() + printed)
        assert (folder / "figure1.pdf").exists() and (folder / "table1.xlsx").exists()


def test_yeast(data, tmp_path):
    (tmp_path / "yeast").symlink_to((data / "yeast_smith2008").resolve())
    page = "docs/yeast.md"
    assert_shown(page, run(sys.executable, "-c", code(page, "python"), cwd=tmp_path))


def test_variants(data):
    page = "docs/variants.md"
    folder = data / "yeast_bloom2013"
    assert_shown(page, run(sys.executable, "-c", code(page, "python"), cwd=folder))


@pytest.mark.skipif(not EXAMPLES.exists(), reason="needs qtltools-example")
def test_gwas(data, tmp_path):
    shutil.unpack_archive(EXAMPLES, tmp_path, filter="data")
    shutil.copy(data / "gwas" / "sle_bentham2015_three_loci.tsv.gz", tmp_path)
    for name in ("LDLC_HMGCR.vcf.gz", "FUSION_muscle_HMGCR_gene.tsv.gz", "genes_grch38.csv.gz"):
        shutil.copy(data / "eqtl" / name, tmp_path)
    page = "docs/gwas.md"
    assert_shown(page, run(sys.executable, "-c", code(page, "python"), cwd=tmp_path))


def test_the_papers(deal, tmp_path):
    page = "docs/papers.md"
    (tmp_path / "viability.csv").write_text("line,1 nM,10 nM\na,1,1\nb,1,0\n")
    script = re.sub(
        "causeqtl reproduce .*", r"\g<0> --samples 200 --replicates 1", code(page, "sh")
    )
    printed = run("sh", "-ec", script, cwd=tmp_path, env=ENVIRONMENT | PATH)
    assert "they agree" in printed
    assert pd.read_csv(tmp_path / "area.csv")["area"].round(2).tolist() == [2.3, 1.15]
    text = (ROOT / page).read_text(encoding="utf-8")
    written = {path.name for path in tmp_path.rglob("*")}
    assert set(re.findall(r"[\w-]+\.(?:pdf|tsv)", text)) <= written

    # These are the papers' main claims.
    npars, ial = (
        pd.read_table(tmp_path / folder / "recovery.tsv").groupby("method").mean()
        for folder in ("npars-paper", "ial-paper")
    )
    assert npars["node FDR"]["nPARS"] < 0.1 < npars["node FDR"]["Greedy"]
    assert npars["node sensitivity"]["nPARS"] < npars["node sensitivity"]["Exh"]
    assert npars["edge FDR"]["nPARS"] < npars["edge FDR"]["GreedyE"]
    assert ial["TPR"].min() > 0.9 and ial["FDR"].max() < 0.1
    assert_shown(page, run(sys.executable, "-c", code(page, "python"), cwd=tmp_path))


def test_the_reference_is_that_of_the_docstrings():
    made = runpy.run_path(str(ROOT / "docs/make_api.py"))["page"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == made, "run docs/make_api.py"


def test_the_methods_pages_examples(tmp_path):
    start = (
        "import causeqtl as cq; made = cq.simulate('two_loci', 200, effect=1)\n"
        "markers = made.markers.replace({'chromosome': {1: 15, '1': '15'}})\n"
        "genes = made.genes.replace({'chromosome': {1: 15, '1': '15'}})\n"
        "study = cq.Study(made.genotypes, made.expression.iloc[:, :40], made.phenotypes.set_axis("
        "['weight'], axis=1), markers=markers, genes=genes)\n"
    )
    pages = ("mediation", "whole-study", "npars", "hotspots", "networks")
    examples = "".join(code(f"docs/{page}.md", "python") for page in pages)
    assert "done" in run(sys.executable, "-c", f"{start}{examples}print('done')", cwd=tmp_path)


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, part in re.findall(
            r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8")) if part else []
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert not part or part in anchors, f"{page.name}: {target}#{part}"


def test_r(after_shell, rscript):
    page, folder = after_shell
    (folder / "manual.R").write_text(code(page, "r"), encoding="utf-8")
    assert ("bystander" if page == "README.md" else "E25") in run(
        *rscript, "source('manual.R', print.eval = TRUE)", cwd=folder
    )


def write_designs(folder):
    """Writes a strain panel, and an F2 of both sexes with two layers."""
    strains, mice = Mice.bred(0, 60, inbred=True), Mice.bred(0, 400)
    ids = pd.Index([f"mouse{number}" for number in range(360)], name="mouse")
    x = strains.x.repeat(6).set_axis(ids)
    rna = 1.2 * mice.x + mice.noise()
    protein = rna + mice.noise()
    tables = {
        "strains": strains.genotypes,
        "mice": pd.Series(strains.x.index.repeat(6), ids, name="strain"),
        "eye": strains.layer(x + strains.noise(ids))[::2],
        "weights": (x + strains.noise(ids)).rename("weight")[1::2],
        "f2": mice.genotypes,
        "rna": mice.layer(rna),
        "protein": mice.layer(protein)[:250],
        "insulin": pd.DataFrame({"insulin": 0.6 * protein + mice.noise(), "sex": mice.sex}),
        "map": MARKERS,
        "positions": PLACES,
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv")


def test_the_kinds_of_study(tmp_path):
    write_designs(tmp_path)
    simulated = cq.simulate("two_loci", samples=800, seed=1)
    calls, trait = simulated.genotypes * 1.0, simulated.phenotypes["D"]
    for chromosome, markers in simulated.markers.groupby("chromosome"):
        write(calls[markers.index], tmp_path, "vcf.gz").rename(tmp_path / f"chr{chromosome}.vcf.gz")
    write(calls, tmp_path, "bed")
    for ending in ("bed", "bim", "fam"):
        (tmp_path / f"study.{ending}").rename(tmp_path / f"cohort.{ending}")
    status = (trait > trait.median()).map({True: "affected", False: "well"})
    tables = {"status": status.rename("status"), "traits": trait.rename("HDL")}
    for name, table in (tables | {"expression": simulated.expression}).items():
        table.to_csv(tmp_path / f"{name}.csv")
    simulated.genes[[]].assign(symbol=simulated.genes.index).to_csv(tmp_path / "genes.csv")

    pages = ("crosses", "strains", "layers", "people")
    examples = "".join(code(f"docs/{page}.md", "python") for page in pages)
    printed = run(sys.executable, "-c", examples, cwd=tmp_path)
    for words in ("is the case", "have 60 genotypes", "protein on 250", "is its protein", "on sex"):
        assert words in printed
    run("sh", "-ec", code("docs/people.md", "sh"), cwd=tmp_path, env=ENVIRONMENT | PATH)
    assert cq.load(tmp_path / "results").run["counts"]["snps"] == 1200
