# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A made-up node: proc/ and sys/ in a folder, and a collector that samples them."""

import os
import statistics
import time
from collections import defaultdict
from pathlib import Path

from .daemons import wait_for

INTERVAL = 0.02


def stat_text(cpus, interrupts=8):
    """/proc/stat, in which column C of CPU N holds 1000 * N + C."""
    lines = ["cpu  " + " ".join(str(7_000_000 + column) for column in range(10))]
    lines += [f"cpu{cpu} " + " ".join(str(1000 * cpu + column) for column in range(10))
              for cpu in cpus]
    lines += ["intr 4242" + " 31337" * interrupts, "ctxt 9001", "btime 1700000000",
              "processes 77", "procs_running 3", "procs_blocked 1", "softirq 9 1 2 3"]
    return "\n".join(lines) + "\n"


def netdev_text(interfaces):
    """/proc/net/dev, in which an interface's columns count up from its number."""
    return "Inter-|   Receive |  Transmit\n face |bytes    packets|bytes    packets\n" + "".join(
        f"{name:>6}:" + " ".join(f"{first + column:7}" for column in range(16)) + "\n"
        for name, first in interfaces.items())


def interrupts_text(cpus, lines):
    """/proc/interrupts, from a count per CPU for each line."""
    return " " * 8 + "".join(f"CPU{cpu:<8}" for cpu in cpus) + "\n" + "".join(
        f"{name:>4}:" + "".join(f" {count:10}" for count in counts) + "  PCI-MSI 512-edge  x\n"
        for name, counts in lines.items())


BASIC_FILES = {
    "proc/meminfo": "MemTotal:  1000 kB\nMemFree:  400 kB\nHugePages_Total:  0\n",
    "proc/vmstat": "nr_free_pages 100\npgfault 12\n",
    "proc/stat": stat_text(range(2)),
    "proc/loadavg": "0.50 1.25 12.00 3/200 4242\n",
    "proc/net/dev": netdev_text({"lo": 100}),
}


class Node:
    def __init__(self, lab, files=(), root=None):
        self.lab = lab
        self.root = Path(root or lab.path("root"))
        self.root.mkdir(exist_ok=True)
        self.collector = None
        self.write(files)

    def write(self, files):
        """Replaces each file in one step. None makes a FIFO, on which a reader blocks."""
        for name, text in dict(files).items():
            path, draft = self.root / name, self.lab.path("draft")
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                os.mkfifo(draft)
            else:
                draft.write_bytes(str(text).encode())
            draft.rename(path)

    def configure(self, text):
        self.lab.path("collector.conf").write_text(text)

    def start(self, samplers=None, config=None, **options):
        words = []
        if config is not None:
            self.configure(config)
            words = ["-c", self.lab.path("collector.conf")]
        options.setdefault("interval", f"{INTERVAL}s")
        self.collector = self.lab.collector(*words, root=self.root, samplers=samplers, **options)
        return self

    def latest(self, name):
        """What `kmetric ls` shows of a set, or None."""
        sets = self.lab.ls("-v", region=self.collector.region)
        return next((s for s in sets if s["set"] == name and s["generation"]), None)

    def sample(self, name):
        return wait_for(lambda: self.latest(name), f"a sample of {name}")

    def rows(self, name):
        """{instance: {metric: value}}, without the missing values."""
        rows = self.sample(name)["rows"]
        assert len({row["instance"] for row in rows}) == len(rows)
        return {row["instance"]: {k: v for k, v in row["metrics"].items() if v is not None}
                for row in rows}

    def values(self, name):
        return self.rows(name)[""]

    def until(self, name, condition):
        """The set's rows, once they meet the condition."""
        return wait_for(lambda: (rows := self.rows(name), condition(rows))[1] and [rows],
                        f"a change in {name}")[0]

    def status(self, name):
        return next(s for s in self.collector.status()["samplers"] if s["name"] == name)

    def reaches(self, name, state, reason=""):
        def check():
            status = self.status(name)
            return status["state"] == state and reason in status["reason"] and status
        return wait_for(check, f"{name} to be {state} ({reason})")

    def advance(self, name, samples=3):
        target = self.status(name)["samples"] + samples
        wait_for(lambda: self.status(name)["samples"] >= target, f"more samples of {name}")

    def durations(self, nr_looks=15):
        """The median seconds that each file sampler's samples took, over some looks at them."""
        seen = defaultdict(dict)
        for _ in range(nr_looks):
            time.sleep(0.2)
            for suffix in ("", ".private"):
                for sample in self.lab.ls("-v", region=f"{self.collector.region}{suffix}"):
                    if sample["source"] == "file" and sample["generation"] > 1:
                        seen[sample["set"]][sample["generation"]] = sample["duration"]
        return {name: statistics.median(times.values()) for name, times in seen.items()}
