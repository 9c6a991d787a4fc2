# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Starts kmetric's programs on loopback, and stops them when the test ends.

    def test_it(lab):
        nodes = lab.simulate(3, interval="50ms")
        lab.aggregator(producers=nodes.address, store=f"sqlite:{lab.path('a.db')}")
        wait_for(lambda: query(lab.path("a.db"), "SELECT * FROM sim"))

Keywords are options: interval="1s" is --interval 1s, True is a flag, and a list repeats it.
"""

import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KMETRIC_BUILD", TOP / "build"))
BIN = BUILD / "bin"

# In a guest with Soft-RoCE, the same tests run over RDMA, which loopback does not carry.
RDMA_HOST = os.environ.get("KMETRIC_TEST_RDMA_HOST")
HOST = RDMA_HOST or "127.0.0.1"

# Long, because the machine may be busy. A test that passes never waits this long.
DEADLINE = int(os.environ.get("KMETRIC_TEST_DEADLINE", 90))

# Below the ephemeral range, so that no outgoing connection takes a stopped daemon's port.
FIRST_PORT, LAST_PORT, PORT_BLOCK = 12000, 32000, 50


def wait_for(condition, what=None, deadline=DEADLINE):
    """Returns the first true value of condition()."""
    end = time.monotonic() + deadline
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < end, f"still waiting after {deadline} s for {what or condition}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def query(database, sql, *parameters):
    """The rows of a query; none while the database or its table does not exist yet."""
    if not Path(database).exists():
        return []
    with contextlib.closing(sqlite3.connect(database, timeout=DEADLINE)) as db:
        try:
            return db.execute(sql, parameters).fetchall()
        except sqlite3.OperationalError as error:
            if "no such table" in str(error):
                return []
            raise


def arguments(options):
    words = []
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            flag = "--" + name.replace("_", "-")
            if isinstance(value, bool):
                words.append(flag if value else f"{flag}=no")
            elif value is not None:
                words += [flag, str(value)]
    return words


class Daemon:
    """A program that can be stopped and started again with the same command."""

    def __init__(self, lab, argv, ready, address=None, control=None, **popen):
        self.lab, self.ready, self.popen = lab, ready, popen
        self.argv = [str(word) for word in argv]
        self.address, self.control = address, control
        self.log_path = lab.path(f"{len(lab.daemons)}-{Path(argv[0]).name}.log")
        self.process = None
        lab.daemons.append(self)

    def start(self, wait=True):
        with open(self.log_path, "ab") as log:
            start = log.tell()
            self.process = subprocess.Popen(self.argv, stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log, env=self.lab.env, cwd=self.lab.folder,
                                            start_new_session=True, **self.popen)
        if wait:
            self.wait_for_log(self.ready, start)
        return self

    @property
    def pid(self):
        return self.process.pid

    def log(self, start=0):
        return self.log_path.read_bytes()[start:].decode(errors="replace")

    def wait_for_log(self, pattern, start=0):
        def seen():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log(start))
            assert match or not ended, f"{self.argv} ended:\n{self.log(start)}"
            return match
        return wait_for(seen, f"{pattern!r} in {self.log_path}")

    def signal(self, number):
        os.killpg(self.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def stop(self):
        """Asks it to end, and requires a clean exit."""
        self.signal(signal.SIGCONT)
        self.process.terminate()
        assert self.process.wait(DEADLINE) == 0, f"{self.argv}:\n{self.log()}"

    @contextlib.contextmanager
    def frozen(self):
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            if self.process.returncode is None:
                self.signal(signal.SIGCONT)

    def request(self, *words):
        """The control socket's whole reply."""
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(DEADLINE)
            client.connect(str(self.control))
            client.sendall(json.dumps([str(word) for word in words]).encode() + b"\n")
            return json.load(client.makefile("rb"))

    def ctl(self, *words):
        reply = self.request(*words)
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def status(self):
        return self.ctl("status")


class Lab:
    """One test's folder, ports and daemons."""

    def __init__(self, folder):
        self.folder = Path(folder)
        # Short enough for socket addresses, and on tmpfs, as regions should be.
        self.runtime = Path(tempfile.mkdtemp(prefix="kmetric-test.", dir="/dev/shm"))
        self.env = {**os.environ, "KMETRIC_RUNTIME_DIR": str(self.runtime)}
        self.daemons = []
        self.port_locks = []
        self.spare_ports = range(0)

    def path(self, name):
        return self.folder / name

    def ports(self, count=1):
        """The first of `count` consecutive ports that no other test will use."""
        if count > len(self.spare_ports):
            self.spare_ports = self._reserve_ports(-(-count // PORT_BLOCK))
        first = self.spare_ports[0]
        self.spare_ports = self.spare_ports[count:]
        return first

    def _reserve_ports(self, nr_blocks):
        folder = Path(tempfile.gettempdir(), f"kmetric-test-ports.{os.getuid()}")
        folder.mkdir(exist_ok=True)
        held = []
        for port in range(FIRST_PORT, LAST_PORT, PORT_BLOCK):
            held.append(open(folder / str(port), "w"))
            try:
                fcntl.flock(held[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                while held:
                    held.pop().close()
            if len(held) == nr_blocks:
                self.port_locks += held
                return range(port - (nr_blocks - 1) * PORT_BLOCK, port + PORT_BLOCK)
        raise AssertionError("no free ports")

    def address(self):
        return f"{HOST}:{self.ports()}"

    def run(self, program, *words, check=True, input=None, **options):
        """Runs one of the programs to its end."""
        argv = [BIN / program, *map(str, words), *arguments(options)]
        result = subprocess.run(argv, env=self.env, cwd=self.folder, capture_output=True, text=True,
                                input=input, timeout=DEADLINE)
        assert not check or result.returncode == 0, f"{argv}:\n{result.stdout}{result.stderr}"
        return result

    def ls(self, *words, **options):
        return json.loads(self.run("kmetric", "ls", "-l", "--json", *words, **options).stdout)

    def key(self, name="key"):
        if not self.path(name).exists():
            self.run("kmetric", "keygen", self.path(name))
        return self.path(name)

    def _daemon(self, program, ready, words, options, start, popen):
        number = len(self.daemons)
        if RDMA_HOST:
            options.setdefault("key", self.key())
        options.setdefault("control", self.runtime / f"{number}.sock")
        options.setdefault("region", self.runtime / f"{number}.region")
        daemon = Daemon(self, [BIN / program, *words, *arguments(options)], ready,
                        options.get("listen"), options["control"], **(popen or {}))
        daemon.region = options["region"]
        return daemon.start() if start else daemon

    def collector(self, *words, start=True, popen=None, **options):
        options.setdefault("listen", self.address())
        return self._daemon("kmetric-collector", "listening on", words, options, start, popen)

    def aggregator(self, *words, start=True, popen=None, **options):
        """With listen=True it gets a port of its own."""
        if RDMA_HOST:
            options.setdefault("transport", "rdma")
        if options.get("listen") is True:
            options["listen"] = self.address()
        return self._daemon("kmetric-aggregator", "collecting from", words, options, start, popen)

    def simulate(self, nodes, start=True, **options):
        """Its address is the list of all the nodes; its port, the first one's."""
        port = self.ports(nodes)
        if RDMA_HOST:
            options.update(address=RDMA_HOST, key=self.key())
        argv = [BIN / "kmetric", "simulate", *arguments({"nodes": nodes, "port": port, **options})]
        daemon = Daemon(self, argv, "ready", f"{HOST}:[{port}-{port + nodes - 1}]")
        daemon.port = port
        return daemon.start() if start else daemon

    def close(self, show_logs=True):
        """A daemon that is still running must end cleanly, which is when sanitizers report."""
        try:
            with contextlib.ExitStack() as stack:
                for daemon in self.daemons:
                    stack.callback(self._finish, daemon, show_logs)
        finally:
            shutil.rmtree(self.runtime)
            for lock in self.port_locks:
                lock.close()

    @staticmethod
    def _finish(daemon, show_logs):
        if not daemon.process:
            return
        try:
            # One that the test has not waited for has no business being dead.
            if daemon.process.returncode is None:
                daemon.stop()
        finally:
            with contextlib.suppress(ProcessLookupError):
                daemon.signal(signal.SIGKILL)
            if show_logs:
                print(f"--- {' '.join(daemon.argv)}\n{daemon.log()[-4000:]}")
