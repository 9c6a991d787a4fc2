# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The job set and the samples' job id, from cgroups that are ordinary files."""

import shutil
import time
from pathlib import Path

import pytest

from support.cgroups import SCOPE, CgroupNode, v2
from support.daemons import TOP, query, wait_for

SAMPLES = TOP.parent / "shared/samples/cgroup/cgroup_exporter/fixtures"
OPAQUE = "s8FXJ2K0ZQ4M00"


@pytest.fixture
def node(tmp_path):
    return CgroupNode(tmp_path / "root")


class Watcher:
    """A collector on a CgroupNode, and what it shows."""

    def __init__(self, lab, node, samplers="job,loadavg", interval="20ms", **options):
        self.lab, self.db = lab, lab.path("jobs.db")
        self.collector = lab.collector(root=node.root, samplers=samplers, interval=interval,
                                       name="n1", **options)

    def sample(self, name):
        result = self.lab.run("kmetric", "ls", name, region=self.collector.region, check=False)
        if result.returncode == 0:
            return self.lab.ls("-v", name, region=self.collector.region)[0]

    def rows(self, *labels):
        """The rows, once they are those of `labels` and no others."""
        def matching():
            sample = self.sample("job")
            if not sample or "rows" not in sample:
                return None
            rows = {row["instance"]: known(row["metrics"]) for row in sample["rows"]}
            return set(rows) == set(labels) and [rows]
        return wait_for(matching, f"rows for {labels}")[0]

    def wait_for_id(self, job):
        wait_for(lambda: (self.sample("loadavg") or {}).get("job_id", "") == job, f"job id {job}")

    def state(self):
        return next(s for s in self.collector.status()["samplers"] if s["name"] == "job")

    def store(self):
        self.aggregator = self.lab.aggregator(producers=self.collector.address, interval="50ms",
                                              store=f"sqlite:{self.db}")
        wait_for(lambda: query(self.db, "SELECT 1 FROM loadavg"))

    def final(self, label, columns):
        sql = f"SELECT {columns} FROM job WHERE instance = ? AND end_time NOT NULL ORDER BY time"
        return wait_for(lambda: query(self.db, sql, label), f"the last row of job {label}")


def known(metrics):
    return {name: value for name, value in metrics.items() if value is not None}


V2_FILES = {
    "cgroup.events": "populated 1\nfrozen 0\n",
    "cpu.stat": "usage_usec 7000123\nuser_usec 5000100\nsystem_usec 2000023\nnr_periods 0\n",
    "memory.current": "3145728\n", "memory.peak": "8388608\n", "memory.max": "16777216\n",
    "memory.stat": "anon_thp 9\nanon 1048576\nfile 2097152\n",
    "memory.events": "low 0\nhigh 0\nmax 31\noom 3\noom_kill 2\noom_group_kill 0\n",
    "io.stat": "8:0 rbytes=4096 wbytes=512 rios=1 wios=1 dbytes=77 dios=1\n"
               "259:0 rbytes=8192 wbytes=1024 rios=2 wios=2 dbytes=0 dios=0\n",
    "step_0/slurm/cgroup.procs": "500\n", "step_0/user/task_0/cgroup.procs": "501\n",
    "step_extern/user/task_special/cgroup.procs": "502\n",
}
V1_FILES = {
    "cpu,cpuacct": {"cpuacct.usage": "7000123456\n", "cpuacct.stat": "user 500\nsystem 200\n",
                    "cgroup.procs": ""},
    "memory": {"memory.usage_in_bytes": "3145728\n", "memory.max_usage_in_bytes": "8388608\n",
               "memory.limit_in_bytes": "16777216\n",
               "memory.stat": "rss 0\ntotal_rss_huge 9\ntotal_rss 1048576\n",
               "memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 0\n",
               "step_0/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n",
               "step_0/task_0/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n"},
    "blkio": {"blkio.throttle.io_service_bytes_recursive":
              "8:0 Read 4096\n8:0 Write 512\n8:0 Total 4608\n259:0 Read 8192\n259:0 Write 1024\n"
              "Total 13824\n"},
    "freezer": {"step_0/cgroup.procs": "500\n501\n"},
}
FIGURES = {"uid": 1234, "cpu_time": 7000123, "memory_current": 3 << 20, "memory_anon": 1 << 20,
           "memory_peak": 8 << 20, "memory_limit": 16 << 20, "read_bytes": 12288,
           "write_bytes": 1536, "oom_kills": 2}


def add_processes(node):
    node.process(500, 0, "slurmstepd", "slurmstepd: [77.0]\0\0")
    node.process(501, 1234, title="slurmstepd: [666.0]")
    node.process(502, 0, "sleep")


@pytest.mark.parametrize("folder, label", [
    (f"{SCOPE}/job_77", "77"), (f"{SCOPE}/{OPAQUE}", "77"),
    ("hpc.slice/n1_slurmstepd.scope/job_77", "77"),
    ("pbs_jobs.service/jobs/77", "77"), ("pbs_jobs.service/jobs/77.3", "77[3]")])
def test_version_2(lab, node, folder, label):
    add_processes(node)
    node.add(folder, V2_FILES)
    watcher = Watcher(lab, node)
    assert watcher.rows(label)[label] == {**FIGURES, "cpu_user": 5000100, "cpu_system": 2000023}
    watcher.wait_for_id(77)
    assert watcher.state()["reason"] == ""


@pytest.mark.parametrize("folder, label", [
    ("slurm/uid_1234/job_77", "77"), ("slurm_n1/uid_1234/job_77", "77"),
    ("pbs_jobs.service/jobid/77.head.example", "77"), ("torque/77[3].head", "77[3]")])
def test_version_1(lab, node, folder, label):
    add_processes(node)
    for hierarchy, files in V1_FILES.items():
        node.add(f"{hierarchy}/{folder}", files)
    (node.mount / "cpuacct").symlink_to("cpu,cpuacct")
    watcher = Watcher(lab, node)
    assert watcher.rows(label)[label] == {**FIGURES, "cpu_user": 5000000, "cpu_system": 2000000}
    watcher.wait_for_id(77)

    # The kernel forgets a kill when its cgroup goes, and does not say when a job has ended.
    node.remove(f"memory/{folder}/step_0")
    watcher.store()
    node.put(f"freezer/{folder}", {"step_0/cgroup.procs": ""})
    assert watcher.final(label, "oom_kills, cpu_time") == [(2, 7000123)]
    watcher.wait_for_id(0)
    watcher.aggregator.stop()
    assert query(watcher.db, "SELECT job_id, uid FROM jobs") == [(77, 1234)]


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the public cgroup samples are not here")
def test_public_samples(lab, node):
    shutil.copytree(SAMPLES, node.mount, dirs_exist_ok=True, copy_function=shutil.copyfile)

    def number(path, key=None):
        words = (SAMPLES / path).read_text().split()
        return int(words[words.index(key) + 1] if key else words[0])

    def version_1(job):
        memory = number(f"memory/{job}/memory.usage_in_bytes")
        return {"cpu_time": number(f"cpuacct/{job}/cpuacct.usage") // 1000,
                "cpu_user": number(f"cpuacct/{job}/cpuacct.stat", "user") * 10000,
                "cpu_system": number(f"cpuacct/{job}/cpuacct.stat", "system") * 10000,
                "memory_current": memory, "memory_peak": memory,
                "memory_anon": number(f"memory/{job}/memory.stat", "total_rss"),
                "memory_limit": number(f"memory/{job}/memory.limit_in_bytes")}

    watcher = Watcher(lab, node)
    # Jobs 10 and 11 have no process.
    rows = watcher.rows("4", "1182724")
    assert rows["1182724"] == version_1("torque/1182724.batch")
    assert rows["4"] == {
        "cpu_time": 126686, "cpu_user": 49043, "cpu_system": 77642, "memory_current": 5660672,
        "memory_peak": 5660672, "memory_anon": number(f"{SCOPE}/job_4/memory.stat", "anon"),
        "memory_limit": number(f"{SCOPE}/job_4/memory.max")}
    for job in (10, 11):
        node.put(f"cpuacct/slurm/uid_20821/job_{job}", {"step_batch/cgroup.procs": "900\n"})
    rows = watcher.rows("4", "1182724", "10", "11")
    for job in ("10", "11"):
        del rows[job]["start_time"]
        assert rows[job] == {"uid": 20821, **version_1(f"slurm/uid_20821/job_{job}")}


def test_samples_carry_the_id_while_exactly_one_job_runs(lab, node):
    node.add(f"{SCOPE}/job_1", v2(populated=False))
    node.add("user.slice/user-7.slice/a.slice/slurmstepd.scope/job_2", v2())
    watcher = Watcher(lab, node)
    watcher.store()
    watcher.wait_for_id(0)
    node.add(f"{SCOPE}/job_3", v2())
    watcher.wait_for_id(3)
    node.add(f"{SCOPE}/job_4", v2())
    watcher.wait_for_id(0)
    watcher.rows("3", "4")
    node.put(f"{SCOPE}/job_3", v2(cpu=5000, populated=False))
    watcher.wait_for_id(4)
    node.remove(f"{SCOPE}/job_4")
    watcher.wait_for_id(0)
    watcher.rows()
    assert watcher.final("3", "cpu_time, memory_current, memory_peak") == [(5000, None, 4096)]
    assert watcher.final("4", "cpu_time") == [(1000,)]
    watcher.aggregator.stop()
    assert query(watcher.db, "SELECT job_id, node FROM job_nodes") == [(3, "n1"), (4, "n1")]


def test_jobs_between_two_ticks_are_recorded(lab, node):
    (node.mount / SCOPE).mkdir(parents=True)
    watcher = Watcher(lab, node)
    watcher.store()
    watcher.collector.ctl("sampler", "interval", "job", "24h")
    before = time.time()
    node.add(f"{SCOPE}/job_5", v2(cpu=10))
    watcher.wait_for_id(5)
    node.put(f"{SCOPE}/job_5", {"memory.peak": "999999\n", **v2(cpu=4242, populated=False)})
    watcher.wait_for_id(0)
    node.remove(f"{SCOPE}/job_5")
    with watcher.collector.frozen():
        wait_for(lambda: "\tT " in Path(f"/proc/{watcher.collector.pid}/status").read_text())
        for name in ("job_6", OPAQUE):
            (node.mount / SCOPE / name).mkdir()
            (node.mount / SCOPE / name).rmdir()
    watcher.collector.ctl("sampler", "interval", "job", "20ms")

    [(cpu, peak, start, end)] = watcher.final("5", "cpu_time, memory_peak, start_time, end_time")
    assert (cpu, peak) == (4242, 999999)
    assert before < start < end < time.time()
    assert watcher.final("6", "cpu_time") == watcher.final(OPAQUE, "cpu_time") == [(None,)]
    watcher.aggregator.stop()
    assert query(watcher.db, "SELECT job_id FROM jobs") == [(5,), (6,)]


def test_counters_go_on_when_a_job_gets_a_new_cgroup(lab, node):
    node.add(f"{SCOPE}/job_8", v2(cpu=300, memory=9000))
    watcher = Watcher(lab, node)
    watcher.rows("8")
    node.remove(f"{SCOPE}/job_8")
    watcher.rows()
    node.add(f"{SCOPE}/job_8", v2(cpu=50, memory=100))
    row = watcher.rows("8")["8"]
    assert (row["cpu_time"], row["memory_current"], row["memory_peak"]) == (350, 100, 9000)


def test_the_owner_is_not_taken_from_the_schedulers_processes(lab, node):
    add_processes(node)
    node.process(501, 0, "slurmstepd")
    node.add(f"{SCOPE}/job_77", V2_FILES)
    watcher = Watcher(lab, node)
    assert "uid" not in watcher.rows("77")["77"]
    node.process(501, 0)
    node.put(f"{SCOPE}/job_77", v2(cpu=8000000))
    wait_for(lambda: watcher.rows("77")["77"].get("uid") == 0)


def test_it_sleeps_until_a_scheduler_appears(lab, node):
    (node.mount / "system.slice/cron.service").mkdir(parents=True)
    watcher = Watcher(lab, node, samplers="job")
    wait_for(lambda: watcher.state()["state"] == "absent")
    timers = [text for path in Path(f"/proc/{watcher.collector.pid}/fdinfo").iterdir()
              if "timerfd" in str((path.parent.parent / "fd" / path.name).resolve())
              and (text := path.read_text())]
    assert timers and all("it_value: (0, 0)" in text for text in timers)
    node.add(f"{SCOPE}/job_9", v2())
    watcher.rows("9")
    assert (watcher.state()["state"], watcher.state()["reason"]) == ("running", "")


def test_prologs_report_jobs(lab, node):
    watcher = Watcher(lab, node, samplers="loadavg")
    watcher.store()
    watcher.wait_for_id(None)

    def job(*words, check=True):
        return lab.run("kmetric", "ctl", "--control", watcher.collector.control, "job", *words,
                       check=check)

    job("start", "21.head", 1500)
    job("start", 21)
    watcher.wait_for_id(21)
    job("start", 22, "root")
    watcher.wait_for_id(0)
    watcher.collector.ctl("sampler", "stop", "job")
    watcher.wait_for_id(None)
    job("end", 999)
    assert {label: row["uid"] for label, row in watcher.rows("21", "22").items()} == {
        "21": 1500, "22": 0}
    job("end", 21)
    watcher.wait_for_id(22)
    assert watcher.final("21", "uid, cpu_time, end_time > start_time") == [(1500, None, 1)]

    # Its cgroup belongs to the same job.
    node.add(f"{SCOPE}/job_22", v2())
    wait_for(lambda: watcher.rows("22")["22"].get("cpu_time") == 1000)
    for words, cause in [(["0"], '"0" is not a job id'), (["7x"], '"7x" is not a job id'),
                         (["7", "no such user"], "neither a uid nor")]:
        result = job("start", *words, check=False)
        assert result.returncode and cause in result.stderr
    watcher.wait_for_id(22)


@pytest.mark.parametrize("samplers", ["loadavg", "job,loadavg"])
def test_reported_jobs_outlast_the_collector(lab, node, samplers):
    watcher = Watcher(lab, node, samplers, control=None)
    collector, kept = watcher.collector, lab.runtime / "collector.sock.jobs"

    def job(*words):
        return lab.run("kmetric", "ctl", "--control", "collector", "job", *words, check=False)

    assert job("start", "21[3].head", 1500).returncode == 0
    row = watcher.rows("21[3]")["21[3]"]
    collector.kill()
    collector.start()
    watcher.wait_for_id(21)
    assert watcher.rows("21[3]")["21[3]"] == row
    lab.run("kmetric", "ctl", "reload")
    seen = watcher.sample("loadavg")["generation"]
    wait_for(lambda: watcher.sample("loadavg")["generation"] > seen + 2)
    watcher.wait_for_id(21)

    collector.stop()
    for words in (["end", "21[3]"], ["start", "x"], ["start", 22, "root"]):
        assert f"the report waits in {kept}" in job(*words).stderr
    assert "one word each" in job("start", "23 24").stderr
    collector.start()
    watcher.wait_for_id(22)
    assert watcher.rows("22")["22"]["uid"] == 0
    assert f'{kept}:3: "x" is not a job id' in collector.log()

    collector.stop()
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    kept.write_text(kept.read_text().replace(boot, "another") + f"1 {boot} 5 start 2")
    collector.start()
    watcher.wait_for_id(0 if "job" in samplers else None)
    assert not kept.read_text()


def test_an_absent_file_hides_no_fault_of_another(lab, node):
    node.add(f"{SCOPE}/job_1", v2())
    (node.mount / SCOPE / "job_1/io.stat").mkdir()
    watcher = Watcher(lab, node, interval="1h")
    wait_for(lambda: "io.stat: Is a directory" in watcher.state()["reason"])


def test_five_hundred_jobs(lab, node):
    watcher = Watcher(lab, node, interval="100ms")
    for job in range(1, 501):
        node.add(f"{SCOPE}/job_{job}", v2(cpu=job * 3))
    rows = watcher.rows(*map(str, range(1, 501)))
    assert all(row["cpu_time"] == int(job) * 3 for job, row in rows.items())
