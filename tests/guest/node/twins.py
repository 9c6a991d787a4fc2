# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Holds sets against readings of /proc from before and after them, under load."""

import contextlib
import ctypes
import mmap
import os
import signal
import socket
import time
from pathlib import Path

from .device import address_of, sh, write

COUNTER = 2
MAP_HUGETLB, MADV_PAGEOUT = 0x40000, 21
# The kernel moves time between these two after the fact.
MAY_DIP = {"idle", "iowait"}
CPU_COLUMNS = "user nice system idle iowait irq softirq steal guest guest_nice".split()
NETDEV_COLUMNS = """rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast
    tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed""".split()


def lines(name):
    return [line.replace(":", " ").split() for line in Path("/proc", name).read_text().splitlines()]


def table(words, columns):
    return {line[0]: dict(zip(columns, map(int, line[1:]))) for line in words}


PROC = {
    "meminfo": lambda: {"": {line[0]: int(line[1]) for line in lines("meminfo")}},
    "vmstat": lambda: {"": {line[0]: int(line[1]) for line in lines("vmstat")}},
    "kstat": lambda: {"": {line[0]: int(line[1]) for line in lines("stat")}},
    "cpu": lambda: table((line for line in lines("stat") if line[0][:3] == "cpu"), CPU_COLUMNS),
    "netdev": lambda: table(lines("net/dev")[2:], NETDEV_COLUMNS),
    "loadavg": lambda: {"": dict(zip(("load1", "load5", "load15"),
                                     map(float, lines("loadavg")[0][:3])))},
}


@contextlib.contextmanager
def child(work, cpu=None):
    """Repeats work() in another process for the block."""
    pid = os.fork()
    if not pid:
        try:
            if cpu is not None:
                os.sched_setaffinity(0, {cpu})
            while True:
                work()
        finally:
            os._exit(1)
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(pid, 0)[1]), "the load ended early"


def touched(megabytes, flags=0, advice=None):
    memory = mmap.mmap(-1, megabytes << 20, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | flags)
    if advice:
        memory.madvise(advice)
    memory[::4096] = b"x" * (megabytes << 8)
    return memory


def churn():
    touched(1).close()
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.sendto(bytes(999), udp.getsockname())


@contextlib.contextmanager
def load():
    """Swap, both kinds of huge page and locked memory in use; CPU, memory and network busy."""
    sh("modprobe zram; echo 64M >/sys/block/zram0/disksize; mkswap /dev/zram0; swapon /dev/zram0")
    write("/proc/sys/vm/nr_hugepages", 7)
    held = [touched(5, advice=mmap.MADV_NOHUGEPAGE), touched(3), touched(4, MAP_HUGETLB),
            touched(8, advice=mmap.MADV_HUGEPAGE), mmap.mmap(-1, 2 << 20, MAP_HUGETLB | 0x22)]
    held[0].madvise(MADV_PAGEOUT)
    assert not ctypes.CDLL(None).mlock(ctypes.c_void_p(address_of(held[1])), 3 << 20)
    for memory in held:
        memory.madvise(mmap.MADV_DONTFORK)
    try:
        with child(churn):
            yield
    finally:
        for memory in held:
            memory.close()
        write("/proc/sys/vm/nr_hugepages", 0)
        sh("swapoff /dev/zram0; rmmod zram")


def compare(device, name):
    """A counter must always lie between the readings. A level can leave them and come back, so it
    must lie between them in three rounds. Returns the last sample's rows."""
    counters = {metric.name for metric in device.metrics(device.desc(name))
                if metric.kind == COUNTER} - MAY_DIP
    agreed = {}
    for _ in range(200):
        before = PROC[name]()
        rows = device.fresh(name, time.monotonic_ns()).rows
        after = PROC[name]()
        assert rows.keys() == after.keys(), (rows.keys(), after.keys())
        for label, values in rows.items():
            for metric, value in values.items():
                low, high = sorted((before[label][metric], after[label][metric]))
                within = low <= value <= high
                assert within or metric not in counters, (name, label, metric, low, value, high)
                agreed[label, metric] = agreed.get((label, metric), 0) + within
        if min(agreed.values()) >= 3:
            return rows
    raise AssertionError(f"{name} differs in {[key for key in agreed if agreed[key] < 3]}")


def coverage(name, rows):
    wanted = PROC[name]()[""].keys()
    absent = wanted - rows[""].keys()
    print(f"{name}: {len(wanted) - len(absent)} of {len(wanted)}; absent: {sorted(absent)}")
    return 1 - len(absent) / len(wanted)
