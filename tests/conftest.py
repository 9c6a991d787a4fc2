# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What every pytest file shares: the kernels to test on, and the rule for skips."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import daemons, guest  # noqa: E402 (its assertions are rewritten only from here on)
from support.reports import Reports  # noqa: E402

GUEST_TESTS = Path(__file__).parent / "guest"


@pytest.fixture(params=guest.KERNELS)
def kernel(request):
    """Runs the test once for each supported kernel."""
    return request.param


def forbid_skip(node, report):
    """CI is the one place that must run guests, so it cannot pass without them."""
    needs_guest = GUEST_TESTS in node.path.parents or "kernel" in getattr(node, "fixturenames", ())
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and needs_guest and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"a guest test may not be skipped in CI. {report.longrepr[2]}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    forbid_skip(item, (yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    forbid_skip(collector, (yield).get_result())


@pytest.fixture
def lab(tmp_path):
    """Daemons on loopback: see support/daemons.py."""
    lab = daemons.Lab(tmp_path)
    yield lab
    lab.close()


@pytest.fixture
def reports(lab):
    """Reports on a planted database: see support/reports.py."""
    return Reports(lab)
