# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Memory stays flat while jobs, nodes and connections come and go."""

import socket

from support.cluster import members
from support.costs import memory_kb
from support.daemons import query, wait_for
from support.proxy import endpoint

NR_ROUNDS, NR_NODES = 240, 40


def test_memory_is_flat(lab):
    database = lab.path("all.db")
    # Short rings at a short interval, so that what is retired is freed many times over.
    node = lab.collector(interval="20ms", samplers="job,meminfo,cpu,loadavg,netdev")
    fleet = lab.simulate(NR_NODES, interval="100ms", history=40, metrics=20)
    lower = lab.aggregator(producers=[node.address, fleet.address], interval="50ms", listen=True)
    upper = lab.aggregator(producers=lower.address, interval="50ms",
                           store=[f"sqlite:{database}", "csv:csv"], sets="job,loadavg,sim")
    sizes = []
    for job in range(1, NR_ROUNDS + 1):
        node.ctl("job", "start", job)
        for daemon in node, lower:
            for _ in range(20):
                socket.create_connection(endpoint(daemon.address)).close()
            lab.ls(host=daemon.address)
        # Every node reboots, and the upper level drops and takes up its producer.
        fleet.kill()
        fleet.start()
        upper.ctl("producer", "remove", lower.address)
        upper.ctl("producer", "add", lower.address)
        wait_for(lambda: query(database, "SELECT 1 FROM loadavg WHERE job_id = ? LIMIT 1", job))
        wait_for(lambda: all(each["healthy"] for each in members(lower, "producers")))
        node.ctl("job", "end", job)
        sizes.append([memory_kb(daemon)["Anonymous"] for daemon in (node, lower, upper)])

    # The lowest of each stretch, since queues swell and shrink.
    third = NR_ROUNDS // 3
    middle, last = ([min(column) for column in zip(*sizes[start:start + third])]
                    for start in (third, 2 * third))
    print("private kB of the collector and both aggregators:", middle, "then", last)
    # Each store keeps a cursor for a day for each incarnation, and SQLite's cache is still filling.
    allowance = [64, 256, 256 + third * NR_NODES]
    assert all(b - a <= most for a, b, most in zip(middle, last, allowance)), (middle, last)
