import os
import sysconfig

import pytest

from workbook.check import findings

# The tests run `batchlib` and `nbgrader` by name, as users do.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


findings.TOLERATED = ()  # In a test, a fault in a search for a finding should be seen.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so there a skip means that something went missing."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped, which CI does not allow: {report.longrepr[2]}"
    return report
