# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmetric noise on this machine, whatever its load. Exact timing is tested in a guest."""

import copy
import json
import os
import subprocess
from xml.etree import ElementTree

import pytest

from support.daemons import BIN, Lab

CPU = min(os.sched_getaffinity(0))
TICK = {"period_ns": 4_000_000, "length_ns": 3000, "count": 50, "share": 0.00075}
DAEMON = {"period_ns": 1_000_000_000, "length_ns": 400_000, "count": 10, "share": 0.0004}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("noise"))
    try:
        return json.loads(lab.run("kmetric", "noise", duration="200ms", json=True).stdout)
    finally:
        lab.close()


def saved(lab, name, run, periodic=(), **changes):
    run = {**copy.deepcopy(run), **changes}
    for cpu in run["cpus"]:
        cpu["periodic"] = list(periodic)
    lab.path(name).write_text(json.dumps(run))
    return name


def test_every_quantum_of_every_cpu_is_accounted_for(run):
    assert [cpu["cpu"] for cpu in run["cpus"]] == sorted(os.sched_getaffinity(0))
    assert sum(bin["count"] for bin in run["histogram"]) == run["all"]["quanta"]
    assert sum(cpu["quanta"] for cpu in run["cpus"]) == run["all"]["quanta"]
    for cpu in run["cpus"]:
        times = [cpu[f"{key}_ns"] for key in ("min", "p50", "p90", "p99", "p99.9", "max")]
        assert times == sorted(times)
        assert cpu["elapsed_ns"] == pytest.approx(cpu["quanta"] * times[0] * (1 + cpu["slowdown"]))
    assert run["why_no_noise_set"] == "no collector is running"


def test_a_saved_run_reads_as_it_did(lab):
    collector = lab.collector(samplers="loadavg")
    text = lab.run("kmetric", "noise", duration="20ms", cpus=CPU, save="a.json",
                   region=collector.region).stdout
    assert "on 1 CPU\n" in text and "noise sampler is off" in text
    assert lab.run("kmetric", "noise", "a.json").stdout == "a.json: " + text
    pretty = json.dumps(json.loads(lab.path("a.json").read_text()), indent=1)
    lab.path("a.json").write_text("\ufeff" + pretty.replace("\n", "\r\n"))
    assert lab.run("kmetric", "noise", "a.json").stdout == "a.json: " + text


def test_a_comparison_names_what_is_new(lab, run):
    slower = {**run["all"], "slowdown": run["all"]["slowdown"] + 0.25}
    runs = saved(lab, "a", run, [TICK]), saved(lab, "b", run, [TICK, DAEMON], all=slower)
    comparison = json.loads(lab.run("kmetric", "noise", *runs, json=True).stdout)
    assert comparison["change"]["slowdown"] == pytest.approx(0.25)
    assert comparison["only_in_first"] == []
    new, = comparison["only_in_second"]
    assert new["period_ns"] == 1e9 and new["cpus"] == [cpu["cpu"] for cpu in run["cpus"]]
    text = lab.run("kmetric", "noise", *runs).stdout
    assert text.split("only in the second:")[1].split()[5:7] == ["400us", "1s"]
    other = saved(lab, "c", run, quantum_ns=5000)
    assert "differ in --quantum" in lab.run("kmetric", "noise", "a", other).stderr


def test_plots_show_figures_and_names_as_they_are(lab, run):
    name = saved(lab, '"; !touch x `touch x`', run, node="\x1b[2J",
                 all={**run["all"], "slowdown": 0.01234})
    assert "\x1b" not in lab.run("kmetric", "noise", name, name, plot="p.svg").stdout
    text = "".join(ElementTree.parse(lab.path("p.svg")).getroot().itertext())
    assert f"{name}: slowdown 1.234 %" in text and not lab.path("x").exists()
    lab.run("kmetric", "noise", duration="10ms", threshold="1s", cpus=CPU, plot="p.png")
    assert lab.path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("words, status, message", [
    ("--cpus 1-x", 2, "not a list of CPUs"),
    (f"--cpus {CPU},8000", 2, "CPU 8000: it is absent"),
    ("--duration 1ms", 2, "at least 100 quanta"),
    ("--duration 1d --quantum 1us", 2, "the limit is"),
    ("--plot p.pdf", 2, "neither .png nor .svg"),
    (f"--cpus {CPU} --duration 10ms --save no/a", 1, "cannot write no/a"),
    ("absent", 1, "cannot open absent"),
    ("text", 1, "text: line 1"),
    ("other", 1, "not a run"),
    ("later", 1, "later version"),
    ("damaged", 1, "damaged"),
])
def test_mistakes_are_named(lab, run, words, status, message):
    lab.path("text").write_text("CPU SLOWDOWN\n")
    lab.path("other").write_text("[]")
    saved(lab, "later", run, version=2)
    saved(lab, "damaged", run, node=7)
    result = lab.run("kmetric", "noise", *words.split(), check=False)
    assert result.returncode == status and message in result.stderr


def test_kmetric_needs_no_sqlite():
    needed = subprocess.check_output(["readelf", "-d", BIN / "kmetric"], text=True)
    assert "libjansson" in needed and "sqlite" not in needed
