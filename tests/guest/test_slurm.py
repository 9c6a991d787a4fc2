# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Real Slurm: jobs 1 and 2 overlap, the OOM killer ends job 3, and job 4 sees no tick.

With KMETRIC_TEST_CGROUPS=v1, Slurm uses version 1 of cgroups.
"""

import json
import os
import re

import pytest

from support import guest
from support.daemons import query

MB = 1 << 20


def own_cpu_seconds(path):
    """The sum of what the shell's `times` printed."""
    return sum(60 * int(minutes) + float(seconds)
               for minutes, seconds in re.findall(r"(\d+)m([\d.]+)s", path.read_text()))


def test_each_job_is_stored_under_its_own_id(lab):
    guest.run(["test_slurm.sh", os.environ.get("KMETRIC_TEST_CGROUPS", "v2")], share=lab.folder,
              timeout=900)
    db = lab.path("slurm.db")

    def last(job, column):
        [(value,)] = query(db, f"SELECT {column} FROM job WHERE instance = ? AND end_time "
                               "ORDER BY time DESC LIMIT 1", str(job))
        return value

    assert query(db, "SELECT job_id, uid FROM jobs") == [(1, 2001), (2, 2002), (3, 2001), (4, 2002)]
    assert [last(job, "oom_kills") for job in (1, 2, 3, 4)] == [0, 0, 1, 0]
    assert [last(job, "memory_limit") / MB for job in (1, 2, 3, 4)] == [200, 100, 48, 100]
    for job, held in [(1, 96), (2, 32), (3, 47), (4, 16)]:
        assert held < last(job, "memory_peak") / MB < held + 16
    # A task starts just before it enters the cgroup, and slurmstepd adds its own time.
    for job in (1, 2, 4):
        own = own_cpu_seconds(lab.path(f"{job}.times"))
        assert 0 < 0.8 * own < last(job, "cpu_time") / 1e6 < 3 * own + 1
    assert last(1, "cpu_user") > last(2, "cpu_user")
    assert last(1, "start_time") < last(2, "start_time") < last(1, "end_time") < last(2, "end_time")
    assert query(db, "SELECT count(*) FROM job WHERE instance = '4'") == [(1,)]

    # The module's samples: job 1 alone, then both, then job 2 alone.
    ids = [job for job, in query(db, "SELECT job_id FROM meminfo ORDER BY time")]
    changes = [job for before, job in zip(["start"] + ids, ids) if job != before]
    assert changes[0] is None and changes[changes.index(1):][:4] == [1, 0, 2, 0]

    for job, kills in [(1, 0), (3, 1)]:
        report = lab.run("kmetric", "report", "job", job, db=db, json=True)
        facts = json.loads(report.stdout)["facts"]
        assert (facts["user"], facts["oom_kills"]) == ("2001", kills)
        assert facts["memory_peak"] == last(job, "memory_peak")
        assert facts["cpu_time"] == pytest.approx(last(job, "cpu_time") / 1e6)


def test_jobs_that_see_no_tick_keep_the_kernels_last_figures(tmp_path):
    guest.run("test_job_cgroups.sh", kernel="6.1", share=tmp_path, timeout=600)
    rows = query(tmp_path / "jobs.db", "SELECT instance, uid, oom_kills, memory_peak >> 20, "
                 "read_bytes >> 20, write_bytes >> 20, cpu_time > 0, end_time > start_time "
                 "FROM job")
    assert rows == [("7", 65534, 1, 32, None, None, 1, 1), ("8", 65534, None, None, 2, 3, 1, 1)]
