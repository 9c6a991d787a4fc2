# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The manual's job script and its publishing example, as written, beside the system's daemons."""

import os
import subprocess
from pathlib import Path

import pytest

from support.apps import ALICE, Site, as_user, needs_root, open_to_all
from support.daemons import BIN, BUILD, DEADLINE, TOP, query

EXAMPLES = TOP / "Documentation/examples"


@pytest.mark.parametrize("uid", [pytest.param(None, id="own-user"),
                                 pytest.param(ALICE, id="second-user", marks=needs_root)])
def test_a_job_monitors_itself(lab, uid):
    system = Site(lab)
    open_to_all(lab, EXAMPLES / "private_job.sh",
                *(BIN / name for name in ("kmetric", "kmetric-collector", "kmetric-aggregator")))
    subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", "-I", BUILD / "include", "-o",
                    lab.path("bin/publish"), EXAMPLES / "publish.c", BUILD / "lib/libkmetric.a"],
                   check=True)
    home = lab.runtime / "home"
    home.mkdir()
    subprocess.run(["cp", "-r", lab.path("bin"), home], check=True)
    os.chown(home, uid or -1, uid or -1)

    job = subprocess.run(
        [*as_user(uid), "private_job.sh", "sh", "-c",
         "until kmetric ls -l meminfo | grep -q MemFree; do sleep 0.05; done 2>/dev/null; "
         "echo $KMETRIC_RUNTIME_DIR; publish; exit 7"],
        env={**lab.env, "PATH": f"{home}/bin:{os.environ['PATH']}"}, cwd=home, text=True,
        capture_output=True, timeout=DEADLINE)
    assert job.returncode == 7 and "not monitored" not in job.stderr, job.stderr
    assert query(home / "job.db", "SELECT uid, set_name, max(value) FROM app "
                 "WHERE metric = 'steps'") == [(uid or os.geteuid(), "solver", 20)]
    assert query(home / "job.db", "SELECT 1 FROM meminfo")
    assert not Path(job.stdout.strip()).exists()
    assert not lab.ls(region=system.collector.region)
