# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Simulated nodes by the thousand, for benchmarks."""

import os
import time

from . import daemons
from .daemons import wait_for


def simulate(lab, nr_nodes, first=1, **options):
    """On addresses of their own, so that outgoing connections' ports are not in the way."""
    fleets = []
    for start in range(0, nr_nodes, 9216):
        count = min(9216, nr_nodes - start)
        host = f"127.77.{len(lab.daemons)}.{1 + os.getpid() % 250}"
        argv = daemons.arguments(dict(nodes=count, first=first + start, port=12000, address=host,
                                      **options))
        fleets.append(daemons.Daemon(lab, [daemons.BIN / "kmetric", "simulate", *argv], "ready",
                                     f"{host}:[12000-{12000 + count - 1}]").start())
    return fleets


def addresses(fleets):
    return [fleet.address for fleet in fleets]


def wait_until_flowing(aggregator, nr_sets):
    def flowing():
        status = aggregator.status()
        if status["healthy"] and status["sets"] == nr_sets:
            return all(producer["samples"] for producer in status["producers"])
        time.sleep(0.5)
    wait_for(flowing)
