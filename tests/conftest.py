import os

import pytest

# pandas 3 has no other kind of text, and anndata asks before it writes that.
os.environ["ANNDATA_ALLOW_WRITE_NULLABLE_STRINGS"] = "1"

pytest_plugins = ["support.fixtures", "support.r"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Where everything is meant to be installed, a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("CAUSEQTL_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped although CAUSEQTL_NO_SKIPS is set: {report.longrepr}"
    return report
