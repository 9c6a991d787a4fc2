# SPDX-License-Identifier: GPL-2.0-only OR MIT
import re
import subprocess

from support import guest


def test_the_demo_reads_the_module_and_bpf_over_rdma():
    guest.require("6.12")
    demo = subprocess.run(guest.TOP / "scripts/demo-vm", capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    for line in r"meminfo +module", r"sched +bpf", r"connected +rdma", r"│ \d{10} │ node01 │ \d+":
        assert re.search(line, demo.stdout), demo.stdout
