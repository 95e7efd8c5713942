"""The code in the README and the tutorial runs as written, in an empty folder."""

import os
import re
import sys
from pathlib import Path

import pytest

from test_r import ENVIRONMENT, rscript, run  # noqa: F401

ROOT = Path(__file__).parents[1]
SETUP = re.compile(r"^(pip install|make ).*\n", re.MULTILINE)  # .ci/run does those


def code(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    return SETUP.sub("", "".join(blocks))


@pytest.fixture(scope="module", params=["README.md", "docs/tutorial.md"])
def after_shell(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    run("sh", "-ec", code(request.param, "sh"), cwd=folder, env=ENVIRONMENT | path)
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
    assert "causal" in run(*rscript, "source('manual.R', print.eval = TRUE)", cwd=folder)
