# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The BPF probes and their loader. The checks are in node/bpf_checks.py."""

import pytest

from support import checks


@pytest.mark.parametrize("check", checks.names("bpf_checks"))
def test_bpf(kernel, check):
    checks.verify("bpf_checks", check, kernel=kernel, cpus=3, append="isolcpus=0,2 nohz_full=2")
