# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A simulated InfiniBand subnet: ibsim, brought up by OpenSM."""

import os
import shutil
import subprocess
from pathlib import Path

from .daemons import DEADLINE, wait_for

PRELOAD = next(Path("/usr/lib").glob("*/umad2sim/libumad2sim.so"), None)
OPENSM = shutil.which("opensm", path="/usr/sbin:/usr/bin")
AVAILABLE = bool(PRELOAD and OPENSM and shutil.which("ibsim"))


def topology(nr_leaves, nr_hosts):
    """A spine, its leaves, and hosts on each. Port 1 of a leaf goes to the spine, at 4x EDR."""
    leaves, hosts = range(1, nr_leaves + 1), range(1, nr_hosts + 1)
    text = "".join(f'Hca 1 "h{leaf}-{host}"\n[1] "leaf{leaf}"[{host + 1}]\n\n'
                   for leaf in leaves for host in hosts)
    text += f'Switch {nr_leaves + 1} "spine"\n'
    text += "".join(f'[{leaf}] "leaf{leaf}"[1] # lid 0 4xEDR\n' for leaf in leaves)
    for leaf in leaves:
        text += f'\nSwitch {nr_hosts + 1} "leaf{leaf}"\n[1] "spine"[{leaf}] # lid 0 4xEDR\n'
        text += "".join(f'[{host + 1}] "h{leaf}-{host}"[1]\n' for host in hosts)
    return text


class Fabric:
    """Programs that are run with its environment see it from its first host."""

    def __init__(self, lab, nr_leaves, nr_hosts):
        self.lab, self.log, self.nr_commands = lab, lab.path("ibsim.log"), 0
        lab.path("subnet").write_text(topology(nr_leaves, nr_hosts))
        lab.env["IBSIM_SOCKNAME"] = f"{lab.runtime.name}.{os.getpid()}"
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(["stdbuf", "-oL", "ibsim", "-s", "subnet"], text=True,
                                            stdin=subprocess.PIPE, stdout=log, stderr=log,
                                            cwd=lab.folder, env=lab.env)
        self.env = {**lab.env, "LD_PRELOAD": str(PRELOAD), "OSM_CACHE_DIR": str(lab.folder),
                    "OSM_TMP_DIR": str(lab.folder)}

    def __enter__(self):
        try:
            self.command("Verbose")
            self.sweep()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()

    def command(self, line):
        """Returns when the console has carried it out."""
        self.nr_commands += 1
        self.process.stdin.write(f"{line}\n# done {self.nr_commands}.\n")
        self.process.stdin.flush()
        wait_for(lambda: f"# done {self.nr_commands}." in self.log.read_text(), self.log)

    def sweep(self):
        self.lab.path("opensm.conf").write_text("")
        subprocess.run([OPENSM, "--once", "--config", "opensm.conf", "--log_file", "opensm.log"],
                       env=self.env, cwd=self.lab.folder, check=True, timeout=DEADLINE,
                       stdout=subprocess.DEVNULL)

    def start(self, node, **options):
        """Starts the collector of a support.node.Node on this subnet."""
        plain, self.lab.env = self.lab.env, self.env
        try:
            return node.start("switchport", **options)
        finally:
            self.lab.env = plain
