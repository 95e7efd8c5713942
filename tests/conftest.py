import os
import subprocess
import sys
from pathlib import Path

import pytest

import causeqtl_r
from causeqtl import _core
from causeqtl_r.session import require_package


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Where everything is meant to be installed, a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("CAUSEQTL_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped although CAUSEQTL_NO_SKIPS is set: {report.longrepr}"
    return report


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
def command():
    def run(*arguments, **options):
        line = [sys.executable, "-m", "causeqtl", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, encoding="utf-8", **options)

    return run
