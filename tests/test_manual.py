"""The code in the manual runs as written, in an empty folder."""

import os
import re
import sys
from pathlib import Path

import pytest

import causeqtl as cq
from genotype_files import write
from test_r import ENVIRONMENT, rscript, run  # noqa: F401

ROOT = Path(__file__).parents[1]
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
    run("sh", "-ec", code(request.param, "sh"), cwd=folder, env=ENVIRONMENT | PATH)
    assert (folder / "results" / "report.html").exists()
    return request.param, folder


def test_python(after_shell):
    page, folder = after_shell
    assert "nPARS for D" in run(
        sys.executable, "-W", "error", "-c", code(page, "python"), cwd=folder
    )


def test_r(after_shell, rscript):  # noqa: F811
    page, folder = after_shell
    (folder / "manual.R").write_text(code(page, "r"), encoding="utf-8")
    assert ("bystander" if page == "README.md" else "causal") in run(
        *rscript, "source('manual.R', print.eval = TRUE)", cwd=folder
    )


def test_the_disease_and_the_imputed_cohort(tmp_path):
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

    page = "docs/studies.md"
    assert "log odds" in run(sys.executable, "-c", code(page, "python"), cwd=tmp_path)
    run("sh", "-ec", code(page, "sh"), cwd=tmp_path, env=ENVIRONMENT | PATH)
    assert cq.load(tmp_path / "results").run["counts"]["snps"] == 1200
