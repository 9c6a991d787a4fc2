# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmetric.ko on its own. The checks are in node/module_checks.py."""

import pytest

from support import checks


@pytest.mark.parametrize("check", checks.names("module_checks"))
def test_module(kernel, check):
    checks.verify("module_checks", check, kernel=kernel, name="nid00042.cluster", rdma=True)
