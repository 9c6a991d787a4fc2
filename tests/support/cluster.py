# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Simulated nodes with stores to fill, for the tests that break things on the way."""

import os

from .daemons import RDMA_HOST, wait_for
from .exactly import Stores

# `make soak` runs the same tests for longer, at the default interval and with the default ring.
SOAK = bool(os.environ.get("KMETRIC_SOAK"))
# Checking values is slow in a guest.
LARGE = SOAK and not RDMA_HOST


class Cluster:
    def __init__(self, lab, nr_nodes=None, folder="stores", **options):
        self.lab = lab
        self.interval = options.setdefault("interval",
                                           "1s" if SOAK else "100ms" if RDMA_HOST else "20ms")
        # A busy machine can hold a test up for many of these short intervals.
        options.setdefault("history", 120 if SOAK else 2400)
        nr_metrics = options.setdefault("metrics", 194 if LARGE else 12)
        nr_nodes = nr_nodes or (20 if LARGE else 3)
        self.nodes = lab.simulate(nr_nodes, **options)
        self.stores = Stores(lab.path(folder), nr_nodes, nr_metrics)

    def aggregator(self, producers=None, **options):
        options.setdefault("interval", self.interval)
        return self.lab.aggregator(producers=producers or self.nodes.address, **options)

    def storing(self, producers=None, **options):
        return self.aggregator(producers, store=self.stores.specs, **options)

    def generation(self):
        """How far the nodes have got."""
        address = self.nodes.address.split(":")[0] + f":{self.nodes.port}"
        key = self.lab.key() if "--key" in self.nodes.argv else None
        sets = self.lab.ls("sim", host=address, key=key)
        return (sets[0]["generation"] or 0) if sets else 0

    def let_pass(self, nr_samples):
        goal = self.generation() + nr_samples
        wait_for(lambda: self.generation() >= goal, f"generation {goal} on the nodes")

    def catch_up(self):
        self.stores.wait_for(self.generation() + 2)

    def finish(self, aggregator):
        """Requires everything so far to be stored exactly once."""
        self.catch_up()
        aggregator.stop()
        self.stores.check()


def members(daemon, kind):
    return daemon.status()[kind]


def wait_for_states(daemon, kind, *states):
    """Until the daemon's producers, stores or the like are in these states."""
    def reached():
        found = members(daemon, kind)
        return sorted(member["state"] for member in found) == sorted(states) and found
    return wait_for(reached, f"{kind} to be {states}")
