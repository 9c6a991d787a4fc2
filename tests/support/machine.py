# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A Debian guest with a disk of its own and systemd, from scripts/vm-debian, driven by ssh."""

import functools
import os
import shlex
import subprocess
from pathlib import Path

from support.daemons import TOP, wait_for
from support.packages import output

# Emulated, on a busy host.
DEADLINE = 1200


@functools.cache
def system():
    return Path(output(TOP / "scripts/vm-debian").strip())


def accelerator():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if os.access("/dev/kvm", os.W_OK) and flags & {"vmx", "svm"}:
        return ["-accel", "kvm", "-cpu", "host", "-smp", "2"]
    # One plain CPU is the cheapest to emulate.
    return ["-accel", "tcg", "-cpu", "qemu64,svm=off,rdrand=on"]


class Machine:
    """Number 1 listens for the other. Neither can reach anything else."""

    def __init__(self, lab, name, number):
        self.name, self.number = name, number
        self.port, self.cable = lab.ports(), lab.runtime / "cable"
        self.disk, self.console = lab.path(f"{name}.img"), lab.path(f"{name}.console")
        self.shared_ssh = lab.runtime / f"{name}.ssh"
        self.process = None
        output("cp", "--sparse=always", system() / "disk.img", self.disk)

    def start(self, *kernel_arguments):
        server = "on" if self.number == 1 else "off"
        append = ["root=/dev/vda rw console=ttyS0 net.ifnames=0 mitigations=off tsc=reliable",
                  "no_timer_check cryptomgr.notests systemd.default_timeout_start_sec=600",
                  "modprobe.blacklist=ata_piix,ata_generic,floppy,psmouse,pcspkr,i2c_piix4",
                  f"systemd.hostname={self.name} systemd.setenv=ADDRESS=192.0.2.{self.number}"]
        self.process = subprocess.Popen([
            "setpriv", "--pdeathsig", "TERM", "qemu-system-x86_64", "-nodefaults", *accelerator(),
            "-no-reboot", "-display", "none", "-m", "2048", "-serial", f"file:{self.console}",
            "-kernel", system() / "vmlinuz", "-initrd", system() / "initrd.img",
            "-append", " ".join([*append, *kernel_arguments]),
            "-drive", f"file={self.disk},format=raw,if=virtio,cache=unsafe",
            "-netdev", f"stream,id=fabric,server={server},addr.type=unix,addr.path={self.cable}",
            "-device", f"virtio-net-pci,netdev=fabric,mac=52:54:00:00:02:0{self.number},romfile=",
            "-netdev", f"user,id=ssh,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self.port}-:22",
            "-device", "virtio-net-pci,netdev=ssh,romfile="], stdin=subprocess.DEVNULL)
        wait_for(self.cable.exists)

    def wait_for_boot(self):
        """Returns systemd's verdict."""
        def state():
            assert self.process.poll() is None, self.console.read_text(errors="replace")
            return self._ssh("systemctl is-system-running --wait").stdout.strip()
        return wait_for(state, f"{self.name} to boot", DEADLINE)

    def reboot(self, *kernel_arguments):
        """In a new QEMU, because one that has been reset emulates many times more slowly."""
        self._ssh("systemctl reboot")
        self.process.wait(DEADLINE)
        self.start(*kernel_arguments)

    def close(self):
        if self.process:
            self.process.terminate()
            self.process.wait()
        self.disk.unlink()

    def _ssh(self, script, stdin=subprocess.DEVNULL):
        return subprocess.run(
            ["ssh", "-F", "none", "-i", system() / "ssh.key", "-p", str(self.port),
             "-o", "BatchMode=yes", "-o", "ConnectTimeout=30", "-o", "LogLevel=error",
             "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null",
             "-o", "ControlMaster=auto", "-o", "ControlPersist=yes", "-S", self.shared_ssh,
             "-o", "ServerAliveInterval=10", "-o", "ServerAliveCountMax=12",
             "root@127.0.0.1", "bash -eo pipefail -c " + shlex.quote(script)],
            stdin=stdin, capture_output=True, text=True, timeout=DEADLINE)

    def _require(self, result, script):
        if result.returncode:
            journal = self._ssh("journalctl -b -n 40 -u 'kmetric*'").stdout
            raise AssertionError(
                f"on {self.name}: {script}\n{result.stdout}{result.stderr}\n{journal}")
        return result.stdout

    def run(self, script):
        """Returns the output. Any command that fails, fails the test."""
        return self._require(self._ssh(script), script)

    def wait_until(self, script, deadline=180):
        """Runs it until it succeeds."""
        loop = f"""until out=$(bash -eo pipefail -c {shlex.quote(script)} 2>&1); do
            ((SECONDS < {deadline})) || {{ echo "$out"; exit 1; }}; sleep 3; done; echo "$out" """
        return self._require(self._ssh(loop), script)

    def receive(self, folder, place):
        with subprocess.Popen(["tar", "-C", folder, "-c", "."], stdout=subprocess.PIPE) as tar:
            script = f"mkdir -p {place} && tar -C {place} -x --no-same-owner"
            self._require(self._ssh(script, tar.stdout), script)
