import json
import os
import subprocess
import sys

import pytest
import typer

import causeqtl as cq
from causeqtl.cli.commands import app
from causeqtl.cli.overview import COMMANDS
from support.assertions import assert_saved
from support.studies import tangled, write_csvs


@pytest.fixture
def files(tmp_path):
    return write_csvs(tangled(1, covariates=True), tmp_path)


def test_the_help_lists_every_command_without_importing_an_analysis():
    assert set(COMMANDS) == set(typer.main.get_command(app).commands)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "causeqtl", "--help"],
        capture_output=True,
        encoding="utf-8",
    )
    assert all(summary in done.stdout for summary in COMMANDS.values())
    assert "typer" in done.stderr and "numpy" not in done.stderr


def test_the_package_offers_its_public_names_and_no_others():
    assert all(getattr(cq, name).__name__ == name for name in cq.__all__)
    assert set(cq.__all__) <= set(dir(cq))
    assert not hasattr(cq, "mediator")


def test_npars_mirrors_python(command, files, tmp_path):
    options = ["--k1", 7, "--as-published", "--clump", "--structures", "causal,full"]
    done = command("npars", *files, *options, "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    expected = cq.npars(
        cq.Study(*files[1::2]), k1=7, as_published=True, clump=True, structures=["causal", "full"]
    )
    assert_saved(tmp_path / "out", expected)
    assert done.stdout == expected.summary() + "\n"
    assert "Scanning" in done.stderr
    manifest = (tmp_path / "out" / "run.json").read_text()
    assert json.loads(manifest)["inputs"]["genotypes"]["name"] == "genotypes.csv"
    assert str(tmp_path) not in manifest


def test_another_run_needs_force(command, files, tmp_path):
    cq.npars(cq.Study(**tangled(2))).save(tmp_path / "out")
    refused = command("npars", *files, "-o", tmp_path / "out")
    assert refused.returncode == 2
    assert "--force" in refused.stderr
    assert command("npars", *files, "-o", tmp_path / "out", "--force").returncode == 0


def test_bad_input_exits_2_without_a_traceback(command, files, tmp_path):
    done = command("npars", *files, "--phenotype", "height", "-o", tmp_path / "out")
    assert done.returncode == 2
    assert "No phenotype or gene is called 'height'" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_demo_gets_both_loci_right(command, tmp_path):
    done = command("demo", "-o", tmp_path)
    assert "E25 → D" in done.stdout and "Genes called: E25." in done.stdout
    assert sorted(cq.load(tmp_path).loci["p_none"] > 0.2) == [False, True]


def test_validate_on_simulated_data(command, deal):
    done = command("validate")
    assert done.returncode == 0, done.stderr
    assert "they agree" in done.stdout


def test_validate_a_result_and_catch_a_wrong_score(command, deal, tmp_path):
    frames = tangled(1, missing=0.1, covariates=True)
    frames["expression"] = frames["expression"].rename(columns={"E1": '"); stop("x'})
    result = cq.npars(cq.Study(**frames), k2=4)
    result.save(tmp_path)
    assert "--keep-data" in command("validate", tmp_path).stderr
    result.save(tmp_path, keep_data=True)
    assert command("validate", tmp_path).returncode == 0
    result.networks.loc[2, "score"] += 1e-5
    result.save(tmp_path)
    done = command("validate", tmp_path)
    assert done.returncode == 1
    assert "1.00e-05" in done.stdout


def test_validate_without_r_says_what_to_install(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "R_HOME"}
    environment["PATH"] = str(tmp_path)
    line = [sys.executable, "-m", "causeqtl", "validate"]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == 2
    assert "r-cran-deal" in done.stderr


def test_import_loads_neither_r_nor_plotting():
    code = "import sys, causeqtl.public; sys.exit(bool({'rpy2', 'matplotlib'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
