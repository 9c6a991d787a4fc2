# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The process set, who can see it, and the self set."""

import contextlib
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.cgroups import SCOPE, CgroupNode
from support.daemons import BIN, Daemon, wait_for

# Three threads use CPU time, memory and context switches on one CPU, and then stand still.
WORKER = """
import os, sys, threading, time
def work():
    for _ in range(50):
        time.sleep(0.0001)
    done.wait()
    threading.Event().wait()
os.sched_setaffinity(0, [int(sys.argv[2])])
memory, done = b"x" * (30 << 20), threading.Barrier(3)
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
done.wait()
open("/proc/self/comm", "w").write(sys.argv[1])
sys.stdin.read()
"""
CPU = max(os.sched_getaffinity(0))


@contextlib.contextmanager
def worker(name):
    with subprocess.Popen([sys.executable, "-c", WORKER, name, str(CPU)],
                          stdin=subprocess.PIPE) as process:
        yield process


def start(lab, section, **options):
    lab.path("conf").write_text(f"[sampler process]\n{section}\n")
    return lab.collector("-c", lab.path("conf"), interval="20ms", samplers="process,loadavg",
                         **options)


def rows(lab, region, name="process"):
    return {row["instance"]: row["metrics"] for sample in lab.ls(region=region)
            if sample["set"] == name for row in sample["rows"]}


def test_a_process_is_followed_from_its_start_to_its_end(lab):
    private = f"{start(lab, f'names = absent*, w?[(]{os.getpid()}').region}.private"
    name = f"w)({os.getpid()}"
    with worker(name) as process:
        def expected():
            proc = Path(f"/proc/{process.pid}")
            status = [dict(line.split(":\t", 1) for line in path.read_text().splitlines())
                      for path in proc.glob("task/*/status")]
            stat = ["", "", ""] + (proc / "stat").read_text().rpartition(")")[2].split()
            return {"name": name, "uid": os.getuid(), "threads": 3, "last_cpu": CPU,
                    "rss": int(stat[24]) * resource.getpagesize(), "minor_faults": int(stat[10]),
                    "cpu_user": int(stat[14]) * 10000, "cpu_system": int(stat[15]) * 10000,
                    **{key: sum(int(thread[key]) for thread in status)
                       for key in ("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")}}

        def agreeing():
            row = rows(lab, private).get(str(process.pid))
            return row and expected().items() <= row.items() and row
        row = wait_for(agreeing)
        assert row["rss"] > 30 << 20 and row["voluntary_ctxt_switches"] >= 50
        assert 0 <= row["cpu_time"] - row["cpu_user"] - row["cpu_system"] < 30000
        assert list(rows(lab, private)) == [str(process.pid)]
    wait_for(lambda: not rows(lab, private))


@pytest.mark.parametrize("section, chosen", [
    ("", {"11", "12", "13"}), ("jobs = 5", {"11", "12"}),
    ("users = root, 1001", {"12", "13", "14"}),
    ("names = a_very_long_program_name", {"13"}), ("names = lmp*\nusers = 1001", {"12"})])
def test_processes_are_chosen_by_name_user_and_job(lab, section, chosen):
    node = CgroupNode(lab.path("root"))
    for pid, uid, name, cgroup in [(11, 1000, "lmp_mpi", f"{SCOPE}/job_5/step_0/user/task_0"),
                                   (12, 1001, "lmp", f"{SCOPE}/job_5/step_0/user/task_1"),
                                   (13, 1001, "a_very_long_pro", f"{SCOPE}/job_6/step_0/user"),
                                   (14, 0, "sshd", "system.slice/ssh.service")]:
        node.process(pid, uid, name)
        node.put(node.root / f"proc/{pid}", {"comm": f"{name}\n", "cgroup": f"0::/{cgroup}\n",
                                             "stat": f"{pid} ({name}) S{' 1' * 49}\n"})
    private = f"{start(lab, section, root=node.root).region}.private"
    found = wait_for(lambda: rows(lab, private))
    assert {pid: row["job"] for pid, row in found.items()} == {
        pid: job for pid, job in {"11": 5, "12": 5, "13": 6, "14": 0}.items() if pid in chosen}


@pytest.mark.parametrize("line, cause", [("users = no-such-user", '"no-such-user" is neither'),
                                         ("jobs = seven", '"seven" is neither')])
def test_a_bad_choice_is_refused(lab, line, cause):
    lab.path("conf").write_text(f"[sampler process]\n{line}\n")
    result = lab.run("kmetric-collector", "-c", lab.path("conf"), listen=lab.address(), check=False)
    assert result.returncode and cause in result.stderr


def test_it_is_off_unless_asked_for(lab):
    collector = lab.collector(root=CgroupNode(lab.path("root")).root)
    assert {s["name"]: s["state"] for s in collector.status()["samplers"]}["process"] == "off"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second user")
@pytest.mark.parametrize("keyed", [False, True])
def test_another_user_sees_no_process(lab, keyed):
    lab.runtime.chmod(0o755)
    program = shutil.copy(BIN / "kmetric", lab.runtime)
    key = lab.key() if keyed else None
    collector = start(lab, "names = kmetric-coll*", key=key)
    wait_for(lambda: str(collector.pid) in rows(lab, f"{collector.region}.private"))
    wait_for(lambda: rows(lab, collector.region, "loadavg"))

    def as_nobody(*words):
        return subprocess.run([program, "ls", "-l", *words], user=65534, group=65534,
                              extra_groups=[], cwd="/", capture_output=True, text=True)

    public = as_nobody("--region", collector.region)
    private = as_nobody("--region", f"{collector.region}.private")
    remote = as_nobody("--host", collector.address)
    assert "loadavg" in public.stdout and "kmetric-coll" not in public.stdout
    assert "Permission denied" in private.stderr and not private.stdout
    assert "kmetric-coll" not in remote.stdout
    assert "key" in remote.stderr if keyed else "loadavg" in remote.stdout
    assert "process" in [sample["set"] for sample in lab.ls(host=collector.address, key=key)]


def test_self_shows_the_collector_and_an_aggregator_beside_it(lab):
    collector = lab.collector(samplers="self", interval="20ms")
    aggregator = Daemon(lab, [BIN / "kmetric-aggregator", "--producers", collector.address,
                              "--store", f"csv:{lab.path('csv')}"], "collecting from").start()

    def cpu_time(daemon):
        return sum(int(path.read_text().split()[0])
                   for path in Path(f"/proc/{daemon.pid}/task").glob("*/schedstat")) // 1000

    for label, daemon in [("collector", collector), ("aggregator", aggregator)]:
        least = cpu_time(daemon)
        row = wait_for(lambda: (row := rows(lab, collector.region, "self").get(label))
                       and row["cpu_time"] >= least and row)
        assert row["cpu_time"] <= cpu_time(daemon) + 20000 and row["rss"] > 0
    aggregator.stop()
    wait_for(lambda: list(rows(lab, collector.region, "self")) == ["collector"])
