"""Offer these fixtures to every test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import causeqtl as cq
import causeqtl_r
from causeqtl import _core
from causeqtl.cli import main
from causeqtl_r.session import require_package


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("CAUSEQTL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CAUSEQTL_DATA does not name the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def r_package():
    def require(name):
        try:
            require_package(name)
        except causeqtl_r.RUnavailableError as error:
            pytest.skip(str(error))

    return require


@pytest.fixture(scope="session")
def deal(r_package):
    r_package("deal")


@pytest.fixture(params=_core.vector_paths())
def vector_path(request, monkeypatch):
    monkeypatch.setenv("CAUSEQTL_VECTOR_PATH", request.param)
    return request.param


@pytest.fixture
def command(monkeypatch, capfd):
    """Runs the command in this process, which spares the imports. The manual's run in a shell."""

    def run(*arguments):
        line = ["causeqtl", *map(str, arguments)]
        monkeypatch.setattr(sys, "argv", line)
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return subprocess.CompletedProcess(line, stopped.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def small_blocks(monkeypatch):
    def shrink():
        monkeypatch.setattr("causeqtl.analyses.npars.tasks.CALLS_PER_TASK", 500)
        monkeypatch.setattr("causeqtl.formats.genotypes.variants.MANY_SNPS", 1)
        monkeypatch.setattr("causeqtl.triplets.data.MOST_CALLS_IN_MEMORY", 0)

    return shrink


@pytest.fixture
def toy_genome_is_whole(monkeypatch):
    """Takes a made-up genome's few genes for all that it has, which no real genome's would be."""
    monkeypatch.setattr("causeqtl.mapping.surroundings.WIDEST_GAP", {})


@pytest.fixture(scope="module")
def nonlinear():
    return cq.simulate("nonlinear", 300, genes=200, seed=1)
