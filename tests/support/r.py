"""Run R, and other programs, outside this process."""

import os
import shutil
import subprocess
import sys

import pytest

from support.paths import ROOT

PACKAGE = ROOT / "rbridge" / "causeqtl"


# rpy2 points this process at its own R; the R under test must not inherit that.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "R_HOME"} | {
    "RETICULATE_PYTHON": sys.executable,
    "LC_ALL": "C.UTF-8",
    "_R_CHECK_FORCE_SUGGESTS_": "false",
}


def run(*line, **options):
    done = subprocess.run(
        list(map(str, line)),
        capture_output=True,
        text=True,
        timeout=600,
        **{"env": ENVIRONMENT} | options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def rscript(tmp_path_factory):
    """The command line that runs R code with the package attached."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    wanted = "c('reticulate', 'igraph', 'testthat')"
    if lacking := run("Rscript", "-e", f"cat(setdiff({wanted}, rownames(installed.packages())))"):
        pytest.skip(f"R lacks {lacking}")
    library = tmp_path_factory.mktemp("library")
    run("R", "CMD", "INSTALL", f"--library={library}", PACKAGE)
    return ["Rscript", "-e", f"library(causeqtl, lib.loc = '{library}')", "-e"]
