# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Schedulers' cgroups as ordinary files, for a collector's --root."""

import shutil

SCOPE = "system.slice/slurmstepd.scope"


class CgroupNode:
    def __init__(self, root):
        self.root = root
        self.mount = root / "sys/fs/cgroup"
        self.mount.mkdir(parents=True)
        self.put(root / "proc", {"loadavg": "0.10 0.20 0.30 1/100 999\n"})

    def put(self, folder, files):
        """Each file changes in one step, as the kernel's do."""
        for name, text in files.items():
            path = self.mount / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            (self.root / "new").write_text(text)
            (self.root / "new").replace(path)

    def add(self, folder, files):
        """A cgroup appears with all its files, as the kernel's do."""
        self.put(self.root / "staged", files)
        (self.mount / folder).parent.mkdir(parents=True, exist_ok=True)
        (self.root / "staged").rename(self.mount / folder)

    def remove(self, folder):
        (self.mount / folder).rename(self.root / "removed")
        shutil.rmtree(self.root / "removed")

    def process(self, pid, uid, name="a.out", title=""):
        self.put(self.root / f"proc/{pid}", {
            "status": f"Name:\t{name}\nUmask:\t0022\nUid:\t{uid}\t7\t7\t7\n", "cmdline": title})


def v2(cpu=1000, memory=4096, populated=True):
    return {"cpu.stat": f"usage_usec {cpu}\nuser_usec {cpu - 1}\nsystem_usec 1\n",
            "memory.current": f"{memory}\n",
            "cgroup.events": f"populated {int(populated)}\nfrozen 0\n"}
