# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Other monitors, for benchmarks to run beside ours.

On a node each samples memory, VM, CPU, network, disk and load once a second, and its samples
leave over loopback at that rate too. LDMS is the 4.5 installation that LDMS_PREFIX names. Its
simulated nodes need its test_sampler plugin.
"""

import os
import re
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

from . import sim
from .daemons import DEADLINE, Daemon, wait_for

LDMS = Path(os.environ["LDMS_PREFIX"]).resolve() if os.environ.get("LDMS_PREFIX") else None
LDMS_SAMPLERS = ("meminfo", "vmstat", "procstat", "procnetdev2", "loadavg", "procdiskstats")
# Without an offset from the samplers' tick, LDMS misses samples.
LDMS_PULL = "interval=1000000 offset=200000"


class Peer(Daemon):
    """Ready once its port answers, if it has one, and free to end with any status."""

    def __init__(self, lab, argv, port=None, env=None):
        super().__init__(lab, ["env", *(f"{name}={value}" for name, value in (env or {}).items()),
                               *argv], None, port and f"127.0.0.1:{port}")
        self.port = port

    def start(self, wait=True):
        def answers():
            assert self.process.poll() is None, f"{self.argv} ended:\n{self.log()}"
            with socket.socket() as client:
                return not client.connect_ex(("127.0.0.1", self.port))
        super().start(wait=False)
        if wait and self.port:
            wait_for(answers, f"port {self.port}")
        return self

    def stop(self):
        self.kill()


def _write_config(lab, lines):
    path = lab.path(f"{len(lab.daemons)}.conf")
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def ldms_environment():
    libraries = next(LDMS.glob("lib*/ovis-ldms"))
    return {"LD_LIBRARY_PATH": libraries.parent, "LDMSD_PLUGIN_LIBPATH": libraries,
            "ZAP_LIBPATH": libraries}


def ldms_sampler_config(samplers=LDMS_SAMPLERS):
    for name in samplers:
        yield f"load name={name}"
        yield f"config name={name} producer=node instance=node/{name} component_id=1"
        yield f"start name={name} interval=1000000 offset=0"


def _ldmsd(lab, lines, *words):
    port = lab.ports()
    return Peer(lab, [LDMS / "sbin/ldmsd", "-x", f"sock:{port}:127.0.0.1", *words,
                      "-c", _write_config(lab, lines)], port, ldms_environment())


def ldms_aggregator(lab, producers, nr_sets=100, csv=None):
    """Pulls each second. With a folder for `csv`, it stores the sets of simulated nodes there."""
    lines = []
    for producer in producers:
        lines.append(f"prdcr_add name=p{producer.port} host=127.0.0.1 port={producer.port}"
                     " xprt=sock type=active reconnect=1000000")
    lines += ["prdcr_start_regex regex=.*", f"updtr_add name=all {LDMS_PULL}",
              "updtr_prdcr_add name=all regex=.*", "updtr_start name=all"]
    if csv:
        csv.mkdir()
        lines += ["load name=store_csv", f"config name=store_csv path={csv}",
                  "strgp_add name=all plugin=store_csv container=all schema=sim",
                  "strgp_start name=all"]
    return _ldmsd(lab, lines, "-m", f"{nr_sets * 32}K").start()


def ldms_wait_for_sets(daemon, nr_sets):
    """Until it has that many, each with a whole sample."""
    def count():
        listing = subprocess.run([LDMS / "sbin/ldms_ls", "-v", "-h", "127.0.0.1", "-p",
                                  str(daemon.port)], env=ldms_environment(), capture_output=True,
                                 text=True, timeout=DEADLINE).stdout
        return len(re.findall(r"^\S+ +\S+ +CR ", listing, re.M))
    wait_for(lambda: count() == nr_sets or time.sleep(1), f"{nr_sets} sets in LDMS")


def ldms_simulate(lab, nr_daemons, nr_sets_each=1):
    """Sets of 194 metrics, which start at the values that `kmetric simulate` gives its nodes."""
    daemons = []
    for first in range(1, nr_daemons * nr_sets_each + 1, nr_sets_each):
        metrics = ",".join(f"{name}:data:u64:{value}"
                           for name, value in sim.sim_row(first, 1).items())
        config = "config name=test_sampler action="
        daemons.append(_ldmsd(lab, [
            "load name=test_sampler", f"{config}add_schema schema=sim metrics={metrics}",
            *(f"{config}add_set schema=sim instance=sim{node:05}/sim producer=sim{node:05}"
              for node in range(first, first + nr_sets_each)),
            "start name=test_sampler interval=1000000 offset=0",
        ], "-m", f"{512 + nr_sets_each * 32}K").start())
    return daemons


def ldms(lab):
    node = _ldmsd(lab, ldms_sampler_config()).start()
    ldms_aggregator(lab, [node])
    return node


def _collectd(lab, lines):
    config = _write_config(lab, ['Hostname "node"', "FQDNLookup false", "Interval 1",
                                 f'BaseDir "{lab.folder}"', *lines])
    return Peer(lab, ["/usr/sbin/collectd", "-f", "-C", config]).start()


def collectd(lab):
    """It cannot be pulled, so it sends, to a second collectd."""
    port = lab.ports()
    network = 'LoadPlugin network\n<Plugin network>\n{} "127.0.0.1" "{}"\n</Plugin>'
    _collectd(lab, [network.format("Listen", port), "LoadPlugin csv",
                    f'<Plugin csv>\nDataDir "{lab.path("collectd")}"\n</Plugin>'])
    return _collectd(lab, [
        *(f"LoadPlugin {name}" for name in "memory vmem cpu interface disk load".split()),
        network.format("Server", port)])


def _scrape(node):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while node.process.returncode is None:
        try:
            opener.open(f"http://{node.address}/metrics", timeout=DEADLINE).read()
        except OSError:
            return
        time.sleep(1 - time.time() % 1)


def node_exporter(lab):
    port = lab.ports()
    node = Peer(lab, ["prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}",
                      "--web.disable-exporter-metrics", "--collector.disable-defaults",
                      *(f"--collector.{name}"
                        for name in "meminfo vmstat cpu netdev diskstats loadavg".split())],
                port).start()
    threading.Thread(target=_scrape, args=[node], daemon=True).start()
    return node


def has_ldms():
    if not LDMS:
        print("LDMS is skipped: LDMS_PREFIX is not set", file=sys.stderr)
    return bool(LDMS)


def on_a_node():
    """The starters of the monitors that are here, by name."""
    return {"collectd": collectd, "node_exporter": node_exporter,
            **({"LDMS": ldms} if has_ldms() else {})}
