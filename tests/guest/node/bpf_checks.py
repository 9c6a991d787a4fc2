# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The probes, through the collector, in a guest of three CPUs of which 0 and 2 are isolated."""

import contextlib
import json
import mmap
import os
import signal
import subprocess
import time
from pathlib import Path

from . import device as abi
from . import twins
from .device import module, parameter, sh, wait_for, write

PINS = Path("/sys/fs/bpf/kmetric")
HOUSEKEEPING_CPU, QUIET_CPU = 1, 2


def site(name, variant):
    return f"[sampler {name}]\nbpf = {Path.cwd()}/build/tests/site_{variant}.bpf.o\n"


@contextlib.contextmanager
def collector(samplers, config="", *options, end=signal.SIGTERM):
    write("/run/collector.conf", config)
    process = subprocess.Popen(["kmetric-collector", "-c", "/run/collector.conf",
                                "--samplers", samplers, *options])
    try:
        yield process
        assert process.poll() is None, "the collector has ended"
    finally:
        process.send_signal(end)
        process.wait()


def sampler_status(name):
    reply = subprocess.run(["kmetric", "status", "--json"], capture_output=True).stdout
    reply = json.loads(reply or "{}")
    for daemon in reply if isinstance(reply, list) else [reply]:
        for sampler in daemon.get("samplers", ()):
            if sampler["name"] == name:
                return sampler
    return {}


def rename(*names):
    for name in (*names, "python3"):
        write("/proc/self/comm", name)


def growth(device, name, action):
    """How much each value of a set grows over action()."""
    before = device.fresh(name).rows
    action()
    return {label: {metric: value - before[label][metric] for metric, value in values.items()}
            for label, values in device.fresh(name).rows.items()}


def switches(pid):
    return [int(line[1]) for path in Path(f"/proc/{pid}/task").glob("*/status")
            for line in twins.lines(path) if line[0].endswith("ctxt_switches")]


def nap(times):
    for _ in range(times):
        time.sleep(0.002)


def disturbance(cpu):
    """Interrupts, calls of schedule(), and time slices on a CPU so far."""
    interrupts = sum(int(line[1 + cpu]) for line in twins.lines("interrupts")[1:] if len(line) > 4)
    stat = next(line for line in twins.lines("schedstat") if line[0] == f"cpu{cpu}")
    return interrupts, int(stat[3]), int(stat[9])


def is_left_alone(device, count):
    before = disturbance(QUIET_CPU)
    device.tick(count)
    return disturbance(QUIET_CPU) == before


def check_default_probes_leave_the_collector_and_an_isolated_cpu_asleep():
    assert twins.lines("/sys/devices/system/cpu/nohz_full") == [[str(QUIET_CPU)]]
    write("/proc/sys/kernel/sched_schedstats", 1)
    with module("interval=10ms") as device, collector(
            "meminfo,vmstat,cpu,loadavg,netdev,kstat,sched,blockio,oom") as process:
        for name in ("kstat", "sched", "blockio", "oom"):
            device.fresh(name)
            assert device.desc(name).source == abi.BPF
        assert device.info()[4] == HOUSEKEEPING_CPU

        def sleeps_on():
            before = switches(process.pid), device.head("sched")
            device.tick(101)
            assert device.head("sched") >= before[1] + 100
            return switches(process.pid) == before[0]
        wait_for(sleeps_on)
        # The kernel has rare work of its own for any CPU. Sampling would show in every window.
        wait_for(lambda: is_left_alone(device, 100))
        write(parameter("cpu"), QUIET_CPU)
        before = disturbance(QUIET_CPU)
        device.tick(21)
        assert all(now - then >= 10 for now, then in zip(disturbance(QUIET_CPU), before))
        print(*(line for line in twins.lines(f"{process.pid}/status") if "rss" in line[0].lower()))


def check_kstat_and_meminfo_agree_with_proc_and_go_missing_with_the_collector():
    added = ("SwapTotal CommitLimit HugePages_Total HugePages_Free HugePages_Rsvd Hugepagesize "
             "Hugetlb VmallocUsed Percpu DirectMap2M").split()
    with module() as device:
        with collector("meminfo,kstat", end=signal.SIGKILL), twins.load():
            device.fresh("kstat")
            wait_for(lambda: "SwapTotal" in device.fresh("meminfo").rows[""])
            assert len(twins.compare(device, "kstat")[""]) == 4
            rows = twins.compare(device, "meminfo")
            assert all(rows[""][name] for name in added), rows
            assert rows[""]["SwapFree"] < rows[""]["SwapTotal"]
            assert twins.PROC["meminfo"]()[""].keys() - rows[""].keys() <= {"Zswap"}
            twins.coverage("meminfo", rows)
            write("/proc/sys/vm/overcommit_kbytes", 123456)
            twins.compare(device, "meminfo")
            write("/proc/sys/vm/overcommit_ratio", 50)
        wait_for(lambda: device.desc("kstat").flags == abi.STALE)
        own = {"VmallocUsed"} if "nr_vmalloc" in twins.PROC["vmstat"]()[""] else set()
        assert device.fresh("meminfo").rows[""].keys() & set(added) == own
        assert len(device.rings("meminfo")) == 1


def verify_sched(device):
    grown = growth(device, "sched", lambda: nap(100))
    assert grown.keys() == {"cpu0", "cpu1", "cpu2"} and grown["cpu1"]["voluntary"] >= 100

    def compete():
        with twins.child(int, QUIET_CPU) as first, twins.child(int, QUIET_CPU):
            wait_for(lambda: switches(first)[1] >= 20)
    before = twins.PROC["kstat"]()[""]["ctxt"]
    grown = growth(device, "sched", compete)
    total = twins.PROC["kstat"]()[""]["ctxt"] - before
    assert 20 <= grown["cpu2"]["involuntary"] and grown["cpu2"]["voluntary"] < 20, grown
    assert sum(sum(row.values()) for row in grown.values()) <= total


def buckets(row, prefix=""):
    """Triples of a count and the least and most nanoseconds of what it counts."""
    for metric, count in row.items():
        kind, _, limit = metric.removeprefix(prefix).partition("_")
        if kind == "lt":
            most = int(limit[:-2]) * 1000
            yield count, most // 2 if most > 4000 else 0, most
        elif kind == "ge":
            yield count, int(limit[:-2]) * 1000, 10**12


def histogram_count(row, prefix, total):
    found = list(buckets(row, prefix))
    assert len(found) == 20
    assert sum(n * low for n, low, _ in found) <= total <= sum(n * high for n, _, high in found)
    return sum(count for count, *_ in found)


def verify_runqlat(device):
    def compete():
        with twins.child(int, QUIET_CPU) as first, twins.child(int, QUIET_CPU):
            wait_for(lambda: switches(first)[1] >= 20)
            waited.append(int(twins.lines(f"{first}/schedstat")[0][1]))
    waited = []
    row = growth(device, "runqlat", compete)[""]
    assert sum(count for count, *_ in buckets(row)) >= 20 and row["wait_time"] >= waited[0] > 0
    nap(5)

    # A sample can fall between a probe's two additions.
    def adds_up():
        row = device.fresh("runqlat").rows[""]
        with contextlib.suppress(AssertionError):
            return histogram_count(row, "", row["wait_time"])
    wait_for(adds_up)


def verify_blockio(device):
    disk = sh("modprobe loop; truncate -s 1M /run/disk; losetup -f --show /run/disk").strip()
    fd, block = os.open(disk, os.O_RDWR | os.O_DIRECT), mmap.mmap(-1, 4096)

    def transfer():
        for i in range(37):
            os.pwrite(fd, block, i * 4096)
        for i in range(21):
            os.preadv(fd, [block], i * 4096)
    row = growth(device, "blockio", transfer)[""]
    os.close(fd)
    sh(f"losetup -d {disk}")
    assert histogram_count(row, "write_", row["write_time"]) == 37
    assert histogram_count(row, "read_", row["read_time"]) == 21


def verify_noise(device):
    def softirqs():
        return sum(int(line[1 + HOUSEKEEPING_CPU]) for line in twins.lines("softirqs")[1:])

    def busy():
        inner.append((disturbance(HOUSEKEEPING_CPU)[0], softirqs()))
        nap(100)
        twins.churn()
        inner.append((disturbance(HOUSEKEEPING_CPU)[0], softirqs()))
    inner = []
    first = disturbance(HOUSEKEEPING_CPU)[0], softirqs(), time.monotonic_ns()
    row = growth(device, "noise", busy)["cpu1"]
    last = disturbance(HOUSEKEEPING_CPU)[0], softirqs(), time.monotonic_ns()
    for i, kind in enumerate(("hardirq", "softirq")):
        assert inner[1][i] - inner[0][i] <= row[f"{kind}_count"] <= last[i] - first[i], (
            kind, row, first, inner, last)
    assert all(row.values()), row
    assert row["hardirq_time"] + row["softirq_time"] + row["kthread_time"] < last[2] - first[2]


def starve(path, times):
    """Has the OOM killer end processes in a new cgroup; returns its id and the last of them."""
    group = Path("/sys/fs/cgroup")
    for name in path.split("/"):
        write(group / "cgroup.subtree_control", "+memory")
        (group := group / name).mkdir(exist_ok=True)
    write(group / "memory.max", "2M")
    for _ in range(times):
        if not (pid := os.fork()):
            write(group / "cgroup.procs", 0)
            twins.touched(64)
            os._exit(0)
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL
    return str(group.stat().st_ino), pid


def verify_oom(device):
    assert device.fresh("oom").rows == {}
    # The killer's report has a call trace, which on the console would pass for a crash.
    level = Path("/proc/sys/kernel/printk").read_text()
    write("/proc/sys/kernel/printk", 4)
    expected = {}
    for path, times, job in (("slurmstepd.scope/job_4711/step_0/job_1", 2, {"victim_job": 4711}),
                             ("pbs_jobs.service/jobid/88.server", 1, {"victim_job": 88}),
                             ("other", 1, {})):
        label, pid = starve(path, times)
        expected[label] = {"kills": times, "victim_pid": pid, **job}
    write("/proc/sys/kernel/printk", level)
    assert device.fresh("oom").rows == expected


def check_event_probes_count_what_happens():
    with module() as device, collector("sched,runqlat,blockio,noise,oom"):
        for verify in (verify_sched, verify_runqlat, verify_blockio, verify_noise, verify_oom):
            verify(device)
        assert all(desc.nr_slots == 120 for desc, _ in device.rings())
        before = device.fresh("sched")
        write("/sys/devices/system/cpu/cpu2/online", 0)
        assert device.fresh("sched").rows.keys() == {"cpu0", "cpu1"}
        write("/sys/devices/system/cpu/cpu2/online", 1)
        assert device.fresh("sched").rows["cpu2"]["involuntary"] >= (
            before.rows["cpu2"]["involuntary"])


def check_a_sites_probe_keeps_counting_across_restarts():
    with module() as device:
        config = site("mine", "first") + site("broken", "unverifiable")
        with collector("mine,broken", config, end=signal.SIGKILL):
            device.fresh("mine")
            rename("site1", "site22", "site333")
            assert device.fresh("mine").rows[""] == {
                "renames": 3, "name_bytes": 18, "balance": -3, "by_parity_0": 1, "by_parity_1": 2}
            assert device.metrics(device.desc("mine"))[:3] == [
                ("renames", "", 1, 2), ("name_bytes", "B", 1, 2), ("balance", "", 2, 1)]
            wait_for(lambda: sampler_status("broken").get("state") == "failed")
            reason = sampler_status("broken")["reason"]
            assert "on_rename" in reason and "invalid mem access" in reason, reason
            assert [path.name for path in PINS.iterdir()] == ["mine"], "others' pins were to go"
        rename("site")
        incarnation = device.desc("mine").incarnation
        with collector("mine", config):
            assert device.fresh("mine").rows[""]["renames"] == 4
            assert device.desc("mine").incarnation == incarnation
        pins = set((PINS / "mine").iterdir())
        with collector("mine", site("mine", "second")):
            device.fresh("mine")
            rename("site")
            assert device.fresh("mine").rows[""]["renames"] == 100
            assert len(pins ^ set((PINS / "mine").iterdir())) == 2 * len(pins) > 0
            sh("kmetric ctl sampler stop mine")
            wait_for(lambda: not list(PINS.iterdir()) and "mine" not in device.live())


def check_what_the_modules_parameter_leaves_off_starts_only_if_named():
    with module("samplers=cpu,loadavg") as device:
        with collector("loadavg"):
            wait_for(lambda: "cpu" not in device.live())
        with collector("default,netdev,-kstat,-sched,-blockio,-oom"):
            wait_for(lambda: {"cpu", "netdev"} <= set(device.live()))
            assert [sampler_status(name)["state"] for name in ("meminfo", "vmstat")] == ["off"] * 2
            sh("kmetric ctl sampler start vmstat")
            wait_for(lambda: "vmstat" in device.live())


def check_without_the_module_the_collector_folds():
    def sets():
        reply = subprocess.run(["kmetric", "ls", "-l", "--json"], capture_output=True).stdout
        found = {entry["set"]: entry for entry in json.loads(reply or "[]")}
        return found if all(found.get(name, {}).get("rows")
                            for name in ("kstat", "sched", "mine")) else None
    with collector("kstat,sched,mine", site("mine", "first"), "--interval", "50ms"):
        found = wait_for(sets)
        assert [found[name]["source"] for name in ("kstat", "sched")] == ["file", "bpf"]
        assert [row["instance"] for row in found["sched"]["rows"]] == ["cpu0", "cpu1", "cpu2"]
        assert found["sched"]["rows"][1]["metrics"]["voluntary"]
        rename("site")
        wait_for(lambda: sets()["mine"]["rows"][0]["metrics"]["balance"] == -1)
    assert "kmetric_sched" in sh("bpftool prog")
    sh(f"rm -r {PINS}")
    wait_for(lambda: "kmetric" not in sh("bpftool prog"))


def check_a_file_that_is_no_probe_is_a_bad_config():
    for config, cause in ((site("mine", "narrow"), "member narrow"),
                          (site("mine", "absent"), "No such file"),
                          ("[sampler mine]\nbpf = /etc/passwd\n", "not a BPF object")):
        write("/run/bad.conf", config)
        result = subprocess.run(["kmetric-collector", "-c", "/run/bad.conf", "--check"],
                                capture_output=True, text=True)
        assert result.returncode and cause in result.stderr, result
