# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs scripts in QEMU guests, through scripts/vm-run.

A command is the name of a script in tests/guest, a path, a list of either and its arguments,
or shell("..."). Keywords are vm-run's options: kernel="6.1", share=tmp_path, rdma=True, cpus=4.
"""

import functools
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

import pytest

from .daemons import TOP

KERNELS = tuple(os.environ.get("KMETRIC_KERNELS", "6.1 6.12").split())
PAIR_ADDRESSES = ("192.0.2.1", "192.0.2.2")

# vm-run's own exit statuses, and vm-kernel's.
TIMED_OUT = 124
GUEST_FAILED = 125
KERNEL_NOT_OFFERED = 3


@dataclass
class Result:
    name: str
    returncode: int
    stdout: str
    stderr: str

    def __str__(self):
        return (f"--- {self.name} ended with status {self.returncode}; stdout:\n{self.stdout}"
                f"--- stderr of {self.name}:\n{self.stderr}")


def shell(text):
    """The command that runs `text` in bash, with tests/guest/lib.sh loaded."""
    return ["bash", "-c", f". tests/guest/lib.sh\n{text}"]


@functools.cache
def _obstacle(kernel):
    """Why this machine cannot boot `kernel`, if it cannot. A failed download is no excuse."""
    if not shutil.which("qemu-system-x86_64"):
        return "QEMU is not installed: run scripts/setup all"
    fetch = subprocess.run([TOP / "scripts/vm-kernel", kernel], capture_output=True, text=True)
    if fetch.returncode == KERNEL_NOT_OFFERED:
        return fetch.stderr.splitlines()[-1]
    assert fetch.returncode == 0, fetch.stderr
    return None


def require(kernel):
    if obstacle := _obstacle(kernel):
        pytest.skip(obstacle)


class Guest:
    """A guest that runs in the background. Leaving its `with` block stops it."""

    def __init__(self, command, kernel=KERNELS[-1], name="guest", **options):
        require(kernel)
        argv = [TOP / "scripts/vm-run", "--kernel", kernel, "--name", name]
        for option, value in options.items():
            flag = "--" + option.replace("_", "-")
            if value is True:
                argv.append(flag)
            elif value:
                argv += [flag, str(value)]
        argv += map(str, command if isinstance(command, (list, tuple)) else [command])
        self.name = f"{name} (Linux {kernel})"
        self.process = subprocess.Popen(argv, cwd=TOP / "tests/guest", text=True, errors="replace",
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.process.wait()

    def stop(self):
        self.process.terminate()

    def wait(self):
        stdout, stderr = self.process.communicate()
        return Result(self.name, self.process.returncode, stdout, stderr)


def _require_success(*results):
    if any(result.returncode for result in results):
        pytest.fail("\n".join(map(str, results)), pytrace=False)


def run(command, check=True, **options):
    """Runs `command` in a guest and returns its Result. A failure shows all the output."""
    with Guest(command, **options) as guest:
        result = guest.wait()
    if check:
        _require_success(result)
    return result


def run_pair(first, second, share, kernels=KERNELS, names=("first", "second"), **options):
    """Runs two commands in guests joined by Soft-RoCE, at PAIR_ADDRESSES; returns both Results.

    When one fails, the other is stopped, and the output of both is shown.
    """
    # Not under `share`, whose path may be too long for a socket's address.
    with tempfile.TemporaryDirectory(prefix="pair.") as folder, ThreadPoolExecutor() as pool:
        socket = Path(folder, "net")
        options["share"] = share
        with (Guest(first, kernels[0], names[0], net_listen=socket, **options) as one,
              Guest(second, kernels[-1], names[1], net_connect=socket, **options) as other):
            waits = [pool.submit(guest.wait) for guest in (one, other)]
            for ended in as_completed(waits):
                if ended.result().returncode:
                    one.stop()
                    other.stop()
    results = tuple(wait.result() for wait in waits)
    _require_success(*results)
    return results
