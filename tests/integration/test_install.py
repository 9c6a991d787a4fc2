# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What `make install` leaves works away from the checkout."""

import os
import subprocess

from support.daemons import BUILD, TOP, Daemon, query, wait_for


def make(*words):
    """-o: other tests are running what is built."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    subprocess.run(["make", "-s", "-o", "all", f"B={BUILD}", *words], cwd=TOP, env=env, check=True)


def test_an_installed_tree_runs_and_is_removed_whole(lab):
    where = f"DESTDIR={lab.path('a root')}", "PREFIX=/opt/kmetric"
    make("install", *where)
    prefix = lab.path("a root/opt/kmetric").rename(lab.path("moved"))
    address, key = f"tls://{lab.address()}", lab.key()
    Daemon(lab, [prefix / "bin/kmetric-collector", "--listen", address, "--key", key,
                 "--samplers", "cpu", "--interval", "50ms"], "listening").start()
    Daemon(lab, [prefix / "bin/kmetric-aggregator", "--producers", address, "--key", key,
                 "--store", "sqlite:a.db"], "collecting").start()
    wait_for(lambda: query(lab.path("a.db"), "SELECT 1 FROM cpu"))

    shown = subprocess.run(
        f"cc {prefix}/share/doc/kmetric/examples/watch.c $(pkg-config --cflags --libs kmetric)"
        " && ./a.out cpu idle 2", shell=True, cwd=lab.folder, check=True, capture_output=True,
        env={**lab.env, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
             "LD_LIBRARY_PATH": f"{prefix}/lib"})
    assert b"cpu0" in shown.stdout

    prefix.rename(lab.path("a root/opt/kmetric"))
    make("uninstall", *where)
    assert [path for path in lab.path("a root").rglob("*") if not path.is_dir()] == []
