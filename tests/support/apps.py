# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Applications that publish sets: through libkmetric, or byte by byte; as any user."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import shutil
import socket
import struct
import subprocess

import pytest

from .daemons import BIN, BUILD, DEADLINE, query, wait_for

ALICE, BOB = 61001, 61002
UNHEARD = 2

MAGIC = 0x5050415254454d4b
F_SEAL_FUTURE_WRITE = 0x10
FALLOC_FL_KEEP_SIZE = 1
SEALS = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | F_SEAL_FUTURE_WRITE

# Open MPI on shared memory and loopback, with more ranks than cores.
MPI_ENV = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
           **{f"OMPI_MCA_{key}": value for key, value in dict(
               pml="ob1", btl="self,vader", osc="sm,pt2pt", plm="isolated", oob_tcp_if_include="lo",
               btl_vader_single_copy_mechanism="none", rmaps_base_oversubscribe="1",
               hwloc_base_binding_policy="none", mpi_yield_when_idle="1").items()}}

needs_root = pytest.mark.skipif(os.geteuid(), reason="only root can act as a second user")


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"] if uid else []


def open_to_all(lab, *programs):
    """Other users may not be able to enter the checkout. Returns a folder of copies for them."""
    folder = lab.path("bin")
    folder.mkdir(exist_ok=True)
    lab.runtime.chmod(0o755)
    for program in programs:
        if not (folder / program.name).exists():
            shutil.copy(program, folder)
    lab.folder.chmod(0o755)
    return "./bin"


class Site:
    """A collector where applications look for one, and an aggregator that stores from it."""

    def __init__(self, lab, samplers="app", interval="50ms", **options):
        self.lab, self.db, self.root = lab, lab.path("site.db"), lab.path("root")
        (self.root / "proc").mkdir(parents=True)
        (self.root / "proc/meminfo").write_text("MemTotal: 1000 kB\nMemFree: 600 kB\n")
        self.collector = lab.collector(name="n1", samplers=samplers, interval=interval,
                                       root=self.root, region=lab.runtime / "collector.region",
                                       **options)
        self.collector.status()
        self.socket = f"{self.collector.region}.apps"
        self.aggregator = lab.aggregator(producers=self.collector.address, interval="50ms",
                                         store=[f"sqlite:{self.db}", f"csv:{lab.path('csv')}"])

    def put_in_job(self, pid, job):
        (self.root / f"proc/{pid}").mkdir(exist_ok=True)
        (self.root / f"proc/{pid}/cgroup").write_text(
            f"0::/system.slice/slurmstepd.scope/job_{job}/step_0/user/task_0\n")

    def query(self, sql, *parameters):
        return query(self.db, sql, *parameters)

    def stored(self, name, value, columns="uid, job_id"):
        """Waits for a count of this value."""
        return wait_for(lambda: self.query(
            f"SELECT DISTINCT {columns} FROM app WHERE set_name = ? AND metric = 'count' "
            "AND value = ?", name, value), f"{value} in {name}")


class Program(contextlib.AbstractContextManager):
    """tests/tools/publisher.c"""

    def __init__(self, lab, uid=None):
        path = BUILD / "tests/publisher"
        if uid:
            path = f"{open_to_all(lab, path, BIN / 'kmetric')}/publisher"
        self.process = subprocess.Popen([*as_user(uid), path], env=lab.env, cwd=lab.folder,
                                        text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid

    def ask(self, command):
        """The result, and the error's text."""
        print(command, file=self.process.stdin, flush=True)
        result, text = self.process.stdout.readline().rstrip("\n").split(" ", 1)
        return int(result), text

    def do(self, *commands):
        for command in commands:
            assert self.ask(command) == (0, ""), command

    def __exit__(self, *exception):
        self.process.communicate(timeout=DEADLINE)


def set_bytes(name=b"raw", metrics=(b"count",), max_rows=1, label_size=0, every=1, magic=MAGIC,
              version=1, kind=2, type=1, nr_metrics=None):
    """The memory of <uapi/kmetric_app.h>, with every value 0."""
    header = struct.pack("<Q6I48x48s", magic, version, nr_metrics or len(metrics), label_size,
                         max_rows, every, 1, name)
    table = b"".join(struct.pack("64s12sBBxx", metric, b"", type, kind) for metric in metrics)
    row_size = label_size + (len(metrics) + 63) // 64 * 8 + 8 * len(metrics)
    return header + table + bytes(min(max_rows, 1 << 10) * row_size)


class RawSet(contextlib.ExitStack):
    """A set made without the library. `hidden` bytes are allocated, whatever its size."""

    def __init__(self, content=None, seals=SEALS, size=None, hidden=0):
        super().__init__()
        self.fd = os.memfd_create("raw", os.MFD_ALLOW_SEALING)
        self.callback(os.close, self.fd)
        content = set_bytes() if content is None else content
        os.write(self.fd, content)
        os.ftruncate(self.fd, size or len(content))
        if hidden:
            assert not ctypes.CDLL(None).fallocate(self.fd, FALLOC_FL_KEEP_SIZE, ctypes.c_long(0),
                                                   ctypes.c_long(hidden))
        self.memory = content and self.enter_context(mmap.mmap(self.fd, 0))
        fcntl.fcntl(self.fd, fcntl.F_ADD_SEALS, seals)

    def offer(self, site, fds=None):
        """Returns the collector's errno and text."""
        self.socket = self.enter_context(connect(site))
        with contextlib.suppress(BrokenPipeError):
            socket.send_fds(self.socket, [b"\0"], [self.fd] if fds is None else fds)
        error, text = struct.unpack("<i252s", self.socket.recv(256))
        return -error, text.rstrip(b"\0").decode()


def connect(site):
    client = socket.socket(socket.AF_UNIX)
    client.connect(site.socket)
    client.settimeout(DEADLINE)
    return client
