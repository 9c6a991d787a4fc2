# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Real Slurm: jobs 1 and 2 overlap, the OOM killer ends job 3, and job 4 sees no tick."""

import json
import re

import pytest

from support import guest
from support.daemons import query

MB = 1 << 20


def own_cpu_seconds(path):
    """The sum of what the shell's `times` printed."""
    return sum(60 * int(minutes) + float(seconds)
               for minutes, seconds in re.findall(r"(\d+)m([\d.]+)s", path.read_text()))


@pytest.mark.parametrize("kernel, cgroups", [("6.12", "v2"), ("6.1", "v1")])
def test_each_job_is_stored_under_its_own_id(lab, kernel, cgroups):
    guest.run(["test_slurm.sh", cgroups], kernel=kernel, share=lab.folder, timeout=600)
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
    # The job's slurmstepd adds its own.
    for job in (1, 2, 4):
        assert last(job, "cpu_time") / 1e6 >= own_cpu_seconds(lab.path(f"{job}.times")) > 0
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
