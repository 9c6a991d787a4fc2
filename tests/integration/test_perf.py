# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The perf sampler, on this machine's own kernel."""

import mmap
import os
import time
from pathlib import Path

import pytest
from support.daemons import wait_for
from support.node import Node

ONLINE = "sys/devices/system/cpu/online"
CPU = min(os.sched_getaffinity(0))
ROW = f"cpu{CPU}"


def start(lab, events=None):
    node = Node(lab, {ONLINE: Path("/", ONLINE).read_text()})
    node.start("perf", config=events and f"[sampler perf]\nevents = {events}\n")
    status = wait_for(lambda: ((s := node.status("perf"))["samples"] or s["reason"]) and s)
    if "cannot count on all CPUs" in status["reason"]:
        pytest.skip(status["reason"])
    node.until("perf", lambda rows: ROW in rows)
    return node


def test_software_events_count_what_happened(lab):
    node = start(lab, "page-faults, cpu-clock, context_switches")
    began = time.monotonic_ns()
    node.advance("perf")
    before = node.rows("perf")
    assert len(before) == os.sysconf("SC_NPROCESSORS_ONLN")
    assert set(before[ROW]) == {"page_faults", "cpu_clock", "context_switches"}
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {CPU})
    try:
        inner = time.monotonic_ns()
        for _ in range(5000):
            with mmap.mmap(-1, 1) as page:
                page[0] = 1
        inner = time.monotonic_ns() - inner
    finally:
        os.sched_setaffinity(0, allowed)
    node.advance("perf")
    after = node.rows("perf")[ROW]
    assert after["page_faults"] - before[ROW]["page_faults"] >= 5000
    assert after["context_switches"] > before[ROW]["context_switches"]
    assert inner <= after["cpu_clock"] - before[ROW]["cpu_clock"] <= time.monotonic_ns() - began
    # Others may read the public region, which is the file without its private twin.
    assert b"page_faults" not in Path(node.collector.region).read_bytes()


def test_hardware_events_count_or_are_missing_with_a_reason(lab):
    node = start(lab, "cycles,instructions,retired=rc0,cpu-clock")
    node.advance("perf")
    row, reason = node.rows("perf")[ROW], node.status("perf")["reason"]
    assert row["cpu_clock"] > 0
    if "cannot count cycles" in reason:
        assert "no such event" in reason and "cycles" not in row
    else:
        node.until("perf", lambda rows: rows[ROW].get("instructions") and rows[ROW].get("cycles"))


def test_rows_follow_the_online_cpus_and_totals_go_on(lab):
    node = start(lab, "cpu-clock")
    node.advance("perf", 10)
    before = node.rows("perf")[ROW]["cpu_clock"]
    # A file that stays open is read again, so it must change in place.
    (node.root / ONLINE).write_text("\n")
    node.until("perf", lambda rows: not rows)
    (node.root / ONLINE).write_text(f"{CPU}\n")
    rows = node.until("perf", lambda rows: rows.get(ROW))
    assert list(rows) == [ROW] and rows[ROW]["cpu_clock"] >= before


@pytest.mark.parametrize("events", ["cylces", "r", "cycles=r3c", "cycles,cycles"])
def test_a_wrong_event_is_refused(lab, events):
    lab.path("c.conf").write_text(f"[sampler perf]\nevents = {events}\n")
    result = lab.run("kmetric-collector", "-c", "c.conf", check=False)
    assert result.returncode and "sampler perf: events:" in result.stderr
