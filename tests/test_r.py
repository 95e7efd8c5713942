"""The R package, and results handed to R from Python. `Rscript` on the PATH is the R tested."""

import re
import signal
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

import causeqtl as cq
import causeqtl_r
from support.assertions import assert_same_tables, assert_saved
from support.r import ENVIRONMENT, PACKAGE, run
from support.studies import from_folder, tangled


def test_r_cmd_check_passes(rscript, tmp_path):
    run("R", "CMD", "build", PACKAGE, cwd=tmp_path)
    # An empty local repository keeps the check off the network.
    (tmp_path / "src" / "contrib").mkdir(parents=True)
    (tmp_path / "src" / "contrib" / "PACKAGES").touch()
    (tmp_path / "profile").write_text(f"options(repos = c(CRAN = '{tmp_path.as_uri()}'))\n")
    environment = ENVIRONMENT | {"R_PROFILE_USER": str(tmp_path / "profile")}
    (archive,) = tmp_path.glob("*.tar.gz")
    report = run("R", "CMD", "check", "--no-manual", archive, cwd=tmp_path, env=environment)
    assert "WARNING" not in report, report
    assert "FAIL 0" in (tmp_path / "causeqtl.Rcheck" / "tests" / "testthat.Rout").read_text()


@pytest.fixture
def project(tmp_path):
    """Options that run R in a folder with an empty .venv, once cq_install has been run."""
    installed = tmp_path / "environments" / "r-causeqtl"
    venv.create(installed, symlinks=True)
    (packages,) = installed.glob("lib/*/site-packages")
    lines = [
        str(Path(cq.__file__).parents[1]),
        f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})",
    ]
    (packages / "ours.pth").write_text("\n".join(lines))
    venv.create(tmp_path / "project" / ".venv", symlinks=True)
    choices = ("RETICULATE_", "VIRTUAL_ENV", "PYTHONPATH")
    variables = {name: value for name, value in ENVIRONMENT.items() if not name.startswith(choices)}
    variables |= {"WORKON_HOME": str(installed.parent), "RETICULATE_USE_MANAGED_VENV": "no"}
    return {"cwd": tmp_path / "project", "env": variables}


def test_a_projects_venv_without_causeqtl_is_passed_over(rscript, project):
    code = 'simulated <- cq_simulate("two_path"); cat(reticulate::py_config()$python)'
    assert "r-causeqtl" in run(*rscript, code, **project)


def test_a_python_that_was_asked_for_is_kept_and_named(rscript, project):
    code = (
        'reticulate::use_virtualenv("./.venv", required = TRUE); '
        'cat(tryCatch(cq_simulate("two_path"), error = conditionMessage))'
    )
    message = run(*rscript, code, **project)
    assert ".venv" in message and "cq_install" not in message


def test_the_installed_wheel_is_declared_to_a_reticulate_that_asks(rscript, project, tmp_path):
    wheels = tmp_path / "environments" / "r-causeqtl" / "causeqtl-wheel"
    wheels.mkdir()
    (wheels / "causeqtl-1.0-cp311-cp311-linux_x86_64.whl").touch()
    code = (
        'if (packageVersion("reticulate") < "1.41") cat("too old") else '
        'cat(unlist(reticulate::py_require()[c("packages", "python_version")]))'
    )
    declared = run(*rscript, code, **project)
    assert declared == "too old" or declared.endswith("linux_x86_64.whl 3.11")


def test_r_gets_pythons_tables_and_deal_our_score(rscript, data, deal, tmp_path):
    code = """
    paths <- commandArgs(TRUE); read <- function(x) read.csv(file.path(paths[1], x));
    study <- cq_study(read("genotypes.csv.gz"), read("expression.csv.gz"),
                      read("phenotypes.csv.gz"));
    result <- cq_npars(study, "weight_g");
    cq_save(result, file.path(paths[2], "npars"));
    genes <- unique(result$triplets$gene)[1:15];
    cq_save(cq_network(study, method = "ial", genes = genes), file.path(paths[2], "ial"));
    table <- result$data[[1]];
    prior <- deal::jointprior(deal::network(table));
    network <- deal::as.network(result$networks$model[1], deal::network(table));
    cat("", format(deal::getnetwork(deal::learn(network, table, prior))$score, digits = 17))
    """
    printed = run(*rscript, " ".join(code.split()), data / "mouse_bxh_liver", tmp_path)
    study = from_folder(data / "mouse_bxh_liver", "phenotypes")
    expected = cq.npars(study, "weight_g")
    assert_saved(tmp_path / "npars", expected, exact=False)  # R rounds some decimals otherwise
    regulation = cq.network(study, "ial", genes=expected.triplets["gene"].unique()[:15])
    assert_same_tables(cq.load(tmp_path / "ial"), regulation, exact=False, skip=["dropped"])
    assert float(printed.split()[-1]) == pytest.approx(expected.networks["score"][0], abs=1e-8)


def test_progress_shows_and_ctrl_c_stops_a_run_from_r(rscript):
    code = """
    study <- cq_simulate("ial", genes = 1500, samples = 300)$study;
    tryCatch(cq_network(study, method = "ial", progress = TRUE),
      interrupt = function(e) cat("stopped"))
    """
    line = [*rscript, " ".join(code.split())]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(line, text=True, env=ENVIRONMENT, **pipes) as process:
        assert any(text.startswith("Steps 1") and "%" in text for text in process.stderr)
        process.send_signal(signal.SIGINT)
        printed, progress = process.communicate()
    assert "stopped" in printed
    assert not re.search(r"lasso: [\d.]+ s", progress)  # what a stage prints when it ends


def test_base_r_opens_the_rds_and_the_package_takes_it(rscript, r_package, tmp_path):
    r_package("base")
    names = {"E1": "HLA-DRB1", "E2": "NA", "L1": "1:12345:A:G", "L2": "a|b", "D": "é"}
    result = cq.npars(cq.Study(**{k: f.rename(columns=names) for k, f in tangled(1).items()}))
    causeqtl_r.write_rds(result, tmp_path / "result.rds")
    code = "x <- readRDS('result.rds'); stopifnot(is.data.frame(x$nodes), !anyNA(x$nodes$node))"
    bare = ENVIRONMENT | {"RETICULATE_PYTHON": "none"}
    listed = run("Rscript", "-e", f"{code}; writeLines(x$nodes$node)", cwd=tmp_path, env=bare)
    assert listed.splitlines() == list(result.nodes["node"])
    assert set(names.values()) <= set(listed.splitlines())
    same = "stopifnot(identical(x$data, cq_load('out')$data))"
    run(*rscript, f"{code}; cq_save(x, 'out', keep_data = TRUE); {same}", cwd=tmp_path)
    assert_same_tables(cq.load(tmp_path / "out"), result)
