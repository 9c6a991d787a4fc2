# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmetric report mpi, on profiles with chosen numbers. It needs no MPI."""

import contextlib
import json
import os
import struct
import time

import pytest

from support.apps import RawSet, Site, set_bytes
from support.daemons import wait_for

METRICS = "calls time_ns bytes small medium large ranks start_ns".split()
S = 10**9


def rank_set(rank, run, start=1, in_mpi=None, **calls):
    """A call is its values, in the order of METRICS."""
    in_mpi = in_mpi or sum(values[1] for values in calls.values())
    rows = {"run": (0, run, 0, 0, 0, 0, 3, start), "mpi": (0, in_mpi), **calls}
    content = bytearray(set_bytes(b"mpi.%d" % rank, [metric.encode() for metric in METRICS],
                                  max_rows=len(rows), label_size=48))
    struct.pack_into("<I", content, 28, len(rows))
    content[128 + 80 * len(METRICS):] = b"".join(
        struct.pack("<48s9Q", name.encode(), 0, *values, *[0] * (8 - len(values)))
        for name, values in rows.items())
    return RawSet(content)


def run_ranks(site, job, *sets):
    site.put_in_job(os.getpid(), job)
    count = "SELECT count(DISTINCT incarnation) FROM app"
    before = (site.query(count) or [(0,)])[0][0]
    with contextlib.ExitStack() as stack:
        for each in sets:
            assert stack.enter_context(each).offer(site) == (0, "")
    wait_for(lambda: site.query(count) == [(before + len(sets),)])


def report(site, *words, **options):
    return json.loads(site.lab.run("kmetric", "report", "mpi", *words, db=site.db, json=True,
                                   **options).stdout)


@pytest.fixture
def site(lab):
    return Site(lab, interval="1h", free_running=True)


def test_computation_calls_and_imbalance(site):
    run_ranks(site, 5,
              rank_set(0, 10 * S, Allreduce=(100, 6 * S, 800, 100), Send=(4, S, 80000, 1, 1, 2)),
              rank_set(1, 10 * S, Allreduce=(100, S, 800, 100)),
              rank_set(2, 10 * S, Allreduce=(100, 5 * S, 800, 100), Recv=(4, 2 * S)))
    run_ranks(site, 6, rank_set(0, 99 * S, start=2, Barrier=(1, S)))
    found = report(site, 5, plot="mpi.svg")
    assert found["facts"] == dict(job_id=5, ranks=3, nodes=1, run_time=10, computation=50,
                                  communication=50, sent=82400, imbalance=80, busiest_rank=1)
    assert [call["call"] for call in found["calls"]] == ["Allreduce", "Recv", "Send"]
    allreduce, recv, send = found["calls"]
    assert allreduce == dict(call="Allreduce", calls=300, of_run=40, mean=4, least=1, most=6,
                             most_on_rank=0, sent=2400, mean_size=8, small=300, medium=0, large=0)
    assert (recv["least"], recv["most_on_rank"], recv["sent"]) == (0, 2, None)
    assert [send[key] for key in ("mean_size", "small", "medium", "large")] == [20000, 1, 1, 2]
    assert [(rank["rank"], rank["computation"], rank["in_mpi"]) for rank in found["ranks"]] == [
        (1, 9, 10), (0, 3, 70), (2, 3, 70)]
    assert not found["notes"]
    assert "Allreduce" in site.lab.path("mpi.svg").read_text()


def test_a_process_counts_once_and_a_jobs_steps_add_up(site):
    run_ranks(site, 5, rank_set(0, 2 * S, Barrier=(10, S)))
    # The same process, as after its collector's restart.
    run_ranks(site, 5, rank_set(0, 4 * S, Barrier=(25, S)))
    between = f"{time.time():.6f}"
    run_ranks(site, 5, rank_set(0, 3 * S, start=2, in_mpi=S, Barrier=(100, 2 * S)))
    found = report(site, 5)
    assert (found["calls"][0]["calls"], found["facts"]["run_time"]) == (125, 7)
    for words in "Only 1 of the job's 3 ranks", "its 2 processes", "Threads":
        assert words in " ".join(found["notes"])
    assert report(site, 5, until=between)["calls"][0]["calls"] == 25
    assert report(site, 5, since=between)["calls"][0]["calls"] == 100


def test_mistakes_are_named(site):
    site.put_in_job(os.getpid(), 5)
    with RawSet(set_bytes(b"mpi.0")) as impostor:
        impostor.offer(site)
    site.stored("mpi.0", 0)
    for job, words in (5, "LD_PRELOAD=libkmetric-mpi.so"), (6, "no job '6'"):
        result = site.lab.run("kmetric", "report", "mpi", job, db=site.db, check=False)
        assert result.returncode == 1 and words in result.stderr
