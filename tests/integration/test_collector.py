# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmetric-collector without the module: options, timing, faults and live control."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.daemons import BUILD, query, wait_for
from support.node import BASIC_FILES, Node, stat_text

SIX = "meminfo,vmstat,cpu,kstat,loadavg,netdev"


def threads(daemon):
    return len(os.listdir(f"/proc/{daemon.pid}/task"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_says_what_it_uses_and_leaves_nothing_behind(lab, number):
    node = Node(lab, BASIC_FILES).start(SIX, listen="127.0.0.1:0", name="nid00042")
    collector = node.collector
    address = collector.wait_for_log(r"listening on (127\.0\.0\.1:[1-9]\d*)\n")[1]
    assert f"region {collector.region}, since --region was given" in collector.log()
    assert collector.region.stat().st_mode & 0o777 == 0o644
    assert collector.region.stat().st_blocks * 512 < 1 << 20

    sample = node.sample("netdev")
    assert (sample["node"], sample["component_id"], sample["source"], sample["job_id"]) == (
        "nid00042", 42, "file", None)
    assert {s["set"] for s in lab.ls(host=address)} == set(SIX.split(","))

    collector.signal(number)
    assert collector.process.wait() == 0
    assert not list(lab.runtime.iterdir())


@pytest.mark.parametrize("options, config, message", [
    ({"intervall": "1s"}, "", "intervall"),
    ({"interval": "10us"}, "", "interval"),
    ({"interval": "1s", "offset": "1s"}, "", "offset must be below"),
    ({"samplers": "meminfo,cpus"}, "", 'no sampler is called "cpus"'),
    ({"listen": "127.0.0.1:70000"}, "", "70000"),
    ({"listen": "0.0.0.0:0"}, "", "needs --key"),
    ({"dial": "127.0.0.1:1"}, "", "needs --key"),
    ({"key": "no-such-key"}, "", "no-such-key"),
    ({"root": "no-such-root"}, "", "no-such-root"),
    ({"name": "two words"}, "", "name"),
    ({}, "colour = red", "c.conf:1"),
    ({}, "[sampler cpu]\ncolour = red", 'c.conf:2: sampler cpu has no key "colour"'),
    ({}, "[sampler cpus]\ninterval = 1s", "c.conf:1: sampler cpus: no such sampler"),
    ({}, "[sampler lustre]\nsource = bpf", 'no source "bpf"'),
    ({}, "[sampler a/b]\nfiles = /x", "letters, digits"),
    ({}, "[sampler x]\nfiles = relative", "does not start with /"),
    ({}, "[sampler x]\nfiles = /x\nunits = B", "PATTERN=UNIT"),
    ({}, "[sampler x]\nplugin = ./none.so", "none.so"),
    ({}, "[sampler x]\nplugin = libm.so.6", "no sampler plugin"),
    ({}, "[sampler infiniband]\nhw-counters = maybe", "maybe"),
])
def test_a_mistake_gets_one_message(lab, options, config, message):
    lab.path("c.conf").write_text(config + "\n")
    result = lab.run("kmetric-collector", "-c", "c.conf", "--check", check=False, **options)
    assert result.returncode > 0
    assert message in result.stderr and result.stderr.count("error") == 1


def test_a_port_in_use_gets_one_message(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        region = lab.runtime / "region"
        assert "valid" in lab.run("kmetric-collector", "--check", listen=address).stdout
        result = lab.run("kmetric-collector", listen=address, region=region, check=False)
    assert result.returncode == 1 and not region.exists()
    assert result.stderr.count("\n") == 1 and f"{address}: Address already in use" in result.stderr


def test_each_sampler_ticks_on_multiples_of_its_interval(lab):
    node = Node(lab, BASIC_FILES).start("meminfo,cpu", offset="3ms",
                                        config="[sampler cpu]\ninterval = 70ms\noffset = 11ms")
    for name, interval, offset in ("meminfo", 20, 3), ("cpu", 70, 11):
        sample = node.sample(name)
        assert round(sample["time"] * 1000) % interval == offset
        assert sample["actual_time"] >= sample["time"]


def test_it_gives_khugepaged_no_work(lab):
    collector = lab.collector(samplers="loadavg")
    with open(f"/proc/{collector.pid}/status") as status:
        assert ["THP_enabled:", "0"] in map(str.split, status)


def test_free_running_ticks_are_evenly_spaced(lab):
    node = Node(lab, BASIC_FILES).start("meminfo", free_running=True, interval="100ms")
    first = node.sample("meminfo")
    node.advance("meminfo", 2)
    ticks = (node.sample("meminfo")["time"] - first["time"]) * 10
    assert ticks > 1.5 and 0 <= first["actual_time"] - first["time"] < 60
    assert ticks == pytest.approx(round(ticks), abs=1e-3)


def test_a_full_region_names_the_setting_to_raise(lab):
    node = Node(lab, BASIC_FILES).start("cpu", region_size="64K")
    node.sample("cpu")
    node.write({"proc/stat": stat_text(range(30))})
    node.reaches("cpu", "running", "of 120 samples: raise the collector's region-size")
    node.write({"proc/stat": stat_text(range(3000))})
    node.reaches("cpu", "failed", "no room for set cpu: raise the collector's region-size")
    node.write({"proc/stat": stat_text(range(3))})
    node.until("cpu", lambda rows: len(rows) == 4)


@pytest.mark.parametrize("name, path, from_the_start", [
    ("meminfo", "proc/meminfo", False),
    ("lustre", "proc/fs/lustre/llite/fs-ffff/stats", True),
    ("infiniband", "sys/class/infiniband/x/ports/1/link_layer", True),
])
def test_a_blocked_sampler_holds_up_no_other(lab, name, path, from_the_start):
    node = Node(lab, {**BASIC_FILES, **({path: None} if from_the_start else {})})
    node.start(f"{name},loadavg")
    node.advance("loadavg")
    if not from_the_start:
        node.write({path: None})
    assert not node.reaches(name, "blocked", str(node.root / path))["healthy"]

    database = lab.path("a.db")
    lab.aggregator(producers=node.collector.address, interval="20ms", store=f"sqlite:{database}")
    since = node.sample("loadavg")["generation"]
    node.collector.ctl("sampler", "start", name)
    wait_for(lambda: query(database, f"SELECT 1 FROM loadavg WHERE generation > {since + 30}"))
    # A busy machine may cost ticks too, so this asks only that some follow each other.
    times = [t for t, in query(database, f"SELECT time FROM loadavg WHERE generation > {since}")]
    assert min(b - a for a, b in zip(sorted(times), sorted(times)[1:])) < 0.021
    # Thirty ticks have passed, and none has stranded a further thread.
    assert threads(node.collector) <= 5


def test_status_names_a_blocked_sampler_before_its_next_tick(lab):
    node = Node(lab, {"proc/pressure/io": None})
    node.start("pressure", config="[sampler pressure]\ninterval = 1d")
    node.reaches("pressure", "blocked", "proc/pressure/io")


SLOW_PROBE = """
#include <unistd.h>
#include <kmetric_sampler.h>
static int load(struct sampler *sampler, struct mset *set) { return pause(); }
static const struct sampler_ops ops = {
    .name = "slow", .source = KMETRIC_SOURCE_BPF, .start = load, .sample = load };
SAMPLER_PLUGIN(ops);
"""


def test_a_probe_that_is_loading_is_not_blocked(lab):
    plugin = lab.path("slow.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-I", BUILD / "include", "-o", plugin, "-xc", "-"],
                   input=SLOW_PROBE, text=True, check=True)
    node = Node(lab, BASIC_FILES).start("slow", config=f"[sampler slow]\nplugin = {plugin}")
    wait_for(lambda: node.status("slow")["missed"] > 20)
    assert node.status("slow")["state"] == "starting"
    assert "does not return" not in node.collector.log()


def test_a_sampler_that_was_blocked_comes_back(lab):
    node = Node(lab, BASIC_FILES).start("meminfo,loadavg")
    node.sample("meminfo")
    node.write({"proc/meminfo": None})
    node.reaches("meminfo", "blocked")
    assert node.sample("meminfo")["stale"]
    os.link(node.root / "proc/meminfo", lab.path("fifo"))
    node.write({"proc/meminfo": "MemFree: 1 kB\n"})
    open(lab.path("fifo"), "w").close()
    node.until("meminfo", lambda rows: rows[""] == {"MemFree": 1})
    assert not node.sample("meminfo")["stale"]


def test_with_nothing_to_sample_it_never_wakes(lab):
    def switches():
        return [line for task in Path(f"/proc/{idle.pid}/task").iterdir()
                for line in (task / "status").read_text().splitlines() if "ctxt" in line]

    def sleeps_through_ten_ticks():
        before = switches()
        clock.advance("loadavg", 10)
        return switches() == before

    idle = lab.collector(samplers="loadavg", interval="5ms")
    if "libtsan" in Path(f"/proc/{idle.pid}/maps").read_text():
        pytest.skip("ThreadSanitizer has a thread of its own, which wakes")
    idle.ctl("sampler", "stop", "loadavg")
    clock = Node(lab, BASIC_FILES).start("loadavg")
    wait_for(sleeps_through_ten_ticks)


def test_samplers_are_stopped_started_and_retimed(lab):
    node = Node(lab, BASIC_FILES).start("meminfo,cpu")
    ctl = node.collector.ctl
    before = node.sample("cpu")
    ctl("sampler", "stop", "cpu")
    node.reaches("cpu", "off")
    assert node.sample("cpu")["stale"]

    ctl("sampler", "start", "cpu", "vmstat")
    assert node.values("vmstat")["pgfault"] == 12
    ctl("sampler", "interval", "cpu", "30ms", "7ms")
    wait_for(lambda: (s := node.sample("cpu"))["interval"] == 0.03
             and round(s["time"] * 1000) % 30 == 7)
    assert node.sample("cpu")["incarnation"] == before["incarnation"]

    ctl("interval", "10ms")
    wait_for(lambda: node.sample("meminfo")["interval"] == 0.01)
    status = node.status("cpu")
    assert (status["interval_s"], status["offset_s"], status["source"]) == (0.03, 0.007, "file")
    assert status["cost_s"] > 0

    for words in (["stop", "meminfo", "nope"], ["interval", "cpu", "0"], ["load", "x"],
                  ["interval", "cpu", "1s", "2s"], ["load", "cpu", "interval"]):
        assert "error" in node.collector.request("sampler", *words)
    assert node.status("meminfo")["state"] == "running"


def test_a_reload_applies_a_good_configuration_and_refuses_a_bad_one(lab):
    def reload(text, answer):
        start = len(node.collector.log())
        node.configure(text)
        node.collector.signal(signal.SIGHUP)
        node.collector.wait_for_log(answer, start)

    node = Node(lab, {**BASIC_FILES, "one": 1, "two": 2})
    node.start(config="[sampler mine]\nfiles = /one\n")
    assert node.values("mine") == {"one": 1}
    incarnation = node.sample("meminfo")["incarnation"]

    reload("samplers = -cpu\n[sampler mine]\nfiles = /two\n", "reloaded")
    node.until("mine", lambda rows: rows[""] == {"two": 2})
    node.reaches("cpu", "off")

    reload("[sampler mine]\nfils = /one\n", "collector.conf:1.*old configuration stays")
    reload("history = 5\n", '"history" takes a restart')
    node.advance("mine")
    assert node.values("mine") == {"two": 2} and node.status("cpu")["state"] == "off"

    reload("", "reloaded")
    node.reaches("cpu", "running")
    assert "mine" not in [s["name"] for s in node.collector.status()["samplers"]]
    assert node.sample("mine")["stale"] and node.sample("meminfo")["incarnation"] == incarnation
