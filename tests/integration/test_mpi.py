# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The MPI profile under Open MPI, over shared memory, as far as SQLite."""

import json
import shutil
import subprocess

import pytest

from support.apps import MPI_ENV, Site
from support.daemons import BUILD, DEADLINE, TOP, wait_for

PROFILE = BUILD / "lib/libkmetric-mpi.so"
TRAFFIC = BUILD / "tests/mpi/traffic"

pytestmark = pytest.mark.skipif(not shutil.which("ompi_info") or not PROFILE.exists(),
                                reason="Open MPI is not installed")

# Each rank puts itself in the job, as far as the collector's --root goes.
JOIN_JOB = ('mkdir -p root/proc/$$ && echo 0::/system.slice/slurmstepd.scope/job_77/step_0 '
            '>root/proc/$$/cgroup && exec "$@"')


def mpirun(lab, nr_ranks, *command, check=True):
    result = subprocess.run(
        ["mpirun", "-n", str(nr_ranks), "sh", "-c", JOIN_JOB, "sh", "env",
         f"LD_PRELOAD={PROFILE}", *command],
        env={**lab.env, **MPI_ENV, "TMPDIR": str(lab.runtime)}, cwd=lab.folder, text=True,
        stdin=subprocess.DEVNULL, capture_output=True, timeout=DEADLINE)
    assert not check or result.returncode == 0, result.stderr
    return result


def quiet_site(lab):
    """Its collector never ticks, so that each rank has only its final sample."""
    return Site(lab, interval="1h", free_running=True)


def profiles(site, nr_ranks):
    """For each rank, {call: {metric: value}}."""
    wait_for(lambda: site.query("SELECT count(DISTINCT set_name) FROM app") == [(nr_ranks,)])
    ranks = [{} for _ in range(nr_ranks)]
    for name, call, metric, value in site.query(
            "SELECT set_name, instance, metric, value FROM app "
            "WHERE job_id = 77 AND value NOT NULL"):
        ranks[int(name.removeprefix("mpi."))].setdefault(call, {})[metric] = value
    return ranks


def traffic(profile):
    """{call: (calls,) or (calls, bytes, small, medium, large)}"""
    return {call: tuple(values[metric] for metric in ("calls", "bytes", "small", "medium", "large")
                        if metric in values)
            for call, values in profile.items() if call not in ("run", "mpi")}


def test_known_traffic_gives_exactly_its_calls_and_bytes(lab):
    site = quiet_site(lab)
    assert mpirun(lab, 3, TRAFFIC, "known").stderr == ""
    for rank, profile in enumerate(profiles(site, 3)):
        assert traffic(profile) == {
            "Send": (6, 2047 + 2048 + 32768 + 32769, 2, 2, 1),
            "Ssend": (1,),
            "Isend": (1, 3 * 20 * 8, 1, 0, 0),
            "Sendrecv": (1, 20, 1, 0, 0),
            "Send_init": (1,),
            "Startall": (4, 4 * 4000, 0, 4, 0),
            "Irecv": (5,), "Recv": (1,), "Wait": (7,), "Waitall": (4,),
            "Barrier": (1,), "Comm_split": (1,),
            "Bcast": (1, 40000, 0, 0, 1) if rank == 1 else (1,),
            "Reduce": (1, 56, 1, 0, 0),
            "Allreduce": (10, 80, 10, 0, 0),
            "Reduce_scatter": (1, 24, 1, 0, 0),
            "Gather": (1, 16, 1, 0, 0),
            "Scatterv": (1,) if rank else (1, 24, 1, 0, 0),
            "Scatter": (1,) if rank else (1, 48, 1, 0, 0),
            "Allgatherv": (1, 8 * (rank + 1), 1, 0, 0),
            "Alltoallv": (1, 24, 1, 0, 0),
            "Alltoallw": (1, 13, 1, 0, 0),
            "Ialltoall": (1, 2400, 0, 1, 0),
        }, rank
        run, in_mpi = profile.pop("run"), profile.pop("mpi")["time_ns"]
        assert run["ranks"] == 3
        assert 0 < sum(call["time_ns"] for call in profile.values()) == in_mpi < run["time_ns"]


def test_threads_lose_no_call_and_their_time_counts_once(lab):
    site = quiet_site(lab)
    mpirun(lab, 1, TRAFFIC, "threads")
    profile, = profiles(site, 1)
    assert traffic(profile) == {"Sendrecv": (200000, 800000, 200000, 0, 0)}
    assert 0 < profile["mpi"]["time_ns"] <= profile["run"]["time_ns"]


@pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")
@pytest.mark.parametrize("binding", ["-DMODULE", "-DF08"])
def test_fortran_is_profiled_too(lab, binding):
    subprocess.run(["mpifort", binding, "-o", lab.path("traffic"), TOP / "tests/mpi/traffic.F90"],
                   check=True)
    site = quiet_site(lab)
    mpirun(lab, 2, "./traffic")
    for profile in profiles(site, 2):
        assert traffic(profile) == {
            "Send_init": (1,), "Start": (1, 2400, 0, 1, 0), "Recv": (1,), "Wait": (1,),
            "Allgather": (1, 40, 1, 0, 0), "Allreduce": (1, 16, 1, 0, 0)}


def test_a_rank_that_is_killed_leaves_its_profile(lab):
    site = quiet_site(lab)
    assert mpirun(lab, 1, TRAFFIC, "crash", check=False).returncode
    assert traffic(profiles(site, 1)[0]) == {"Barrier": (1,), "Allreduce": (1, 8, 1, 0, 0)}


def test_without_a_collector_the_job_runs_and_is_told_once(lab):
    line, = mpirun(lab, 2, TRAFFIC).stderr.splitlines()
    assert line.startswith("kmetric-mpi: ") and "no running collector" in line


def test_the_report_finds_the_rank_that_others_wait_for(lab):
    site = Site(lab, interval="10ms")
    mpirun(lab, 3, TRAFFIC, "uneven")
    wait_for(lambda: site.query("SELECT 1 FROM app"))
    site.aggregator.stop()
    report = json.loads(lab.run("kmetric", "report", "mpi", 77, db=site.db, json=True).stdout)
    assert {call["call"]: call["calls"] for call in report["calls"]} == {"Allreduce": 3,
                                                                         "Barrier": 3}
    assert report["facts"]["busiest_rank"] == 1 and report["ranks"][0]["computation"] >= 0.3
