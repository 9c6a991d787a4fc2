# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What a running daemon costs, its child processes included, and how benchmarks report it."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .daemons import TOP, Lab


def _family(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children")
    return [pid, *map(int, children.read_text().split() if children.exists() else [])]


def cpu_ns(daemon):
    return sum(int(path.read_text().split()[0]) for pid in _family(daemon.pid)
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def memory_kb(daemon):
    """The fields of smaps_rollup: Rss, Anonymous and so on."""
    text = Path(f"/proc/{daemon.pid}/smaps_rollup").read_text()
    return {name: int(size) for name, size in re.findall(r"^(\w+): +(\d+) kB", text, re.M)}


def run_timed(argv, **popen):
    """Runs a program that must succeed. Returns its seconds, its CPU seconds and its peak MiB.

    The kernel counts this Python's own size towards that peak, so it is never below about 15.
    """
    start = time.monotonic()
    with subprocess.Popen(list(map(str, argv)), stdout=subprocess.DEVNULL, **popen) as process:
        _, process.returncode, usage = os.wait4(process.pid, 0)
    assert not process.returncode, f"{argv} failed"
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def report(name, value, unit, at_most=None):
    """A figure that has a target gets a fourth column, with the verdict."""
    columns = [name, f"{value:.3g}" if value < 100 else f"{value:.0f}", unit]
    if at_most is not None:
        columns.append(f"target {round(at_most, 3):g}: {'met' if value <= at_most else 'MISSED'}")
    print(*columns, sep="\t", flush=True)


@contextlib.contextmanager
def temporary_lab():
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(folder)
        try:
            yield lab
        finally:
            lab.close(show_logs=sys.exc_info()[0])


def guest_counts(options, script, *words):
    """Runs one of tests/bench/guest with vm-run's options, and returns the counts that it names."""
    kernel = os.environ.get("KMETRIC_KERNELS", "6.12").split()[-1]
    argv = [TOP / "scripts/vm-run", "--timeout", 900, "--kernel", kernel, *options,
            TOP / "tests/bench/guest" / script, *words]
    lines = subprocess.check_output(list(map(str, argv)), text=True).splitlines()
    return {name: int(count) for name, count in map(str.split, lines)}


def run_scenarios(*scenarios):
    """Those that the command line names, or else all, each with a lab of its own."""
    by_name = {scenario.__name__: scenario for scenario in scenarios}
    for name in sys.argv[1:] or by_name:
        if name not in by_name:
            sys.exit(f"no scenario {name}: there are {', '.join(by_name)}")
        with temporary_lab() as lab:
            by_name[name](lab)
